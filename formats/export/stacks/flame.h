/* flame.h: the tree behind a flame graph: paths of nested slices, and below them the call stacks that allocated;
 * and beside those, the stacks of samples. */
#pragma once

#include "base/map.h"
#include "formats/export/job.h"

enum sea_weight {
    SEA_WEIGHT_SLICES,
    SEA_WEIGHT_TIME, /* of the slices on threads, as the others overlap them */
    SEA_WEIGHT_ALLOCATIONS,
    SEA_WEIGHT_BYTES,
    SEA_WEIGHT_SAMPLES,
    SEA_WEIGHT_CPU,
    SEA_WEIGHT_BLOCKED,
    SEA_WEIGHT_COUNT
};

extern const struct sea_format_option sea_allocations_option, sea_cpu_option, sea_blocked_option;
/* The weight that those options choose; else time, or CPU time for a session with samples and no slices. */
enum sea_weight sea_chosen_weight(const struct sea_export *job);

struct sea_flame_frame {
    uint32_t number; /* from 1 */
    uint32_t line;
    char *name, *file; /* `file` may be NULL */
};

struct sea_flame_node {
    const struct sea_flame_node *parent; /* NULL for an outermost one */
    const struct sea_flame_frame *frame;
    int64_t weights[SEA_WEIGHT_COUNT]; /* its own, without those of its children */
};

struct sea_flame {
    struct sea_map frames, nodes;
};

/* Builds the tree and has `put` write it. It has the chosen weight alone, with a frame for each function, or else
 * all that the session has, with a frame for each sampled line. */
int sea_export_flame(const struct sea_export *job, bool has_all_weights,
                     void (*put)(const struct sea_export *job, char **out, const struct sea_flame *flame),
                     struct sea_error *error);
