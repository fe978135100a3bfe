#include "client/seactl/report/sql.h"

#include "analysis/values.h"
#include "base/memory.h"
#include "storage/sql/tables.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#define IS_READ_ONLY "a query cannot change a session; use SELECT"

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

/* After the statement at `start` in `sql` has failed to prepare. Returns -1. */
static int explain_error(sqlite3 *db, const char *sql, const char *start, struct sea_error *error)
{
    if (strstr(sqlite3_errmsg(db), "may not be modified"))
        return sea_fail(error, IS_READ_ONLY);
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

int sea_run_sql(struct sea_reader *reader, const char *sql, int (*take_rows)(sqlite3_stmt *statement, void *context),
                void *context, struct sea_error *error)
{
    sqlite3 *db = sea_reader_db(reader);
    int rc = sea_sql_add_tables(reader, error);
    sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
    for (const char *start = sql, *rest; rc == 0 && *start; start = rest) {
        sqlite3_stmt *statement;
        sea_reader_use_temp_tables(reader, true); /* PRAGMA temp_store drops them */
        if (sea_sql_prepare(db, start, &statement, &rest) != SQLITE_OK)
            rc = explain_error(db, sql, start, error);
        else if (statement && !sqlite3_stmt_readonly(statement))
            rc = sea_fail(error, IS_READ_ONLY);
        else if (statement && take_rows(statement, context) != SQLITE_OK)
            rc = sea_fail(error, "%s", sqlite3_errmsg(db));
        sqlite3_finalize(statement);
    }
    return rc;
}

char *sea_sql_cell_text(sqlite3_stmt *row, int column)
{
    if (sqlite3_column_type(row, column) == SQLITE_BLOB) {
        const void *bytes = sqlite3_column_blob(row, column);
        return sea_hex_text(bytes, (size_t)sqlite3_column_bytes(row, column));
    }
    bool is_real = sqlite3_column_type(row, column) == SQLITE_FLOAT;
    double real = is_real ? sqlite3_column_double(row, column) : 0;
    const char *text = (const char *)sqlite3_column_text(row, column);
    /* SQLite's text has 15 digits, which is enough for most. */
    return is_real && strtod(text, NULL) != real ? sea_value_text(&(struct sea_value){ SEA_REAL, .real = real })
                                                 : sea_strdup(text);
}
