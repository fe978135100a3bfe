#include "base/buffer.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

void sea_append_format(char **out, const char *format, ...)
{
    va_list values, again;
    va_start(values, format);
    va_copy(again, values);
    size_t size = (size_t)vsnprintf(NULL, 0, format, values);
    uint8_t *at = sea_append_begin(out, size + 1);
    vsnprintf((char *)at, size + 1, format, again);
    sea_append_end(out, at + size);
    va_end(again);
    va_end(values);
}

void sea_append_escaped(char **out, const char *text, const char *reserved)
{
    char *printable = sea_text_printable(text ? text : "");
    for (const char *at = printable; *at; at++) {
        if (strchr(reserved, *at))
            sea_append_format(out, "\\x%02x", (uint8_t)*at);
        else
            arrput(*out, *at);
    }
    free(printable);
}

static void append_xml_line(char **out, const char *text, size_t bytes)
{
    char *line = sea_asprintf("%.*s", (int)bytes, text), *printable = sea_text_printable(line);
    for (const char *at = printable; *at; at++) {
        if (strncmp(at, "\xef\xbf\xbe", 3) == 0 || strncmp(at, "\xef\xbf\xbf", 3) == 0) { /* not XML characters */
            at += 2;
            sea_append_format(out, "\\xef\\xbf\\x%02x", (uint8_t)*at);
        } else if (strchr("<>&\"", *at)) {
            sea_append_text(out, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : *at == '&' ? "&amp;" : "&quot;");
        } else {
            arrput(*out, *at);
        }
    }
    free(printable);
    free(line);
}

void sea_append_xml(char **out, const char *text)
{
    while (text && *text) {
        size_t bytes = strcspn(text, "\t\n\r");
        append_xml_line(out, text, bytes);
        text += bytes;
        if (*text)
            sea_append_format(out, "&#%d;", *text++);
    }
}
