/* data_set.h: a folder of Parquet files to which many hosts add their sessions. docs/guides/fleet.md has its layout. */
#pragma once

#include "formats/export/parquet/part.h"

/* Adds what the data set does not have of the session yet, all or nothing, and says how many rows that was. The reader
 * serves for one call. */
int sea_data_set_add(const struct sea_data_set *set, struct sea_reader *reader, uint64_t *rows,
                     struct sea_error *error);

/* Completes the additions that were cut short on a host, also for sessions that have been removed since. */
int sea_data_set_recover(const struct sea_data_set *set, const char *host, struct sea_error *error);

/* Fails with the names of all tables unless there is one of this name. */
int sea_data_set_check_table(const char *name, struct sea_error *error);
