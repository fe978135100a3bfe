#include "formats/export/protobuf.h"

#include "base/text.h"

void sea_pb_close_long(char **out, size_t start)
{
    uint8_t length[SEA_MAX_VARINT];
    size_t size = arrlenu(*out) - start, extra = (size_t)(sea_put_varint(length, size) - length) - 1;
    uint8_t *body = sea_append_begin(out, extra) - size; /* one byte was kept for the length */
    memmove(body + extra, body, size);
    memcpy(*out + start - 1, length, extra + 1);
}

static bool is_ascii(const char *text, size_t size)
{
    uint64_t all = 0, word;
    for (size_t i = 0; size < sizeof(word) && i < size; i++)
        all |= (uint8_t)text[i];
    for (size_t i = 0; size >= sizeof(word) && i < size; i += sizeof(word)) {
        memcpy(&word, text + SEA_MIN(i, size - sizeof(word)), sizeof(word));
        all |= word;
    }
    return !(all & 0x8080808080808080);
}

void sea_pb_string(char **out, uint32_t field, const char *text)
{
    size_t size = text ? strlen(text) : 0;
    char *valid = is_ascii(text, size) ? NULL : sea_text_valid(text);
    size = valid ? strlen(valid) : size;
    sea_append_end(out, sea_pb_head(sea_append_begin(out, 2 * SEA_MAX_VARINT), field, SEA_PROTOBUF_BYTES, size));
    sea_append(out, valid ? valid : text, size);
    free(valid);
}
