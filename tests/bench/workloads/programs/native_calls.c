/* Times bursts of ITT tasks, of SEA_SCOPE and of setting an attribute, in turn. Prints a line for each round, of
 * nanoseconds of CPU time per event. */
#include "tests/bench/workloads/timing.h"

#include <ittnotify.h>
#include <seatrace.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 30, EVENTS = 100000 };

static __itt_domain *domain;
static __itt_string_handle *name;
static sea_attribute *attribute;

static void tasks(void)
{
    for (int i = 0; i < EVENTS; i += 2) {
        __itt_task_begin(domain, __itt_null, __itt_null, name);
        __itt_task_end(domain);
    }
}

static void scopes(void)
{
    for (int i = 0; i < EVENTS; i += 2) {
        SEA_SCOPE("scope");
    }
}

static void sets(void)
{
    for (int i = 0; i < EVENTS; i++)
        sea_attribute_set(attribute, sea_of_int(i));
    sea_attribute_end(attribute);
}

/* Not the wall clock: the larger a burst's records, the likelier the daemon is to take the CPU in the midst of it. */
static int64_t cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (int64_t)used.tv_sec * 1000000000 + used.tv_nsec;
}

static double time_burst(void (*burst)(void))
{
    nanosleep(&(struct timespec){ .tv_nsec = PAUSE_BETWEEN_BURSTS_NS }, NULL);
    int64_t start_ns = cpu_ns();
    burst();
    return (double)(cpu_ns() - start_ns) / EVENTS;
}

int main(void)
{
    __itt_thread_set_name("bench");
    domain = __itt_domain_create("bench");
    name = __itt_string_handle_create("task");
    attribute = sea_attribute_create("step", SEA_TYPE_INT, SEA_PER_THREAD);
    sets(); /* the largest burst, so that no timed one is the first to touch its part of the ring */
    for (int round = 0; round < ROUNDS; round++) {
        double task_ns = time_burst(tasks), scope_ns = time_burst(scopes);
        printf("%.4f %.4f %.4f\n", task_ns, scope_ns, time_burst(sets));
    }
    return EXIT_SUCCESS;
}
