/* config.h: the daemon's settings. docs/reference/daemon.md describes the file. */
#pragma once

#include "base/error.h"
#include "proto/control.h"

#include <stdbool.h>
#include <stdint.h>

struct sea_config {
    uint64_t buffer_bytes;
    /* For each user but root and the daemon's own. The group seatrace is held only to the first two. */
    uint64_t user_connections, user_memory_bytes, user_sessions, user_disk_bytes;
    /* For the finished sessions of all users. 0 is no limit. */
    uint64_t retention_age_ns, retention_bytes;
    Sea__Ctl__Start *boot_sessions; /* an stb_ds array */
};

enum {
    SEA_CONFIG_MAY_BE_ABSENT = 1,
    /* Also refuses a session that cannot start on this machine as it is now. A daemon would run without that session.
     */
    SEA_CONFIG_CHECK_MACHINE = 2,
};

struct sea_config sea_config_defaults(void);
/* Replaces `config`, which is zeroed or loaded. On failure it is unchanged. */
int sea_config_load(struct sea_config *config, const char *path, unsigned flags, struct sea_error *error);
void sea_config_release(struct sea_config *config);
