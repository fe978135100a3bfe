/* Perfetto's track descriptors, and the gaps, which get tracks of their own. */
#include "base/queue.h"
#include "formats/export/perfetto/private.h"

enum { TRACK_UUID = 1, TRACK_NAME = 2, TRACK_PROCESS = 3, TRACK_THREAD = 4, TRACK_PARENT = 5, TRACK_COUNTER = 8 };
enum { OWNER_PID = 1, THREAD_TID = 2, THREAD_NAME = 5, PROCESS_NAME = 6 };

struct descriptor {
    size_t packet, body;
};

static struct descriptor open_descriptor(struct sea_perfetto *trace, int64_t uuid)
{
    struct descriptor descriptor = { sea_perfetto_packet(trace, SEA_TABLE_SEQUENCE) };
    descriptor.body = sea_pb_open(&trace->out, PACKET_TRACK_DESCRIPTOR);
    sea_pb_int(&trace->out, TRACK_UUID, uuid);
    return descriptor;
}

static void close_descriptor(struct sea_perfetto *trace, struct descriptor descriptor)
{
    sea_pb_close(&trace->out, descriptor.body);
    sea_pb_close(&trace->out, descriptor.packet);
}

static void describe(struct sea_perfetto *trace, int64_t uuid, uint32_t upid, const char *name, bool is_counter)
{
    struct descriptor descriptor = open_descriptor(trace, uuid);
    sea_pb_string(&trace->out, TRACK_NAME, name);
    if (upid)
        sea_pb_int(&trace->out, TRACK_PARENT, SEA_PROCESS_UUID(upid));
    if (is_counter)
        sea_pb_open(&trace->out, TRACK_COUNTER);
    close_descriptor(trace, descriptor);
}

/* A process has no track id. */
static void describe_owner(void *context, const struct sea_track_info *owner, const char *name)
{
    struct sea_perfetto *trace = context;
    struct descriptor descriptor = open_descriptor(trace, owner->id ? owner->id : SEA_PROCESS_UUID(owner->upid));
    size_t body = sea_pb_open(&trace->out, owner->id ? TRACK_THREAD : TRACK_PROCESS);
    sea_pb_int(&trace->out, OWNER_PID, sea_shown_pid(owner));
    if (owner->id)
        sea_pb_int(&trace->out, THREAD_TID, sea_shown_tid(owner));
    if (name && *name)
        sea_pb_string(&trace->out, owner->id ? THREAD_NAME : PROCESS_NAME, name);
    sea_pb_close(&trace->out, body);
    close_descriptor(trace, descriptor);
}

static void describe_track(void *context, sqlite3_stmt *row)
{
    struct sea_perfetto *trace = context;
    uint32_t id = (uint32_t)sqlite3_column_int64(row, 0);
    if (!sea_export_wants_track(trace->job, id))
        return;
    const struct sea_track_info *track = sea_reader_track(trace->job->reader, id);
    char *title = sea_track_title(trace->job->reader, id);
    if (sqlite3_column_int(row, 1))
        describe_owner(trace, track, title);
    else
        describe(trace, id, track->upid, title, sqlite3_column_int(row, 2));
    free(title);
}

#define OBSERVED "'" SEA_KERNEL_TRACK "', '" SEA_SAMPLE_TRACK "'"

int sea_perfetto_describe_tracks(struct sea_perfetto *trace, struct sea_error *error)
{
    if (sea_export_each_process(trace->job, describe_owner, trace, error) < 0)
        return -1;
    /* Tracks that store nothing and are no counter's are written as lanes. A thread is described once. */
    return sea_export_each_row(
        trace->job,
        "SELECT id, kind IN ('thread', " OBSERVED "), kind = 'counter' FROM track k"
        " WHERE iif(kind IN (" OBSERVED "), upid AND utid AND utid NOT IN"
        "  (SELECT utid FROM track WHERE kind = 'thread' AND utid)"
        "  AND id IN (SELECT min(id) FROM track WHERE kind IN (" OBSERVED
        ") GROUP BY utid), kind IN ('thread', 'counter')"
        "  OR EXISTS (SELECT 1 FROM chunk WHERE first_id >= k.id << 40 AND first_id < (k.id + 1) << 40))",
        describe_track, trace, error);
}

int64_t sea_perfetto_global_track(struct sea_perfetto *trace)
{
    if (!trace->has_global_track)
        describe(trace, SEA_GLOBAL_UUID, 0, "Global markers", false);
    trace->has_global_track = true;
    return SEA_GLOBAL_UUID;
}

struct lanes_key {
    uint32_t track, upid; /* one is 0: a gap has no track */
};

static void describe_lane(struct sea_perfetto *trace, struct lanes_key key, int64_t uuid)
{
    struct sea_reader *reader = trace->job->reader;
    sqlite3_stmt *row = sea_reader_select(
        reader, "SELECT iif(name = kind, name, name || ' (' || kind || ')') FROM track WHERE id = ?", key.track, 0);
    char *name = sea_strdup(sqlite3_step(row) == SQLITE_ROW ? sea_column_text(row, 0) : "Seatrace");
    sqlite3_reset(row);
    describe(trace, uuid, key.track ? sea_reader_track(reader, key.track)->upid : key.upid, name, false);
    free(name);
}

static int64_t take_lane(struct sea_perfetto *trace, struct lanes_key key, int64_t ts, int64_t end_ts)
{
    struct sea_queued **lanes = sea_map_find_or_add(&trace->lanes, &key, sizeof(key), sizeof(*lanes));
    struct sea_queued lane = { end_ts }; /* busy until then; its `order` is its uuid */
    if (*lanes && (*lanes)->ts < ts) {
        lane.order = (*lanes)->order;
        sea_queue_replace_first(*lanes, lane);
    } else {
        lane.order = (uint64_t)(SEA_FIRST_LANE_UUID + trace->lane_count++);
        sea_queue_add(lanes, lane);
        describe_lane(trace, key, (int64_t)lane.order);
    }
    return (int64_t)lane.order;
}

int64_t sea_perfetto_lane(struct sea_perfetto *trace, const struct sea_event *slice)
{
    return take_lane(trace, (struct lanes_key){ slice->track, 0 }, slice->ts, slice->ts + slice->dur);
}

void sea_perfetto_free_lanes(struct sea_perfetto *trace)
{
    for (struct sea_queued **lanes = sea_map_first(&trace->lanes); lanes; lanes = sea_map_next(lanes))
        arrfree(*lanes);
    sea_map_clear(&trace->lanes);
}

static void put_gap(void *context, const struct sea_gap *gap)
{
    struct sea_perfetto *trace = context;
    char **out = &trace->out;
    int64_t lane = take_lane(trace, (struct lanes_key){ 0, gap->process.upid }, gap->ts, gap->end_ts);
    for (enum sea_perfetto_type type = TYPE_BEGIN; type <= TYPE_END; type++) {
        size_t packet = sea_perfetto_packet(trace, SEA_TABLE_SEQUENCE);
        sea_pb_int(out, PACKET_TIMESTAMP, SEA_MAX((type == TYPE_BEGIN ? gap->ts : gap->end_ts) + trace->shift, 0));
        size_t event = sea_pb_open(out, PACKET_TRACK_EVENT);
        sea_pb_int(out, EVENT_TYPE, type);
        sea_pb_int(out, EVENT_TRACK, lane);
        if (type == TYPE_BEGIN) {
            sea_pb_string(out, EVENT_CATEGORY, "seatrace");
            sea_pb_string(out, EVENT_NAME, gap->name);
            sea_perfetto_annotate(out, "reason", sea_text(gap->reason));
            sea_perfetto_annotate(out, "events", gap->events);
            sea_perfetto_annotate(out, "tid", gap->tid);
            sea_perfetto_annotate(out, "skipped_ns", gap->skipped_ns);
        }
        sea_pb_close(out, event);
        sea_pb_close(out, packet);
    }
}

int sea_perfetto_gaps(struct sea_perfetto *trace, struct sea_error *error)
{
    return sea_export_each_gap(trace->job, put_gap, trace, error);
}
