/* handlers.h: the handlers as a whole: it sends each event to its kind's handler, and opens and closes their state. */
#pragma once

#include "daemon/producers/ingest/context/context.h"

/* The caller has set the context's sink, producer, writer, owner, generation and start. */
void sea_handlers_open(struct sea_ingest_ctx *ctx);
/* The record is an event that the session wants, and is counted as stored. */
sea_handler sea_handlers_dispatch;
size_t sea_handlers_bytes(const struct sea_ingest_ctx *ctx);
/* With a reason, events of unknown number are missing from `ts` on. */
void sea_handlers_close(struct sea_ingest_ctx *ctx, int64_t ts, const char *loss_reason);

static inline bool sea_record_is_span(const struct sea_record *record)
{
    return record->kind == SEA_RECORD_SPAN_BEGIN || record->kind == SEA_RECORD_SPAN_END;
}
