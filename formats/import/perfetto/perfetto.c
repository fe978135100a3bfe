/* Perfetto's trace: a stream of packets, and the state that each writer builds up in them. */
#include "formats/import/perfetto/perfetto.h"

#include "base/units.h"

enum {
    FTRACE_EVENTS = 1,
    PROCESS_TREE = 2,
    CLOCK_SNAPSHOT = 6,
    TIMESTAMP = 8,
    SEQUENCE_ID = 10,
    TRACK_EVENT = 11,
    INTERNED_DATA = 12,
    SEQUENCE_FLAGS = 13,
    STATE_CLEARED = 41,
    PREVIOUS_DROPPED = 42,
    PROCESS_DESCRIPTOR = 43,
    THREAD_DESCRIPTOR = 44,
    ZLIB_PACKETS = 50,
    STREAMING_PROFILE = 54,
    CLOCK_ID = 58,
    DEFAULTS = 59,
    TRACK_DESCRIPTOR = 60,
    PERF_SAMPLE = 66,
    ZSTD_PACKETS = 133,
};
enum { FLAG_CLEARS_STATE = 1, FLAG_NEEDS_STATE = 2 };

struct packet {
    uint64_t sequence_id, reading, clock_id, flags, type;
    struct sea_bytes body, interned, defaults;
    bool has_time, follows_loss;
};

struct sea_interned_entry *sea_perfetto_interned(struct sea_perfetto_import *import, enum sea_interned_kind kind,
                                                 uint64_t iid)
{
    const uint64_t key[] = { kind, iid };
    struct sea_interned_entry *entry = sea_map_find(&import->sequence->interned, key, sizeof(key));
    import->buffer->stats[SEA_STAT_UNKNOWN_ID] += !entry && iid;
    return entry;
}

static void intern(struct sea_sequence *sequence, struct sea_bytes data)
{
    SEA_EACH_FIELD(field, data)
    {
        const uint64_t key[] = { field.number, sea_field_value(field.bytes, 1) };
        if (sea_map_find(&sequence->interned, key, sizeof(key)))
            continue;
        struct sea_interned_entry *entry =
            sea_map_add(&sequence->interned, key, sizeof(key), sizeof(*entry) + field.bytes.size);
        memcpy(entry->bytes, field.bytes.at, entry->size = (uint32_t)field.bytes.size);
    }
}

static void clear_state(struct sea_sequence *sequence)
{
    sea_map_clear(&sequence->interned);
    sea_map_clear(&sequence->labels);
    sea_map_clear(&sequence->totals);
}

static void take_defaults(struct sea_sequence *sequence, struct sea_bytes defaults)
{
    enum { OF_EVENTS = 11, TRACK = 11, COUNTERS = 31, REAL_COUNTERS = 45 };
    enum { OF_SAMPLES = 12, TIMEBASE = 1, PERIOD = 1, FREQUENCY = 2, COUNTER = 4, CPU_CLOCK = 1, TASK_CLOCK = 3 };
    struct sea_bytes events = sea_field_bytes(defaults, OF_EVENTS);
    sequence->clock_id = sea_field_value(defaults, CLOCK_ID);
    sequence->track_uuid = sea_field_value(events, TRACK);
    sea_read_numbers(&sequence->counter_uuids[0], events, COUNTERS);
    sea_read_numbers(&sequence->counter_uuids[1], events, REAL_COUNTERS);
    struct sea_bytes timebase = sea_field_bytes(sea_field_bytes(defaults, OF_SAMPLES), TIMEBASE);
    uint64_t frequency = sea_field_value(timebase, FREQUENCY), counter = sea_field_value(timebase, COUNTER);
    sequence->sample_ns = (int64_t)(frequency                                       ? SEA_NS_PER_SECOND / frequency
                                    : counter == CPU_CLOCK || counter == TASK_CLOCK ? sea_field_value(timebase, PERIOD)
                                                                                    : 0);
}

/* Statistics of processes and of the system, heap profiles, battery, logs, GPU events, Java heaps and frame timelines.
 * Most other packets describe the recording. */
static bool has_other_events(uint64_t type)
{
    static const uint8_t types[] = { 7, 9, 37, 38, 39, 40, 52, 53, 56, 57, 73, 76, 84, 95, 117, 118, 135 };
    return type <= UINT8_MAX && memchr(types, (int)type, sizeof(types));
}

static bool parse_packet(struct sea_bytes bytes, struct packet *packet)
{
    struct sea_field field = { sea_cursor_of(bytes) };
    while (sea_next_field(&field)) {
        switch (field.number) {
        case TIMESTAMP:
            packet->reading = field.value;
            packet->has_time = true;
            break;
        case SEQUENCE_ID:
            packet->sequence_id = field.value;
            break;
        case CLOCK_ID:
            packet->clock_id = field.value;
            break;
        case SEQUENCE_FLAGS:
        case STATE_CLEARED:
            packet->flags |= field.value;
            break;
        case PREVIOUS_DROPPED:
            packet->follows_loss = field.value;
            break;
        case INTERNED_DATA:
            packet->interned = field.bytes;
            break;
        case DEFAULTS:
            packet->defaults = field.bytes;
            break;
        default:
            if (field.type == SEA_WIRE_BYTES) {
                packet->type = field.number;
                packet->body = field.bytes;
            }
        }
    }
    return !field.rest.is_broken;
}

/* False if the packet refers to state that a ring has overwritten. */
static bool update_sequence(struct sea_perfetto_import *import, const struct packet *packet)
{
    struct sea_sequence *sequence = import->sequence;
    if (!sequence || sequence->id != packet->sequence_id) {
        sequence = import->sequence =
            sea_map_find_or_add(&import->sequences, &packet->sequence_id, sizeof(sequence->id), sizeof(*sequence));
        sequence->id = packet->sequence_id;
    }
    if (packet->follows_loss && sequence->has_packets) { /* a writer's first packet always says so */
        int64_t ts = sequence->last_ts ? sequence->last_ts : import->buffer->end_ts;
        if (import->buffer->items)
            sea_buffer_gap(import->buffer, ts,
                           &(struct sea_buffered_gap){ NULL, ts, SEA_UNKNOWN_COUNT, .reason = "lost_packets" });
        sequence->has_state = false;
    }
    sequence->has_packets = true;
    if (packet->flags & FLAG_CLEARS_STATE) {
        clear_state(sequence);
        take_defaults(sequence, (struct sea_bytes){ 0 });
        sequence->has_state = true;
    }
    if (packet->defaults.size)
        take_defaults(sequence, packet->defaults);
    intern(sequence, packet->interned);
    return sequence->has_state || !(packet->flags & FLAG_NEEDS_STATE);
}

static void take_packet(struct sea_perfetto_import *import, const struct packet *packet)
{
    enum { REFERENCE_US = 6 };
    uint64_t *stats = import->buffer->stats;
    if (!update_sequence(import, packet)) {
        stats[SEA_STAT_OVERWRITTEN] += packet->type == TRACK_EVENT || packet->type == PERF_SAMPLE;
        return;
    }
    struct sea_sequence *sequence = import->sequence;
    int64_t ts = INT64_MIN;
    if (packet->has_time && packet->type != CLOCK_SNAPSHOT &&
        sea_perfetto_time(import, packet->clock_id ? packet->clock_id : sequence->clock_id, packet->reading, &ts))
        sequence->last_ts = ts;
    switch (packet->type) {
    case TRACK_EVENT:
        sea_perfetto_take_event(import, ts, packet->body);
        break;
    case FTRACE_EVENTS:
        sea_perfetto_take_bundle(import, packet->body);
        break;
    case PERF_SAMPLE:
        sea_perfetto_take_sample(import, ts, packet->body);
        break;
    case STREAMING_PROFILE:
        sea_perfetto_take_profile(import, packet->body);
        break;
    case CLOCK_SNAPSHOT:
        sea_perfetto_take_snapshot(import, packet->body);
        break;
    case TRACK_DESCRIPTOR:
        sea_perfetto_take_track(import, packet->body);
        break;
    case PROCESS_TREE:
        sea_perfetto_take_process_tree(import, packet->body);
        break;
    case PROCESS_DESCRIPTOR:
        sea_perfetto_take_process(import, packet->body);
        break;
    case THREAD_DESCRIPTOR:
        sequence->thread = sea_perfetto_take_thread(import, packet->body);
        sequence->legacy_ts = (int64_t)(sea_field_value(packet->body, REFERENCE_US) * 1000);
        break;
    default:
        stats[SEA_STAT_UNSUPPORTED] += has_other_events(packet->type);
    }
}

static int read_packets(struct sea_perfetto_import *import, struct sea_input *input, const struct sea_input *outermost,
                        struct sea_error *error)
{
    struct sea_import_buffer *buffer = import->buffer;
    uint64_t stepped_at = 0;
    int rc = 0;
    for (struct sea_field field; rc == 0 && sea_read_field(buffer, input, &field);) {
        struct packet packet = { 0 };
        if (field.number != 1 || field.type != SEA_WIRE_BYTES) {
            sea_buffer_damage(buffer, input->path, input->offset - field.bytes.size, "this is no packet");
            break;
        }
        if (!parse_packet(field.bytes, &packet)) {
            buffer->stats[SEA_STAT_MALFORMED]++;
        } else if ((packet.type == ZLIB_PACKETS || packet.type == ZSTD_PACKETS) && input == outermost) {
            struct sea_input *packed = sea_input_of(input->path, packet.body.at, packet.body.size);
            rc = read_packets(import, packed, outermost, error);
            sea_input_close(packed);
        } else {
            take_packet(import, &packet);
        }
        if (rc == 0 && input->offset - stepped_at >= SEA_BLOCK_BYTES) {
            stepped_at = input->offset;
            rc = sea_buffer_step(buffer, sea_input_share_read(outermost), error);
        }
    }
    return rc;
}

static void release(struct sea_perfetto_import *import)
{
    for (struct sea_sequence *each = sea_map_first(&import->sequences); each; each = sea_map_next(each)) {
        clear_state(each);
        arrfree(each->counter_uuids[0]);
        arrfree(each->counter_uuids[1]);
    }
    for (struct sea_perfetto_track *track = sea_map_first(&import->tracks); track; track = sea_map_next(track)) {
        free(track->name);
        arrfree(track->flow_kinds);
    }
    struct sea_map *maps[] = { &import->sequences, &import->clocks, &import->tracks, &import->cpus };
    for (size_t i = 0; i < SEA_COUNT(maps); i++)
        sea_map_clear(maps[i]);
    arrfree(import->legacy.event.text);
    arrfree(import->numbers);
    arrfree(import->more_numbers);
}

static int read_trace(struct sea_import_buffer *buffer, struct sea_input *input, struct sea_error *error)
{
    struct sea_perfetto_import import = { buffer, .legacy.buffer = buffer, .trace_clock = SEA_PERFETTO_BOOT };
    sea_ftrace_open(&import.kernel, buffer);
    int rc = read_packets(&import, input, input, error);
    sea_ftrace_close(&import.kernel);
    release(&import);
    return rc;
}

/* It has no magic number, and its first byte is a newline, so the first packets have to be well formed. */
static bool is_perfetto(const struct sea_input *input)
{
    enum { ENOUGH_PACKETS = 16 };
    struct sea_field field = { sea_cursor_of((struct sea_bytes){ (const uint8_t *)input->head, input->head_bytes }) };
    unsigned packets = 0;
    for (; packets < ENOUGH_PACKETS && sea_next_field_head(&field); packets++) {
        if (field.number != 1 || field.type != SEA_WIRE_BYTES)
            return false;
        if (field.value > sea_cursor_left(&field.rest))
            return packets || (input->head_bytes == SEA_HEAD_BYTES && field.value >= SEA_HEAD_BYTES / 2);
        if (!sea_is_message(sea_get_bytes(&field.rest, field.value)))
            return false;
    }
    return packets && (!field.rest.is_broken || !sea_cursor_left(&field.rest));
}

const struct sea_importer sea_perfetto_importer = {
    .name = "a Perfetto trace",
    .help = "its protobuf, from Android, Chrome or its SDK",
    .recognises = is_perfetto,
    .buffer = read_trace,
    .is_read_last = true,
};
