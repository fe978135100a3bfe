/* perf.h: turns the records of perf events into samples, switches and the lives of threads. */
#pragma once

#include "daemon/sampling/unwinder/linux/protocol.h"

#include <stdbool.h>

bool sea_perf_open(const struct sea_unwinder_setup *setup);
/* `sweeps`: also forget the threads and processes that have gone. */
void sea_perf_read(bool sweeps, bool is_end);
/* For sea_python_functions_trim(): the stacks of blocked threads. */
void sea_perf_keep_python_functions(void);
