/* tasks.h: what goes straight onto a slice stack: nested tasks, markers, arguments and counter samples. */
#pragma once

#include "daemon/producers/ingest/context/annotations.h"

sea_handler sea_on_TASK_BEGIN, sea_on_TASK_END, sea_on_MARKER, sea_on_ARG, sea_on_COUNTER, sea_on_MISMATCH;
/* Ends the tasks beyond `depth`, as incomplete. */
void sea_slice_stack_cut(struct sea_slice_stack *slice_stack, uint32_t depth, int64_t ts);
