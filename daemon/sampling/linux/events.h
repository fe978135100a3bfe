/* events.h: a session's perf events, which all write to one ring for each CPU. Samples of switches have a second,
 * so that a storm of them crowds out nothing else.
 *
 * Only the helper maps a ring. Linux 6.18 charges a second mapping to the user's locked memory and never refunds it,
 * after which none of that user's programs can set up io_uring. */
#pragma once

#include "daemon/sampling/access/linux/request.h"

#include <stddef.h>

struct sea_perf_ring {
    int fd, cpu;
    bool is_for_switches;
};

struct sea_perf_output {
    int fd, ring_fd;
    bool is_for_switches;
    bool has_hung_up; /* at the last pruning */
};

struct sea_perf_events {
    /* The caller sets these and zeroes the rest. */
    uint32_t hz;
    uint32_t uid;       /* as in a sea_open_request */
    bool with_kernel;   /* cleared if it is denied */
    bool with_switches; /* sample each switch, which needs the kernel */

    bool is_by_opener;
    struct sea_perf_ring *rings;
    size_t ring_bytes;
    bool is_connected; /* clear it when the helper has gone, as the rings' memory goes with it */
    struct sea_perf_output *fds;
    uint64_t lost_samples, lost_switches; /* by the events that are closed; 0 if the kernel does not say */
};

/* These return 0 or a negative errno. */
int sea_perf_events_open(struct sea_perf_events *events);
/* Samples a thread and all that it starts, or with -1 every thread. With `from_exec`, only programs that it starts. */
int sea_perf_events_attach(struct sea_perf_events *events, int32_t tid, bool from_exec);
/* Once the helper has mapped the rings. Until then, the events' records go nowhere. */
void sea_perf_events_connect(struct sea_perf_events *events);

/* Closes the events of threads that had ended by the call before, and left no children. */
void sea_perf_events_prune(struct sea_perf_events *events);
void sea_perf_events_stop(struct sea_perf_events *events);
void sea_perf_events_close(struct sea_perf_events *events);
