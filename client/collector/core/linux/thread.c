/* Clocks, waiting and thread identity. */
#include "client/collector/core/os.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#if defined(__GLIBC__) && !defined(SEA_IS_STATIC)
/* glibc 2.34 moved these out of libpthread under a new version. Before that, a program may not have them at all. */
#if defined(__x86_64__)
#define OLDEST_GLIBC "GLIBC_2.2.5"
#elif defined(__i386__)
#define OLDEST_GLIBC "GLIBC_2.0"
#else
#define OLDEST_GLIBC "GLIBC_2.17"
#endif
#pragma weak pthread_key_create
#pragma weak pthread_setspecific
__asm__(".symver pthread_key_create, pthread_key_create@" OLDEST_GLIBC);
__asm__(".symver pthread_setspecific, pthread_setspecific@" OLDEST_GLIBC);
#define HAS_KEYS (pthread_key_create != NULL)
#else
#define HAS_KEYS true
#endif

/* pthread_setspecific() allocates for later keys, which would deadlock inside the program's own malloc. */
enum { KEYS_WITHOUT_ALLOCATION = 32 };
static pthread_key_t exit_key = KEYS_WITHOUT_ALLOCATION;

/* Returns the errno that the call would have left, and leaves errno alone. */
static int quiet_syscall(long number, long a, long b, long c, long d)
{
    int saved = errno;
    int error = syscall(number, a, b, c, d) < 0 ? errno : 0;
    errno = saved;
    return error;
}

uint64_t sea_os_monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

uint32_t sea_os_coarse_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint32_t)now.tv_sec * 1000U + (uint32_t)now.tv_nsec / 1000000U;
}

void sea_os_wait(_Atomic uint32_t *word, uint32_t expected, uint32_t timeout_us)
{
    struct timespec timeout = { (time_t)(timeout_us / 1000000), (long)(timeout_us % 1000000) * 1000 };
    quiet_syscall(SYS_futex, (long)word, FUTEX_WAIT, (long)expected, (long)&timeout);
}

void sea_os_wake(_Atomic uint32_t *word)
{
    quiet_syscall(SYS_futex, (long)word, FUTEX_WAKE, 1, 0);
}

void sea_os_enter_critical(struct sea_critical_section *section)
{
    /* The kernel kills a process that raises one of these while it is blocked. */
    static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS };
    section->saved_errno = errno;
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof(faults) / sizeof(*faults); i++)
        sigdelset(&blocked, faults[i]);
    sigprocmask(SIG_BLOCK, &blocked, &section->signals);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &section->cancel_state);
}

void sea_os_leave_critical(const struct sea_critical_section *section)
{
    pthread_setcancelstate(section->cancel_state, NULL);
    sigprocmask(SIG_SETMASK, &section->signals, NULL);
    errno = section->saved_errno;
}

int32_t sea_os_pid(void)
{
    return getpid();
}

/* The kernel's random bytes also seed the stack's canary, so they are folded. */
uint32_t sea_os_image(void)
{
    uint32_t words[4] = { 0 };
    const void *random = (const void *)getauxval(AT_RANDOM); // NOLINT(performance-no-int-to-ptr)
    if (random)
        memcpy(words, random, sizeof(words));
    return words[0] ^ words[1] ^ words[2] ^ words[3];
}

int32_t sea_os_tid(void)
{
    return (int32_t)syscall(SYS_gettid);
}

uint64_t sea_os_thread_birth(void)
{
    return 0;
}

bool sea_os_thread_is_gone(int32_t tid, uint64_t birth)
{
    (void)birth;
    /* Not tgkill(): in a vfork child, getpid() does not name the threads that share this memory. */
    return quiet_syscall(SYS_tkill, tid, 0, 0, 0) == ESRCH;
}

void sea_os_thread_name(char name[16])
{
    quiet_syscall(SYS_prctl, PR_GET_NAME, (long)name, 0, 0);
}

void sea_os_other_thread_name(int32_t tid, char name[16])
{
    char path[48], text[16];
    snprintf(path, sizeof(path), "/proc/self/task/%d/comm", tid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    ssize_t length = read(fd, text, sizeof(text));
    close(fd);
    if (length <= 0)
        return;
    text[length - 1] = '\0'; /* a newline */
    memcpy(name, text, (size_t)length);
}

void sea_os_process_name(char name[16])
{
    memset(name, 0, 16);
    memcpy(name, program_invocation_short_name, strnlen(program_invocation_short_name, 15));
}

void sea_os_watch_threads(void (*on_exit)(void *))
{
    if (HAS_KEYS)
        pthread_key_create(&exit_key, on_exit);
}

void sea_os_watch_this_thread(void)
{
    if (exit_key < KEYS_WITHOUT_ALLOCATION)
        pthread_setspecific(exit_key, &exit_key);
}

bool sea_os_is_readable(const void *address)
{
    /* The kernel copies the mask in before it rejects the operation, so this changes nothing. */
    uintptr_t word = (uintptr_t)address & ~(uintptr_t)7;
    return word && quiet_syscall(SYS_rt_sigprocmask, -1, (long)word, 0, 8) == EINVAL;
}

void sea_os_debug(const char *what, int error)
{
    if (!secure_getenv("SEATRACE_DEBUG"))
        return;
    char line[256];
    int length = error ? snprintf(line, sizeof(line), "seatrace[%d]: %.160s: errno %d\n", getpid(), what, error)
                       : snprintf(line, sizeof(line), "seatrace[%d]: %.160s\n", getpid(), what);
    quiet_syscall(SYS_write, STDERR_FILENO, (long)line, length, 0);
}
