#include "daemon/producers/users.h"

#include "base/memory.h"
#include "daemon/os/os.h"

/* Whatever the config says, no one user takes more than this part of the daemon's descriptors. */
enum { DESCRIPTOR_SHARE = 4 };

struct sea_user *sea_user_of(struct sea_daemon *daemon, uint32_t uid)
{
    struct sea_user *user = sea_map_find_or_add(&daemon->users, &uid, sizeof(uid), sizeof(*user));
    user->is_limited = uid != 0 && uid != sea_os_own_uid();
    return user;
}

bool sea_user_take_descriptors(const struct sea_daemon *daemon, struct sea_user *user, uint64_t count)
{
    uint64_t limit = SEA_MIN(daemon->config.user_connections * SEA_DESCRIPTORS_PER_CONNECTION,
                             daemon->max_descriptors / DESCRIPTOR_SHARE);
    if (user->is_limited && user->descriptors + count > limit)
        return false;
    user->descriptors += count;
    return true;
}

size_t sea_user_memory_left(const struct sea_daemon *daemon, const struct sea_user *user)
{
    uint64_t limit = daemon->config.user_memory_bytes;
    return user->is_limited ? limit - SEA_MIN(limit, user->memory_bytes) : INT64_MAX;
}
