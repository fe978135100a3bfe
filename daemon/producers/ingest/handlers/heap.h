/* heap.h: allocations: a row for each, a counter of live bytes for each domain, and totals on the enclosing task. */
#pragma once

#include "daemon/producers/ingest/context/annotations.h"
#include "daemon/producers/ingest/context/deferred.h"

extern const struct sea_ingest_part sea_heap_part;
sea_handler sea_on_HEAP;
void sea_heap_end_thread(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread);
