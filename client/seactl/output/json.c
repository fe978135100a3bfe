#include "client/seactl/output/json.h"

#include <utf8proc.h>

void sea_json_add_columns(char **out, sqlite3_stmt *row)
{
    for (int i = 0; i < sqlite3_column_count(row); i++) {
        if (sqlite3_column_type(row, i) == SQLITE_INTEGER)
            sea_json_add(out, sqlite3_column_name(row, i), (int64_t)sqlite3_column_int64(row, i));
        else
            sea_json_add(out, sqlite3_column_name(row, i), (const char *)sqlite3_column_text(row, i));
    }
}

void sea_json_add_rows(char **out, const char *key, sqlite3_stmt *rows)
{
    sea_json_open(out, key, '[');
    while (sqlite3_step(rows) == SQLITE_ROW) {
        sea_json_open(out, NULL, '{');
        sea_json_add_columns(out, rows);
        sea_json_close(out, '}');
    }
    sea_json_close(out, ']');
    sqlite3_reset(rows);
}

/* Prints the string whose opening quote is at `at`, and returns its closing quote. It prints ASCII alone, which a shell
 * reads alike in any code page. */
static const char *print_string(const char *at)
{
    putchar(*at++);
    while (*at != '"') {
        int32_t point;
        at += utf8proc_iterate((const uint8_t *)at, -1, &point);
        if (point > 0xffff)
            printf("\\u%04X\\u%04X", 0xd800 + ((point - 0x10000) >> 10), 0xdc00 + (point & 0x3ff));
        else
            printf(point < 0x80 ? "%c" : "\\u%04X", point);
        if (point == '\\')
            putchar(*at++);
    }
    return at;
}

static void print(char *json, bool indents)
{
    arrput(json, '\0');
    int depth = 0;
    for (const char *at = json; *at; at++) {
        bool follows_opening = at > json && strchr("{[", at[-1]), closes = strchr("}]", *at);
        depth += follows_opening - closes;
        if (indents && at > json && (follows_opening != closes || at[-1] == ','))
            printf("\n%*s", 2 * depth, "");
        if (*at == '"')
            at = print_string(at);
        printf(indents && *at == ':' ? "%c " : "%c", *at);
    }
    putchar('\n');
    arrfree(json);
}

void sea_json_print(char *json)
{
    print(json, true);
}

void sea_json_print_line(char *json)
{
    print(json, false);
}
