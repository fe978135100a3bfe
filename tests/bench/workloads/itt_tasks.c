#include "tasks.h"

#include <stdio.h>

#include <ittnotify.h>

static __itt_domain *domain;
static __itt_string_handle *names[TASK_NAMES];

bool tasks_prepare(void)
{
    domain = __itt_domain_create("bench");
    for (int i = 0; i < TASK_NAMES; i++) {
        char name[32];
        snprintf(name, sizeof(name), "bench_task_%d", i);
        names[i] = __itt_string_handle_create(name);
    }
    /* The static part loads the collector on the first call that is not a creation. */
    __itt_thread_set_name("bench");
    return domain && domain->flags && __itt_task_begin_ptr && __itt_task_end_ptr;
}

void tasks_emit(uint64_t nests)
{
    for (uint64_t nest = 0; nest < nests; nest++) {
        for (uint32_t depth = 0; depth < TASK_DEPTH; depth++)
            __itt_task_begin(domain, __itt_null, __itt_null, names[task_name_index(nest, depth)]);
        for (uint32_t depth = 0; depth < TASK_DEPTH; depth++)
            __itt_task_end(domain);
    }
}
