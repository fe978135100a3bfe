/*
 * Eight threads whose events follow no pattern: 2,000 equally likely names, a depth that wanders between 0 and 16, an
 * argument on a quarter of the tasks, a counter as one event in eight, and work of random length between events.
 * Each burst runs twice, with and without the tracer's calls, and the difference in the threads' CPU time is their
 * cost.
 */
#include "workload.h"

#include <pthread.h>

enum { THREADS = EVENTS_MULTIPLE, MAX_DEPTH = 16, LONG_GAP_ONE_IN = 1024, LONG_GAP_STEPS = 8192 };

struct worker {
    pthread_t thread;
    uint64_t index;
    /* Of the last burst. */
    int64_t traced_ns, untraced_ns;
    uint64_t arguments;
};

static struct plan plan;
static pthread_barrier_t burst_edge;

/* SplitMix64: every bit is good, so one draw serves several choices. */
static inline uint64_t draw(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

static inline uint32_t take(uint64_t *bits, uint32_t choices)
{
    uint32_t choice = (uint32_t)(*bits % choices);
    *bits /= choices;
    return choice;
}

/* Up to 127 multiplications, short runs more often than long ones, and now and then thousands. */
static inline void work(uint64_t bits)
{
    uint32_t range = take(&bits, LONG_GAP_ONE_IN) ? 128U >> take(&bits, 8) : (uint32_t)LONG_GAP_STEPS;
    for (uint64_t steps = bits & (range - 1); steps; steps--) {
        bits *= bits;
        __asm__ volatile("" : "+r"(bits));
    }
}

/* Without the tracer the choices are still made, so that their mispredictions are not charged to it. */
#define CALL(traced, call, ...) \
    do { \
        if (traced) \
            call(__VA_ARGS__); \
        else \
            __asm__ volatile("# " #call : : "r"(name), "r"(bits) : "memory"); \
    } while (0)

/* Returns how many tasks had an argument. */
static inline __attribute__((always_inline)) uint64_t emit(bool traced, uint64_t seed, uint64_t events)
{
    uint32_t levels[COUNTERS] = { 0 };
    uint64_t arguments = 0;
    for (uint64_t depth = 0; events; events--) {
        work(draw(&seed));
        uint64_t bits = draw(&seed);
        uint32_t name = take(&bits, MAX_NAMES);
        bool must_unwind = events == depth, may_begin = events > depth + 1;
        if (!must_unwind && (take(&bits, 8) == 0 || !may_begin)) {
            uint32_t counter = take(&bits, COUNTERS); /* like the length of a queue */
            levels[counter] = (levels[counter] + take(&bits, 16) - 7) % 4096;
            CALL(traced, tracer_count, counter, levels[counter]);
        } else if (must_unwind || take(&bits, MAX_DEPTH) < depth) {
            CALL(traced, tracer_end, );
            depth--;
        } else if (take(&bits, 4) == 0) {
            uint32_t key = take(&bits, ARGUMENT_KEYS), width = 1 + take(&bits, 20); /* like a size or an index */
            CALL(traced, tracer_begin_with, name, key, bits & ((1U << width) - 1));
            arguments++;
            depth++;
        } else {
            CALL(traced, tracer_begin, name);
            depth++;
        }
    }
    return arguments;
}

static __attribute__((noinline)) int64_t time_share(struct worker *worker, bool traced, uint64_t seed)
{
    int64_t start_ns = thread_cpu_ns();
    uint64_t events = plan.events_per_burst / THREADS;
    worker->arguments = traced ? emit(true, seed, events) : emit(false, seed, events);
    return thread_cpu_ns() - start_ns;
}

static void *run_worker(void *argument)
{
    struct worker *worker = (struct worker *)argument;
    for (uint64_t burst = 0; burst < plan.bursts; burst++) {
        uint64_t seed = burst * THREADS + worker->index;
        pthread_barrier_wait(&burst_edge);
        /* In turns, so that neither pass always finds the processor just woken. */
        if (burst % 2)
            worker->untraced_ns = time_share(worker, false, seed);
        worker->traced_ns = time_share(worker, true, seed);
        if (burst % 2 == 0)
            worker->untraced_ns = time_share(worker, false, seed);
        pthread_barrier_wait(&burst_edge);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    static struct worker workers[THREADS];
    plan = prepare_workload(argc, argv, MAX_NAMES);
    pthread_barrier_init(&burst_edge, NULL, THREADS + 1);
    for (uint64_t i = 0; i < THREADS; i++) {
        workers[i].index = i;
        if (pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]) != 0)
            return EXIT_FAILURE;
    }
    for (uint64_t burst = 0; burst < plan.bursts; burst++) {
        struct probes probes = await_burst();
        pthread_barrier_wait(&burst_edge);
        pthread_barrier_wait(&burst_edge);
        int64_t traced_ns = 0, untraced_ns = 0;
        uint64_t arguments = 0;
        for (int i = 0; i < THREADS; i++) {
            traced_ns += workers[i].traced_ns;
            untraced_ns += workers[i].untraced_ns;
            arguments += workers[i].arguments;
        }
        report_burst((double)(traced_ns - untraced_ns) / (double)plan.events_per_burst, probes, 2 * untraced_ns,
                     arguments);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    return EXIT_SUCCESS;
}
