#include "daemon/producers/users.h"

#include "base/memory.h"
#include "daemon/os/os.h"

/* Whatever the config says, no one user takes more than this part of the daemon's descriptors. */
enum { DESCRIPTOR_SHARE = 4 };

struct sea_user *sea_user_of(struct sea_users *users, uint32_t uid)
{
    struct sea_user *user = sea_map_find_or_add(&users->by_uid, &uid, sizeof(uid), sizeof(*user));
    user->all = users;
    user->is_limited = uid != 0 && uid != sea_os_own_uid();
    return user;
}

bool sea_user_take_descriptors(struct sea_user *user, uint64_t count)
{
    uint64_t limit = SEA_MIN(user->all->max_connections * SEA_DESCRIPTORS_PER_CONNECTION,
                             user->all->daemon_descriptors / DESCRIPTOR_SHARE);
    if (user->is_limited && user->descriptors + count > limit)
        return false;
    user->descriptors += count;
    return true;
}

size_t sea_user_memory_left(const struct sea_user *user)
{
    uint64_t limit = user->all->max_memory_bytes;
    return user->is_limited ? limit - SEA_MIN(limit, user->memory_bytes) : INT64_MAX;
}
