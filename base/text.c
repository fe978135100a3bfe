#include "base/text.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

enum { INVALID = -1, LONGEST_ESCAPE = sizeof("\\u0000") };
#define EACH_BYTE UINT64_C(0x0101010101010101)

/* Returns the bytes taken, which is one for an INVALID point. */
static size_t decode(const char *at, const char *end, int32_t *point)
{
    utf8proc_ssize_t taken = utf8proc_iterate((const uint8_t *)at, end - at, point);
    if (taken > 0)
        return (size_t)taken;
    *point = INVALID;
    return 1;
}

/* C0 and C1 controls, and those that reorder the text around them. */
static bool is_unsafe(int32_t point)
{
    return point < 0x20 || (point >= 0x7f && point < 0xa0) || (point >= 0x202a && point <= 0x202e) ||
           (point >= 0x2066 && point <= 0x2069);
}

static char *escape(const char *text, size_t bytes, bool doubles_backslashes)
{
    char *result = sea_zalloc(4 * bytes + 1), *out = result;
    for (const char *end = text + bytes; text < end;) {
        int32_t point = (uint8_t)*text;
        size_t taken = point < 0x80 ? 1 : decode(text, end, &point);
        if (point == '\t' || point == '\n' || point == '\r' || (point == '\\' && doubles_backslashes)) {
            *out++ = '\\';
            *out++ = (char)(point == '\t' ? 't' : point == '\n' ? 'n' : point == '\r' ? 'r' : '\\');
        } else if (is_unsafe(point)) {
            for (size_t i = 0; i < taken; i++)
                out += sprintf(out, "\\x%02x", (uint8_t)text[i]);
        } else {
            out = (char *)memcpy(out, text, taken) + taken;
        }
        text += taken;
    }
    return result;
}

char *sea_text_printable(const char *text)
{
    return escape(text, strlen(text), false);
}

char *sea_text_escaped(const char *text, size_t bytes)
{
    return escape(text, bytes, true);
}

char *sea_text_valid(const char *text)
{
    const char *end = text + strlen(text);
    char *result = sea_zalloc(3 * (size_t)(end - text) + 1), *out = result;
    while (text < end) {
        if ((uint8_t)*text < 0x80) {
            *out++ = *text++;
            continue;
        }
        int32_t point;
        text += decode(text, end, &point);
        out += utf8proc_encode_char(point == INVALID ? 0xfffd : point, (uint8_t *)out);
    }
    return result;
}

size_t sea_text_width(const char *text)
{
    size_t width = 0;
    for (const char *end = text + strlen(text); text < end;) {
        int32_t point;
        text += decode(text, end, &point);
        width += point == INVALID ? 1 : (size_t)utf8proc_charwidth(point);
    }
    return width;
}

/* The highest bit of each byte that is zero, and maybe of later ones. */
SEA_HOT uint64_t zero_bytes(uint64_t word)
{
    return (word - EACH_BYTE) & ~word;
}

SEA_HOT bool is_plain(const char *eight_bytes)
{
    uint64_t word;
    memcpy(&word, eight_bytes, sizeof(word));
    uint64_t outside = word | (word + EACH_BYTE) | (word - ' ' * EACH_BYTE);
    return !((outside | zero_bytes(word ^ '"' * EACH_BYTE) | zero_bytes(word ^ '\\' * EACH_BYTE)) & 0x80 * EACH_BYTE);
}

size_t sea_text_plain_bytes(const char *text, size_t bytes)
{
    size_t plain = 0;
    while (bytes - plain >= 8 && is_plain(text + plain))
        plain += 8;
    if (plain && bytes - plain < 8 && is_plain(text + bytes - 8))
        return bytes;
    while (plain < bytes && text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' && text[plain] != '\\')
        plain++;
    return plain;
}

void sea_text_append_json(char **array, const char *text, size_t bytes)
{
    for (const char *end = text + bytes; text < end;) {
        size_t plain = sea_text_plain_bytes(text, (size_t)(end - text));
        sea_append(array, text, plain);
        if ((text += plain) == end)
            break;
        int32_t point = (uint8_t)*text;
        size_t taken = point < 0x80 ? 1 : decode(text, end, &point), length = taken;
        char escaped[LONGEST_ESCAPE];
        const char *from = escaped;
        if (point == INVALID)
            length = (size_t)sprintf(escaped, "\\\\x%02x", (uint8_t)*text);
        else if (point == '"' || point == '\\')
            length = (size_t)sprintf(escaped, "\\%c", (char)point);
        else if (is_unsafe(point))
            length = (size_t)sprintf(escaped, "\\u%04x", (uint16_t)point);
        else
            from = text;
        sea_append(array, from, length);
        text += taken;
    }
}

void sea_text_append_valid(char **array, const char *text, size_t bytes)
{
    for (const char *end = text + bytes; text < end;) {
        int32_t point;
        size_t taken = decode(text, end, &point);
        char escaped[LONGEST_ESCAPE];
        if (point == INVALID)
            sea_append(array, escaped, (size_t)sprintf(escaped, "\\x%02x", (uint8_t)*text));
        else
            sea_append(array, text, taken);
        text += taken;
    }
}

char *sea_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    char *end = text + strlen(text);
    while (end > text && isspace((unsigned char)end[-1]))
        end--;
    *end = '\0';
    return text;
}

bool sea_has_suffix(const char *text, const char *suffix)
{
    return strlen(text) >= strlen(suffix) && strcasecmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}
