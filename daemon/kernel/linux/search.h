/* search.h: finds the processes that a session's filters name. The kernel follows their children by itself; this is
 * for the rest, such as a service that is started again. */
#pragma once

#include "daemon/session/sink.h"

/* Ready when zeroed. */
struct sea_search {
    struct sea_map candidates;
    uint32_t round;
};

/* Returns an stb_ds array of the pids that match and are not followed yet. */
int32_t *sea_search_processes(struct sea_search *search, struct sea_filter *filter,
                              bool (*is_followed)(void *context, int32_t pid), void *context);
void sea_search_release(struct sea_search *search);
