#include "client/timer/linux/timers.h"

#include "client/timer/linux/machine.h"
#include "client/timer/linux/region.h"
#include "client/timer/linux/signals.h"
#include "client/timer/linux/weights.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <utlist.h>

enum {
    /* A signal frame takes up to 11 KiB, which a coroutine's stack may not have. A program's own SA_ONSTACK handlers
     * run here too, if it has set up no such stack. */
    SIGNAL_STACK_BYTES = 256 << 10,
    LIBC_FRAMES_BYTES = 1024, /* above a thread's function */
    NO_TIMER = -1,
};

/* One mapping holds a thread's signal stack and then this. */
struct sea_timed_thread {
    void *(*function)(void *argument);
    void *argument;
    bool seems_blocked; /* as its creator did */
    bool is_listed;
    _Atomic bool is_given_up;
    int32_t tid;
    _Atomic int timer;
    uintptr_t stack_top;
    struct sea_counted_time counted;
    struct sea_timed_thread *prev, *next;
};

static int64_t period, tick_ns;
static atomic_bool is_running;
static pthread_key_t own_thread;
static atomic_flag is_locked;
static struct sea_timed_thread *timed; /* a utlist list of those that are sampled */
static SEA_THREAD_LOCAL struct sea_timed_thread *own;

/* What pthread_atfork() calls. It is weak, or the library would keep a program of another libc from starting. */
int __register_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void), void *module)
    __attribute__((weak));

/* Signals stay blocked meanwhile, as a handler may fork or start a sandbox. Returns the mask for unlock(). */
static uint64_t lock(void)
{
    uint64_t mask = 0;
    SEA_SYSCALL(rt_sigprocmask, SIG_BLOCK, &(uint64_t){ UINT64_MAX }, &mask, sizeof(mask));
    while (atomic_flag_test_and_set(&is_locked))
        SEA_SYSCALL(nanosleep, (&(struct timespec){ .tv_nsec = 20000 }));
    return mask;
}

static void unlock(uint64_t mask)
{
    atomic_flag_clear(&is_locked);
    SEA_SYSCALL(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
}

static void set_timer(int timer, int64_t ns)
{
    SEA_SYSCALL(timer_settime, timer, 0, (&(struct itimerspec){ .it_value = { ns / 1000000000, ns % 1000000000 } }));
}

static void give_up_thread(void)
{
    if (!is_running || !own || own->timer == NO_TIMER)
        return;
    own->is_given_up = true;
    set_timer(own->timer, 0);
    sea_region_count_missed_thread();
}

/* The timer expires at a tick, so up to one later than its period. */
static bool on_signal(const siginfo_t *info, const ucontext_t *context)
{
    if (info->si_code != SI_TIMER || info->si_ptr != &timed)
        return false;
    if (!is_running || !own)
        return true;
    struct sea_timer_weights weights = sea_count_time(&own->counted, own->tid, period + 2 * tick_ns);
    if (sea_region_put_sample(context, weights, own->stack_top))
        set_timer(info->si_timerid, period);
    else
        give_up_thread();
    return true;
}

static void create_timer(struct sea_timed_thread *thread)
{
    struct sigevent event = { .sigev_value.sival_ptr = &timed,
                              .sigev_signo = sea_signal_number(),
                              .sigev_notify = SIGEV_THREAD_ID,
                              ._sigev_un._tid = thread->tid };
    int timer = NO_TIMER;
    if (!event.sigev_signo)
        return;
    if (SEA_SYSCALL(timer_create, sea_thread_clock(thread->tid, SEA_USER_TICKS), &event, &timer) < 0) {
        sea_region_count_missed_thread();
        return;
    }
    thread->timer = timer;
    thread->is_given_up = false;
    set_timer(timer, period);
}

static void delete_timer(struct sea_timed_thread *thread)
{
    if (thread->timer != NO_TIMER)
        SEA_SYSCALL(timer_delete, atomic_exchange(&thread->timer, NO_TIMER));
}

int sea_timers_set_action(int number, const struct sigaction *wanted, struct sigaction *old)
{
    uint64_t mask = lock();
    bool moves = sea_signal_number_after(number, wanted) != sea_signal_number();
    for (struct sea_timed_thread *thread = timed; moves && thread; thread = thread->next)
        delete_timer(thread);
    int rc = sea_signal_set_action(number, wanted, old);
    for (struct sea_timed_thread *thread = timed; moves && thread; thread = thread->next)
        create_timer(thread);
    unlock(moves ? sea_signal_enter_thread(mask, sea_signal_seems_blocked()) : mask);
    return rc;
}

/* One that has expired while its signal was ignored. */
static void resume_timer(const struct sea_timed_thread *thread)
{
    struct itimerspec left = { 0 };
    if (SEA_SYSCALL(timer_gettime, thread->timer, &left) == 0 && !left.it_value.tv_sec && !left.it_value.tv_nsec &&
        !thread->is_given_up)
        set_timer(thread->timer, period);
}

struct sea_revealed sea_timers_reveal(bool with_action)
{
    struct sea_revealed revealed = { sea_signal_seems_blocked() && !sea_signal_block(true) };
    if (!with_action || !sea_signal_seems_ignored())
        return revealed;
    if (!sea_timers_are_running()) { /* after vfork(), with no timer and with actions of its own */
        sea_signal_reveal_action();
        return revealed;
    }
    uint64_t mask = lock();
    sea_signal_reveal_action();
    unlock(mask);
    revealed.is_ignored = true;
    return revealed;
}

void sea_timers_hide(struct sea_revealed revealed)
{
    if (revealed.is_ignored) {
        uint64_t mask = lock();
        sea_signal_hide_action();
        for (struct sea_timed_thread *thread = timed; thread; thread = thread->next)
            resume_timer(thread);
        unlock(mask);
    }
    if (revealed.is_blocked && sea_signal_seems_blocked())
        sea_signal_block(false);
}

static void **stack_of(const struct sea_timed_thread *thread)
{
    return (void **)((uintptr_t)thread - SIGNAL_STACK_BYTES);
}

bool sea_timers_are_running(void)
{
    return is_running && sea_region_is_open();
}

struct sea_timed_thread *sea_timed_thread_new(void *(*function)(void *argument), void *argument)
{
    if (!sea_timers_are_running())
        return NULL;
    long mapped = SEA_SYSCALL(mmap, NULL, SIGNAL_STACK_BYTES + sizeof(struct sea_timed_thread), PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1);
    if (mapped < 0) {
        sea_region_count_missed_thread();
        return NULL;
    }
    struct sea_timed_thread *thread = (struct sea_timed_thread *)(mapped + SIGNAL_STACK_BYTES);
    *thread = (struct sea_timed_thread){ function, argument, sea_signal_seems_blocked() };
    *stack_of(thread) = thread;
    return thread;
}

/* A sanitizer unmaps whatever signal stack an ending thread has, so ours is freed only if its mark is still there. */
void sea_timed_thread_free(struct sea_timed_thread *thread)
{
    if (!thread)
        return;
    void *mark = NULL;
    const struct iovec to = { &mark, sizeof(mark) }, from = { stack_of(thread), sizeof(mark) };
    long rc = SEA_SYSCALL(process_vm_readv, SEA_SYSCALL(gettid), &to, 1, &from, 1);
    if (mark == thread || (rc < 0 && rc != -EFAULT))
        SEA_SYSCALL(munmap, stack_of(thread), SIGNAL_STACK_BYTES + sizeof(*thread));
    else
        SEA_SYSCALL(munmap, thread, sizeof(*thread));
}

/* Inlined, its variables would keep the tail call from being made. */
__attribute__((noinline)) static void start_timer(struct sea_timed_thread *thread, uintptr_t stack_top)
{
    uint64_t mask = lock();
    stack_t current = { 0 };
    if (is_running && SEA_SYSCALL(sigaltstack, NULL, &current) == 0 && current.ss_flags & SS_DISABLE)
        SEA_SYSCALL(sigaltstack, (&(stack_t){ .ss_sp = stack_of(thread), .ss_size = SIGNAL_STACK_BYTES }));
    thread->tid = (int32_t)SEA_SYSCALL(gettid);
    thread->timer = NO_TIMER;
    thread->stack_top = stack_top;
    own = thread;
    if ((thread->is_listed = is_running)) {
        sea_count_time(&thread->counted, thread->tid, 0);
        create_timer(thread);
        DL_APPEND(timed, thread);
    } else {
        sea_region_count_missed_thread();
    }
    unlock(sea_signal_enter_thread(mask, thread->seems_blocked));
    pthread_setspecific(own_thread, thread);
}

static void stop_timer(struct sea_timed_thread *thread)
{
    if (!thread->is_listed)
        return;
    delete_timer(thread);
    sea_region_put_rest(thread->tid, sea_count_time(&thread->counted, thread->tid, 0));
    DL_DELETE(timed, thread);
    thread->is_listed = false;
}

/* Once sampling has stopped, a sandbox may forbid any system call, so the memory stays. */
static void on_thread_exit(void *value)
{
    struct sea_timed_thread *thread = value;
    if (!sea_timers_are_running())
        return;
    uint64_t mask = lock();
    stop_timer(thread);
    own = NULL;
    unlock(sea_signal_leave_thread(mask));
    stack_t current = { 0 };
    SEA_SYSCALL(sigaltstack, NULL, &current);
    if (current.ss_sp != stack_of(thread) || SEA_SYSCALL(sigaltstack, &(stack_t){ .ss_flags = SS_DISABLE }) == 0)
        sea_timed_thread_free(thread);
}

void *sea_timed_thread_run(void *thread)
{
    start_timer(thread, (uintptr_t)__builtin_frame_address(0) + LIBC_FRAMES_BYTES);
    return own->function(own->argument); /* a tail call, so that no stack shows this function */
}

static void start_in_process(uintptr_t stack_top)
{
    struct sea_timed_thread *thread = own ? own : sea_timed_thread_new(NULL, NULL);
    if (!thread)
        return;
    thread->seems_blocked = sea_signal_seems_blocked();
    start_timer(thread, stack_top);
}

/* A child inherits no timer, and none of the other threads. */
static void on_fork(void)
{
    timed = NULL;
    atomic_flag_clear(&is_locked);
    if (!is_running)
        return;
    is_running = sea_region_open();
    if (is_running)
        start_in_process(0);
    else
        sea_signal_give_back();
}

void sea_timers_start(int64_t period_ns)
{
    static const struct sea_signal_hooks hooks = { on_signal, give_up_thread };
    struct timespec tick = { 0 };
    SEA_SYSCALL(clock_getres, sea_thread_clock(0, SEA_USER_TICKS), &tick);
    tick_ns = tick.tv_nsec;
    period = period_ns;
    is_running = pthread_key_create(&own_thread, on_thread_exit) == 0 &&
                 __register_atfork(NULL, NULL, on_fork, NULL) == 0 && sea_region_open();
    if (!is_running)
        return;
    sea_signal_take(&hooks);
    start_in_process(getauxval(AT_RANDOM)); /* which lies between the first frame and the environment */
}

void sea_timers_stop(void)
{
    if (!sea_timers_are_running())
        return;
    sea_region_put_maps();
    uint64_t mask = lock();
    is_running = false;
    while (timed) {
        stop_timer(timed);
        sea_region_count_missed_thread();
    }
    sea_signal_give_back();
    unlock(sea_signal_enter_thread(mask, sea_signal_seems_blocked()));
}

void sea_timers_finish(void)
{
    if (!sea_timers_are_running())
        return;
    sea_region_put_maps();
    uint64_t mask = lock();
    bool has_lost_signal = !sea_signal_is_handled();
    for (struct sea_timed_thread *thread = timed ? timed->prev : NULL; thread;
         thread = thread == timed ? NULL : thread->prev) { /* the first thread comes last, with what is carried */
        sea_region_put_rest(thread->tid, sea_count_time(&thread->counted, thread->tid, 0));
        if (has_lost_signal)
            sea_region_count_missed_thread();
    }
    unlock(mask);
}
