/* stream.h: one ring's thread: how it begins and ends, and how a sync record puts its open tasks right after a gap. */
#pragma once

#include "daemon/producers/ingest/context/context.h"

/* One ring, which threads use one after another. */
struct sea_stream {
    struct sea_traced_thread *thread; /* NULL until the first sync record that concerns us */
    uint32_t serial, clock;
    uint64_t ticks, dropped;
    struct sea_segment segment;
    int64_t last_ts;
    const char *skip_reason;
    uint64_t skipped;
    uint32_t extra_run_words; /* how far the fast path looks ahead */
};

int64_t sea_stream_time(struct sea_ingest_ctx *ctx, struct sea_stream *stream, uint64_t ticks);
void sea_stream_sync(struct sea_ingest_ctx *ctx, struct sea_stream *stream, const struct sea_record *record);
/* Whether the thread is in a task, and has written nothing since the session began. */
bool sea_stream_is_silent(const struct sea_stream *stream, const struct sea_context *context);
/* See sea_ingest_read_final_state(). */
void sea_stream_conclude(struct sea_ingest_ctx *ctx, struct sea_stream *stream, const struct sea_context *context,
                         int64_t ts);
/* Asks the system for the thread's name. */
void sea_stream_check_name(struct sea_ingest_ctx *ctx, struct sea_stream *stream);
void sea_stream_end(struct sea_ingest_ctx *ctx, struct sea_stream *stream, int64_t ts);
