/* config.h: the daemon's settings. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

#define SEA_DEFAULT_CONFIG_PATH "/etc/seatrace/seatraced.conf"

struct sea_config {
    uint64_t buffer_bytes;
    /* For each user but root and the daemon's own. The group seatrace is held only to the first two. */
    uint64_t user_connections, user_memory_bytes, user_sessions, user_disk_bytes;
};

struct sea_config sea_config_defaults(void);
/* Without a path, the default file if there is one. On failure `config` is unchanged. */
int sea_config_load(struct sea_config *config, const char *path, struct sea_error *error);
