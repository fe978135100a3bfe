/* causes.h: whom a wait was for: a late sender or receiver, a lock's holder, or the last into a collective. The slices
 * of one collective or barrier have the same argument `collective`. If they only start it, a later slice has that
 * value as `completes`. */
#pragma once

#include "analysis/selection.h"
#include "base/map.h"

/* Empty when zeroed. */
struct sea_causes {
    struct sea_map collectives, late_receivers;
};

struct sea_wait_cause {
    int64_t ts;         /* when the other thread did what was awaited */
    int64_t over_ts;    /* when the first member left the collective; otherwise the slice's end */
    uint32_t track;     /* of the other thread */
    const char *reason; /* a literal; NULL if no cause is known, or it came before the slice */
};

/* By its name, as ITT describes a barrier like a lock. */
bool sea_is_barrier(const struct sea_label_info *label);

/* Give it every slice first, then sort, and then ask. */
void sea_causes_add(struct sea_causes *causes, struct sea_reader *reader, const struct sea_batch *batch,
                    const struct sea_event *slice);
void sea_causes_sort(struct sea_causes *causes);
struct sea_wait_cause sea_cause_of(const struct sea_causes *causes, struct sea_reader *reader,
                                   const struct sea_batch *batch, const struct sea_event *slice);
/* Calls `visit` for each slice of a collective that waited for a later one. It stops at a result below 0. */
int sea_each_late_arrival(const struct sea_causes *causes,
                          int (*visit)(void *context, uint32_t track, int64_t ts, struct sea_wait_cause cause),
                          void *context);
void sea_causes_release(struct sea_causes *causes);
