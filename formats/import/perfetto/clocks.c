/* A packet's time may be on any of several clocks. A snapshot reads some at one moment, and holds until the next. */
#include "formats/import/perfetto/perfetto.h"

enum { FIRST_OF_SEQUENCE = 64, FIRST_GLOBAL = 128 };
enum { SNAPSHOT_CLOCK = 1, SNAPSHOT_PRIMARY = 2, CLOCK_ID = 1, CLOCK_READING, CLOCK_IS_INCREMENTAL, CLOCK_UNIT };

/* Sums wrap around, and are checked at the end. */
struct sea_perfetto_clock {
    uint64_t id, unit_ns, behind_ns; /* the trace's clock */
    uint64_t last_ns;
    bool is_known, is_incremental;
};

static struct sea_perfetto_clock *clock_of(struct sea_perfetto_import *import, uint64_t id)
{
    struct sea_sequence *sequence = import->sequence;
    if (sequence->clock && sequence->clock->id == id)
        return sequence->clock;
    const uint64_t key[] = { id, id >= FIRST_OF_SEQUENCE && id < FIRST_GLOBAL ? sequence->id : 0 };
    struct sea_perfetto_clock *clock = sea_map_find_or_add(&import->clocks, key, sizeof(key), sizeof(*clock));
    if (!clock->unit_ns)
        *clock = (struct sea_perfetto_clock){ id, 1 };
    return sequence->clock = clock;
}

bool sea_perfetto_time(struct sea_perfetto_import *import, uint64_t clock_id, uint64_t reading, int64_t *ts)
{
    struct sea_perfetto_clock *clock = clock_of(import, clock_id ? clock_id : SEA_PERFETTO_BOOT);
    clock->last_ns = reading * clock->unit_ns + (clock->is_incremental ? clock->last_ns : 0);
    *ts = (int64_t)(clock->last_ns + clock->behind_ns);
    if ((clock->is_known || clock_id < FIRST_OF_SEQUENCE) && sea_buffer_rebase(import->buffer, ts))
        return true;
    *ts = INT64_MIN;
    return false;
}

static void relate(struct sea_perfetto_import *import, const struct sea_perfetto_clock *clock, int64_t ts)
{
    struct sea_input_clock *own = &import->buffer->clock;
    enum sea_reference reference = clock->id == SEA_PERFETTO_MONOTONIC ? SEA_MONOTONIC
                                   : clock->id == SEA_PERFETTO_RAW     ? SEA_SEAPI_CLOCK
                                   : clock->id == SEA_PERFETTO_WALL    ? SEA_WALL
                                                                       : SEA_REFERENCE_COUNT;
    if (reference == SEA_REFERENCE_COUNT || own->knows[reference] || !clock->last_ns ||
        !sea_buffer_rebase(import->buffer, &ts))
        return;
    sea_clock_relate(own, reference, (int64_t)clock->last_ns, ts);
    if (reference == SEA_MONOTONIC && !own->ahead_ns[reference])
        sea_clock_set_name(own, SEA_MONOTONIC_CLOCK_NAME);
    else if (reference == SEA_MONOTONIC && import->trace_clock == SEA_PERFETTO_BOOT)
        sea_clock_set_name(own, "CLOCK_BOOTTIME");
}

void sea_perfetto_take_snapshot(struct sea_perfetto_import *import, struct sea_bytes snapshot)
{
    if (!import->has_snapshot && sea_field_value(snapshot, SNAPSHOT_PRIMARY))
        import->trace_clock = sea_field_value(snapshot, SNAPSHOT_PRIMARY);
    import->has_snapshot = true;
    uint64_t now = 0;
    int best = 0;
    SEA_EACH_FIELD(field, snapshot)
    {
        if (field.number != SNAPSHOT_CLOCK)
            continue;
        struct sea_perfetto_clock *clock = clock_of(import, sea_field_value(field.bytes, CLOCK_ID));
        uint64_t unit_ns = sea_field_value(field.bytes, CLOCK_UNIT);
        clock->unit_ns = unit_ns ? unit_ns : 1;
        clock->is_incremental = sea_field_value(field.bytes, CLOCK_IS_INCREMENTAL);
        clock->last_ns = sea_field_value(field.bytes, CLOCK_READING) * clock->unit_ns;
        int worth = clock->id == import->trace_clock ? 4 : 1 + 2 * (clock->id < FIRST_OF_SEQUENCE) - !clock->is_known;
        now = worth > best ? clock->last_ns + clock->behind_ns : now;
        best = SEA_MAX(best, worth);
    }
    SEA_EACH_FIELD(field, snapshot)
    {
        if (field.number != SNAPSHOT_CLOCK)
            continue;
        struct sea_perfetto_clock *clock = clock_of(import, sea_field_value(field.bytes, CLOCK_ID));
        clock->behind_ns = now - clock->last_ns;
        clock->is_known = true;
        relate(import, clock, (int64_t)now);
    }
}
