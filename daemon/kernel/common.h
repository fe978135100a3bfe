/* common.h: what the ftrace and ETW sources have in common. */
#pragma once

#include "daemon/session/sink.h"

enum {
    SEA_KERNEL_READ_EVERY_MS = 20,
    SEA_KERNEL_RECORDS_PER_POLL = 1 << 16, /* so that a storm does not keep the rings waiting */
};

#define SEA_KERNEL_CALLER_ENDED "the 'seactl record' that started it has ended"

/* Fails with the reason if this daemon cannot trace the kernel. */
int sea_kernel_check(struct sea_error *error);
/* Removes what daemons that crashed have left in the kernel. Blocks if there is any. */
void sea_kernel_remove_leftovers(void);

enum sea_kernel_scope { SEA_WHOLE_SYSTEM, SEA_FILTERED, SEA_CALLERS_CHILDREN };
enum sea_kernel_scope sea_kernel_scope_of(const Sea__Ctl__Start *options);

/* The size of the kernel's buffer for each CPU, given --buffer-size or 0. */
uint64_t sea_kernel_bytes_per_cpu(uint64_t asked_bytes, uint64_t cpus);

/* The name of an ftrace instance or an ETW logger: seatrace-PID-N. */
enum { SEA_KERNEL_NAME_BYTES = 40 };
struct sea_kernel_name {
    char text[SEA_KERNEL_NAME_BYTES];
};
struct sea_kernel_name sea_kernel_new_name(void);
/* Whether `name` is one of ours whose daemon has gone. Our own pid may have been that daemon's. */
bool sea_kernel_is_leftover(const char *name, bool also_of_own_pid, bool (*is_live_daemon)(int32_t pid));
/* Whether the process is named seatraced. */
bool sea_kernel_is_daemon(int32_t pid);

struct sea_kernel_counts {
    struct sea_ledger ledger, accounted; /* now, and as last added to the sink's totals */
};
void sea_kernel_write_ledger(struct sea_kernel_counts *counts, struct sea_sink *sink, uint64_t stored);
