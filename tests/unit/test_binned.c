/* A kernel track's columns are packed, and what is decoded must be what was put into them. */
#include "base/buffer.h"
#include "storage/format/binned.h"
#include "tests/unit/suite.h"

#include <zstd.h>

struct wanted {
    int64_t ts, dur;
    uint32_t label, incomplete;
    struct sea_kernel_detail detail;
};

struct shape {
    uint32_t events, cpus, peers, labels;
    uint32_t surprise_every; /* otherwise the states come in their usual order */
    uint32_t time_bits, clock_step;
    int64_t first_ts;
};

static struct wanted *wanted;
static char *ops, *times;
static struct sea_packer *packer;
static struct sea_batch batch;

static void set_up(void)
{
    sea_array_clear(wanted);
    sea_array_clear(ops);
    sea_array_clear(times);
    packer = packer ? packer : sea_packer_new();
}

static void add(struct wanted event, struct sea_forecast *forecasts)
{
    int64_t previous_ts = arrlen(wanted) ? arrlast(wanted).ts + arrlast(wanted).dur : 0;
    uint64_t time = (uint64_t)(event.ts + event.dur - previous_ts);
    uint8_t *op = sea_append_begin(&ops, SEA_MAX_KERNEL_OP_BYTES);
    unsigned flags = event.ts != previous_ts ? SEA_STATE_HAS_DURATION : forecasts ? SEA_STATE_IS_PREDICTED : 0;
    if (forecasts && !previous_ts)
        *forecasts = (struct sea_forecast){ 0 };
    if (!event.label && flags == SEA_STATE_IS_PREDICTED) {
        uint64_t *forecast = sea_forecast_for(forecasts, &event.detail);
        time = sea_zigzag(event.dur - (int64_t)*forecast);
        *forecast = sea_next_forecast(*forecast, (uint64_t)event.dur);
    }
    sea_append_end(&ops, event.label ? sea_put_tracepoint(op, event.label, event.detail.cpu)
                                     : sea_put_state(op, flags, (uint64_t)event.dur, event.incomplete, &event.detail));
    sea_append_end(&times, sea_put_varint(sea_append_begin(&times, SEA_MAX_VARINT), time));
    arrput(wanted, event);
}

static struct sea_kernel_detail detail_of(const struct shape *shape, unsigned state)
{
    return (struct sea_kernel_detail){ .state = (uint8_t)state,
                                       .cpu = (uint16_t)sea_random_below(shape->cpus),
                                       .peer = state <= SEA_RUNNABLE ? sea_random_below(shape->peers) : 0,
                                       .priority = state == SEA_RUNNING ? 120 : 0,
                                       .end_state = state == SEA_RUNNING ? SEA_SLEEPING : 0,
                                       .cause = state == SEA_RUNNABLE ? SEA_WOKEN : 0,
                                       .hands_over = state == SEA_RUNNING };
}

static void make_track(const struct shape *shape, struct sea_forecast *forecasts)
{
    set_up();
    int64_t ts = shape->first_ts, since = ts;
    for (unsigned state = SEA_RUNNING; arrlenu(wanted) < shape->events;) {
        bool is_surprise = !sea_random_below(shape->surprise_every);
        uint64_t steps = 200 * state + sea_random_bits(shape->time_bits) % (uint64_t)(SEA_MAX_TIME - ts + 1) / 64;
        ts = SEA_MIN(ts + (int64_t)steps * shape->clock_step, SEA_MAX_TIME);
        if (shape->labels && sea_random_below(2)) {
            add((struct wanted){ ts, .label = 1 + sea_random_below(shape->labels) }, forecasts);
            continue;
        }
        since += is_surprise ? (ts - since) / 2 : 0;
        add((struct wanted){ since, ts - since, 0, is_surprise ? SEA_NO_BEGIN : 0, detail_of(shape, state) },
            forecasts);
        since = ts;
        state = is_surprise ? 1 + sea_random_below(SEA_STOPPED) : state == SEA_RUNNING ? SEA_SLEEPING : state - 1;
    }
}

static struct sea_bytes bytes_of(const char *array)
{
    return (struct sea_bytes){ (const uint8_t *)array, arrlenu(array) };
}

static bool decodes(struct sea_bytes chunk)
{
    const struct sea_chunk_header header = { sea_first_id_of(1), .events = (uint32_t)arrlenu(wanted) };
    return sea_chunk_decode(&header, chunk, &batch, &(struct sea_error){ 0 }) == 0;
}

static void check_chunk(struct sea_bytes chunk)
{
    ck_assert(decodes(chunk));
    for (size_t i = 0; i < arrlenu(wanted); i++) {
        const struct sea_event *event = &batch.events[i];
        const struct sea_kernel_detail *got = sea_batch_kernel(&batch, event), *put = &wanted[i].detail;
        enum sea_event_type type = wanted[i].label ? SEA_KERNEL : put->state == SEA_RUNNING ? SEA_SCHED : SEA_OFF_CPU;
        if (event->ts != wanted[i].ts || event->dur != wanted[i].dur || event->label != wanted[i].label ||
            event->incomplete != wanted[i].incomplete || event->type != type || event->track != 1 ||
            got->state != put->state || got->cpu != put->cpu || got->peer != put->peer ||
            got->priority != put->priority || got->end_state != put->end_state || got->cause != put->cause ||
            got->hands_over != put->hands_over)
            ck_abort_msg("event %zu of %zu differs", i, arrlenu(wanted));
    }
}

static struct sea_bytes pack(void)
{
    return sea_chunk_pack(packer, (struct sea_bytes[SEA_COLUMN_COUNT]){ bytes_of(ops), bytes_of(times) });
}

/* Also where the packer would not choose that form. */
static struct sea_bytes as_binned_chunk(const char *column)
{
    static uint8_t chunk[SEA_MAX_COLUMN_BYTES] = { 1 << SEA_OPS | SEA_CHUNK_IS_BINNED };
    return (struct sea_bytes){ chunk, 1 + ZSTD_compress(chunk + 1, sizeof(chunk) - 1, column, arrlenu(column), 1) };
}

static struct shape random_shape(uint32_t event_bits)
{
    return (struct shape){ .events = 1 + (uint32_t)sea_random_bits(event_bits),
                           .cpus = 1 + (uint32_t)sea_random_bits(8),
                           .peers = 1 + (uint32_t)sea_random_bits(22),
                           .labels = sea_random_below(2) * (uint32_t)sea_random_bits(20),
                           .surprise_every = 1 + (uint32_t)sea_random_bits(10),
                           .time_bits = 1 + sea_random_below(62),
                           .clock_step = sea_random_below(2) ? 1 : 10,
                           .first_ts = ((int64_t)sea_random_below(3) - 1) * (int64_t)sea_random_bits(60) };
}

START_TEST(any_track_reads_back_as_it_was)
{
    struct sea_binned binned = { 0 };
    for (int i = 0; i < 400; i++) {
        struct shape shape = random_shape(15);
        make_track(&shape, i % 2 ? &(struct sea_forecast){ 0 } : NULL);
        check_chunk(pack());
        ck_assert(sea_bin_columns(bytes_of(ops), bytes_of(times), SIZE_MAX, &binned));
        check_chunk(as_binned_chunk(binned.bytes));
    }
    arrfree(binned.bytes);
    arrfree(binned.part_ends);
}
END_TEST

START_TEST(a_clock_that_moves_in_steps_takes_no_more_room)
{
    size_t bytes[2];
    for (size_t i = 0; i < SEA_COUNT(bytes); i++) {
        make_track(&(struct shape){ 16000, 1, 1, 0, 1000, 12, i ? 100 : 1, 1 }, &(struct sea_forecast){ 0 });
        struct sea_bytes chunk = pack();
        check_chunk(chunk);
        bytes[i] = chunk.size;
    }
    ck_assert_uint_lt(bytes[1], bytes[0] * 21 / 20);
    ck_assert_uint_lt(bytes[1], arrlenu(wanted) / 2);
}
END_TEST

START_TEST(long_regular_times_keep_their_forecast)
{
    struct sea_forecast forecasts = { 0 };
    set_up();
    for (int64_t ts = 1, dur = 1000000000; arrlen(wanted) < 4000; ts += dur, dur += sea_random_below(8))
        add((struct wanted){ ts, dur, .detail.state = SEA_SLEEPING }, &forecasts);
    struct sea_bytes chunk = pack();
    check_chunk(chunk);
    ck_assert_uint_lt(chunk.size, arrlenu(wanted));
}
END_TEST

START_TEST(damaged_bins_are_refused_or_within_bounds)
{
    enum { TRIES = 5000 };
    struct sea_binned binned = { 0 };
    size_t accepted = 0;
    for (int i = 0; i < TRIES; i++) {
        struct shape shape = random_shape(8);
        make_track(&shape, NULL);
        ck_assert(sea_bin_columns(bytes_of(ops), bytes_of(times), SIZE_MAX, &binned));
        uint8_t *bytes = (uint8_t *)binned.bytes;
        bytes[sea_random_below((uint32_t)stbds_header(bytes)->length)] ^= (uint8_t)(1 << sea_random_below(8));
        if (!decodes(as_binned_chunk(binned.bytes)))
            continue;
        accepted++;
        SEA_EACH(event, batch.events) {
            const struct sea_kernel_detail *detail = sea_batch_kernel(&batch, event);
            if (event->ts < -SEA_MAX_TIME || event->dur < 0 || sea_event_end(event) > SEA_MAX_TIME ||
                detail->cpu >= SEA_MAX_CPUS || detail->state >= SEA_DEAD)
                ck_abort_msg("try %d is out of bounds", i);
        }
    }
    ck_assert(accepted > 0 && accepted < TRIES);
    arrfree(binned.bytes);
    arrfree(binned.part_ends);
}
END_TEST

SEA_TEST_MAIN(any_track_reads_back_as_it_was, a_clock_that_moves_in_steps_takes_no_more_room,
              long_regular_times_keep_their_forecast, damaged_bins_are_refused_or_within_bounds)
