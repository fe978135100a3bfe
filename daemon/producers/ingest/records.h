/* records.h: decodes a batch of one ring's records, and gives the events that the session wants to their handlers. */
#pragma once

#include "daemon/producers/ingest/fast_path.h"

void sea_records_feed(struct sea_ingest_ctx *ctx, struct sea_stream *stream, const struct sea_ring_batch *batch);
/* Counts the events as lost, and so the thread's later ones up to its next sync record. */
void sea_records_skip(struct sea_ingest_ctx *ctx, struct sea_stream *stream, const struct sea_ring_batch *batch,
                      const char *reason);
