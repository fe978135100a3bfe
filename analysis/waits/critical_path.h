/* critical_path.h: the work that one slice had to wait for, across threads and processes. */
#pragma once

#include "analysis/instances.h"
#include "analysis/states.h"

enum { SEA_MAX_SEPARATE_LEGS = 64 };

/* A stretch of the path on one thread. */
struct sea_path_leg {
    int64_t ts, end_ts;
    uint32_t track;
    const char *via;
};

/* A step is the time of a leg in which one name was innermost. */
struct sea_path_step {
    int64_t ts, time; /* it need not be in one piece */
    uint32_t track;   /* of the thread */
    uint32_t label;   /* 0 outside all slices */
    const char *via;  /* on a leg's first step: how the path came to the thread. A literal, or NULL */
    struct sea_state_times states;
};

struct sea_path {
    struct sea_path_step *steps; /* an stb_ds array in time order, whose times add up to the slice's in the window */
    struct sea_path_leg *legs;   /* an stb_ds array, the latest first */
    bool has_states;
    bool is_merged; /* there were more than SEA_MAX_SEPARATE_LEGS, so each thread's legs are taken as one */
};

/* Of the selection it uses the window and the progress. A request's path begins at its send. */
int sea_find_critical_path(struct sea_reader *reader, const struct sea_selection *selection,
                           const struct sea_instance *slice, struct sea_path *out, struct sea_error *error);
void sea_path_release(struct sea_path *path);
