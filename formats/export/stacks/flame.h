/* flame.h: the tree behind a flame graph: paths of nested slices, and below them the call stacks that allocated. */
#pragma once

#include "base/map.h"
#include "formats/export/job.h"

enum sea_weight { SEA_WEIGHT_SLICES, SEA_WEIGHT_TIME, SEA_WEIGHT_ALLOCATIONS, SEA_WEIGHT_BYTES, SEA_WEIGHT_COUNT };

/* Weighs allocated bytes in place of time. */
extern const struct sea_format_option sea_allocations_option;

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

/* Builds the tree and has `put` write it. Time is that of the slices on threads, as the others overlap them. */
int sea_export_flame(const struct sea_export *job, bool with_time, bool with_allocations,
                     void (*put)(const struct sea_export *job, char **out, const struct sea_flame *flame),
                     struct sea_error *error);
