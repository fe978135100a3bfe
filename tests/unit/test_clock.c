#include "tests/unit/suite.h"

#include "base/memory.h"
#include "base/os.h"
#include "daemon/os/os.h"
#include "daemon/producers/ring/clock.h"
#include "proto/cycles.h"

#include <unistd.h>

enum { READINGS = 5000, TOLERANCE_NS = 2000 };

static int64_t convert(struct sea_clock *clock, uint64_t ticks)
{
    struct sea_segment segment = sea_clock_segment(clock, clock->kind, 0, ticks);
    return sea_segment_nearest_ns(&segment, ticks);
}

static uint64_t read_ticks(const struct sea_clock *clock)
{
    sea_cycles_fence();
    return clock->kind == SEA_CLOCK_CYCLES ? sea_cycles() : (uint64_t)sea_now_ns();
}

START_TEST(the_map_stays_true_and_monotonic_after_it_is_thinned)
{
    static struct {
        int64_t before, after;
        uint64_t ticks;
    } readings[READINGS];
    struct sea_clock clock;
    sea_clock_start(&clock, sea_os_best_clock());
    for (size_t i = 0; i < READINGS; i++) {
        readings[i].before = sea_now_ns();
        readings[i].ticks = read_ticks(&clock);
        readings[i].after = sea_now_ns();
        convert(&clock, readings[i].ticks);
        usleep(1000);
    }
    ck_assert_int_lt(arrlen(clock.knots), READINGS);
    int64_t last = 0;
    for (size_t i = 0; i < READINGS; i++) {
        int64_t ns = convert(&clock, readings[i].ticks);
        ck_assert(ns >= last && ns >= readings[i].before - TOLERANCE_NS && ns <= readings[i].after + TOLERANCE_NS);
        last = ns;
    }
    sea_clock_release(&clock);
}
END_TEST

START_TEST(a_time_from_the_future_is_held_to_the_present)
{
    struct sea_clock clock;
    sea_clock_start(&clock, sea_os_best_clock());
    int64_t ns = convert(&clock, UINT64_MAX);
    ck_assert_int_le(ns, sea_now_ns() + 1000000);
    sea_clock_release(&clock);
}
END_TEST

/* A machine with three ticks to the nanosecond, where each measurement takes a microsecond. */
static struct sea_knot machine;

static struct sea_knot let_pass(int64_t ns)
{
    machine.ticks += 3 * (uint64_t)ns;
    machine.ns += ns;
    return machine;
}

static struct sea_knot measure_machine(void)
{
    return let_pass(1000);
}

/* Events of 2 ms lie on both sides of a jump, and are converted at once or only at the end. Returns the worst error. */
static int64_t error_across_jump(int64_t jump_ticks, bool lags, unsigned *gaps)
{
    enum { EVENTS = 400, EVENTS_PER_CHECK = 16, JUMP_AT = 200 };
    struct sea_knot events[EVENTS];
    struct sea_clock clock;
    struct sea_clock_gap gap;
    machine = (struct sea_knot){ UINT64_C(3) << 40, INT64_C(1) << 35 };
    sea_clock_start_with(&clock, SEA_CLOCK_CYCLES, measure_machine);
    int64_t worst = 0;
    for (size_t i = 0, converted = 0; i < EVENTS; i++) {
        machine.ticks += i == JUMP_AT ? (uint64_t)jump_ticks : 0;
        events[i] = let_pass(2000000);
        if (i % EVENTS_PER_CHECK != EVENTS_PER_CHECK - 1)
            continue;
        for (; (!lags || i == EVENTS - 1) && converted <= i; converted++)
            worst = SEA_MAX(worst, llabs(convert(&clock, events[converted].ticks) - events[converted].ns));
        if (sea_clock_take_gap(&clock, &gap)) {
            ck_assert(gap.ts <= events[JUMP_AT - 1].ns && gap.end_ts >= events[JUMP_AT].ns);
            ++*gaps;
        }
    }
    sea_clock_release(&clock);
    return worst;
}

START_TEST(times_are_exact_on_both_sides_of_a_jump)
{
    const int64_t second = INT64_C(3000000000);
    const int64_t jumps[] = {
        0, second / 10, 60 * second, 86400 * second, -10 * second, -(INT64_C(3) << 40) - second / 3
    };
    for (size_t i = 0; i < 2 * SEA_COUNT(jumps); i++) {
        unsigned gaps = 0;
        ck_assert_int_le(error_across_jump(jumps[i / 2], i % 2, &gaps), TOLERANCE_NS);
        ck_assert_uint_eq(gaps, jumps[i / 2] != 0);
    }
}
END_TEST

START_TEST(a_small_jump_moves_no_time_by_more_than_itself)
{
    for (int64_t jump_ns = -20000000; jump_ns <= 20000000; jump_ns += 8000000) {
        unsigned gaps = 0;
        ck_assert_int_le(error_across_jump(3 * jump_ns, false, &gaps), llabs(jump_ns) + TOLERANCE_NS);
        ck_assert(gaps == 1 || llabs(jump_ns) < 5000000);
    }
}
END_TEST

SEA_TEST_MAIN(the_map_stays_true_and_monotonic_after_it_is_thinned, a_time_from_the_future_is_held_to_the_present,
              times_are_exact_on_both_sides_of_a_jump, a_small_jump_moves_no_time_by_more_than_itself)
