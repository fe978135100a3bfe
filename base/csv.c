#include "base/csv.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdbool.h>
#include <string.h>

#define LAYOUT "\t\r\n"

char *sea_csv_field(const char *text, size_t bytes)
{
    char *copy = sea_zalloc(bytes + 1), *field = sea_zalloc(4 * bytes + sizeof("\"'\"")), *out = field;
    if (bytes)
        memcpy(copy, text, bytes);
    char first = copy[strspn(copy, " ")];
    /* Some spreadsheets split at semicolons and tabs too. */
    bool is_quoted = strlen(copy) < bytes || strpbrk(copy, "\",;" LAYOUT);
    if (is_quoted)
        *out++ = '"';
    if (first && strchr("=+-@" LAYOUT, first))
        *out++ = '\'';
    for (char *at = copy; at <= copy + bytes; at++) {
        size_t length = strcspn(at, "\"" LAYOUT);
        char stop = at[length];
        at[length] = '\0';
        char *printable = sea_text_printable(at);
        out = stpcpy(out, printable);
        free(printable);
        at += length;
        if (stop == '"')
            *out++ = '"';
        if (stop)
            *out++ = stop;
        else if (at < copy + bytes)
            out = stpcpy(out, "\\x00");
    }
    if (is_quoted)
        *out = '"';
    free(copy);
    return field;
}
