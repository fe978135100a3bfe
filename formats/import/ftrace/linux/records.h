/* records.h: ftrace's raw records, as trace.dat and perf.data hold them, by the layouts that come with the file. */
#pragma once

#include "formats/import/ftrace/ftrace.h"

#include <event-parse.h>

/* The line has the time and the CPU, and may have a name for the thread. With `keeps_switches`, a switch is stored as
 * a tracepoint and changes no state. */
void sea_ftrace_take_record(struct sea_ftrace_import *import, struct tep_handle *layouts, struct sea_ftrace_line *line,
                            struct sea_bytes bytes, bool keeps_switches);
