/* method.h: chooses how a session samples, and attaches to the processes that it wants. */
#pragma once

#include "daemon/kernel/common.h"
#include "daemon/kernel/linux/search.h"
#include "daemon/sampling/linux/events.h"
#include "daemon/sampling/linux/threads.h"

struct sea_sampling_method {
    /* The caller sets these and the first members of `events`, and zeroes the rest. */
    const Sea__Ctl__Start *options;
    enum sea_kernel_scope scope; /* SEA_FILTERED once the whole system turns out to be denied */
    int32_t caller;
    bool may_use_timer;
    struct sea_perf_events events;

    int timer_socket;    /* 0 without the timer */
    char *timer_setting; /* the value of SEA_TIMER_VARIABLE */
    struct sea_search search;
};

/* Blocks. The events of the caller's children are ready afterwards, and the others are not open yet. */
int sea_sampling_method_choose(struct sea_sampling_method *method, struct sea_error *error);
void sea_sampling_method_release(struct sea_sampling_method *method);

/* Says in the session what the method is and what it cannot see. */
void sea_sampling_method_describe(const struct sea_sampling_method *method, struct sea_writer *writer);
/* Attaches to the running processes that are wanted and new. */
void sea_sampling_method_attach(struct sea_sampling_method *method, struct sea_sampled_threads *threads);
