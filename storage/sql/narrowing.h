/* narrowing.h: a query's constraints, as far as they rule out whole chunks. SQLite checks each row again, so a scan
 * need only keep those that match. */
#pragma once

#include "storage/sql/columns.h"

/* Takes the constraints that can narrow a scan, and describes them in info->idxStr. Returns how many rows that leaves,
 * roughly. */
int64_t sea_narrowing_plan(const struct sea_sql_table *shape, sqlite3_index_info *info);
/* After that: whether it is likely a subquery for the nearest event before or after a time, which needs few rows if
 * they come in order. */
bool sea_narrowing_seeks_neighbour(const struct sea_sql_table *shape, sqlite3_index_info *info);

enum { SEA_PLAN_LETTERS = 3 }; /* in idxStr, for each parameter */
/* The column that must equal the parameter whose letters these are, if an index can have it in its key. */
enum sea_sql_column sea_narrowing_key(const char *letters);

struct sea_time_bounds {
    struct sea_window begin;
    int64_t least_end;
};
struct sea_time_bounds sea_narrowing_bounds(const char *plan, sqlite3_value **parameters);

/* Empty when zeroed. */
struct sea_narrowing {
    struct sea_reader *reader;
    struct sea_condition *conditions;
};

/* From idxStr and its parameters. The narrowing must last as long as the scan. */
struct sea_scan *sea_narrowing_scan(struct sea_narrowing *narrowing, struct sea_reader *reader, unsigned types,
                                    const char *plan, sqlite3_value **parameters);
void sea_narrowing_release(struct sea_narrowing *narrowing);
