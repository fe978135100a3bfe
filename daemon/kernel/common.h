/* common.h: what the sources of all systems decide and do alike. */
#pragma once

#include "daemon/session/sink.h"

enum {
    SEA_KERNEL_READ_EVERY_MS = 20,
    SEA_KERNEL_RECORDS_PER_POLL = 1 << 16, /* so that a storm does not keep the rings waiting */
};

#define SEA_KERNEL_CALLER_ENDED "the 'seactl record' that started it has ended"

enum sea_kernel_scope { SEA_WHOLE_SYSTEM, SEA_FILTERED, SEA_CALLERS_CHILDREN };
enum sea_kernel_scope sea_kernel_scope_of(const Sea__Ctl__Start *options);

/* The size of the kernel's buffer for each CPU, given --buffer-size or 0. */
uint64_t sea_kernel_bytes_per_cpu(uint64_t asked_bytes, uint64_t cpus);

/* For the kernel's side of a session: seatrace-PID-N. */
enum { SEA_KERNEL_NAME_BYTES = 40 };
struct sea_kernel_name {
    char text[SEA_KERNEL_NAME_BYTES];
};
struct sea_kernel_name sea_kernel_new_name(void);
/* Whether it is such a name, and its daemon has gone. Our own pid may have been that daemon's. */
bool sea_kernel_is_leftover(const char *name, bool also_of_own_pid, bool (*is_live_daemon)(int32_t pid));
/* By its name. */
bool sea_kernel_is_daemon(int32_t pid);

uint64_t sea_kernel_ms_until(int64_t ts);

struct sea_kernel_books {
    struct sea_ledger ledger, accounted;
};
void sea_kernel_write_ledger(struct sea_kernel_books *books, struct sea_sink *sink, uint64_t stored);
