/* proc.h: what /proc tells of any process or thread. */
#pragma once

#include "daemon/os/peer.h"

/* Both append to an stb_ds array. */
void sea_proc_list_processes(int32_t **pids);
void sea_proc_list_threads(int32_t pid, int32_t **tids);

/* The process of a thread, or 0 if it has gone. */
int32_t sea_proc_process_of(int32_t tid);
/* Reads anew what `peer` says of the process with its pid. False, with nothing changed, if that has gone. */
bool sea_proc_describe(struct sea_peer *peer);

/* The same for its name, user and host alone. */
bool sea_proc_name(struct sea_process *process);

struct sea_thread_status {
    char name[SEA_TASK_NAME_BYTES];
    enum sea_state state; /* SEA_RUNNING also if it waits for a CPU */
    uint16_t cpu;
};
bool sea_proc_thread_status(int32_t pid, int32_t tid, struct sea_thread_status *status);
