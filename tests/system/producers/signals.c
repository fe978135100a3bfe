/* Signal handlers that emit within one another, or jump out of a call. */
#include "scenario.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

static sigjmp_buf back;
static volatile long runs, emitted;
static __itt_string_handle *handler_name;

static void every(long microseconds)
{
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, microseconds }, { 0, microseconds } }, NULL);
}

static void handle(int number, void (*handler)(int))
{
    static char stack[1 << 17];
    int flags = strcmp(scenario_arguments[0], "own_stack") == 0 ? SA_ONSTACK : 0;
    CHECK(sigaltstack(&(stack_t){ stack, 0, sizeof(stack) }, NULL) == 0);
    CHECK(sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL) == 0);
}

static void jump(int number)
{
    (void)number;
    siglongjmp(back, 1);
}

/* Large records reach the end of a block often, so that jumps also cut the ring's move to the next. */
static void emit_until_jump(__itt_string_handle *name)
{
    static char text[2000];
    memset(text, 'x', sizeof(text) - 1);
    ualarm(20 + (useconds_t)(runs % 50), 0);
    for (;;) {
        __itt_marker(domain, __itt_null, name, __itt_scope_track);
        if (runs % 2)
            __itt_metadata_str_add(domain, __itt_null, name, text, 0);
    }
}

static void jumps(void)
{
    __itt_string_handle *name = name_of("before"), *between = name_of("between");
    __itt_event event = __itt_event_create("event", 5);
    handle(SIGALRM, jump);
    begin("around");
    __itt_event_start(event);
    for (runs = 0; runs < 3000; runs++) {
        if (!sigsetjmp(back, 1))
            emit_until_jump(name);
        __itt_task_begin(domain, __itt_null, __itt_null, between);
        __itt_task_end(domain);
    }
    __itt_event_end(event);
    end();
}

static void emit_tasks(int number)
{
    for (int i = 0; i < (number == SIGALRM ? 200 : 1); i++) {
        __itt_task_begin(domain, __itt_null, __itt_null, handler_name);
        __itt_task_end(domain);
        __atomic_fetch_add(&emitted, 1, __ATOMIC_RELAXED);
    }
    runs += number == SIGALRM;
}

/* Prints its own tasks, then those of its handlers. */
static void nests(void)
{
    timer_t timer;
    handler_name = name_of("in handler");
    handle(SIGALRM, emit_tasks);
    handle(SIGUSR1, emit_tasks);
    CHECK(timer_create(CLOCK_MONOTONIC, &(struct sigevent){ .sigev_signo = SIGUSR1, .sigev_notify = SIGEV_SIGNAL },
                       &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){ { 0, 97000 }, { 0, 97000 } }, NULL);
    every(200);
    long count = 0;
    for (; runs < 300; count += 100)
        tasks("work", 100);
    signal(SIGALRM, SIG_IGN);
    signal(SIGUSR1, SIG_IGN);
    printf("%ld %ld\n", count, emitted);
}

SCENARIOS(SCENARIO(jumps), SCENARIO(nests))
