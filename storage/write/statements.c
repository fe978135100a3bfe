#include "storage/write/statements.h"

#include <stdbool.h>
#include <string.h>

int sea_prepare_once(sqlite3 *db, const char *sql, sqlite3_stmt **statement, const char **rest)
{
    for (*statement = NULL; (*statement = sqlite3_next_stmt(db, *statement));) {
        const char *text = sqlite3_sql(*statement);
        size_t length = text && *text == *sql ? strlen(text) : 0;
        if (length && strncmp(text, sql, length) == 0 && (!sql[length] || text[length - 1] == ';') &&
            !sqlite3_stmt_busy(*statement)) {
            if (rest)
                *rest = sql + length;
            return SQLITE_OK;
        }
    }
    return sqlite3_prepare_v2(db, sql, -1, statement, rest);
}

int sea_run_prepared(sqlite3 *db, const char *sql, int64_t first, int64_t second)
{
    int rc = SQLITE_OK;
    for (sqlite3_stmt *statement; rc == SQLITE_OK && *sql;) {
        if ((rc = sea_prepare_once(db, sql, &statement, &sql)) != SQLITE_OK)
            break;
        for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++)
            sqlite3_bind_int64(statement, i, i == 1 ? first : second);
        while (sqlite3_step(statement) == SQLITE_ROW)
            continue;
        rc = sqlite3_reset(statement);
    }
    return rc;
}

int64_t sea_select_prepared(sqlite3 *db, const char *sql)
{
    sqlite3_stmt *row;
    bool has_row = sea_prepare_once(db, sql, &row, NULL) == SQLITE_OK && sqlite3_step(row) == SQLITE_ROW;
    int64_t result = has_row ? sqlite3_column_int64(row, 0) : 0;
    sqlite3_reset(row);
    return result;
}

void sea_finalize_statements(sqlite3 *db)
{
    for (sqlite3_stmt *statement; db && (statement = sqlite3_next_stmt(db, NULL));)
        sqlite3_finalize(statement);
}
