/* unsampled.h: the CPU timer is not loaded into every program, and only the command's CPU time shows what it missed. */
#pragma once

#include "storage/read/reader.h"

/* Of the children that have ended, with their own. 0 where there is no timer. */
int64_t sea_children_cpu_ns(void);
/* Warns if the session's samples stand for much less than that. */
void sea_explain_unsampled(struct sea_reader *reader, int64_t cpu_ns);
