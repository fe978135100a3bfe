/* LTTng reads this file several times, to generate a different part of each probe. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_tracepoints.h"

#if !defined(SEA_BENCH_LTTNG_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define SEA_BENCH_LTTNG_TRACEPOINTS_H

#include <stdint.h>

#include <lttng/tracepoint.h>

/* The name is a number, as an ITT handle is: copying a string would handicap LTTng. */
LTTNG_UST_TRACEPOINT_EVENT(bench, task_begin, LTTNG_UST_TP_ARGS(uint32_t, name_index),
                           LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint32_t, name, name_index)))
LTTNG_UST_TRACEPOINT_EVENT(bench, task_end, LTTNG_UST_TP_ARGS(), LTTNG_UST_TP_FIELDS())

#endif

#include <lttng/tracepoint-event.h>
