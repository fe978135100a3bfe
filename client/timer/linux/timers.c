#include "client/timer/linux/timers.h"

#include "client/timer/linux/machine.h"
#include "client/timer/linux/region.h"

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
    SA_HAS_RESTORER = 0x04000000,
};

/* One mapping holds a thread's signal stack and then this. */
struct sea_timed_thread {
    void *(*function)(void *argument);
    void *argument;
    int timer;
    bool has_timer;
    struct sea_timed_thread *prev, *next;
};

struct kernel_sigaction {
    void (*handler)(int number, siginfo_t *info, void *context);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static int64_t period;
static atomic_bool is_running;
static pthread_key_t own_thread;
static atomic_flag is_locked;
static struct sea_timed_thread *timed; /* a utlist list of those that have a timer */
static void (*_Atomic libc_handler)(int number, siginfo_t *info, void *context);

/* What pthread_atfork() calls. It is weak, or the library would keep a program of another libc from starting. */
int __register_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void), void *module)
    __attribute__((weak));

void sea_timer_sigreturn(void) __attribute__((visibility("hidden")));
__asm__(".pushsection .text; .balign 16; nop; sea_timer_sigreturn: " SEA_SIGRETURN_CODE "; .popsection");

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

/* The timer expires on the kernel's tick, which may be several periods late. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code != SI_TIMER) {
        if (libc_handler)
            libc_handler(number, info, context);
        return;
    }
    uint64_t weight_ns = (uint64_t)period * (1 + (uint64_t)info->si_overrun);
    if (is_running && !sea_region_put_sample(context, weight_ns, (uint64_t)info->si_ptr)) {
        static const struct itimerspec never;
        SEA_SYSCALL(timer_settime, info->si_timerid, 0, &never);
        sea_region_count_missed_thread();
    }
}

static void install_handler(void)
{
    static const struct kernel_sigaction ours = { on_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK | SA_HAS_RESTORER,
                                                  sea_timer_sigreturn, UINT64_MAX };
    struct kernel_sigaction current = { 0 };
    SEA_SYSCALL(rt_sigaction, SEA_TIMER_SIGNAL, NULL, &current, sizeof(current.mask));
    if (current.handler == on_signal)
        return;
    if (current.flags & SA_SIGINFO && (uintptr_t)current.handler > (uintptr_t)SIG_IGN)
        libc_handler = current.handler;
    SEA_SYSCALL(rt_sigaction, SEA_TIMER_SIGNAL, &ours, NULL, sizeof(ours.mask));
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
    *thread = (struct sea_timed_thread){ function, argument };
    *stack_of(thread) = thread;
    return thread;
}

/* A sanitizer unmaps whatever signal stack an ending thread has, so ours is freed only if its mark is still there. */
static void free_thread(struct sea_timed_thread *thread)
{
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
    struct sigevent event = { .sigev_value.sival_ptr = (void *)stack_top,
                              .sigev_signo = SEA_TIMER_SIGNAL,
                              .sigev_notify = SIGEV_THREAD_ID,
                              ._sigev_un._tid = (pid_t)SEA_SYSCALL(gettid) };
    thread->has_timer = is_running && SEA_SYSCALL(timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &thread->timer) == 0;
    if (thread->has_timer) {
        const struct timespec each = { period / 1000000000, period % 1000000000 };
        SEA_SYSCALL(timer_settime, thread->timer, 0, (&(struct itimerspec){ each, each }));
        DL_APPEND(timed, thread);
        mask &= ~(UINT64_C(1) << (SEA_TIMER_SIGNAL - 1));
    } else {
        sea_region_count_missed_thread();
    }
    unlock(mask);
    pthread_setspecific(own_thread, thread);
}

static void stop_timer(struct sea_timed_thread *thread)
{
    if (!thread->has_timer)
        return;
    SEA_SYSCALL(timer_delete, thread->timer);
    DL_DELETE(timed, thread);
    thread->has_timer = false;
}

/* Once sampling has stopped, a sandbox may forbid any system call, so the memory stays. */
static void on_thread_exit(void *value)
{
    struct sea_timed_thread *thread = value;
    if (!sea_timers_are_running())
        return;
    uint64_t mask = lock();
    stop_timer(thread);
    unlock(mask);
    stack_t current = { 0 };
    SEA_SYSCALL(sigaltstack, NULL, &current);
    if (current.ss_sp != stack_of(thread) || SEA_SYSCALL(sigaltstack, &(stack_t){ .ss_flags = SS_DISABLE }) == 0)
        free_thread(thread);
}

void *sea_timed_thread_run(void *thread)
{
    struct sea_timed_thread *own = thread;
    start_timer(own, (uintptr_t)__builtin_frame_address(0) + LIBC_FRAMES_BYTES);
    return own->function(own->argument); /* a tail call, so that no stack shows this function */
}

void sea_timed_thread_created(struct sea_timed_thread *thread, bool is_created)
{
    if (thread && !is_created)
        free_thread(thread);
    if (sea_timers_are_running())
        install_handler();
}

static void start_in_process(uintptr_t stack_top)
{
    is_running = is_running && sea_region_open();
    if (!is_running)
        return;
    install_handler();
    struct sea_timed_thread *thread = pthread_getspecific(own_thread);
    if (thread || (thread = sea_timed_thread_new(NULL, NULL)))
        start_timer(thread, stack_top);
}

/* A child inherits no timer, and none of the other threads. */
static void on_fork(void)
{
    timed = NULL;
    atomic_flag_clear(&is_locked);
    start_in_process(0);
}

void sea_timers_start(int64_t period_ns)
{
    period = period_ns;
    is_running =
        pthread_key_create(&own_thread, on_thread_exit) == 0 && __register_atfork(NULL, NULL, on_fork, NULL) == 0;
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
    unlock(mask);
}
