/* Signal handlers that emit within one another, jump out of a call, or suspend it. */
#include "scenario.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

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
    struct sigaction action = { .sa_handler = handler, .sa_flags = flags };
    sigaddset(&action.sa_mask, SIGALRM);
    CHECK(sigaction(number, &action, NULL) == 0);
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

/* The alarm's handler goes on until the other one has interrupted it. */
static void emit_tasks(int number)
{
    static volatile long interruptions;
    long before = interruptions;
    do {
        __itt_task_begin(domain, __itt_null, __itt_null, handler_name);
        __itt_task_end(domain);
        __atomic_fetch_add(&emitted, 1, __ATOMIC_RELAXED);
    } while (number == SIGALRM && interruptions == before);
    *(number == SIGALRM ? &runs : &interruptions) += 1;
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
    every(400);
    long count = 0;
    for (; runs < 100; count += 100)
        tasks("work", 100);
    signal(SIGALRM, SIG_IGN);
    signal(SIGUSR1, SIG_IGN);
    printf("%ld %ld\n", count, emitted);
}

enum { PAGE_BYTES = 4096, STACK_BYTES = 1 << 16 };
static __itt_domain *copy;
static ucontext_t outside, lower, upper;

/* The collector reads the domain in mid-call. */
static void end_with_fault(void)
{
    if (!copy) {
        copy = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *copy = *domain;
    }
    mprotect(copy, PAGE_BYTES, PROT_NONE);
    __itt_task_end_ptr(copy);
}

static void emit_with_fault(void)
{
    begin("suspended");
    end_with_fault();
    task("suspended");
}

static void emit_meanwhile(int number)
{
    (void)number;
    tasks("meanwhile", 1000);
    mprotect(copy, PAGE_BYTES, PROT_READ);
}

static void run_upper(void)
{
    for (;;) {
        emit_meanwhile(0);
        swapcontext(&upper, &lower);
    }
}

static void switch_to_upper(int number)
{
    (void)number;
    swapcontext(&lower, &upper); // NOLINT(bugprone-signal-handler)
}

static void make_context(ucontext_t *context, char *stack, void (*run)(void))
{
    getcontext(context);
    context->uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_BYTES };
    context->uc_link = &outside;
    makecontext(context, run, 0);
}

static void *suspend_calls(void *unused)
{
    char local[2 * STACK_BYTES];
    char *stacks = strstr(scenario_arguments[0], "local") ? local : malloc(sizeof(local));
    if (strstr(scenario_arguments[0], "disarmed")) {
        CHECK(sigaltstack(&(stack_t){ stacks, (int)(1U << 31), sizeof(local) }, NULL) == 0);
        sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = emit_meanwhile, .sa_flags = SA_ONSTACK }, NULL);
        emit_with_fault();
        return unused;
    }
    signal(SIGSEGV, switch_to_upper);
    make_context(&lower, stacks, emit_with_fault);
    make_context(&upper, stacks + STACK_BYTES, run_upper);
    swapcontext(&outside, &lower);
    return unused;
}

/* Other events come from a stack above that of a call which later goes on. */
static void suspends(void)
{
    if (strstr(scenario_arguments[0], "thread"))
        run_in_thread(suspend_calls, NULL);
    else
        suspend_calls(NULL);
}

static ucontext_t turns[2];
static volatile int turn, switches;

static void take_turns(int number)
{
    (void)number;
    switches++;
    turn = !turn;
    swapcontext(&turns[!turn], &turns[turn]);
}

/* The first switch is in mid-call for certain. */
static void mark_until_done(void)
{
    static int has_begun, finished;
    __itt_string_handle *name = name_of("mark");
    if (!has_begun++) {
        begin("suspended");
        end_with_fault();
    } else {
        task("meanwhile");
        mprotect(copy, PAGE_BYTES, PROT_READ);
        every(50);
    }
    for (; switches < 5000; __atomic_fetch_add(&emitted, 1, __ATOMIC_RELAXED))
        __itt_marker(domain, __itt_null, name, __itt_scope_track);
    signal(SIGALRM, SIG_IGN);
    turn = !turn;
    setcontext(finished++ ? &outside : &turns[turn]);
}

/* Two green threads that a timer preempts. Prints their markers. */
static void preempts(void)
{
    static char stacks[2][STACK_BYTES];
    struct sigaction action = { .sa_handler = take_turns };
    sigfillset(&action.sa_mask);
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
    for (int i = 0; i < 2; i++)
        make_context(&turns[i], stacks[i], mark_until_done);
    swapcontext(&outside, &turns[0]);
    printf("%ld\n", emitted);
}

__attribute__((noinline)) static void descend(void)
{
    volatile char *padding = __builtin_alloca(STACK_BYTES);
    *padding = 0;
    end_with_fault();
    *padding = 1;
}

static void *jump_far(void *unused)
{
    signal(SIGSEGV, jump);
    begin("around");
    if (!sigsetjmp(back, 1))
        descend();
    task("after");
    end();
    return unused;
}

static void jumps_far(void)
{
    jump_far(NULL);
    run_in_thread(jump_far, NULL);
}

SCENARIOS(SCENARIO(jumps), SCENARIO(nests), SCENARIO(suspends), SCENARIO(preempts), SCENARIO(jumps_far))
