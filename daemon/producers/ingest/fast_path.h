/* fast_path.h: the commonest records: nested tasks, and the plain numbers and markers between them. It does what
 * take_record() in records.c would, but keeps the track's write cursor in registers across records. */
#pragma once

#include "daemon/producers/ingest/stream.h"
#include "daemon/producers/ring/reader.h"

/* Writes the batch's records from `at` on, and returns the first that needs the slow path. */
const uint64_t *sea_stream_fast_path(struct sea_ingest_ctx *ctx, struct sea_stream *stream,
                                     const struct sea_ring_batch *batch, const uint64_t *at);
