/*
 * Emits events in timed bursts and prints a line for each: nanoseconds per event, then nanoseconds per TSC read.
 * The TSC is timed right before each burst, so that a change of CPU speed moves both numbers alike.
 */
#include "tasks.h"
#include "timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double time_event_ns(uint64_t events)
{
    int64_t start_ns = now_ns();
    tasks_emit(events / EVENTS_PER_NEST);
    return (double)(now_ns() - start_ns) / (double)events;
}

/* Returns 0 for anything but a positive number. */
static uint64_t parse_count(const char *text)
{
    char *end;
    long long count = strtoll(text, &end, 10);
    return *end == '\0' && count > 0 ? (uint64_t)count : 0;
}

int main(int argc, char **argv)
{
    uint64_t bursts = argc == 3 ? parse_count(argv[1]) : 0;
    uint64_t events_per_burst = argc == 3 ? parse_count(argv[2]) : 0;
    if (bursts == 0 || events_per_burst == 0 || events_per_burst % EVENTS_PER_NEST != 0) {
        fprintf(stderr, "usage: %s BURSTS EVENTS_PER_BURST (a multiple of %d)\n", argv[0], EVENTS_PER_NEST);
        return 2;
    }
    if (!tasks_prepare()) {
        fprintf(stderr, "%s: no tracer is attached; start this program through run.py\n", argv[0]);
        return EXIT_FAILURE;
    }

    for (uint64_t burst = 0; burst < bursts; burst++) {
        nanosleep(&(struct timespec){ .tv_nsec = PAUSE_BETWEEN_BURSTS_NS }, NULL);
        double tsc_read_ns = time_tsc_read_ns();
        printf("%.4f %.4f\n", time_event_ns(events_per_burst), tsc_read_ns);
    }
    return EXIT_SUCCESS;
}
