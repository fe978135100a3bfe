/* tasks.h: the loop that every tracer is measured on. Each tracer implements it in a file of its own. */
#ifndef SEA_BENCH_TASKS_H
#define SEA_BENCH_TASKS_H

#include <stdbool.h>
#include <stdint.h>

enum { TASK_NAMES = 8, TASK_DEPTH = 4, EVENTS_PER_NEST = 2 * TASK_DEPTH };

/* Returns false if the calls would reach no tracer, which would make any cost look good. */
bool tasks_prepare(void);

/* A nest begins TASK_DEPTH tasks, each inside the last, and ends them all. */
void tasks_emit(uint64_t nests);

static inline uint32_t task_name_index(uint64_t nest, uint32_t depth)
{
    return (uint32_t)((nest + depth) % TASK_NAMES);
}

#endif
