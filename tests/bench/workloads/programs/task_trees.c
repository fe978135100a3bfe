/* Threads that each emit trees of tasks of uneven shape, all inside one long task: a session to view. */
#include <ittnotify.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { NAMES = 24, DEPTH = 5, STACK_BYTES = 256 << 10 };

static __itt_domain *domain;
static __itt_string_handle *names[NAMES];
static long tasks_per_thread;

/* Returns how many tasks are left to emit. */
static long descend(int depth, long left, uint64_t *random)
{
    *random = *random * 6364136223846793005U + 1;
    uint64_t bits = *random >> 40;
    __itt_task_begin(domain, __itt_null, __itt_null, names[(4 * (uint64_t)depth + bits % 4) % NAMES]);
    left--;
    for (uint64_t children = depth < DEPTH ? bits / 4 % 5 : 0; children && left; children--)
        left = descend(depth + 1, left, random);
    __itt_task_end(domain);
    return left;
}

static void *emit(void *seed)
{
    uint64_t random = (uintptr_t)seed;
    __itt_task_begin(domain, __itt_null, __itt_null, names[0]);
    for (long left = tasks_per_thread - 1; left;)
        left = descend(1, left, &random);
    __itt_task_end(domain);
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    tasks_per_thread = count > 0 ? strtol(argv[2], NULL, 10) / 2 / count : 0;
    if (tasks_per_thread <= 0) {
        fprintf(stderr, "usage: %s THREADS EVENTS\n", argv[0]);
        return 2;
    }
    domain = __itt_domain_create("bench");
    for (int i = 0; i < NAMES; i++) {
        char name[32];
        snprintf(name, sizeof(name), "bench_task_%d", i);
        names[i] = __itt_string_handle_create(name);
    }
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    pthread_t *threads = calloc((size_t)count, sizeof(*threads));
    long started = 0;
    while (threads && started < count && pthread_create(&threads[started], &small, emit, (void *)(started + 1)) == 0)
        started++;
    for (long i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    return started == count ? EXIT_SUCCESS : EXIT_FAILURE;
}
