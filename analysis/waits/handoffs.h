/* handoffs.h: the moments at which one thread's progress depended on another's. Private to this folder. */
#pragma once

#include "analysis/waits/causes.h"

/* A thread's utid, or the negated id of a track that belongs to no thread. */
int64_t sea_lane_of(struct sea_reader *reader, uint32_t track);

/* From `since` until `source_ts` a lane waited for the one of `source_track`, and by `ts` it had gone on. */
struct sea_handoff {
    int64_t ts, since, source_ts;
    uint32_t source_track;
    const char *via; /* a literal */
};

struct sea_handoffs {
    struct sea_reader *reader;
    struct sea_selection selection;
    struct sea_map lanes;
    size_t count;
    struct sea_causes causes;
};

/* Finds the flows of the window. Release it even after a failure. */
int sea_handoffs_read(struct sea_handoffs *handoffs, struct sea_error *error);
/* A lane's flows and wake-ups, as an stb_ds array in the order of `ts`. */
int sea_handoffs_of(struct sea_handoffs *handoffs, int64_t id, const struct sea_handoff **out, struct sea_error *error);
void sea_handoffs_release(struct sea_handoffs *handoffs);
