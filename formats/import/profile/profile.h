/* profile.h: for formats that have totals by stack, and neither times nor threads. Their stacks are laid end to end on
 * one thread. */
#pragma once

#include "base/os.h"
#include "formats/import/buffer.h"

/* Ends the frames that have been pushed, and moves `*ts` on. */
static inline void sea_profile_add(struct sea_import_buffer *buffer, const struct sea_input *input, int64_t *ts,
                                   int64_t weight, bool is_outermost_first, bool is_blocked)
{
    struct sea_buffered_stack *thread = sea_buffer_stack(buffer, 0, 0);
    if (!thread->process->facts.name)
        sea_buffer_rename(&thread->process->facts.name, sea_file_name(input->path));
    sea_buffer_sample(buffer, &(struct sea_buffered_sample){
                                  thread, *ts, weight, sea_buffer_end_frames(buffer, is_outermost_first), is_blocked });
    buffer->end_ts = *ts = sea_clamp_time(*ts + sea_clamp_time(weight));
}
