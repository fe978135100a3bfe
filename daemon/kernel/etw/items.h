/* items.h: stores the decoder's tracepoints, slices, instants and counters as they come. */
#pragma once

#include "daemon/kernel/etw/threads.h"

/* Ready once it has its registry and is otherwise zeroed. */
struct sea_items {
    struct sea_thread_registry *registry;
    struct sea_map spans;
    struct sea_map orphans; /* by track: an stb_ds array of its whole tasks that have no parent yet */
    size_t orphan_count;
    uint64_t stored; /* but for tracepoints, which the kernel writer counts */
};

/* False if it is outside the session's filter, or the session has no room for its track. */
bool sea_items_store(struct sea_items *items, int64_t ts, const struct sea_etw_item *item);
/* Ends the spans that are open. */
void sea_items_close(struct sea_items *items, int64_t ts);
