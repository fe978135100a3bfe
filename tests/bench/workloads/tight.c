/* One thread that does nothing but begin and end tasks, with 8 names at depth 4, in timed bursts. */
#include "workload.h"

enum { NAMES = 8, DEPTH = EVENTS_MULTIPLE / 2 };

static __attribute__((noinline)) void emit(uint64_t nests)
{
    for (uint64_t nest = 0; nest < nests; nest++) {
        for (uint32_t depth = 0; depth < DEPTH; depth++)
            tracer_begin((uint32_t)((nest + depth) % NAMES));
        for (uint32_t depth = 0; depth < DEPTH; depth++)
            tracer_end();
    }
}

int main(int argc, char **argv)
{
    struct plan plan = prepare_workload(argc, argv, NAMES);
    for (uint64_t burst = 0; burst < plan.bursts; burst++) {
        struct probes probes = await_burst();
        int64_t start_ns = thread_cpu_ns();
        emit(plan.events_per_burst / EVENTS_MULTIPLE);
        report_burst((double)(thread_cpu_ns() - start_ns) / (double)plan.events_per_burst, probes, 0, 0);
    }
    return EXIT_SUCCESS;
}
