/* threads.h: keeps the session's thread registry up to date with ETW's events of processes and threads, and decides
 * which of them are followed. */
#pragma once

#include "daemon/kernel/common.h"
#include "formats/etw/decoder.h"
#include "storage/write/thread_registry.h"

/* `caller_pid` is that of the session's owner. */
void sea_etw_take_process(struct sea_sink *sink, uint32_t caller_pid, int64_t ts, const struct sea_etw_process *told);
void sea_etw_take_thread(struct sea_thread_registry *registry, int64_t ts, const struct sea_etw_thread *told);

/* Finds or adds. The pid may be SEA_ETW_NO_ID. The tid 0 gives NULL. */
struct sea_known_thread *sea_etw_thread(struct sea_thread_registry *registry, uint32_t tid, uint32_t pid);
/* The thread's kernel track, followed if its process is. Takes and gives NULL for an idle CPU. */
struct sea_kernel_thread *sea_etw_states(struct sea_thread_registry *registry, struct sea_known_thread *thread);
