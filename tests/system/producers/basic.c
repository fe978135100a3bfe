/* Nested tasks, for the tests of sessions, losses and time. */
#include "scenario.h"

#include <sys/wait.h>

static void count(void)
{
    tasks("work", number_argument(0));
}

/* Each round, when the test says so, is `count` tasks. */
static void rounds(void)
{
    for (long round = 0; round < number_argument(0); round++) {
        checkpoint("ready");
        tasks("work", number_argument(1));
    }
    checkpoint("done");
}

static void three_deep(void)
{
    begin("outer");
    begin("middle");
    begin("inner");
    checkpoint("deep");
    task("leaf");
    end();
    task("sibling");
    end();
    end();
    checkpoint("done");
}

static void descend(int depth, unsigned *seed, long *events)
{
    char name[8];
    snprintf(name, sizeof(name), "d%d", depth);
    begin(name);
    for (int children = depth < 6 ? rand_r(seed) % 4 : 0; children; children--)
        descend(depth + 1, seed, events);
    end();
    *events += 2;
}

/* A task's name tells its depth. Prints how many events there were. */
static void trees(void)
{
    unsigned seed = 1;
    long events = 0;
    while (events < number_argument(0))
        descend(0, &seed, &events);
    printf("%ld\n", events);
}

static void two_domains(void)
{
    __itt_domain *other = __itt_domain_create("other");
    checkpoint("ready");
    for (int i = 0; i < 1000; i++) {
        __itt_task_begin(other, __itt_null, __itt_null, name_of("around"));
        task("within");
        __itt_task_end(other);
    }
}

static void ping_pong(void)
{
    int there[2], back[2];
    char ball = 0;
    CHECK(pipe(there) == 0 && pipe(back) == 0);
    pid_t child = fork();
    for (long i = 0; i < number_argument(0); i++) {
        if (child) {
            task("request");
            CHECK(write(there[1], &ball, 1) == 1 && read(back[0], &ball, 1) == 1);
        } else {
            CHECK(read(there[0], &ball, 1) == 1);
            task("reply");
            CHECK(write(back[1], &ball, 1) == 1);
        }
    }
    if (child)
        wait(NULL);
}

/* For that many milliseconds, at uneven intervals, prints the clock before and after a task. */
static void clock_readings(void)
{
    unsigned seed = 1;
    for (int64_t until = now_ns() + number_argument(0) * 1000000; now_ns() < until;) {
        task("warm");
        int64_t before = now_ns();
        task("stamp");
        printf("%lld %lld\n", (long long)before, (long long)now_ns());
        usleep(1U << rand_r(&seed) % 19);
    }
}

static void forever(void)
{
    tasks("work", number_argument(0));
    dprintf(STDOUT_FILENO, "running\n");
    for (;;) {
        usleep(1000);
        tasks("work", number_argument(0));
    }
}

SCENARIOS(SCENARIO(count), SCENARIO(rounds), SCENARIO(three_deep), SCENARIO(trees), SCENARIO(two_domains),
          SCENARIO(ping_pong), SCENARIO(clock_readings), SCENARIO(forever))
