/* deferred.h: calls that wait until all rings have caught up, and then run in the order in which they were made.
 * What concerns one thread is handled as its ring is read; what threads share (ids, spans, locks, heap blocks, custom
 * tracks) is deferred. */
#pragma once

#include "daemon/producers/ingest/context/context.h"

extern const struct sea_ingest_part sea_deferred_part;

/* Copies the call. From a deferred handler, `handler` runs at once. */
void sea_ingest_defer(struct sea_ingest_ctx *ctx, const struct sea_call *call, sea_handler *handler);
/* Runs the calls that were made before `ts`. */
void sea_deferred_run(struct sea_ingest_ctx *ctx, int64_t ts);
