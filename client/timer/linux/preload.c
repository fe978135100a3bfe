/* libseatrace-timer.so: preloaded where perf events are denied, it samples each thread by a timer on its CPU time. This
 * file has the calls of libc that it must see. */
#include "client/timer/linux/machine.h"
#include "client/timer/linux/region.h"
#include "client/timer/linux/timers.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <threads.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

enum { MAX_ERRNO = 4095 };

/* The definition that the program would have had. Other libraries' constructors may call it before ours has run. */
#define NEXT(function) \
    ({ \
        static void *_Atomic next; \
        if (!next) \
            next = dlsym(RTLD_NEXT, #function); \
        (__typeof__(function) *)next; \
    })

/* Weak, so that the library loads into a program of another libc, which it then leaves alone. */
const char *gnu_get_libc_version(void) __attribute__((weak));
/* A wait in io_uring is the one call that a CPU timer can interrupt, and liburing makes it without libc. */
int io_uring_queue_init(void) __attribute__((weak));

/* Found at the start and not on first use, as an allocator may call syscall() while dlsym() allocates. */
static long (*_Atomic next_syscall)(long number, ...);

static void start(void)
{
    int cause = errno;
    next_syscall = NEXT(syscall);
    int64_t period_ns = gnu_get_libc_version ? sea_region_configure() : 0;
    if (period_ns)
        sea_timers_start(period_ns);
    if (io_uring_queue_init)
        sea_timers_stop();
    errno = cause;
}

__attribute__((constructor)) static void start_once(void)
{
    static atomic_flag is_started;
    if (!atomic_flag_test_and_set(&is_started))
        start();
}

__attribute__((destructor)) static void describe_mappings(void)
{
    if (sea_timers_are_running())
        sea_region_put_maps();
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*function)(void *), void *argument)
{
    start_once();
    struct sea_timed_thread *thread = sea_timed_thread_new(function, argument);
    int rc = NEXT(pthread_create)(id, attributes, thread ? sea_timed_thread_run : function, thread ? thread : argument);
    sea_timed_thread_created(thread, rc == 0);
    return rc;
}

/* The two kinds of thread function differ only in their result, which passes through in its register. */
EXPORT int thrd_create(thrd_t *id, thrd_start_t function, void *argument)
{
    start_once();
    struct sea_timed_thread *thread = sea_timed_thread_new((void *(*)(void *))(void (*)(void))function, argument);
    int rc = NEXT(thrd_create)(id, thread ? (thrd_start_t)(void (*)(void))sea_timed_thread_run : function,
                               thread ? thread : argument);
    sea_timed_thread_created(thread, rc == thrd_success);
    return rc;
}

EXPORT int dlclose(void *library)
{
    describe_mappings();
    int rc = NEXT(dlclose)(library);
    sea_region_count_unload();
    return rc;
}

EXPORT int mlockall(int flags)
{
    int rc = NEXT(mlockall)(flags);
    if (!sea_timers_are_running() || (rc < 0 && errno != ENOMEM))
        return rc;
    if (rc == 0) {
        sea_region_unlock();
        return 0;
    }
    sea_timers_stop();
    sea_region_shrink();
    return NEXT(mlockall)(flags);
}

/* A sandbox may kill the process for the handler's system calls, and a signal that is reset would kill it too. */
static bool endangers(long number, const long *arguments)
{
    return (number == SYS_prctl && arguments[0] == PR_SET_SECCOMP) ||
           (number == SYS_seccomp &&
            (arguments[0] == SECCOMP_SET_MODE_FILTER ? arguments[2] : !arguments[0] && !arguments[1])) ||
           (number == SYS_rt_sigaction && (int)arguments[0] == SEA_TIMER_SIGNAL && arguments[1]);
}

static long pass_on(long number, const long *a)
{
    if (next_syscall)
        return next_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    long result = sea_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    if (result >= 0 || result < -MAX_ERRNO)
        return result;
    errno = (int)-result;
    return -1;
}

static long call(long number, const long *arguments)
{
    if (endangers(number, arguments))
        sea_timers_stop();
    /* A signal that waited while it was blocked would interrupt the ppoll() or sigsuspend() that unblocks it. */
    bool sets_mask = number == SYS_rt_sigprocmask && arguments[1];
    bool waits = number == SYS_io_uring_enter && arguments[2];
    if (!(sets_mask || waits) || !sea_timers_are_running())
        return pass_on(number, arguments);
    const uint64_t signal = UINT64_C(1) << (SEA_TIMER_SIGNAL - 1);
    if (waits)
        SEA_SYSCALL(rt_sigprocmask, SIG_BLOCK, &signal, NULL, sizeof(signal));
    long result = pass_on(number, arguments);
    SEA_SYSCALL(rt_sigprocmask, SIG_UNBLOCK, &signal, NULL, sizeof(signal));
    return result;
}

EXPORT long syscall(long number, ...)
{
    long arguments[6];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < 6; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    return call(number, arguments);
}

EXPORT int prctl(int option, ...)
{
    long arguments[6] = { option };
    va_list list;
    va_start(list, option);
    for (size_t i = 1; i < 5; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    return (int)call(SYS_prctl, arguments);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
