/* clock.h: the one map from the rings' ticks to the session's clock. Continuous, monotonic and piecewise linear. */
#pragma once

#include "proto/region.h"

#include <stdbool.h>

enum { SEA_SLOPE_SHIFT = 48 };

struct sea_knot {
    uint64_t ticks;
    int64_t ns;
};

struct sea_clock {
    enum sea_clock_kind kind; /* what collectors are asked to read */
    struct sea_knot *knots;
    struct sea_knot baseline, next_baseline; /* measured moments, for the rate */
};

/* A straight piece of the map. */
struct sea_segment {
    uint64_t first_ticks, span, slope;
    int64_t first_ns;
};

void sea_clock_start(struct sea_clock *clock, enum sea_clock_kind kind);
void sea_clock_release(struct sea_clock *clock);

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
