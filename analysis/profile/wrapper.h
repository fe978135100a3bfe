/* wrapper.h: some tools, such as PyTorch's profiler, put one span around their whole trace. It is the only event of a
 * process whose id the importer had to make up, and so is no thread's work. */
#pragma once

#include "analysis/selection.h"

/* Its time within the selection, or 0 if there is none. */
int64_t sea_wrapper_time(struct sea_reader *reader, const struct sea_selection *selection);
