/* tail.h: the table `tail`, which makes small chunks durable while they stay open. A commit adds one row for all
 * tracks, with what each chunk has gained. docs/internals/session-format.md describes it. */
#pragma once

#include "storage/format/chunk.h"

#include <sqlite3.h>

/* Appends an entry to a row, which is an stb_ds array. Earlier entries have the first `kept` bytes of each column. */
void sea_tail_append(char **tail_row, const struct sea_chunk_row *row, const struct sea_bytes columns[SEA_COLUMN_COUNT],
                     const size_t kept[SEA_COLUMN_COUNT]);

/* Each returns SQLite's code, and runs within a transaction. */
int sea_tail_create(sqlite3 *db);
/* Inserts the open chunks and their open slices into the tables `chunk` and `crossing` of `into`. The chunks get the
 * ids after `last_chunk`. A session may have no tail. */
int sea_tail_copy(sqlite3 *db, sqlite3 *into, int64_t last_chunk);
