/* open_states.h: a thread's state goes into a chunk only when it ends. Until then it is a row of `open_state`, as of
 * the last commit. */
#pragma once

#include "storage/format/chunk.h"
#include "storage/format/schema.h"

#define SEA_CREATE_OPEN_STATES \
    "CREATE TABLE IF NOT EXISTS open_state(track_id INTEGER PRIMARY KEY, id INTEGER, ts INTEGER, incomplete INTEGER," \
    " state INTEGER, cause INTEGER, cpu INTEGER, priority INTEGER, peer INTEGER, takes_over INTEGER)"

/* It lasts, unfinished, until the session's end. */
struct sea_open_state {
    int64_t id, ts, end_ts;
    unsigned types, incomplete;
    struct sea_kernel_detail detail;
};

/* Both this and `visit` return SQLite's code. A session without the table has none. */
int sea_each_open_state(sqlite3 *db, int (*visit)(void *context, const struct sea_open_state *state), void *context);
/* The data of a chunk with that one event. */
struct sea_bytes sea_pack_open_state(struct sea_packer *packer, const struct sea_open_state *state);
