/* tables.h: a session's events as SQL tables. */
#pragma once

#include "storage/read/reader.h"

/* Adds the tables of columns.c, percentile() and median() to the reader's database. */
int sea_sql_add_tables(struct sea_reader *reader, struct sea_error *error);
/* Adds the tables and functions to another connection, which the reader must outlive. */
int sea_sql_add_tables_to(sqlite3 *db, struct sea_reader *reader, struct sea_error *error);

/* As sqlite3_prepare_v2(), but a constraint on `ts + dur` also reaches the indexes. Removes any authorizer. */
int sea_sql_prepare(sqlite3 *db, const char *sql, sqlite3_stmt **statement, const char **rest);

/* The tables that a session stores as rows and that users query. Ends with NULL. */
extern const char *const sea_sql_plain_tables[];
/* Only a session with statistics in place of events has call_path and stack_weight, and needs label. */
bool sea_sql_has_plain_table(struct sea_reader *reader, const char *name);

/* Returns SQLite's result code. */
int sea_sql_add_percentiles(sqlite3 *db);
