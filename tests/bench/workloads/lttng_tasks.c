#include "tasks.h"

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_tracepoints.h"

bool tasks_prepare(void)
{
    return lttng_ust_tracepoint_enabled(bench, task_begin) && lttng_ust_tracepoint_enabled(bench, task_end);
}

void tasks_emit(uint64_t nests)
{
    for (uint64_t nest = 0; nest < nests; nest++) {
        for (uint32_t depth = 0; depth < TASK_DEPTH; depth++)
            lttng_ust_tracepoint(bench, task_begin, task_name_index(nest, depth));
        for (uint32_t depth = 0; depth < TASK_DEPTH; depth++)
            lttng_ust_tracepoint(bench, task_end);
    }
}
