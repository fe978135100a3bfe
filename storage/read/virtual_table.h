/* virtual_table.h: what the virtual tables share: connecting, opening and closing, and the plan by one key. */
#pragma once

#include "storage/read/reader.h"

/* The first member of a table's state. */
struct sea_vtab {
    sqlite3_vtab base;
    const struct sea_vtab_kind *kind;
    struct sea_reader *reader;
    const void *context; /* as given to sea_vtab_add() */
    size_t cursors;      /* that are open */
};

/* The first member of a cursor's state. */
struct sea_vtab_cursor {
    sqlite3_vtab_cursor base;
    struct sea_reader *reader;
};

struct sea_vtab_kind {
    sqlite3_module module;                               /* SEA_VTAB_METHODS and the table's own */
    size_t table_bytes, cursor_bytes;                    /* both start as zeros */
    void (*release_table)(sqlite3_vtab *table);          /* or NULL */
    void (*release_cursor)(sqlite3_vtab_cursor *cursor); /* or NULL; it no longer counts as open */
};

int sea_vtab_connect(sqlite3 *db, void *setup, int argc, const char *const *argv, sqlite3_vtab **out, char **message);
int sea_vtab_disconnect(sqlite3_vtab *table);
int sea_vtab_open(sqlite3_vtab *table, sqlite3_vtab_cursor **out);
int sea_vtab_close(sqlite3_vtab_cursor *cursor);

/* A table's file defines the functions that these name. */
#define SEA_VTAB_METHODS \
    .xConnect = sea_vtab_connect, .xDisconnect = sea_vtab_disconnect, .xOpen = sea_vtab_open, \
    .xClose = sea_vtab_close, .xBestIndex = choose_plan, .xFilter = filter, .xNext = next, .xEof = is_at_end, \
    .xColumn = give_column, .xRowid = give_rowid

/* `columns` are declarations with commas between them, and are copied. */
int sea_vtab_add(sqlite3 *db, const char *name, const char *columns, const struct sea_vtab_kind *kind,
                 struct sea_reader *reader, const void *context, struct sea_error *error);

/* The plan is 1, with one parameter, if the column must equal something; a scan of all rows is 0. */
int sea_vtab_plan_by_key(sqlite3_index_info *info, int column, int64_t rows_per_key);
/* For a table whose first column is its id: a plan within SEA_VTAB_ID_BITS. Returns the count of its parameters. */
enum { SEA_VTAB_ID_BITS = 7 };
int sea_vtab_plan_by_ids(sqlite3_index_info *info);
/* The ids that such a plan may want. They only narrow a scan: SQLite checks each row again. */
struct sea_vtab_ids {
    int64_t lowest, highest;
};
struct sea_vtab_ids sea_vtab_ids(int plan, sqlite3_value **parameters);
/* Returns SQLite's code for a damaged table. */
int sea_vtab_fail(sqlite3_vtab_cursor *cursor, const char *message);
