/* request.h: what the daemon needs of other processes and the kernel, each a descriptor. It opens that if it may, and
 * else asks seatrace-opener, a service that has the privileges and does nothing more.
 *
 * SEA_OPENER_SOCKET is a SOCK_SEQPACKET socket. The opener first sends a uint64_t, the challenge. It answers each
 * request with an int32_t, 0 or a negative errno, and the descriptor. The caller reads that before it asks again. */
#pragma once

#include "proto/sampling.h"

#include <stdbool.h>
#include <stdint.h>

#define SEA_ANY_USER UINT32_MAX
#define SEA_HOST_PID_NAMESPACE 4026531836 /* the kernel fixes this inode */
#define SEA_PATH_PROBE "seatrace/path"
enum { SEA_OPENER_VERSION = 1, SEA_MAX_STACK_COPY_BYTES = 65528, SEA_MAX_PATH_BYTES = 4096 };

enum sea_open_kind {
    SEA_OPEN_RING,     /* a perf event that counts nothing, and whose ring the others share */
    SEA_OPEN_TIMER,    /* a perf event that samples CPU time, and tells of mappings, tasks and switches */
    SEA_OPEN_SWITCHES, /* a perf event that samples each switch */
    SEA_OPEN_MAPS,
    SEA_OPEN_MAPPED_FILE,
    SEA_OPEN_PERF_MAP,
    SEA_OPEN_KALLSYMS,
    SEA_OPEN_MEMORY,       /* which the opener gives to no one */
    SEA_OPEN_EXIT_NOTICES, /* a socket of the proc connector, which does not block */
    SEA_ADD_PATH_PROBE,    /* defines the kprobe SEA_PATH_PROBE, with the fields `pointer` and `path` */
    SEA_REMOVE_PATH_PROBE,
};

enum sea_open_flags { SEA_OPEN_WITH_KERNEL = 1, SEA_OPEN_FROM_EXEC = 2 };

struct sea_open_request {
    uint32_t version, kind;
    uint64_t challenge;
    uint32_t uid; /* whose the process must be, or SEA_ANY_USER */
    int32_t id;   /* a tid or a pid; for a perf event, -1 is every thread */
    union {
        struct {
            int32_t cpu;
            uint32_t flags, hz, stack_bytes, wake_bytes;
        } event;
        struct {
            uint64_t start, end, inode;
            char path[SEA_MAX_PATH_BYTES];
        } file;
        struct {
            int32_t own_pid; /* that the process knows itself by */
            uint32_t owner;
        } perf_map;
    };
};
