/* link.h: the process's connection to a daemon. */
#pragma once

#include "client/collector/core/dictionary.h"
#include "client/collector/core/greeting.h"

/* How often a process with no daemon, or with one that has not answered, looks again. */
enum { SEA_RETRY_MS = 250 };

void sea_link_set_up(void);
bool sea_link_is_set_up(void);
/* For a front end's first call: looks for a daemon. False if the collector could not be set up for want of memory. */
bool sea_link_start(void);
/* Counts a call that is not recorded as it was made, where no thread's slot can. */
void sea_link_tally(enum sea_tally tally);
/* NULL while there is no daemon. */
struct sea_link *sea_link_current(void);

/* The functions below need the process lock. */

/* Gives up a daemon that is gone and looks for a new one, if it is time to. Returns the current link. */
struct sea_link *sea_link_maintain(void);
/* sea_link_maintain() without waiting for the time, and as a new process would. */
void sea_link_connect_now(void);
/* Where the current daemon listens, or NULL. */
const struct sea_endpoint *sea_link_endpoint(void);
/* Looks for a daemon there alone, from now on. */
void sea_link_use(const struct sea_endpoint *endpoint);
/* Readies a part of the region for its first use. */
bool sea_link_commit(struct sea_link *link, size_t offset, size_t bytes);
/* Sends a module's descriptor, on a new connection if the program has closed the old. -EAGAIN: try again later. */
int sea_link_send_module(struct sea_link *link, uint32_t definition, int fd);
void sea_link_release(struct sea_link *link);
void sea_link_publish(void);
/* Publishes whatever a thread that was killed has defined and not published. */
void sea_link_publish_missing(void);
/* `mid_call`: the fork came from a signal handler, and the interrupted call will go on writing. */
void sea_link_after_fork(bool mid_call);
