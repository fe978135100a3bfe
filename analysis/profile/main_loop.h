/* main_loop.h: the calls that a thread repeats, apart from what it does once to start up. */
#pragma once

#include "analysis/profile/profile.h"

/* No time here has Python's imports in it, but `imports`. */
struct sea_main_loop {
    const struct sea_node *caller; /* the root if no slice is around the loop */
    struct sea_loop_call {
        const struct sea_node *node;
        int64_t time;
    } * calls; /* an stb_ds array for the caller to free, the longest first */
    int64_t time, thread_time, imports;
};

/* `tree` is of one thread. There may be no calls. */
struct sea_main_loop sea_find_main_loop(const struct sea_profile *tree);
