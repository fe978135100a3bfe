/* users.h: what each user's processes hold of the daemon, so that one user cannot starve the others. */
#pragma once

#include "base/map.h"

#include <stdbool.h>
#include <stdint.h>

struct sea_users {
    struct sea_map by_uid;
    uint64_t max_connections, max_memory_bytes; /* for each user who is limited */
    uint64_t daemon_descriptors;                /* how many the daemon may have in all */
};

struct sea_user {
    const struct sea_users *all;
    bool is_limited; /* root and the daemon's own user could end the daemon anyway */
    uint64_t descriptors, memory_bytes;
    uint64_t quiet_until_ms; /* until then, no refusal of this user is logged */
};

struct sea_user *sea_user_of(struct sea_users *users, uint32_t uid);

/* False, with nothing taken, at the limit. */
bool sea_user_take_descriptors(struct sea_user *user, uint64_t count);
size_t sea_user_memory_left(const struct sea_user *user);

enum {
    SEA_DESCRIPTORS_PER_CONNECTION = 2, /* the socket, and one that watches the process */
    SEA_LOG_PAUSE_MS = 10000,
};
