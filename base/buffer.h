/* buffer.h: appending to an stb_ds array of char. An export does this hundreds of millions of times. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

SEA_HOT void sea_append_text(char **out, const char *text)
{
    sea_append(out, text, strlen(text));
}

SEA_HOT void sea_append_array(char **out, const char *array)
{
    sea_append(out, array, arrlenu(array));
}

/* Room for `size` more bytes. Say how far they were used with sea_append_end(). */
SEA_HOT uint8_t *sea_append_begin(char **out, size_t size)
{
    return (uint8_t *)arraddnptr(*out, size);
}

SEA_HOT void sea_append_end(char **out, const uint8_t *end)
{
    stbds_header(*out)->length = (size_t)((const char *)end - *out);
}

void sea_append_format(char **out, const char *format, ...) SEA_PRINTF(2);

/* On one line, as sea_text_printable() has it, and with each of the `reserved` characters as \xNN. Null is empty. */
void sea_append_escaped(char **out, const char *text, const char *reserved);
/* For an element's text or an attribute in double quotes. What XML forbids is as in sea_text_printable(). */
void sea_append_xml(char **out, const char *text);
