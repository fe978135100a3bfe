/* scenario.h: a producer runs the scenario that its first argument names. */
#pragma once

#define INTEL_ITTNOTIFY_API_PRIVATE
#include <ittnotify.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), _exit(70)))

struct scenario {
    const char *name;
    void (*run)(void);
};
#define SCENARIO(function) \
    { \
#function, function \
    }

static __itt_domain *domain; /* "test" */
static char **scenario_arguments;

#define SCENARIOS(...) \
    int main(int argc, char **argv) \
    { \
        static const struct scenario scenarios[] = { __VA_ARGS__, { 0 } }; \
        CHECK(argc > 1); \
        return run_scenario(scenarios, argv); \
    }

static inline int run_scenario(const struct scenario *scenario, char **argv)
{
    while (scenario->name && strcmp(scenario->name, argv[1]) != 0)
        scenario++;
    CHECK(scenario->name);
    scenario_arguments = argv + 2;
    domain = __itt_domain_create("test");
    (void)(__itt_get_timestamp()); /* the static part loads the collector at the first call that creates nothing */
    scenario->run();
    return 0;
}

static inline long number_argument(int index)
{
    return strtol(scenario_arguments[index], NULL, 10);
}

static inline __itt_string_handle *name_of(const char *text)
{
    return __itt_string_handle_create(text);
}

static inline void begin(const char *name)
{
    __itt_task_begin(domain, __itt_null, __itt_null, name_of(name));
}

static inline void end(void)
{
    __itt_task_end(domain);
}

static inline void task(const char *name)
{
    begin(name);
    end();
}

static inline void tasks(const char *name, long count)
{
    __itt_string_handle *handle = name_of(name);
    for (long i = 0; i < count; i++) {
        __itt_task_begin(domain, __itt_null, __itt_null, handle);
        __itt_task_end(domain);
    }
}

/* Prints the word, then waits for a line from the test, or for the end of its input. */
static inline void checkpoint(const char *word)
{
    dprintf(STDOUT_FILENO, "%s\n", word);
    for (char letter = 0; letter != '\n' && read(STDIN_FILENO, &letter, 1) == 1;)
        continue;
}

static inline int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

static inline void run_in_thread(void *(*run)(void *), void *argument)
{
    pthread_join(start_thread(run, argument), NULL);
}
