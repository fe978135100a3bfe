/* filter.h: which processes, domains and groups of events a session wants. */
#pragma once

#include "daemon/os/peer.h"
#include "proto/control.h"

struct sea_filter {
    const Sea__Ctl__Start *options; /* borrowed */
    uint32_t owner;
    bool sees_all_users;
    uint32_t groups;
    /* The uid and pid of the latest matches, so that a child is followed after its parent has gone. */
    uint64_t *matched; /* a circular buffer */
    size_t matches;    /* so far */
};

int sea_filter_init(struct sea_filter *filter, const Sea__Ctl__Start *options, const struct sea_peer *owner,
                    struct sea_error *error);
void sea_filter_release(struct sea_filter *filter);

static inline bool sea_filter_may_see(const struct sea_filter *filter, const struct sea_peer *peer)
{
    return filter->sees_all_users || peer->process.uid == filter->owner;
}

/* The peer must be described. `forked_from` is its own claim, which counts only among one user's processes. */
bool sea_filter_wants_process(struct sea_filter *filter, const struct sea_peer *peer, int32_t forked_from);
/* Whether --pid or --process names the process itself, which may have gone. */
bool sea_filter_names_process(const struct sea_filter *filter, const struct sea_process *process);
/* `domain` is NULL for an event that has no domain. */
bool sea_filter_wants_domain(const struct sea_filter *filter, const char *domain);
