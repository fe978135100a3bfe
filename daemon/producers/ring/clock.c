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
    OLDEST_KNOTS = 64,
    /* Two clocks have parted if they differ by this, and by an eighth of the time: chrony slews by up to a twelfth. */
    SMALLEST_GAP_NS = 1000000,
    SLEW_DIVISOR = 8,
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

static double rate_between(struct sea_knot from, struct sea_knot to)
{
    return (double)(to.ticks - from.ticks) / (double)(to.ns - from.ns);
}

/* Forgets the rate, which may differ after a gap, and measures it anew. */
static void restart(struct sea_clock *clock)
{
    clock->baseline = clock->next_baseline = clock->measure();
    do
        clock->latest = clock->measure();
    while (clock->latest.ns - clock->baseline.ns < FIRST_BASELINE_NS);
    clock->ticks_per_ns = rate_between(clock->baseline, clock->latest);
}

/* Old times are asked for seldom, so the older half loses every other knot, except the edges of recent gaps. */
static void thin(struct sea_clock *clock)
{
    size_t kept = 0;
    for (size_t i = 0; i < MAX_KNOTS / 2; i++)
        if (i % 2 == 0 || (clock->knots[i].is_edge && i >= OLDEST_KNOTS))
            clock->knots[kept++] = clock->knots[i];
    arrdeln(clock->knots, kept, MAX_KNOTS / 2 - kept);
}

static void add_knot(struct sea_clock *clock, struct sea_knot knot)
{
    if (arrlen(clock->knots) >= MAX_KNOTS)
        thin(clock);
    if (!arrlen(clock->knots) || knot.ticks > arrlast(clock->knots).ticks)
        arrput(clock->knots, knot);
}

static void note_gap(struct sea_clock *clock, int64_t ts, int64_t end_ts, int64_t skipped_ns)
{
    if (!clock->gap.end_ts)
        clock->gap = (struct sea_clock_gap){ ts };
    clock->gap.end_ts = end_ts;
    clock->gap.skipped_ns += SEA_MAX(skipped_ns, 0);
}

/* The gap lies somewhere between the last two measurements. Ticks from before it count on from the first, and ticks
 * from after it count back from the second, so both are exact. If the counter has moved by less than the time between
 * the measurements, the two kinds overlap, and a straight line has to do. */
static void bridge_gap(struct sea_clock *clock)
{
    struct sea_knot before = clock->latest;
    double rate_before = clock->ticks_per_ns;
    restart(clock);
    struct sea_knot after = clock->baseline;
    double elapsed_ns = (double)(after.ns - before.ns);
    uint64_t ticks_since = SEA_MIN((uint64_t)(elapsed_ns * clock->ticks_per_ns), after.ticks);
    struct sea_knot end = { before.ticks + (uint64_t)(elapsed_ns * rate_before), after.ns, true };
    struct sea_knot start = { after.ticks - ticks_since,
                              after.ns - (int64_t)((double)ticks_since / clock->ticks_per_ns), true };
    bool has_gone_back = after.ticks < before.ticks;
    if (has_gone_back || end.ticks < start.ticks) {
        add_knot(clock, end);
        if (has_gone_back) {
            arrfree(clock->knots_before_reset);
            clock->knots_before_reset = clock->knots;
            clock->knots = NULL;
        }
        add_knot(clock, start);
    }
    after.is_edge = true;
    add_knot(clock, after);
    double counted_ns = has_gone_back ? 0 : (double)(after.ticks - before.ticks) / rate_before;
    note_gap(clock, before.ns, after.ns, (int64_t)SEA_MIN(counted_ns - elapsed_ns, (double)INT64_MAX / 4));
}

static void extend(struct sea_clock *clock)
{
    struct sea_knot now = clock->measure();
    double elapsed_ns = (double)(now.ns - clock->latest.ns);
    double counted_ns = (double)(int64_t)(now.ticks - clock->latest.ticks) / clock->ticks_per_ns;
    if (SEA_MAX(counted_ns - elapsed_ns, elapsed_ns - counted_ns) > SMALLEST_GAP_NS + elapsed_ns / SLEW_DIVISOR) {
        bridge_gap(clock);
        now = clock->latest;
    }
    clock->latest = now;
    struct sea_knot last = arrlast(clock->knots);
    if (now.ticks < last.ticks)
        return;
    if (now.ns - clock->next_baseline.ns >= BASELINE_NS) {
        clock->baseline = clock->next_baseline;
        clock->next_baseline = now;
    }
    if (now.ticks > clock->baseline.ticks)
        clock->ticks_per_ns = rate_between(clock->baseline, now);
    add_knot(clock, (struct sea_knot){ now.ticks + 1 + (uint64_t)(AHEAD_NS * clock->ticks_per_ns),
                                       SEA_MAX(now.ns + AHEAD_NS, last.ns) });
}

/* How long the system has slept since the last call. Time passes between two readings, so each is only a bound. */
static int64_t take_sleep(struct sea_clock *clock)
{
    int64_t before = sea_now_ns(), since_boot = sea_boot_ns(), after = sea_now_ns();
    bool has_grown = since_boot - after - SMALLEST_GAP_NS > clock->most_asleep_ns;
    int64_t slept_ns = has_grown ? since_boot - after - clock->most_asleep_ns : 0;
    if (has_grown || since_boot - before < clock->most_asleep_ns)
        clock->most_asleep_ns = since_boot - before;
    return slept_ns;
}

void sea_clock_start_with(struct sea_clock *clock, enum sea_clock_kind kind, struct sea_knot (*measure_now)(void))
{
    *clock = (struct sea_clock){ .kind = kind, .measure = measure_now, .most_asleep_ns = INT64_MAX };
    take_sleep(clock);
    restart(clock);
    add_knot(clock, clock->baseline);
    extend(clock);
}

void sea_clock_start(struct sea_clock *clock, enum sea_clock_kind kind)
{
    sea_clock_start_with(clock, kind, measure);
}

void sea_clock_release(struct sea_clock *clock)
{
    arrfree(clock->knots);
    arrfree(clock->knots_before_reset);
}

bool sea_clock_take_gap(struct sea_clock *clock, struct sea_clock_gap *gap)
{
    int64_t slept_ns = take_sleep(clock);
    int64_t checked_at = clock->checked_at;
    extend(clock);
    clock->checked_at = clock->latest.ns;
    if (clock->kind != SEA_CLOCK_CYCLES) /* nobody reads the counter, which may be unfit */
        clock->gap.end_ts = 0;
    if (slept_ns && !clock->gap.end_ts && !clock->has_just_had_gap)
        note_gap(clock, checked_at, clock->checked_at, 0);
    if (slept_ns)
        clock->gap.skipped_ns = slept_ns;
    *gap = clock->gap;
    clock->gap.end_ts = 0;
    return clock->has_just_had_gap = gap->end_ts != 0;
}

static struct sea_segment segment_in(const struct sea_knot *knots, uint64_t ticks)
{
    size_t low = 0, high = arrlenu(knots) - 1;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(knots[middle].ticks <= ticks ? &low : &high) = middle;
    }
    struct sea_knot from = knots[low], to = knots[high];
    uint64_t span = to.ticks - from.ticks, ns = (uint64_t)SEA_MAX(to.ns - from.ns, 0); /* a gap takes no time */
    return (struct sea_segment){ from.ticks, span, (uint64_t)(((unsigned __int128)ns << SEA_SLOPE_SHIFT) / span),
                                 from.ns };
}

static struct sea_segment cycles_segment(struct sea_clock *clock, uint64_t ticks)
{
    if (ticks >= arrlast(clock->knots).ticks || ticks < clock->baseline.ticks)
        extend(clock);
    const struct sea_knot *older = clock->knots_before_reset;
    bool is_before_reset = older && ticks >= arrlast(clock->knots).ticks && ticks < arrlast(older).ticks;
    return segment_in(is_before_reset ? older : clock->knots, ticks);
}

struct sea_segment sea_clock_segment(struct sea_clock *clock, uint32_t kind, int64_t offset_ns, uint64_t ticks)
{
    if (kind == SEA_CLOCK_CYCLES)
        return cycles_segment(clock, ticks);
    return (struct sea_segment){ 0, (uint64_t)SEA_MAX(sea_now_ns() + offset_ns, 0) + 1, UINT64_C(1) << SEA_SLOPE_SHIFT,
                                 -offset_ns };
}
