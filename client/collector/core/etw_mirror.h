/* etw_mirror.h: the seam for --etw-mirror. Only Windows has it, and elsewhere it compiles to nothing.
 * A mirrored thread has no fast limit, so that all its records come by here and the hot paths need no test. */
#pragma once

#include "proto/etw.h"
#include "proto/record.h"

#ifdef _WIN32
#define SEA_CAN_MIRROR true
#else
#define SEA_CAN_MIRROR false
#endif

/* Writes a task's begin or end, a span's, a marker or a counter as a TraceLogging event, and ignores other records.
 * `depth` is that of the thread's shadow stack, before the record changes it. */
void sea_etw_mirror_write(const struct sea_record *record, uint32_t depth);

/* Macros, so that no call is left to link where there is no ETW. Between enter and leave. */
#define sea_is_mirrored(thread) (SEA_CAN_MIRROR && __builtin_expect(((thread)->groups & SEA_GROUPS_MIRRORED) != 0, 0))
#define sea_etw_mirror(thread, record) \
    (sea_is_mirrored(thread) ? sea_etw_mirror_write(record, (thread)->depth) : (void)0)
