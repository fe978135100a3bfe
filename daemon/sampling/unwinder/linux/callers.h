/* callers.h: infers the outer callers of a stack that is deeper than its copy, from the thread's sample before.
 *
 * A frame that waits in one call keeps its stack pointer, its return address and the registers that calls preserve. If
 * the outermost frames of a cut stack had all of those in the sample before, they are taken for the same calls, with
 * the same callers. That is no proof, as the thread may have returned and come back another way, so the stack says so.
 */
#pragma once

#include "formats/elf/frame.h"
#include "formats/elf/linux/thread_state.h"

/* For each frame of a sample in turn, with the registers as they are there. */
void sea_callers_note_frame(const struct sea_thread_state *state);

/* Then takes the sample. If it is cut and its callers can be inferred, returns how many of the outermost ones are at
 * `*outer`, from the innermost on; else 0. They last until the next call. */
size_t sea_callers_take_sample(int32_t tid, const struct sea_code_frame *frames, size_t count, bool is_cut,
                               const struct sea_code_frame **outer);

/* After samples were lost. */
void sea_callers_forget(void);
