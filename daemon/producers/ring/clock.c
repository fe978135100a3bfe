#include "daemon/producers/ring/clock.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "proto/cycles.h"

#include <string.h>

enum {
    /* Each knot lies this far ahead, so that one serves every ring for a while. NTP's fastest slew bends the clock by
     * half a microsecond in that time. */
    AHEAD_NS = 1000000,
    FIRST_BASELINE_NS = 100000,
    BASELINE_NS = 100000000,
    TRIES = 4,
    MAX_KNOTS = 4096,
};

static uint64_t read_cycles(void)
{
    sea_cycles_fence();
    return sea_cycles();
}

static struct sea_knot measure(void)
{
    struct sea_knot best = { 0 };
    uint64_t tightest = UINT64_MAX;
    for (int i = 0; i < TRIES; i++) {
        uint64_t before = read_cycles();
        int64_t ns = sea_now_ns();
        uint64_t width = read_cycles() - before;
        if (width < tightest) {
            tightest = width;
            best = (struct sea_knot){ before + width / 2, ns };
        }
    }
    return best;
}

static void restart(struct sea_clock *clock)
{
    sea_array_clear(clock->knots);
    clock->baseline = clock->next_baseline = measure();
    arrput(clock->knots, clock->baseline);
    while (sea_now_ns() - clock->baseline.ns < FIRST_BASELINE_NS)
        continue;
}

/* Old times are asked for seldom, so the older half loses every other knot. */
static void thin(struct sea_clock *clock)
{
    for (size_t i = 0; i < MAX_KNOTS / 4; i++)
        clock->knots[i] = clock->knots[2 * i];
    arrdeln(clock->knots, MAX_KNOTS / 4, MAX_KNOTS / 4);
}

static void extend(struct sea_clock *clock)
{
    struct sea_knot now = measure();
    if (now.ticks < clock->next_baseline.ticks) { /* some machines reset the counter when they resume */
        restart(clock);
        now = measure();
    }
    struct sea_knot last = arrlast(clock->knots);
    if (now.ticks < last.ticks)
        return;
    if (now.ns - clock->next_baseline.ns >= BASELINE_NS) {
        clock->baseline = clock->next_baseline;
        clock->next_baseline = now;
    }
    double ticks_per_ns = (double)(now.ticks - clock->baseline.ticks) / (double)(now.ns - clock->baseline.ns);
    if (arrlen(clock->knots) == MAX_KNOTS)
        thin(clock);
    arrput(clock->knots, ((struct sea_knot){ now.ticks + 1 + (uint64_t)(AHEAD_NS * ticks_per_ns),
                                             SEA_MAX(now.ns + AHEAD_NS, last.ns) }));
}

void sea_clock_start(struct sea_clock *clock, enum sea_clock_kind kind)
{
    *clock = (struct sea_clock){ .kind = kind };
    restart(clock);
    extend(clock);
}

void sea_clock_release(struct sea_clock *clock)
{
    arrfree(clock->knots);
}

static struct sea_segment cycles_segment(struct sea_clock *clock, uint64_t ticks)
{
    if (ticks >= arrlast(clock->knots).ticks || ticks < clock->baseline.ticks)
        extend(clock);
    size_t low = 0, high = arrlenu(clock->knots) - 1;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(clock->knots[middle].ticks <= ticks ? &low : &high) = middle;
    }
    struct sea_knot from = clock->knots[low], to = clock->knots[high];
    uint64_t span = to.ticks - from.ticks;
    return (struct sea_segment){ from.ticks, span,
                                 (uint64_t)(((unsigned __int128)(to.ns - from.ns) << SEA_SLOPE_SHIFT) / span),
                                 from.ns };
}

struct sea_segment sea_clock_segment(struct sea_clock *clock, uint32_t kind, int64_t offset_ns, uint64_t ticks)
{
    if (kind == SEA_CLOCK_CYCLES)
        return cycles_segment(clock, ticks);
    return (struct sea_segment){ 0, (uint64_t)SEA_MAX(sea_now_ns() + offset_ns, 0) + 1, UINT64_C(1) << SEA_SLOPE_SHIFT,
                                 -offset_ns };
}
