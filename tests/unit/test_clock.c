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

SEA_TEST_MAIN(the_map_stays_true_and_monotonic_after_it_is_thinned, a_time_from_the_future_is_held_to_the_present)
