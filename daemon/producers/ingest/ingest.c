/* A tap's life, from open to close. */
#include "daemon/producers/ingest/private.h"

#include "base/os.h"
#include "daemon/kernel/source.h"

enum { BYTES_PER_ENTRY = 192, BYTES_PER_THREAD = 1024 };

struct sea_tap *sea_tap_open(struct sea_sink *sink, struct sea_source *source, uint32_t generation)
{
    struct sea_tap *tap = SEA_NEW(struct sea_tap);
    tap->sink = sink;
    tap->source = source;
    tap->writer = sink->writer;
    tap->generation = generation;
    tap->start_ts = tap->accounted_ts = generation ? sink->start_ts : sea_now_ns();
    tap->blind_until = generation ? tap->start_ts : 0;
    tap->held_back_at = INT64_MAX;
    const struct sea_process *process = &source->peer.process;
    tap->owner.pid = process->pid;
    tap->owner.upid = sink->kernel ? sea_kernel_source_claim_process(sink->kernel, process)
                                   : sea_writer_add_process(tap->writer, process);
    if (generation) {
        for (uint32_t slot = 0, count = sea_slots_in_use(&source->region); slot < count; slot++)
            arrput(tap->lanes,
                   ((struct sea_lane){ .dropped = sea_region_slot(&source->region, slot)->context.dropped }));
        sea_ledger_start(tap);
    }
    return tap;
}

void sea_tap_miss_start(struct sea_tap *tap, const char *reason)
{
    sea_tap_lose(tap, &tap->owner, tap->start_ts, tap->start_ts, SEA_UNKNOWN_COUNT, reason);
}

void sea_tap_account(struct sea_tap *tap, int64_t ts)
{
    sea_names_update(tap);
    /* Threads often name themselves just after their first event. */
    SEA_EACH(lane, tap->lanes)
        if (lane->strand && !lane->strand->is_name_checked)
            sea_lane_check_name(tap, lane);
    sea_ledger_write(tap, ts);
}

size_t sea_tap_bytes(const struct sea_tap *tap)
{
    const struct sea_map *maps[] = { &tap->namings,  &tap->shared_tracks, &tap->custom_lines, &tap->marks,  &tap->ids,
                                     &tap->releases, &tap->blocks,        &tap->heaps,        &tap->symbols };
    size_t entries = tap->open_spans + tap->open_relations + tap->open_intervals;
    for (size_t i = 0; i < SEA_COUNT(maps); i++)
        entries += sea_map_count(maps[i]);
    size_t bytes = sizeof(*tap) + entries * BYTES_PER_ENTRY + tap->deferred_bytes + tap->text_bytes +
                   sea_jit_bytes(tap) + arrlenu(tap->task_names) * sizeof(*tap->task_names);
    SEA_EACH(lane, tap->lanes)
        bytes += BYTES_PER_THREAD +
                 (lane->strand ? sea_track_depth(lane->strand->line.track) * sizeof(struct sea_frame) : 0);
    for (const struct sea_line *line = sea_map_first(&tap->custom_lines); line; line = sea_map_next(line))
        bytes += sea_track_depth(line->track) * sizeof(struct sea_frame);
    return bytes;
}

void sea_tap_close(struct sea_tap *tap, int64_t ts, const char *loss_reason)
{
    sea_names_update(tap);
    SEA_EACH(lane, tap->lanes)
        ts = SEA_MAX(ts, lane->last_ts);
    SEA_EACH(lane, tap->lanes) {
        if (lane->strand)
            sea_lane_check_name(tap, lane);
        sea_lane_end(tap, lane, ts);
    }
    tap->held_back_at = INT64_MAX;
    sea_tap_settle(tap, INT64_MAX);
    sea_spans_close(tap, ts);
    sea_ids_close(tap, ts);
    sea_intervals_close(tap);
    sea_custom_lines_close(tap, ts);
    if (tap->own_line.track)
        sea_track_close(tap->own_line.track, ts);
    if (loss_reason)
        sea_tap_lose(tap, &tap->owner, ts, ts, SEA_UNKNOWN_COUNT, loss_reason);
    sea_ledger_write(tap, ts);
    if (tap->sink->kernel)
        sea_kernel_source_end_process(tap->sink->kernel, tap->owner.upid);
    else
        sea_writer_end_process(tap->writer, tap->owner.upid);

    sea_jit_release(tap);
    struct sea_map *maps[] = { &tap->namings, &tap->shared_tracks, &tap->blocks, &tap->heaps, &tap->symbols };
    for (size_t i = 0; i < SEA_COUNT(maps); i++)
        sea_map_clear(maps[i]);
    arrfree(tap->lanes);
    arrfree(tap->task_names);
    arrfree(tap->wanted_domains);
    free(tap);
}
