/* Threads that sleep, spin, wake each other and start programs, for the kernel to tell of. */
#include "scenario.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { NS_PER_MS = 1000000, MAX_THREADS = 256 };

static struct rusage usage(void)
{
    struct rusage now;
    CHECK(getrusage(RUSAGE_THREAD, &now) == 0);
    return now;
}

/* If the hypervisor holds it up on its way, a sleep is over before the thread blocks. */
static void nap(long ms)
{
    begin("sleep");
    for (long waits = usage().ru_nvcsw; usage().ru_nvcsw == waits;)
        CHECK(nanosleep(&(struct timespec){ .tv_nsec = ms * NS_PER_MS }, NULL) == 0);
    end();
}

static void *sleep_often(void *unused)
{
    for (long i = 0; i < number_argument(1); i++)
        nap(20);
    return unused;
}

/* THREADS TIMES */
static void sleeps(void)
{
    pthread_t threads[MAX_THREADS];
    long count = number_argument(0);
    CHECK(count <= MAX_THREADS);
    for (long i = 0; i < count; i++)
        threads[i] = start_thread(sleep_often, NULL);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void stay_on_this_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    CHECK(sched_setaffinity(0, sizeof(cpus), &cpus) == 0);
}

static void spin_for(long ms)
{
    for (struct timespec used = { 0 }; used.tv_sec * 1000 + used.tv_nsec / NS_PER_MS < ms;)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
}

static pthread_barrier_t both_ready;

static void *spin(void *name)
{
    prctl(PR_SET_NAME, name);
    spin_for(1); /* so that nothing is paged in within the task */
    task("spin up");
    pthread_barrier_wait(&both_ready);
    begin("spin");
    spin_for(100);
    end();
    return NULL;
}

static void rivals(void)
{
    stay_on_this_cpu();
    pthread_barrier_init(&both_ready, NULL, 2);
    pthread_t first = start_thread(spin, "first");
    run_in_thread(spin, "second");
    pthread_join(first, NULL);
}

/* Prints the kernel's own counts of its waits and preemptions, from just inside the task and from just outside it. */
static void rally(const char *name, int in, int out, long rounds)
{
    prctl(PR_SET_NAME, name);
    struct rusage before = usage();
    begin(name);
    struct rusage first = usage();
    for (char ball = 0; rounds--;)
        CHECK(read(in, &ball, 1) == 1 && write(out, &ball, 1) == 1);
    struct rusage last = usage();
    end();
    struct rusage after = usage();
    dprintf(STDOUT_FILENO, "%s %ld %ld %ld %ld\n", name, last.ru_nvcsw - first.ru_nvcsw,
            after.ru_nvcsw - before.ru_nvcsw, last.ru_nivcsw - first.ru_nivcsw, after.ru_nivcsw - before.ru_nivcsw);
}

/* ROUNDS [one-cpu] */
static void ping_pong(void)
{
    int there[2], back[2], status;
    if (scenario_arguments[1])
        stay_on_this_cpu();
    CHECK(pipe(there) == 0 && pipe(back) == 0 && write(back[1], "", 1) == 1);
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        rally("pong", there[0], back[1], number_argument(0));
        _exit(0);
    }
    rally("ping", back[0], there[1], number_argument(0));
    CHECK(wait(&status) > 0 && status == 0);
}

static void ping_pong_when_told(void)
{
    checkpoint("ready");
    ping_pong();
    checkpoint("done");
    nap(20);
}

static void *sleep_when_told(void *unused)
{
    checkpoint("ready");
    nap(20);
    checkpoint("done");
    return unused;
}

static void waits(void)
{
    run_in_thread(sleep_when_told, NULL);
}

static void *exec_sleeps(void *unused)
{
    execl("/proc/self/exe", "scheduling", "naps", NULL);
    return unused;
}

static void naps(void)
{
    nap(20);
}

/* [from-thread] */
static void execs(void)
{
    nap(20);
    if (scenario_arguments[0])
        run_in_thread(exec_sleeps, NULL);
    exec_sleeps(NULL);
}

SCENARIOS(SCENARIO(sleeps), SCENARIO(rivals), SCENARIO(ping_pong), SCENARIO(ping_pong_when_told), SCENARIO(waits),
          SCENARIO(naps), SCENARIO(execs))
