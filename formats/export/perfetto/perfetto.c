/* Perfetto's protobuf trace. Its reader sorts by time and keeps the file's order among equal times, so batches are
 * written as they come, each in order of time within itself.
 *
 * A slice has its domain as the category, and its arguments, source location and flows. A flow's arrow always points
 * forward in time, and its kind is the argument `flow_kind` of the event that was its target. Scheduler events are
 * Perfetto's own, and other tracepoints go to its table of ftrace events. Losses are slices named "lost events". */
#include "formats/export/perfetto/private.h"

enum { SNAPSHOT_CLOCK = 1, CLOCK_ID = 1, CLOCK_TIME = 2, CLOCK_IS_INCREMENTAL = 3 };
enum { WALL_CLOCK = 1, MONOTONIC_CLOCK = 3, TRACE_CLOCK = 6, RUNNING_CLOCK = 64 };
enum { DEFAULTS_TRACK_EVENT = 11 };
enum { INTERNED_CATEGORY = 1, INTERNED_NAME = 2, INTERNED_KEY = 3, INTERNED_SOURCE = 4 };
enum { SOURCE_FUNCTION = 3, SOURCE_LINE = 4 };
enum { LONGEST_PLAIN_PACKET = 64 };

size_t sea_perfetto_packet(struct sea_perfetto *trace, uint32_t sequence)
{
    sea_export_flush(trace->job, &trace->out);
    size_t packet = sea_pb_open(&trace->out, TRACE_PACKET);
    sea_pb_int(&trace->out, PACKET_SEQUENCE, sequence);
    return packet;
}

static void put_clock(char **out, uint32_t id, int64_t ts)
{
    size_t clock = sea_pb_open(out, SNAPSHOT_CLOCK);
    sea_pb_int(out, CLOCK_ID, id);
    sea_pb_int(out, CLOCK_TIME, ts);
    if (id == RUNNING_CLOCK)
        sea_pb_int(out, CLOCK_IS_INCREMENTAL, true);
    sea_pb_close(out, clock);
}

/* The session's clock stands as the trace's own, so that Perfetto shows the session's times. */
static void put_snapshot(struct sea_perfetto *trace, uint32_t clock, int64_t ts)
{
    size_t packet = sea_perfetto_packet(trace, SEA_EVENT_SEQUENCE);
    size_t snapshot = sea_pb_open(&trace->out, PACKET_CLOCK_SNAPSHOT);
    put_clock(&trace->out, TRACE_CLOCK, trace->origin + trace->shift);
    put_clock(&trace->out, clock, ts);
    sea_pb_close(&trace->out, snapshot);
    sea_pb_close(&trace->out, packet);
}

static void start_epoch(struct sea_perfetto *trace, uint32_t track)
{
    char **out = &trace->out;
    trace->epoch++;
    trace->last_iid = trace->last_category_iid = 0;
    size_t packet = sea_perfetto_packet(trace, SEA_EVENT_SEQUENCE);
    sea_pb_int(out, PACKET_SEQUENCE_FLAGS, STATE_CLEARED);
    size_t defaults = sea_pb_open(out, PACKET_DEFAULTS);
    sea_pb_int(out, PACKET_CLOCK, RUNNING_CLOCK);
    size_t of_events = sea_pb_open(out, DEFAULTS_TRACK_EVENT);
    sea_pb_int(out, EVENT_TRACK, track);
    sea_pb_close(out, of_events);
    sea_pb_close(out, defaults);
    sea_pb_close(out, packet);
    /* Snapshots must not go back in time, so each sets the running clock to the same moment. */
    trace->last_ts = trace->origin;
    put_snapshot(trace, RUNNING_CLOCK, trace->origin + trace->shift);
}

size_t sea_perfetto_open_entry(char **out, uint32_t field, uint32_t iid, const char *text)
{
    size_t entry = sea_pb_open(out, field);
    sea_pb_int(out, ENTRY_IID, iid);
    sea_pb_string(out, ENTRY_TEXT, text);
    return entry;
}

static char scope_of(const char *kind)
{
    return (char)((*kind == 'g' && strcmp(kind, "global") == 0) || (*kind == 'p' && strcmp(kind, "process") == 0)
                      ? *kind
                      : 't');
}

static const char *category_of(const struct sea_label_info *label)
{
    return label->domain ? label->domain : sea_or_empty(label->kind);
}

/* Names mostly have the category of the one before. */
static bool has_last_category(const struct sea_perfetto *trace, const struct sea_label_info *label)
{
    return trace->last_category_iid && strcmp(trace->last_category, category_of(label)) == 0;
}

/* Within interned data. */
static uint32_t intern_category(struct sea_perfetto *trace, const struct sea_label_info *label)
{
    if (!has_last_category(trace, label)) {
        const char *category = category_of(label);
        sea_array_clear(trace->last_category);
        sea_append(&trace->last_category, category, strlen(category) + 1);
        sea_pb_close(&trace->out,
                     sea_perfetto_open_entry(&trace->out, INTERNED_CATEGORY, ++trace->last_category_iid, category));
    }
    return trace->last_category_iid;
}

static void intern_anew(struct sea_perfetto *trace, struct sea_interned *interned, uint32_t id, bool is_key)
{
    char **out = &trace->out;
    const struct sea_label_info *label = sea_reader_label(trace->job->reader, id);
    uint32_t iid = ++trace->last_iid;
    *interned =
        (struct sea_interned){ id, trace->epoch, iid, 0, label->file != NULL, scope_of(sea_or_empty(label->kind)) };
    size_t packet = sea_perfetto_packet(trace, SEA_EVENT_SEQUENCE), data = sea_pb_open(out, PACKET_INTERNED_DATA);
    sea_pb_close(out, sea_perfetto_open_entry(out, is_key ? INTERNED_KEY : INTERNED_NAME, iid, label->name));
    if (!is_key)
        interned->category_iid = intern_category(trace, label);
    if (label->file) {
        size_t source = sea_perfetto_open_entry(out, INTERNED_SOURCE, iid, label->file);
        sea_pb_string(out, SOURCE_FUNCTION, label->name);
        sea_pb_int(out, SOURCE_LINE, label->line);
        sea_pb_close(out, source);
    }
    sea_pb_close(out, data);
    sea_pb_close(out, packet);
}

/* Between packets only. */
SEA_HOT const struct sea_interned *intern(struct sea_perfetto *trace, struct sea_interned *table, uint32_t id)
{
    if (__builtin_expect(!sea_find_interned(trace, table, id), 0))
        intern_anew(trace, &table[id % SEA_INTERNED_LABELS], id, table == trace->keys);
    return &table[id % SEA_INTERNED_LABELS];
}

static void put_sample(char **out, const struct sea_event *sample)
{
    struct sea_value value = { sample->value_type, .bits = sample->bits };
    if (value.type == SEA_UINT && value.bits > INT64_MAX)
        value = (struct sea_value){ SEA_REAL, .real = (double)value.bits };
    if (value.type == SEA_REAL)
        sea_pb_fixed64(out, EVENT_REAL_VALUE, value.bits);
    else
        sea_pb_int(out, EVENT_INT_VALUE, value.integer);
}

/* Or 0 for the batch's own. */
static int64_t track_for(struct sea_perfetto *trace, const struct sea_batch *batch, const struct sea_export_step *step,
                         const struct sea_interned *label)
{
    const struct sea_event *event = &batch->events[step->index];
    if (event->type == SEA_INSTANT && label && label->scope != 't')
        return label->scope == 'g' ? sea_perfetto_global_track(trace)
                                   : SEA_PROCESS_UUID(sea_reader_track(trace->job->reader, event->track)->upid);
    if (event->track == sea_track_of(batch->first_id))
        return 0;
    if (event->type != SEA_SLICE)
        return event->track;
    if (!step->is_end)
        trace->lane_of[step->index] = sea_perfetto_lane(trace, event);
    return trace->lane_of[step->index];
}

SEA_HOT uint64_t advance_to(struct sea_perfetto *trace, int64_t ts)
{
    int64_t passed = SEA_MAX(ts - trace->last_ts, 0);
    trace->last_ts += passed;
    return (uint64_t)passed;
}

static void put_step(struct sea_perfetto *trace, const struct sea_batch *batch, const struct sea_export_step *step)
{
    char **out = &trace->out;
    const struct sea_event *event = &batch->events[step->index];
    bool is_named = !step->is_end && event->type != SEA_COUNTER;
    const struct sea_interned *label = is_named ? intern(trace, trace->labels, event->label) : NULL;
    if (is_named)
        SEA_EACH_ARG(arg, trace->job, batch, event)
            intern(trace, trace->keys, arg->label);
    int64_t track = track_for(trace, batch, step, label);

    size_t packet = sea_perfetto_packet(trace, SEA_EVENT_SEQUENCE);
    sea_pb_int(out, PACKET_TIMESTAMP, (int64_t)advance_to(trace, step->ts));
    size_t body = sea_pb_open(out, PACKET_TRACK_EVENT);
    sea_pb_int(out, EVENT_TYPE,
               step->is_end               ? TYPE_END
               : !is_named                ? TYPE_COUNTER
               : event->type == SEA_SLICE ? TYPE_BEGIN
                                          : TYPE_INSTANT);
    if (track)
        sea_pb_int(out, EVENT_TRACK, track);
    if (label) {
        sea_pb_int(out, EVENT_NAME_IID, label->iid);
        sea_pb_int(out, EVENT_CATEGORY_IID, label->category_iid);
        if (label->has_source)
            sea_pb_int(out, EVENT_SOURCE_IID, label->iid);
        sea_perfetto_put_args(trace, batch, event);
    } else if (!step->is_end) {
        put_sample(out, event);
    }
    sea_perfetto_put_flows(trace, event, step);
    sea_pb_close(out, body);
    sea_pb_close(out, packet);
}

/* Most steps: of a slice on its thread, with nothing but a name. `label` is NULL for the end. */
SEA_HOT void put_plain_step(struct sea_perfetto *trace, int64_t ts, const struct sea_interned *label)
{
    uint8_t *packet =
        sea_pb_head(sea_append_begin(&trace->out, LONGEST_PLAIN_PACKET), TRACE_PACKET, SEA_PROTOBUF_BYTES, 0);
    uint8_t *at = sea_pb_head(packet, PACKET_SEQUENCE, SEA_PROTOBUF_VARINT, SEA_EVENT_SEQUENCE);
    at = sea_pb_head(at, PACKET_TIMESTAMP, SEA_PROTOBUF_VARINT, advance_to(trace, ts));
    uint8_t *body = sea_pb_head(at, PACKET_TRACK_EVENT, SEA_PROTOBUF_BYTES, 0);
    at = sea_pb_head(body, EVENT_TYPE, SEA_PROTOBUF_VARINT, label ? TYPE_BEGIN : TYPE_END);
    if (label)
        at = sea_pb_head(sea_pb_head(at, EVENT_NAME_IID, SEA_PROTOBUF_VARINT, label->iid), EVENT_CATEGORY_IID,
                         SEA_PROTOBUF_VARINT, label->category_iid);
    body[-1] = (uint8_t)(at - body);
    packet[-1] = (uint8_t)(at - packet);
    sea_append_end(&trace->out, at);
}

/* The begin of such a slice whose label is newer than all before. It has its name in place, as many are used only once.
 * False if it needs more than that. */
static bool put_first_use(struct sea_perfetto *trace, const struct sea_export_step *step)
{
    char **out = &trace->out;
    const struct sea_label_info *label = sea_reader_label(trace->job->reader, trace->newest_label = step->label);
    if (label->file || !has_last_category(trace, label))
        return false;
    sea_export_flush(trace->job, out);
    size_t packet = sea_pb_open(out, TRACE_PACKET);
    uint8_t *at = sea_pb_head(sea_append_begin(out, LONGEST_PLAIN_PACKET), PACKET_SEQUENCE, SEA_PROTOBUF_VARINT,
                              SEA_EVENT_SEQUENCE);
    at = sea_pb_head(at, PACKET_TIMESTAMP, SEA_PROTOBUF_VARINT, advance_to(trace, step->ts));
    at = sea_pb_head(at, PACKET_TRACK_EVENT, SEA_PROTOBUF_BYTES, 0);
    size_t body = (size_t)((char *)at - *out);
    at = sea_pb_head(at, EVENT_TYPE, SEA_PROTOBUF_VARINT, TYPE_BEGIN);
    sea_append_end(out, sea_pb_head(at, EVENT_CATEGORY_IID, SEA_PROTOBUF_VARINT, trace->last_category_iid));
    sea_pb_string(out, EVENT_NAME, label->name);
    sea_pb_close(out, body);
    sea_pb_close(out, packet);
    return true;
}

static int put_batch(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    struct sea_perfetto *trace = context;
    sea_batch_steps(trace->job, batch, SEA_DRAWN_TYPES, &trace->steps);
    if (!arrlen(trace->steps))
        return 0;
    if (sea_perfetto_find_flow_ends(trace, batch, error) < 0)
        return -1;
    uint32_t track = sea_track_of(batch->first_id);
    bool has_flows = arrlen(trace->flow_ends);
    start_epoch(trace, track);
    arrsetlen(trace->lane_of, arrlenu(batch->events));
    for (const struct sea_export_step *step = trace->steps, *end = step + arrlen(step); step < end; step++) {
        const struct sea_event *event = &batch->events[step->index];
        const struct sea_interned *label = NULL;
        bool is_plain = step->track == track && !has_flows &&
                        (step->is_end || (event->type == SEA_SLICE && !event->first_annotation && !event->incomplete));
        if (is_plain && step->label > trace->newest_label && !step->is_end && put_first_use(trace, step))
            continue;
        if (is_plain && (step->is_end || !(label = intern(trace, trace->labels, step->label))->has_source))
            put_plain_step(trace, step->ts, label);
        else
            put_step(trace, batch, step);
    }
    return 0;
}

static int write_perfetto(const struct sea_export *job, struct sea_error *error)
{
    struct sea_perfetto *trace = SEA_NEW(struct sea_perfetto);
    trace->job = job;
    trace->origin = sea_reader_origin(job->reader);
    trace->shift = sea_export_shift(job);
    put_snapshot(trace, MONOTONIC_CLOCK, trace->origin + trace->shift);
    put_snapshot(trace, WALL_CLOCK, SEA_MAX(sea_export_wall_ns(job, trace->origin), 0));
    bool failed = sea_perfetto_describe_tracks(trace, error) < 0 || sea_perfetto_gather_flows(trace, error) < 0 ||
                  sea_export_scan(job, put_batch, trace, error) < 0 || sea_perfetto_gaps(trace, error) < 0 ||
                  sea_perfetto_kernel(trace, error) < 0 || sea_perfetto_samples(trace, error) < 0;
    sea_export_write(job, &trace->out);

    sea_perfetto_free_flows(trace);
    sea_perfetto_free_lanes(trace);
    arrfree(trace->steps);
    arrfree(trace->lane_of);
    arrfree(trace->last_category);
    arrfree(trace->out);
    free(trace);
    return failed ? -1 : 0;
}

const struct sea_format sea_format_perfetto = { .name = "perfetto",
                                                .extension = ".pftrace",
                                                .other_extension = ".perfetto-trace",
                                                .help = "Perfetto's own format, for large sessions",
                                                .write = write_perfetto,
                                                .holds = SEA_DRAWN_TYPES | SEA_KERNEL_TYPES | SEA_TYPE_BIT(SEA_SAMPLE) |
                                                         SEA_ARGS_FLOWS_LOSSES,
                                                .viewer_mib = 512 };
