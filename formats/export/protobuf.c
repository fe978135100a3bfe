#include "formats/export/protobuf.h"

#include "base/text.h"

void sea_pb_close(char **out, size_t start)
{
    uint8_t length[SEA_MAX_VARINT];
    size_t size = arrlenu(*out) - start, extra = (size_t)(sea_put_varint(length, size) - length) - 1;
    if (extra) { /* one byte was kept for it */
        uint8_t *body = sea_append_begin(out, extra) - size;
        memmove(body + extra, body, size);
    }
    memcpy(*out + start - 1, length, extra + 1);
}

void sea_pb_string(char **out, uint32_t field, const char *text)
{
    char *valid = sea_text_valid(text ? text : "");
    size_t start = sea_pb_open(out, field);
    sea_append_text(out, valid);
    sea_pb_close(out, start);
    free(valid);
}
