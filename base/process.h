/* process.h: what is known of a process. The daemon reads it from the system, and a session stores it. */
#pragma once

#include <stdint.h>

struct sea_process {
    int32_t pid, ns_pid, rank /* or -1 */;
    uint32_t uid;
    char *name, *cmdline, *host, *cgroup, *unit;
};
