/* narrowing.h: a query's constraints, as far as they rule out whole chunks. SQLite checks each row again, so a scan
 * need only keep those that match. */
#pragma once

#include "storage/sql/columns.h"

/* Takes the constraints that can narrow a scan, and describes them in info->idxStr. Returns how many bound the time. */
int sea_narrowing_plan(const struct sea_sql_table *shape, sqlite3_index_info *info);

/* Empty when zeroed. */
struct sea_narrowing {
    struct sea_reader *reader;
    struct sea_condition *conditions;
};

/* From idxStr and its parameters. The narrowing must last as long as the scan. */
struct sea_scan *sea_narrowing_scan(struct sea_narrowing *narrowing, struct sea_reader *reader, unsigned types,
                                    const char *plan, sqlite3_value **parameters);
void sea_narrowing_release(struct sea_narrowing *narrowing);
