/* output.h: the helper's link to the daemon, and the unwinding that needs it for files. */
#pragma once

#include "daemon/sampling/unwinder/linux/protocol.h"
#include "formats/perf/linux/processes.h"

#include <stdbool.h>

extern struct sea_processes sea_sampled_processes;

void sea_emit(enum sea_sampling_type type, struct sea_sampling_event event, const void *tail, size_t tail_bytes);
void sea_emit_name(enum sea_sampling_type type, struct sea_sampling_event event, const char *name);
/* Sends the events that have waited long enough. Call it after each batch of samples. */
void sea_end_batch(void);

/* Blocks. Returns the descriptor of a SEA_UNWINDER_FILE, or else notes the command and returns -2. */
int sea_receive_command(void);
/* How many SEA_UNWINDER_SYNC and SEA_UNWINDER_END have come since the last call. */
unsigned sea_take_syncs(bool *is_end);
bool sea_has_syncs(void);

/* As sea_processes_unwind(), and with Python's frames or inferred callers. `capacity` is several hundred. */
size_t sea_unwind_sample(int32_t pid, int32_t tid, struct sea_thread_state *state, struct sea_code_frame *frames,
                         size_t capacity, bool *is_cut);
/* For an exec, or a pid that is used again. */
void sea_forget_process(int32_t pid);

/* A process's mappings are read from /proc when an address lies outside them, unless they are known to be complete. */
void sea_trust_mappings(int32_t pid, bool is_trusted);
bool sea_are_mappings_trusted(int32_t pid);
/* At once. A process that has ended keeps the mappings that are known. */
void sea_read_mappings(int32_t pid);
/* After records were lost. */
void sea_trust_no_mappings(void);
/* Lets each process's mappings be read once more. Call it before each batch of samples. */
void sea_begin_batch(void);

/* The thread, or with tid 0 the whole process. */
bool sea_is_gone(int32_t pid, int32_t tid);
/* Tells the daemon too. */
void sea_end_process(int32_t pid, int64_t ts);
