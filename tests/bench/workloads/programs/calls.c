/* Times bursts of each kind of ITT call in turn. Prints a line for each round, with the nanoseconds of a call. */
#include "tests/bench/workloads/timing.h"

#include <ittnotify.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 3, CALLS = 100000, CALLS_PER_TASK = 100, FEW_NAMES = 10, MANY_NAMES = 100000, NAME_BYTES = 20 };

static __itt_domain *domain;
static __itt_string_handle *name;
static __itt_counter counter;
static char texts[MANY_NAMES][NAME_BYTES + 1];

static void tasks(void)
{
    for (int i = 0; i < CALLS / 2; i++) {
        __itt_task_begin(domain, __itt_null, __itt_null, name);
        __itt_task_end(domain);
    }
}

static void counter_sets(void)
{
    for (uint64_t i = 0; i < CALLS; i++)
        __itt_counter_set_value(counter, &i);
}

static void counter_increments(void)
{
    for (int i = 0; i < CALLS; i++)
        __itt_counter_inc(counter);
}

static void markers(void)
{
    for (int i = 0; i < CALLS; i++)
        __itt_marker(domain, __itt_null, name, __itt_scope_track);
}

/* The begins and ends count as calls too. */
static void metadata(void)
{
    for (int done = 0; done < CALLS; done += CALLS_PER_TASK) {
        __itt_task_begin(domain, __itt_null, __itt_null, name);
        for (uint64_t i = 0; i < CALLS_PER_TASK - 2; i++)
            __itt_metadata_add(domain, __itt_null, name, __itt_metadata_u64, 1, &i);
        __itt_task_end(domain);
    }
}

static void look_up(int names)
{
    for (int done = 0; done < CALLS; done += names)
        for (int i = 0; i < names; i++)
            if (!(__itt_string_handle_create(texts[i])))
                abort();
}

static void look_up_few(void)
{
    look_up(FEW_NAMES);
}

static void look_up_many(void)
{
    look_up(MANY_NAMES);
}

/* In another order than they were made in, which no prefetcher follows. */
static void look_up_scattered(void)
{
    enum { STRIDE = 61803 }; /* coprime to MANY_NAMES */
    for (int i = 0, at = 0; i < CALLS; i++, at = (at + STRIDE) % MANY_NAMES)
        if (!(__itt_string_handle_create(texts[at])))
            abort();
}

int main(void)
{
    static void (*const kinds[])(void) = { tasks,    counter_sets, counter_increments, markers,
                                           metadata, look_up_few,  look_up_many,       look_up_scattered };
    __itt_thread_set_name("bench");
    domain = __itt_domain_create("bench");
    name = __itt_string_handle_create("call");
    counter = __itt_counter_create("count", "bench");
    for (int i = 0; i < MANY_NAMES; i++)
        snprintf(texts[i], sizeof(texts[i]), "aten::operator%06d", i);
    look_up_many();

    for (int round = 0; round < ROUNDS; round++) {
        for (size_t kind = 0; kind < sizeof(kinds) / sizeof(*kinds); kind++) {
            nanosleep(&(struct timespec){ .tv_nsec = PAUSE_BETWEEN_BURSTS_NS }, NULL);
            if (kinds[kind] == look_up_many || kinds[kind] == look_up_scattered) /* the pause has emptied the caches */
                look_up_many();
            int64_t start_ns = thread_cpu_ns();
            kinds[kind]();
            printf(" %.4f", (double)(thread_cpu_ns() - start_ns) / CALLS);
        }
        putchar('\n');
    }
    return EXIT_SUCCESS;
}
