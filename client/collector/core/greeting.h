/* greeting.h: finding a daemon and handing it a region. All but the setting up needs the process lock. */
#pragma once

#include "client/collector/core/publishing.h"
#include "proto/environment.h"

/* Never freed, and its control block is never unmapped. The rest stays mapped while any thread holds it. */
struct sea_link {
    struct sea_own_region region;
    struct sea_channel channel;
    uint32_t holders;
    struct sea_publisher publisher;
    _Atomic uint32_t cramped_at_ms; /* when its mapping last failed to grow, or 0 */
    struct sea_link *older;
};

/* A front end may register this to give the process a daemon of its own. It is called under the process lock, before
 * each try to connect, and returns NULL to have the usual daemons tried, or an empty path for none. */
extern const struct sea_endpoint *(*sea_own_daemon_hook)(void);

enum sea_greeting {
    SEA_NO_DAEMON,
    SEA_DAEMON_IS_BUSY, /* and the try has taken a while */
    SEA_NO_REGION_SENT,
    SEA_REGION_SPLICED, /* so no answer will come */
    SEA_REGION_SENT,
};

void sea_greeting_set_up(void);
/* Gives the link its channel and its region, unless the result says otherwise. */
enum sea_greeting sea_greet(struct sea_link *link, bool is_first_try);
/* Replaces a channel that the program has closed. */
bool sea_greet_again(struct sea_channel *channel);
/* Looks for a daemon there alone, from now on. */
void sea_greet_only(const struct sea_endpoint *endpoint);
/* The last that was tried, or NULL. */
const struct sea_endpoint *sea_greeted_endpoint(void);
/* The last way to tell a daemon of a child that is missing from its sessions. */
void sea_report_to_ancestor(void);
/* `inherited` is the parent's link, if it can serve the child until that has its own. */
void sea_greeting_after_fork(struct sea_link *inherited, bool was_parent_seen);
