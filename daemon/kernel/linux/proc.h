/* proc.h: what /proc tells of any process or thread. */
#pragma once

#include "daemon/os/peer.h"
#include "formats/ftrace/tasks.h"

/* Both append to an stb_ds array. */
void sea_proc_list_processes(int32_t **pids);
void sea_proc_list_threads(int32_t pid, int32_t **tids);

/* Reads anew what `peer` says of the process with its pid. False, with nothing changed, if that has gone. */
bool sea_proc_describe(struct sea_peer *peer);

extern const struct sea_task_lookup sea_proc_lookup;

/* Follows a process's threads from `ts` on, with their present states. */
void sea_proc_follow_process(struct sea_tasks *tasks, int32_t pid, int64_t ts);
