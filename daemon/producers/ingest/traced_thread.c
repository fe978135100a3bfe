/* Threads: how one begins and ends, and how a sync record puts its open tasks right after a gap. */
#include "daemon/producers/ingest/private.h"

#include "daemon/kernel/source.h"

#include <stdio.h>

int64_t sea_lane_time(struct sea_tap *tap, struct sea_lane *lane, uint64_t ticks)
{
    if (!sea_segment_holds(&lane->segment, ticks))
        lane->segment = sea_clock_segment(tap->source->clock, lane->clock, tap->source->peer.clock_offset_ns, ticks);
    int64_t ts = SEA_MIN(sea_segment_nearest_ns(&lane->segment, ticks), SEA_MAX_TIME);
    return SEA_MAX(ts, lane->last_ts);
}

static void use_clock(struct sea_lane *lane, uint32_t clock)
{
    if (lane->clock != clock)
        lane->segment.span = 0;
    lane->clock = clock;
}

static const char *name_of(const struct sea_tap *tap, const struct sea_strand *strand)
{
    const char *given = sea_tap_defined(tap, SEA_DEFINE_STRING, strand->name);
    return given ? given : strand->os_name;
}

static void write_name(struct sea_tap *tap, const struct sea_strand *strand)
{
    sea_writer_rename_thread(tap->writer, strand->owner.utid, sea_track_id(strand->line.track), name_of(tap, strand));
}

/* Returns whether the name has changed. */
static bool take_name(struct sea_strand *strand, const struct sea_context *context)
{
    char claimed[SEA_TASK_NAME_BYTES];
    snprintf(claimed, sizeof(claimed), "%.*s", (int)sizeof(claimed) - 1, context->os_name);
    bool is_renamed = strcmp(claimed, strand->claimed_name) != 0,
         has_changed = is_renamed || strand->name != context->name;
    if (is_renamed)
        memcpy(strand->os_name, memcpy(strand->claimed_name, claimed, sizeof(claimed)), sizeof(claimed));
    strand->name = context->name;
    return has_changed;
}

void sea_lane_check_name(struct sea_tap *tap, struct sea_lane *lane)
{
    struct sea_strand *strand = lane->strand;
    char name[SEA_TASK_NAME_BYTES];
    strand->is_name_checked = true;
    if (strand->has_exited || !tap->source->is_connected ||
        !sea_peer_thread_name(&tap->source->peer, strand->owner.tid, name) || strcmp(name, strand->os_name) == 0)
        return;
    memcpy(strand->os_name, name, sizeof(name));
    write_name(tap, strand);
}

static void begin_strand(struct sea_tap *tap, struct sea_lane *lane, const struct sea_context *context, int64_t ts)
{
    struct sea_strand *strand = lane->strand = SEA_NEW(struct sea_strand);
    lane->serial = context->serial;
    take_name(strand, context);
    strand->owner = tap->owner;
    strand->owner.tid = sea_peer_find_thread(&tap->source->peer, context->tid);
    strand->owner.utid =
        tap->sink->kernel
            ? sea_kernel_source_claim_thread(tap->sink->kernel, &strand->owner, context->tid, name_of(tap, strand), ts)
            : sea_writer_add_thread(tap->writer, &strand->owner, context->tid, name_of(tap, strand));
    strand->line.track =
        sea_track_open(tap->writer, sea_tap_add_track(tap, &strand->owner, "thread", name_of(tap, strand), NULL));
}

static void free_strand(struct sea_tap *tap, struct sea_call *call)
{
    sea_heap_end_thread(tap, call->strand);
    sea_attributes_release(call->strand);
    sea_track_close(call->strand->line.track, call->ts);
    free(call->strand);
}

static void cut_custom_lines(struct sea_tap *tap, struct sea_call *call)
{
    sea_custom_lines_cut(tap, call->ts);
}

static void lose(struct sea_tap *tap, const struct sea_owner *owner, int64_t ts, int64_t end_ts, uint64_t events,
                 const char *reason)
{
    if (!events)
        return;
    sea_tap_lose(tap, owner, ts, end_ts, events, reason);
    /* No thread knows what was open on those, so after a loss an end could meet the wrong begin. */
    if (sea_map_count(&tap->custom_lines))
        sea_tap_defer(tap, &(struct sea_call){ .made_at = ts, .ts = ts }, cut_custom_lines);
}

static void cut(struct sea_tap *tap, struct sea_strand *strand, uint32_t depth, int64_t ts)
{
    sea_intervals_cut(tap, strand, ts);
    sea_limits_cut(tap, strand, depth);
    sea_line_cut(&strand->line, depth, ts);
    strand->nesting_changes++;
    strand->unnamed = 0;
}

static void end_skipping(struct sea_tap *tap, struct sea_lane *lane, int64_t ts)
{
    lose(tap, &lane->strand->owner, lane->last_ts, ts, lane->skipped, lane->skip_reason);
    cut(tap, lane->strand, 0, lane->last_ts);
    lane->skip_reason = NULL;
    lane->skipped = 0;
}

void sea_lane_end(struct sea_tap *tap, struct sea_lane *lane, int64_t ts)
{
    if (!lane->strand)
        return;
    if (lane->skip_reason)
        end_skipping(tap, lane, ts);
    cut(tap, lane->strand, 0, lane->strand->has_exited ? lane->last_ts : ts);
    sea_tap_defer(tap, &(struct sea_call){ .made_at = ts, .ts = ts, .strand = lane->strand }, free_strand);
    lane->strand = NULL;
}

static bool wants_task(const struct sea_tap *tap, uint64_t label)
{
    return sea_tap_wants(tap, SEA_GROUP_TASK, sea_label_domain(label));
}

/* Opens the tasks that the thread is in and our track is not. */
static void reopen(struct sea_tap *tap, struct sea_strand *strand, const struct sea_context *context, int64_t ts)
{
    uint32_t wanted = 0;
    for (uint32_t i = 0; i < SEA_MIN(context->depth, SEA_SHADOW_DEPTH); i++)
        if (wants_task(tap, context->stack[i]) && wanted++ >= sea_track_depth(strand->line.track))
            sea_track_begin(strand->line.track, ts, sea_tap_task_label(tap, context->stack[i]), SEA_NO_BEGIN);
    strand->unnamed = context->depth - SEA_MIN(context->depth, SEA_SHADOW_DEPTH);
    strand->unnamed_above = sea_track_depth(strand->line.track);
}

struct gap {
    int64_t begin, end;
};

static struct gap gap_of(struct sea_tap *tap, struct sea_lane *lane, const struct sea_context *context, int64_t ts)
{
    if (!(context->flags & SEA_CONTEXT_GAP))
        return (struct gap){ lane->last_ts ? lane->last_ts : ts, ts };
    int64_t begin = sea_lane_time(tap, lane, context->gap_begin), end = sea_lane_time(tap, lane, context->gap_end);
    begin = SEA_MAX(begin, tap->sink->start_ts);
    return (struct gap){ SEA_MIN(begin, ts), SEA_MIN(end, ts) };
}

/* Takes the ring's count of drops up to `total`. */
static void take_drops(struct sea_tap *tap, struct sea_lane *lane, struct gap gap, uint64_t total)
{
    if (total <= lane->dropped)
        return;
    lose(tap, lane->strand ? &lane->strand->owner : &tap->owner, gap.begin, gap.end, total - lane->dropped,
         "ring_full");
    lane->dropped = total;
}

/* Accounts for all that came before the context. Returns whether our stack may now differ from the thread's. */
static bool catch_up(struct sea_tap *tap, struct sea_lane *lane, const struct sea_context *context, int64_t ts)
{
    struct gap gap = gap_of(tap, lane, context, ts);
    bool was_skipping = lane->strand && lane->skip_reason;
    if (was_skipping)
        end_skipping(tap, lane, ts);
    bool is_new = !lane->strand || lane->serial != context->serial;
    if (is_new) {
        take_drops(tap, lane, gap, context->dropped_before);
        sea_lane_end(tap, lane, lane->last_ts);
        begin_strand(tap, lane, context, ts);
    } else if (take_name(lane->strand, context)) {
        write_name(tap, lane->strand);
    }
    take_drops(tap, lane, gap, context->dropped);
    lane->strand->has_exited = context->flags & SEA_CONTEXT_EXITED;
    if (!(context->flags & SEA_CONTEXT_GAP))
        return is_new || was_skipping;

    uint32_t kept = 0, known = SEA_MIN(context->depth, SEA_SHADOW_DEPTH);
    for (uint32_t i = 0; !(context->flags & SEA_CONTEXT_IGNORED) && i < SEA_MIN(context->kept, known); i++)
        kept += wants_task(tap, context->stack[i]);
    cut(tap, lane->strand, kept, gap.begin);
    return true;
}

void sea_lane_sync(struct sea_tap *tap, struct sea_lane *lane, const struct sea_record *record)
{
    struct sea_context context;
    const size_t head_bytes = offsetof(struct sea_context, stack);
    if (record->data_bytes >= head_bytes)
        memcpy(&context, record->data, SEA_MIN(record->data_bytes, sizeof(context)));
    if (record->data_bytes < head_bytes ||
        record->data_bytes < head_bytes + SEA_MIN(context.depth, SEA_SHADOW_DEPTH) * sizeof(uint64_t)) {
        tap->is_malformed = true;
        return;
    }
    if (!lane->strand && context.generation < tap->generation)
        return;

    use_clock(lane, context.clock);
    lane->ticks = record->value;
    int64_t ts = sea_lane_time(tap, lane, lane->ticks);
    /* At its first event of the session, a thread has been in its open tasks since the session began. */
    bool was_silent = !lane->strand && !(context.flags & SEA_CONTEXT_GAP);
    if (catch_up(tap, lane, &context, ts))
        reopen(tap, lane->strand, &context, was_silent ? SEA_MIN(tap->start_ts, ts) : ts);
    lane->last_ts = ts;
}

void sea_lane_conclude(struct sea_tap *tap, struct sea_lane *lane, const struct sea_context *context, int64_t ts)
{
    bool has_gap = context->flags & SEA_CONTEXT_GAP, has_drops = context->dropped > lane->dropped;
    ts = SEA_MAX(ts, lane->last_ts);
    if (!lane->strand && !has_gap && context->depth && !(context->flags & (SEA_CONTEXT_EXITED | SEA_CONTEXT_IGNORED))) {
        catch_up(tap, lane, context, ts);
        reopen(tap, lane->strand, context, SEA_MIN(tap->start_ts, ts));
        return;
    }
    if (!has_gap || (!has_drops && (!lane->strand || lane->serial != context->serial)))
        return;
    int64_t last_ts = lane->last_ts;
    use_clock(lane, context->clock);
    lane->last_ts = 0;
    bool is_over = sea_lane_time(tap, lane, context->gap_end) < last_ts; /* a sync record has told of it since */
    lane->last_ts = last_ts;
    if (has_drops || !is_over)
        catch_up(tap, lane, context, ts);
}
