/* eviction.h: evicting the oldest events from a session's file. These run on its connection, within a transaction.
 *
 * The unit is an epoch: all up to a commit that leaves no chunk open. Its share of each ledger is known exactly, which
 * a single chunk's is not. The tables ring_* say what each epoch holds, and are dropped when the session is complete.
 *
 * An epoch lasts 0.4 s, or 20 ms for each quiet thread if that is longer, and is never much over an eighth of the ring.
 * Names, symbols and stacks leave with their last event, and the rows of threads and processes once these have ended
 * too. A ring of 1M carries about 900 open slices over, with the first 450 values that came late to each; both numbers
 * grow with its size. */
#pragma once

#include "storage/write/statements.h"
#include "storage/write/write_queue.h"

#include <stdatomic.h>

/* The ids below are for the chunks of carried slices, which thus come before the rest of their track. */
#define SEA_RING_FIRST_CHUNK 1099511627776

enum sea_eviction_entry {
    SEA_EVICTION_STORED,
    SEA_EVICTION_SLICE_END,
    SEA_EVICTION_TRACK_END,
    SEA_EVICTION_PROCESS_END,
    SEA_EVICTION_STACKS_END,     /* of samples, from the amount to that id */
    SEA_EVICTION_GENERATION_END, /* of labels and other stacks: see recent_names.h */
};

/* Ends an INSERT into the ledger. */
#define SEA_ADD_TO_LEDGER \
    " ON CONFLICT DO UPDATE SET emitted = emitted + excluded.emitted, stored = stored + excluded.stored," \
    " dropped = dropped + excluded.dropped, filtered = filtered + excluded.filtered," \
    " folded = folded + excluded.folded, evicted = evicted + excluded.evicted"

struct sea_eviction_limits {
    uint64_t bytes;                   /* 0 for any size */
    int64_t from_ts;                  /* nothing later is evicted for its age */
    _Atomic bool *has_unused_symbols; /* is set if labels or stacks went, unless it is NULL */
    _Atomic int64_t *evicted_until;   /* may be NULL */
};

/* Each returns SQLite's code. sea_evict() takes the limits, and needs every chunk closed. sea_eviction_count() takes a
 * pointer to an atomic uint64_t, which gets the number of events that are left. */
sea_write_task sea_eviction_create, sea_evict, sea_evict_symbols, sea_eviction_count, sea_eviction_finish;

/* eviction_carry.c. Gives a chunk of its own to each slice that outlives the chunks up to `last_chunk`, until the
 * ring has `most` such slices. The others go with their chunks. */
int sea_eviction_carry(sqlite3 *db, int64_t last_chunk, int64_t most);
/* Notes in ring_key the keys of the arguments that carried slices got late, as carrying does for the others. */
int sea_eviction_hold_late_keys(sqlite3 *db);
