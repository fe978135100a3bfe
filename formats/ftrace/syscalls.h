/* syscalls.h: pairs a thread's sys_enter_NAME and sys_exit_NAME into a slice of kind `syscall`. The slices have a track
 * of their own for each thread, as the thread's tasks come from another source and in another order. */
#pragma once

#include "storage/write/thread_registry.h"

/* Ready when zeroed. */
struct sea_syscalls {
    struct sea_map threads; /* by tid */
    uint64_t stored;        /* begins and ends, for the ledger */
};

/* For each tracepoint that will be stored: its NAME if it is one of a system call that returns, or else NULL. */
const char *sea_syscall_name(const char *system, const char *event, bool *is_entry);

/* `label` is from sea_writer_label() with the kind SEA_SYSCALL_KIND. */
#define SEA_SYSCALL_KIND "syscall"
void sea_syscalls_enter(struct sea_syscalls *calls, struct sea_writer *writer, const struct sea_owner *thread,
                        int64_t ts, uint32_t label);
/* Does nothing unless the thread is in that call: its entry may have come before the session, or in its parent. */
void sea_syscalls_exit(struct sea_syscalls *calls, int32_t tid, int64_t ts, uint32_t label);
void sea_syscalls_end_thread(struct sea_syscalls *calls, int32_t tid, int64_t ts);
/* Ends the open calls as unfinished, when events are lost from `ts` on. */
void sea_syscalls_forget(struct sea_syscalls *calls, int64_t ts);
void sea_syscalls_close(struct sea_syscalls *calls, int64_t ts);
