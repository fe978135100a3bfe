/* data_set.h: a folder of Parquet files to which many hosts add their sessions. docs/reference/parquet.md describes it.
 *
 * A run writes a session's new rows as one part under _state, syncs the files, and commits them together with its
 * record of what has been shipped, by one rename. Then it moves them into their tables. After a crash or a full disk,
 * the next run completes a committed part and discards any other. */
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
