/* intervals.h: what is known to be a slice only once it ends: waits for locks, and ITT's older events and marks. */
#pragma once

#include "daemon/producers/ingest/context/annotations.h"
#include "daemon/producers/ingest/context/deferred.h"

extern const struct sea_ingest_part sea_intervals_part;
sea_handler sea_on_SYNC_OBJECT, sea_on_event_begin, sea_on_event_end;
/* Ends all that the thread has open, as incomplete. */
void sea_intervals_cut(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread, int64_t ts);
/* Call it before the thread's tasks change. An event that is still open is then no parent of those. */
void sea_write_held_events(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread);
void sea_write_old_held_events(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread, int64_t ts);
