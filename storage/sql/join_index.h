/* join_index.h: indexes in memory for a table that a query searches again and again, as the inner one of a join.
 * SQLite makes none for a virtual table. SQLite checks each row again, so an index need only miss none. */
#pragma once

#include "base/map.h"
#include "storage/sql/columns.h"

/* One table's. Empty when zeroed. */
struct sea_join_indexes {
    struct sea_map by_plan;
    int64_t scanned;      /* the cost so far of searching without them, in events; the caller adds its scans */
    int64_t table_events; /* the cost of building one; 0 until that is known */
};
void sea_join_indexes_clear(struct sea_join_indexes *indexes);
/* Whether the table is small enough for an index. */
bool sea_join_indexes_fit(struct sea_join_indexes *indexes, struct sea_reader *reader,
                          const struct sea_sql_table *shape);

/* The events that may have matching rows. Empty when zeroed. */
struct sea_index_hits {
    const struct sea_indexed_row *first, *end;
    int64_t *earlier; /* an stb_ds array of the events that come before those rows, the first last */
    bool is_descending;
    int64_t last_id;
};
/* The next event's id, or 0. */
int64_t sea_index_hits_next(struct sea_index_hits *hits);

enum sea_time_order { SEA_ANY_ORDER, SEA_ASCENDING, SEA_DESCENDING };

/* For a plan of narrowing.h. Returns 1 with the hits, or 0 if the caller should scan, or -1. An index is built once
 * the scans have cost as much as that does, or at once for an order. */
int sea_join_index_find(struct sea_join_indexes *indexes, struct sea_reader *reader, const struct sea_sql_table *shape,
                        const char *plan, sqlite3_value **parameters, enum sea_time_order order,
                        struct sea_index_hits *hits, struct sea_error *error);
