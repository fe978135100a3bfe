/* libseatrace-timer.so: preloaded where perf events are denied, it samples each thread by a timer on its CPU time. This
 * file has the calls of libc that it must see, but for those of exec.c.
 *
 * The timer stops in a process where going on could harm it: it installs a seccomp filter, handles SIGURG but not
 * SIGWINCH, or changes the signal's action without libc; its mlockall() would fail for the timer's 4 MiB and 1 MiB for
 * each CPU; or 5,000 samples in a row have found no room, as when it outlives the recording. A SIGURG that is sent to a
 * thread which has blocked it stops that thread's timer. The handler runs on a stack of its own, and SIGPROF stays the
 * program's. CPUs with nohz_full count time differently, so the timer is not used there. */
#include "client/timer/linux/machine.h"
#include "client/timer/linux/next.h"
#include "client/timer/linux/region.h"
#include "client/timer/linux/signals.h"
#include "client/timer/linux/timers.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <threads.h>
#include <unistd.h>

enum { MAX_ERRNO = 4095 };

/* Weak, so that the library loads into a program of another libc, which it then leaves alone. */
const char *gnu_get_libc_version(void) __attribute__((weak));

/* Found at the start if they have not been called by then. An allocator may call them while dlsym() allocates, and a
 * signal handler while it holds a lock. */
#define EARLY_CALLS(X) X(syscall) X(sigaction) X(signal) X(sigprocmask) X(pthread_sigmask)
EARLY_CALLS(DECLARE_NEXT)

static void start(void)
{
    int cause = errno;
    EARLY_CALLS(FIND_NEXT)
    int64_t period_ns = gnu_get_libc_version ? sea_region_configure() : 0;
    if (period_ns)
        sea_timers_start(period_ns);
    errno = cause;
}

__attribute__((constructor)) static void start_once(void)
{
    static atomic_flag is_started;
    if (!atomic_flag_test_and_set(&is_started))
        start();
}

__attribute__((destructor)) static void finish(void)
{
    sea_timers_finish();
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*function)(void *), void *argument)
{
    start_once();
    struct sea_timed_thread *thread = sea_timed_thread_new(function, argument);
    int rc = NEXT(pthread_create)(id, attributes, thread ? sea_timed_thread_run : function, thread ? thread : argument);
    if (rc != 0)
        sea_timed_thread_free(thread);
    return rc;
}

/* The two kinds of thread function differ only in their result, which passes through in its register. */
EXPORT int thrd_create(thrd_t *id, thrd_start_t function, void *argument)
{
    start_once();
    struct sea_timed_thread *thread = sea_timed_thread_new((void *(*)(void *))(void (*)(void))function, argument);
    int rc = NEXT(thrd_create)(id, thread ? (thrd_start_t)(void (*)(void))sea_timed_thread_run : function,
                               thread ? thread : argument);
    if (rc != thrd_success)
        sea_timed_thread_free(thread);
    return rc;
}

EXPORT int dlclose(void *library)
{
    if (sea_timers_are_running())
        sea_region_put_maps();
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

static bool may_be_taken(int number)
{
    return (number == SIGURG || number == SIGWINCH) && sea_timers_are_running();
}

EXPORT int sigaction(int number, const struct sigaction *wanted, struct sigaction *old)
{
    return (may_be_taken(number) ? sea_timers_set_action : EARLY(sigaction))(number, wanted, old);
}

static sighandler_t set_handler(sighandler_t (*pass)(int, sighandler_t), int number, sighandler_t handler, int flags)
{
    struct sigaction old;
    if (!may_be_taken(number) || handler == SIG_ERR)
        return pass(number, handler);
    sea_timers_set_action(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, &old);
    return old.sa_handler;
}

EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    return set_handler(EARLY(signal), number, handler, SA_RESTART);
}

/* What signal() is in a program that is compiled as strict ISO C. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return set_handler(NEXT(__sysv_signal), number, handler, (int)(SA_RESETHAND | SA_NODEFER));
}

static int set_mask(int (*pass)(int, const sigset_t *, sigset_t *), int how, const sigset_t *set, sigset_t *old)
{
    uint64_t first = set ? *(const uint64_t *)set : 0;
    int rc = pass(how, set, old);
    if (rc == 0)
        sea_signal_note_mask(how, set ? &first : NULL, (uint64_t *)old);
    return rc;
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return set_mask(EARLY(sigprocmask), how, set, old);
}

EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return set_mask(EARLY(pthread_sigmask), how, set, old);
}

/* A sandbox may kill the process for the handler's system calls, and another handler must not get the timer's signal.
 */
static bool endangers(long number, const long *arguments)
{
    return (number == SYS_prctl && arguments[0] == PR_SET_SECCOMP) ||
           (number == SYS_seccomp &&
            (arguments[0] == SECCOMP_SET_MODE_FILTER ? arguments[2] : !arguments[0] && !arguments[1])) ||
           (number == SYS_rt_sigaction && (int)arguments[0] == sea_signal_number() && arguments[1]);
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
    bool executes = number == SYS_execve || number == SYS_execveat;
    struct sea_revealed revealed = executes ? sea_timers_reveal(true) : (struct sea_revealed){ 0 };
    long result = pass_on(number, arguments);
    sea_timers_hide(revealed);
    if (number == SYS_rt_sigprocmask && result == 0)
        sea_signal_note_mask((int)arguments[0], (const uint64_t *)arguments[1], (uint64_t *)arguments[2]);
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
