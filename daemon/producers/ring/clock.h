/* clock.h: the one map from the rings' ticks to the session's clock. It is piecewise linear, and leaves out the
 * ticks of a gap: a suspend, or a jump of the counter, which the session's clock does not follow. */
#pragma once

#include "proto/region.h"

#include <stdbool.h>

enum { SEA_SLOPE_SHIFT = 48 };

struct sea_knot {
    uint64_t ticks;
    int64_t ns;
    bool is_edge; /* of a gap */
};

/* The two moments between which a gap lies. */
struct sea_clock_gap {
    int64_t ts, end_ts;
    int64_t skipped_ns; /* the time asleep, or else how far the counter has run ahead; 0 if it is not known */
};

struct sea_clock {
    enum sea_clock_kind kind; /* what collectors are asked to read */
    struct sea_knot (*measure)(void);
    struct sea_knot *knots, *knots_before_reset;     /* the second, for unread events, once the counter has gone back */
    struct sea_knot baseline, next_baseline, latest; /* measured moments, for the rate */
    double ticks_per_ns;

    struct sea_clock_gap gap; /* not yet taken, unless end_ts is 0 */
    bool has_just_had_gap;
    int64_t checked_at, most_asleep_ns;
    int64_t kind_chosen_at;
};

/* A straight piece of the map. */
struct sea_segment {
    uint64_t first_ticks, span, slope;
    int64_t first_ns;
};

void sea_clock_start(struct sea_clock *clock, enum sea_clock_kind kind);
/* For tests: `measure_now` stands for reading the counter and the session's clock at one moment. */
void sea_clock_start_with(struct sea_clock *clock, enum sea_clock_kind kind, struct sea_knot (*measure_now)(void));
void sea_clock_release(struct sea_clock *clock);

/* Whether there was a gap since the last call. Call it often while events come, as a gap is only exact if it is longer
 * than the time between two calls. */
bool sea_clock_take_gap(struct sea_clock *clock, struct sea_clock_gap *gap);

/* The piece that holds `ticks`. For ticks that have not come yet, or came before the map, it is the nearest piece.
 * `offset_ns` is how far the process's monotonic clock is ahead of ours. */
struct sea_segment sea_clock_segment(struct sea_clock *clock, uint32_t kind, int64_t offset_ns, uint64_t ticks);

static inline bool sea_segment_holds(const struct sea_segment *segment, uint64_t ticks)
{
    return ticks - segment->first_ticks < segment->span;
}

/* `elapsed` counts from the segment's first tick. */
static inline int64_t sea_segment_ns(const struct sea_segment *segment, uint64_t elapsed)
{
    return segment->first_ns + (int64_t)((unsigned __int128)elapsed * segment->slope >> SEA_SLOPE_SHIFT);
}

static inline int64_t sea_segment_nearest_ns(const struct sea_segment *segment, uint64_t ticks)
{
    if (sea_segment_holds(segment, ticks))
        return sea_segment_ns(segment, ticks - segment->first_ticks);
    return sea_segment_ns(segment, ticks < segment->first_ticks ? 0 : segment->span);
}
