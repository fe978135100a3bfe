#include "client/seactl/report/sql_error.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum { EXCERPT_BYTES = 30, MOST_TABLES_LISTED = 3 };

static bool is_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static void append_place(sqlite3_str *message, const char *sql, const char *mistake)
{
    int line = 1, column = 1;
    for (const char *at = sql; at < mistake; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + !is_continuation(*at);
    }
    size_t whole = strcspn(mistake, "\r\n"), length = SEA_MIN(whole, EXCERPT_BYTES);
    while (is_continuation(mistake[length]))
        length++;
    sqlite3_str_appendf(message, ", at line %d, column %d: %.*s%s", line, column, (int)length, mistake,
                        length < whole ? "..." : "");
}

/* Any word of the statement may be a table's name. */
static int append_columns(sqlite3_str *message, sqlite3 *db, const char *statement)
{
    sqlite3_stmt *columns;
    sqlite3_prepare_v2(db, "SELECT '; ' || lower(?1) || ' has ' || group_concat(name, ', ') FROM pragma_table_info(?1)",
                       -1, &columns, NULL);
    int listed = 0;
    for (const char *word = statement; *word && *word != ';' && listed < MOST_TABLES_LISTED;) {
        int length = 0;
        while (isalnum((unsigned char)word[length]) || word[length] == '_')
            length++;
        sqlite3_bind_text(columns, 1, word, length, SQLITE_STATIC);
        const char *text =
            length && sqlite3_step(columns) == SQLITE_ROW ? (const char *)sqlite3_column_text(columns, 0) : NULL;
        if (text && !strstr(sqlite3_str_value(message), text)) {
            sqlite3_str_appendall(message, text);
            listed++;
        }
        sqlite3_reset(columns);
        word += SEA_MAX(length, 1);
    }
    sqlite3_finalize(columns);
    return listed;
}

int sea_explain_sql_error(sqlite3 *db, const char *sql, const char *start, struct sea_error *error)
{
    if (strstr(sqlite3_errmsg(db), "may not be modified"))
        return sea_fail(error, SEA_QUERY_IS_READ_ONLY);
    sqlite3_str *message = sqlite3_str_new(NULL);
    sqlite3_str_appendf(message, "%.200s", sqlite3_errmsg(db));
    bool lacks_column = strstr(sqlite3_errmsg(db), "no such column");
    int offset = sqlite3_error_offset(db);
    if (offset >= 0 && (size_t)offset < strlen(start))
        append_place(message, sql, start + offset);
    if (!lacks_column || !append_columns(message, db, start))
        sqlite3_str_appendall(message, "; 'seactl query --help' lists the tables");
    sea_error_set(error, "%s", sqlite3_str_value(message));
    sqlite3_free(sqlite3_str_finish(message));
    return -1;
}
