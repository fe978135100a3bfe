/* An ingest's life, from open to close. */
#include "daemon/producers/ingest/private.h"

#include "base/os.h"

enum { BYTES_PER_ENTRY = 192, BYTES_PER_THREAD = 1024 };

struct sea_ingest *sea_ingest_open(struct sea_sink *sink, struct sea_producer_state *producer, uint32_t generation)
{
    struct sea_ingest *ingest = SEA_NEW(struct sea_ingest);
    ingest->sink = sink;
    ingest->producer = producer;
    ingest->writer = sink->writer;
    ingest->generation = generation;
    ingest->start_ts = ingest->accounted_ts = generation ? sink->start_ts : sea_now_ns();
    ingest->blind_until = generation ? ingest->start_ts : 0;
    ingest->held_back_at = INT64_MAX;
    const struct sea_process *process = &producer->peer.process;
    ingest->owner.pid = process->pid;
    ingest->owner.upid = sea_registry_register_process(&sink->threads, process, sea_now_ns());
    if (generation) {
        for (uint32_t slot = 0, count = sea_slots_in_use(&producer->region); slot < count; slot++)
            arrput(ingest->streams,
                   ((struct sea_stream){ .dropped = sea_region_slot(&producer->region, slot)->context.dropped }));
        sea_ledger_start(ingest);
    }
    return ingest;
}

void sea_ingest_miss_start(struct sea_ingest *ingest, const char *reason)
{
    sea_ingest_lose(ingest, &ingest->owner, ingest->start_ts, ingest->start_ts, SEA_UNKNOWN_COUNT, reason);
}

void sea_ingest_account(struct sea_ingest *ingest, int64_t ts)
{
    sea_names_update(ingest);
    /* Threads often name themselves just after their first event. */
    SEA_EACH(stream, ingest->streams)
        if (stream->thread && !stream->thread->is_name_checked)
            sea_stream_check_name(ingest, stream);
    sea_ledger_write(ingest, ts);
}

size_t sea_ingest_bytes(const struct sea_ingest *ingest)
{
    const struct sea_map *maps[] = { &ingest->label_entries, &ingest->shared_tracks, &ingest->custom_tracks,
                                     &ingest->marks,         &ingest->ids,           &ingest->releases,
                                     &ingest->blocks,        &ingest->heaps,         &ingest->symbols };
    size_t entries = ingest->open_spans + ingest->open_relations + ingest->open_intervals;
    for (size_t i = 0; i < SEA_COUNT(maps); i++)
        entries += sea_map_count(maps[i]);
    size_t bytes = sizeof(*ingest) + entries * BYTES_PER_ENTRY + ingest->deferred_bytes + ingest->text_bytes +
                   sea_jit_bytes(ingest) + arrlenu(ingest->task_names) * sizeof(*ingest->task_names);
    SEA_EACH(stream, ingest->streams)
        bytes += BYTES_PER_THREAD +
                 (stream->thread ? sea_track_depth(stream->thread->slice_stack.track) * sizeof(struct sea_frame) : 0);
    for (const struct sea_slice_stack *slice_stack = sea_map_first(&ingest->custom_tracks); slice_stack;
         slice_stack = sea_map_next(slice_stack))
        bytes += sea_track_depth(slice_stack->track) * sizeof(struct sea_frame);
    return bytes;
}

void sea_ingest_close(struct sea_ingest *ingest, int64_t ts, const char *loss_reason)
{
    sea_names_update(ingest);
    SEA_EACH(stream, ingest->streams)
        ts = SEA_MAX(ts, stream->last_ts);
    SEA_EACH(stream, ingest->streams) {
        if (stream->thread)
            sea_stream_check_name(ingest, stream);
        sea_stream_end(ingest, stream, ts);
    }
    ingest->held_back_at = INT64_MAX;
    sea_ingest_settle(ingest, INT64_MAX);
    sea_spans_close(ingest, ts);
    sea_ids_close(ingest, ts);
    sea_intervals_close(ingest);
    sea_custom_tracks_close(ingest, ts);
    if (ingest->own_slice_stack.track)
        sea_track_close(ingest->own_slice_stack.track, ts);
    if (loss_reason)
        sea_ingest_lose(ingest, &ingest->owner, ts, ts, SEA_UNKNOWN_COUNT, loss_reason);
    sea_ledger_write(ingest, ts);
    sea_registry_end_process(&ingest->sink->threads, ingest->owner.upid, sea_now_ns());

    sea_jit_release(ingest);
    struct sea_map *maps[] = { &ingest->label_entries, &ingest->shared_tracks, &ingest->blocks, &ingest->heaps,
                               &ingest->symbols };
    for (size_t i = 0; i < SEA_COUNT(maps); i++)
        sea_map_clear(maps[i]);
    arrfree(ingest->streams);
    arrfree(ingest->task_names);
    arrfree(ingest->wanted_domains);
    free(ingest);
}
