/*
 * workload.h: what the workloads that compare tracers share. Each is compiled once for each tracer, with BENCH_TRACER
 * naming a header that defines the calls below, so that a tracer's macros are inlined as they are in its users' code.
 * It may be compiled as C++.
 *
 *     bool tracer_prepare(uint32_t names)      false if the calls would reach no tracer, which makes any cost look good
 *     void tracer_begin(uint32_t name)
 *     void tracer_begin_with(uint32_t name, uint32_t key, uint64_t value)      a task with an argument, still one event
 *     void tracer_end(void)
 *     void tracer_count(uint32_t counter, uint64_t value)
 */
#pragma once

#include "timing.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_NAMES = 2000, ARGUMENT_KEYS = 4, COUNTERS = 16, EVENTS_MULTIPLE = 8 };

#include BENCH_TRACER

struct plan {
    uint64_t bursts, events_per_burst;
};

/* Returns 0 for anything but a positive number. */
static inline uint64_t parse_count(const char *text)
{
    char *end;
    long long count = strtoll(text, &end, 10);
    return *end == '\0' && count > 0 ? (uint64_t)count : 0;
}

/* Exits unless the arguments are right and a tracer is attached. */
static inline struct plan prepare_workload(int argc, char **argv, uint32_t names)
{
    struct plan plan = { argc == 3 ? parse_count(argv[1]) : 0, argc == 3 ? parse_count(argv[2]) : 0 };
    if (plan.bursts == 0 || plan.events_per_burst == 0 || plan.events_per_burst % EVENTS_MULTIPLE != 0) {
        fprintf(stderr, "usage: %s BURSTS EVENTS_PER_BURST (a multiple of %d)\n", argv[0], EVENTS_MULTIPLE);
        exit(2);
    }
    if (!tracer_prepare(names)) {
        fprintf(stderr, "%s: no tracer is attached; start this program through run.py\n", argv[0]);
        exit(EXIT_FAILURE);
    }
    return plan;
}

/* What the processor was like right before a burst. */
struct probes {
    double tsc_read_ns, arithmetic_ns;
};

/* Waits until the tracer's own threads have caught up. A reader in another process has one pause for that. */
static inline struct probes await_burst(void)
{
    const struct timespec pause = { 0, PAUSE_BETWEEN_BURSTS_NS };
    int64_t before_ns;
    do {
        before_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
        nanosleep(&pause, NULL);
    } while (clock_ns(CLOCK_PROCESS_CPUTIME_ID) - before_ns > PAUSE_BETWEEN_BURSTS_NS / 10);
    struct probes probes;
    probes.tsc_read_ns = time_tsc_read_ns();
    probes.arithmetic_ns = time_arithmetic_ns();
    return probes;
}

/*
 * Prints nanoseconds per event, nanoseconds per TSC read, the CPU time that the burst would have taken with no tracer
 * (measuring included), how many tasks had an argument, and the time of the arithmetic. The rest of the process's CPU
 * time is the tracer's.
 */
static inline void report_burst(double event_ns, struct probes probes, int64_t untraced_ns, uint64_t arguments)
{
    double probing_ns = probes.tsc_read_ns * TSC_READS_PER_SAMPLE + probes.arithmetic_ns;
    printf("%.4f %.4f %.0f %llu %.0f\n", event_ns, probes.tsc_read_ns, (double)untraced_ns + probing_ns,
           (unsigned long long)arguments, probes.arithmetic_ns);
    fflush(stdout);
}
