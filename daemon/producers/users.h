/* users.h: what each user's processes hold of the daemon, so that one user cannot starve the others. */
#pragma once

#include "daemon/daemon.h"

struct sea_user {
    bool is_limited; /* root and the daemon's own user could end it anyway */
    uint64_t descriptors, memory_bytes;
    uint64_t quiet_until_ms; /* in the log */
};

struct sea_user *sea_user_of(struct sea_daemon *daemon, uint32_t uid);

/* False, with nothing taken, at the limit. */
bool sea_user_take_descriptors(const struct sea_daemon *daemon, struct sea_user *user, uint64_t count);
size_t sea_user_memory_left(const struct sea_daemon *daemon, const struct sea_user *user);

enum {
    SEA_DESCRIPTORS_PER_CONNECTION = 2, /* the socket, and one that watches the process */
    SEA_LOG_PAUSE_MS = 10000,
};
