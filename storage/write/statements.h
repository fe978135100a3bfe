/* statements.h: statements that stay prepared with their connection, as preparing takes longer than running those that
 * each commit needs. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

/* As sqlite3_prepare_v2(), for SQL whose text has few variants. Reset the statement after use. */
int sea_prepare_once(sqlite3 *db, const char *sql, sqlite3_stmt **statement, const char **rest);
/* Runs each statement, with the numbers as its ?1 and ?2. Returns SQLite's code. */
int sea_run_prepared(sqlite3 *db, const char *sql, int64_t first, int64_t second);
/* The first column of the first row, or 0. */
int64_t sea_select_prepared(sqlite3 *db, const char *sql);
/* Finalizes all that the connection has, which it needs before it can be closed. Accepts NULL. */
void sea_finalize_statements(sqlite3 *db);
