/* A made-up scheduler drives the kernel writer, and what is read back must be what the scheduler did. */
#include "base/memory.h"
#include "storage/read/kernel_replay.h"
#include "storage/write/kernel_writer.h"
#include "tests/unit/suite.h"

#include <stdio.h>
#include <unistd.h>

enum { THREADS = 6, CPUS = 3, STEPS = 60000, START_TS = 1000 };

struct stretch {
    int64_t ts, dur;
    enum sea_state state;
    enum sea_cause cause;
    uint32_t peer, incomplete;
};

/* Threads count from 1, as their tracks do. 0 is an idle CPU. */
static struct sea_kernel_thread *threads[THREADS + 1];
static struct stretch *stored[THREADS + 1];
static size_t stored_switches;
static bool has_bins, loses_tracks;
static struct sea_writer *writer;
static struct sea_kernel *kernel;
static char path[64];

static void start(enum sea_state seems)
{
    snprintf(path, sizeof(path), "kernel-writer-%d.seadb", getpid());
    ck_assert_int_eq(sea_writer_create(path, SEA_SMALL_PAGES, &writer, &(struct sea_error){ 0 }), 0);
    sea_writer_start(writer, "test", START_TS);
    kernel = sea_kernel_open(writer);
    for (int32_t i = 1; i <= THREADS; i++) {
        struct sea_owner owner = { .tid = i };
        owner.utid = sea_writer_add_thread(writer, &owner, i, "thread");
        threads[i] = sea_kernel_add_thread(kernel, &owner);
        sea_kernel_follow(threads[i], START_TS, seems, 0);
    }
}

static void read_batch(const struct sea_batch *batch)
{
    SEA_EACH(event, batch->events) {
        const struct sea_kernel_detail *detail = sea_batch_kernel(batch, event);
        if (event->type != SEA_KERNEL)
            arrput(stored[event->track], ((struct stretch){ event->ts, event->dur, detail->state, detail->cause,
                                                            detail->peer, event->incomplete }));
        struct sea_sched_step steps[SEA_MAX_SCHED_STEPS];
        for (size_t i = sea_sched_steps(batch, event, SEA_ALL_TIME, steps); i--;)
            stored_switches += !steps[i].is_wake && steps[i].from_state != SEA_UNKNOWN_STATE;
    }
}

static void finish(int64_t ts)
{
    struct sea_error error;
    struct sea_reader *reader;
    sea_kernel_close(kernel, ts);
    sea_writer_end(writer, "done");
    sea_writer_commit(writer, ts);
    ck_assert_int_eq(sea_writer_close(writer, &error), 0);
    if (loses_tracks) {
        sqlite3 *db;
        ck_assert_int_eq(sqlite3_open(path, &db), SQLITE_OK);
        ck_assert_int_eq(sqlite3_exec(db, "DROP TABLE track", NULL, NULL, NULL), SQLITE_OK);
        sqlite3_close(db);
    }
    ck_assert_int_eq(sea_reader_open(path, &reader, &error), 0);
    struct sea_scan *scan = sea_scan_start(reader, SEA_ALL_TIME, SEA_KERNEL_TYPES);
    int rc;
    for (const struct sea_batch *batch; (rc = sea_scan_next(scan, &batch, &error)) > 0;)
        read_batch(batch);
    sea_scan_end(scan);
    has_bins = sea_select_int(sea_reader_db(reader), "SELECT value & 8 FROM meta WHERE key = 'required_features'");
    sea_reader_close(reader);
    sea_session_remove(path, &error);
    ck_assert_int_eq(rc, 0);
}

static void check(uint32_t thread, const struct stretch *wanted, size_t count)
{
    ck_assert_uint_eq(arrlenu(stored[thread]), count);
    for (size_t i = 0; i < count; i++)
        ck_assert_msg(memcmp(&stored[thread][i], &wanted[i], sizeof(*wanted)) == 0, "state %zu of thread %u", i,
                      thread);
}
#define CHECK_STATES(thread, ...) \
    check(thread, (struct stretch[]){ __VA_ARGS__ }, sizeof((struct stretch[]){ __VA_ARGS__ }) / sizeof(struct stretch))

static void switch_to(int64_t ts, uint16_t cpu, uint32_t previous, enum sea_state state, uint32_t next)
{
    sea_kernel_switch(kernel, ts, cpu, &(struct sea_kernel_switch){ threads[previous], threads[next], state, 120, -1 });
}

static struct stretch *history[THREADS + 1];

static void become(uint32_t thread, struct stretch next)
{
    arrlast(history[thread]).dur = next.ts - arrlast(history[thread]).ts;
    arrput(history[thread], next);
}

/* Returns whether there was a switch. */
static bool take_step(int64_t ts, uint32_t running[CPUS])
{
    uint16_t cpu = (uint16_t)sea_random_below(CPUS);
    uint32_t current = running[cpu], other = sea_random_below(THREADS + 1);
    enum sea_state state = other ? arrlast(history[other]).state : SEA_RUNNABLE;
    if (state > SEA_RUNNABLE) {
        sea_kernel_wake(kernel, ts, cpu, threads[other], threads[current], SEA_WOKEN);
        become(other, (struct stretch){ ts, 0, SEA_RUNNABLE, SEA_WOKEN, current });
        return false;
    }
    if (state == SEA_RUNNING || other == current) {
        sea_kernel_event(kernel, ts, cpu, threads[current], 1);
        return false;
    }
    enum sea_state left = SEA_RUNNABLE + sea_random_below(SEA_DEAD - SEA_RUNNABLE);
    switch_to(ts, cpu, current, left, other);
    if (current) {
        arrlast(history[current]).peer = other;
        become(current, left == SEA_RUNNABLE ? (struct stretch){ ts, 0, left, SEA_PREEMPTED, other }
                                             : (struct stretch){ ts, 0, left });
    }
    if (other)
        become(other, (struct stretch){ ts, 0, SEA_RUNNING });
    running[cpu] = other;
    return true;
}

START_TEST(states_and_switches_read_back_as_they_happened)
{
    start(SEA_SLEEPING);
    for (uint32_t i = 1; i <= THREADS; i++)
        arrput(history[i], ((struct stretch){ START_TS, 0, SEA_SLEEPING, .incomplete = SEA_NO_BEGIN }));
    uint32_t running[CPUS] = { 0 };
    size_t switches = 0;
    int64_t ts = START_TS;
    for (int step = 0; step < STEPS; step++) {
        switches += take_step(ts += (int64_t)sea_random_bits(40), running);
        if (sea_random_below(5000) == 0)
            sea_writer_commit(writer, ts);
    }
    finish(ts);
    ck_assert_uint_gt(switches, STEPS / 10);
    ck_assert(has_bins);
    ck_assert_uint_eq(stored_switches, switches);
    for (uint32_t i = 1; i <= THREADS; i++) {
        arrlast(history[i]).dur = ts - arrlast(history[i]).ts;
        arrlast(history[i]).incomplete = SEA_NO_END;
        check(i, history[i], arrlenu(history[i]));
    }
}
END_TEST

START_TEST(a_wake_up_before_the_switch_out_is_not_lost)
{
    start(SEA_UNKNOWN_STATE);
    switch_to(2000, 0, 0, SEA_RUNNABLE, 1);
    sea_kernel_wake(kernel, 2100, 1, threads[1], threads[2], SEA_WOKEN);
    switch_to(2200, 0, 1, SEA_SLEEPING, 0);
    switch_to(2500, 0, 0, SEA_RUNNABLE, 1);
    switch_to(2600, 0, 1, SEA_DEAD, 0);
    finish(3000);
    CHECK_STATES(1, { 2000, 200, SEA_RUNNING }, { 2200, 300, SEA_RUNNABLE, SEA_WOKEN, 2 }, { 2500, 100, SEA_RUNNING });
}
END_TEST

START_TEST(the_first_event_corrects_what_a_thread_seemed_to_do)
{
    start(SEA_RUNNING);
    switch_to(2000, 0, 1, SEA_DEAD, 2);
    finish(3000);
    CHECK_STATES(1, { START_TS, 1000, SEA_RUNNING, .peer = 2, SEA_NO_BEGIN });
    CHECK_STATES(2, { START_TS, 1000, SEA_RUNNABLE, .incomplete = SEA_NO_BEGIN },
                 { 2000, 1000, SEA_RUNNING, .incomplete = SEA_NO_END });
}
END_TEST

START_TEST(a_loss_leaves_out_what_it_may_have_changed)
{
    start(SEA_UNKNOWN_STATE);
    switch_to(1500, 0, 0, SEA_RUNNABLE, 1);
    switch_to(1500, 1, 0, SEA_RUNNABLE, 2);
    sea_kernel_lose(kernel, 2000, 4000, 0, 7);
    switch_to(3000, 1, 2, SEA_SLEEPING, 0);
    switch_to(4500, 0, 1, SEA_SLEEPING, 0);
    finish(5000);
    CHECK_STATES(1, { 1500, 500, SEA_RUNNING, .incomplete = SEA_NO_END },
                 { 4000, 500, SEA_RUNNING, .incomplete = SEA_NO_BEGIN },
                 { 4500, 500, SEA_SLEEPING, .incomplete = SEA_NO_END });
    CHECK_STATES(2, { 1500, 1500, SEA_RUNNING });
    ck_assert(!has_bins);
}
END_TEST

static size_t count_sound(const struct sea_batch *batch)
{
    SEA_EACH(event, batch->events) {
        const struct sea_kernel_detail *detail =
            SEA_TYPE_BIT(event->type) & SEA_KERNEL_TYPES ? sea_batch_kernel(batch, event) : NULL;
        ck_assert(event->ts >= -SEA_MAX_TIME && sea_event_end(event) >= event->ts &&
                  sea_event_end(event) <= SEA_MAX_TIME);
        ck_assert(!detail || (detail->cpu < SEA_MAX_CPUS && detail->state < SEA_DEAD));
    }
    return arrlenu(batch->events);
}

START_TEST(damaged_states_are_refused_or_within_bounds)
{
    enum { OPS = 3, TRIES = 5000 };
    struct sea_packer *packer = sea_packer_new();
    struct sea_batch batch = { 0 };
    size_t accepted = 0;
    for (int i = 0; i < TRIES; i++) {
        uint8_t ops[OPS * SEA_MAX_KERNEL_OP_BYTES], times[OPS * SEA_MAX_VARINT], *op = ops, *time = times;
        for (int k = 0; k < OPS; k++) {
            struct sea_kernel_detail detail = { .cpu = (uint16_t)sea_random_bits(14), .state = sea_random_below(8) };
            op = sea_put_state(op, sea_random_below(4) * SEA_STATE_HAS_DURATION, sea_random_bits(64), 0, &detail);
            time = sea_put_varint(time, sea_random_bits(64));
        }
        struct sea_bytes columns[SEA_COLUMN_COUNT] = { { ops, (size_t)(op - ops) }, { times, (size_t)(time - times) } };
        if (sea_chunk_decode(&(struct sea_chunk_header){ .first_id = sea_first_id_of(1), .events = OPS },
                             sea_chunk_pack(packer, columns), &batch, &(struct sea_error){ 0 }) == 0)
            accepted += count_sound(&batch) == OPS;
    }
    ck_assert(accepted > 0 && accepted < TRIES);
    sea_batch_release(&batch);
    sea_packer_free(packer);
}
END_TEST

START_TEST(unreadable_tracks_hide_no_states)
{
    sea_array_clear(stored[1]);
    start(SEA_SLEEPING);
    loses_tracks = true;
    finish(START_TS + 100);
    loses_tracks = false;
    ck_assert_int_eq(arrlen(stored[1]), 1);
}
END_TEST

SEA_TEST_MAIN(damaged_states_are_refused_or_within_bounds, states_and_switches_read_back_as_they_happened,
              a_wake_up_before_the_switch_out_is_not_lost, the_first_event_corrects_what_a_thread_seemed_to_do,
              a_loss_leaves_out_what_it_may_have_changed, unreadable_tracks_hide_no_states)
