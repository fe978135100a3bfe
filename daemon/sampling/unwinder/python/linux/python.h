/* python.h: puts Python's functions in place of its evaluation loop, in the samples of a CPython process.
 *
 * A sample has the native stack but not the heap, where Python's frames are. So those are read from the running process
 * soon after, when they may have changed. The sample itself still says which function ran: each call of the loop holds
 * its frame and its next instruction in a register or a slot. The callers are those that this function had in this
 * frame when it was last seen running. */
#pragma once

#include "daemon/sampling/unwinder/python/linux/interpreter.h"
#include "formats/elf/frame.h"
#include "formats/elf/linux/thread_state.h"

#include <stddef.h>

struct sea_python_hooks {
    /* Returns /proc/PID/mem, or -1. Called once for a process. */
    int (*open_memory)(int32_t pid);
    void (*tell_of_unknown_version)(int32_t pid);
    sea_python_namer *name;
};

/* Borrows `fd`. */
void sea_python_add_file(uint32_t file, int fd);
void sea_python_remove_file(uint32_t file);
/* For an exec or an exit; with a tid, for that thread alone. */
void sea_python_forget(int32_t pid, int32_t tid);

/* Call it before each batch of samples. */
void sea_python_begin_batch(void);
/* How long the next batch can wait, as Python's frames must be read while they last. It grows while Python is idle. */
int sea_python_patience_ms(uint64_t period_ns, int longest_ms);

/* For each frame of a sample in turn, with the registers as they are there. */
void sea_python_note_frame(const struct sea_code_frame *frame, const struct sea_thread_state *state);
/* Then changes those frames and their count. False, with nothing changed, unless they are Python's and can be read. */
bool sea_python_splice(const struct sea_python_hooks *hooks, int32_t pid, int32_t tid, struct sea_code_frame *frames,
                       size_t *count, size_t capacity, bool *is_cut);
