/* timers.h: reads the samples that libseatrace-timer.so leaves in each process's region. */
#pragma once

#include "daemon/sampling/unwinder/linux/protocol.h"

#include <stdbool.h>

/* `sweeps`: also free what may belong to threads that have gone. */
void sea_timers_read(const struct sea_unwinder_setup *setup, bool sweeps);
