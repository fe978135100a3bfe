/* sorter.h: sorts any number of records in bounded memory. What does not fit waits in a file that has no name. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* What each record begins with. Records are compared member by member. */
struct sea_sort_key {
    int64_t ts, tie;
    uint64_t order;
};

struct sea_sorter;

/* Opens a new file beside `neighbour` that goes when it is closed. Returns a descriptor or libuv's error. */
int sea_unnamed_file(const char *neighbour);

/* Its file goes beside `neighbour`, as the temporary folder is often in memory. */
struct sea_sorter *sea_sorter_new(const char *neighbour, size_t memory_bytes);
void sea_sorter_free(struct sea_sorter *sorter);

/* Before the first record: has those with the same `ts` and `tie` go by the text that follows the key, before `order`.
 */
void sea_sorter_use_text(struct sea_sorter *sorter);

/* Room for one record, aligned to 8 bytes, to be filled before the next call. */
void *sea_sorter_add(struct sea_sorter *sorter, size_t bytes);
/* After the last record is added: each in turn, valid until the next call. NULL at the end or after a failure. */
const void *sea_sorter_next(struct sea_sorter *sorter);
/* Of a record that it has given, rounded up to 8. */
size_t sea_sorter_bytes(const void *record);
/* libuv's error if the file could not be written or read at any time so far, or 0. */
int sea_sorter_failure(const struct sea_sorter *sorter);
/* Fails in that case, for a file that lies beside a command's output. */
int sea_sorter_check(const struct sea_sorter *sorter, struct sea_error *error);
