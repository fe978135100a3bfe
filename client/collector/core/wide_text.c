#include "client/collector/core/wide_text.h"

enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00 };

int sea_write_utf8(char *out, size_t room, const wchar_t *text, size_t limit)
{
    size_t used = 0;
    for (size_t i = 0; i < limit && text[i]; i++) {
        uint32_t point = (uint32_t)text[i];
        if (point >> 10 == HIGH_SURROGATE >> 10 && i + 1 < limit && text[i + 1] >> 10 == LOW_SURROGATE >> 10)
            point = 0x10000 + ((point - HIGH_SURROGATE) << 10) + ((uint32_t)text[++i] - LOW_SURROGATE);
        else if (point > 0x10ffff || point >> 11 == HIGH_SURROGATE >> 11)
            point = 0xfffd;
        size_t trailing = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
        if (used + trailing + 1 >= room) {
            out[used] = '\0';
            return (int)room;
        }
        out[used++] = (char)((trailing ? 0xff80U >> trailing : 0) | point >> (6 * trailing));
        while (trailing--)
            out[used++] = (char)(0x80 | ((point >> (6 * trailing)) & 0x3f));
    }
    out[used] = '\0';
    return (int)used;
}

const char *sea_narrow(struct sea_narrow_text *out, const wchar_t *text, size_t length)
{
    if (!text)
        return NULL;
    sea_write_utf8(out->bytes, sizeof(out->bytes), text, length ? length : SIZE_MAX);
    return out->bytes;
}
