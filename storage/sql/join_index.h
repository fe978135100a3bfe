/* join_index.h: an index in memory for a table that a query searches again and again, as the inner one of a join.
 * SQLite makes none for a virtual table. SQLite checks each row again, so the index need only miss none. */
#pragma once

#include "storage/sql/columns.h"

/* In the order of keys, and then of times. */
struct sea_indexed_row {
    uint64_t key; /* a hash of the columns that the plan compares for equality */
    int64_t ts, event_id;
};

/* Empty when zeroed. It serves one plan of narrowing.h. */
struct sea_join_index {
    struct sea_indexed_row *rows; /* an stb_ds array, once it is built */
    int64_t scanned;              /* the cost so far of searching without it, in events */
    int64_t table_events;         /* the cost of building it; 0 until that is known */
    bool is_built;
};

/* Gives the events that may have matching rows. Returns 1, or 0 if the caller should scan and add to `scanned`, or -1.
 * The index is built once the scans have cost as much as that does. */
int sea_join_index_find(struct sea_join_index *index, struct sea_reader *reader, const struct sea_sql_table *shape,
                        const char *plan, sqlite3_value **parameters, const struct sea_indexed_row *range[2],
                        struct sea_error *error);
