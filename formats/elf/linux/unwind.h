/* unwind.h: from a thread's registers and stack to its frames, by call frame information, and by frame pointers where
 * code has none, as a JIT compiler's does.
 *
 * It knows nothing of where a sample came from. formats/perf/linux/processes.h supplies `locate` from perf's records,
 * live or from a file. It parses files in the calling process, so a program that handles other users' files calls it
 * in a confined helper, as the daemon does. */
#pragma once

#include "formats/elf/frame.h"
#include "formats/elf/linux/cfi.h"
#include "formats/elf/linux/thread_state.h"

/* Sets the frame's `file` and `address` for a code address, and `*cfi` to that file's or NULL. Returns false if no code
 * is mapped there. */
typedef bool sea_locate_code(void *context, uint64_t address, struct sea_code_frame *frame, struct sea_cfi **cfi);

/* Writes frames from the innermost on, and returns how many, at least 1. The stack is cut unless it reaches the
 * thread's first function. Changes `state`. */
size_t sea_unwind(struct sea_thread_state *state, sea_locate_code *locate, void *context, struct sea_code_frame *frames,
                  size_t capacity, bool *is_cut);
