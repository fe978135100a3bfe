/* touchy SCENARIO: programs that a sampling signal could harm. Each checks that it has not been. */
#include "spin.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

FUNCTION void hot(void)
{
    SPIN(100);
}

static void resets(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    hot();
}

static void resets_without_libc(void)
{
    hot();
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, (long[4]){ 0 }, NULL, 8);
    SPIN(50);
}

static void blocks(void)
{
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &all, NULL);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(long){ -1 }, NULL, 8);
    int fd = signalfd(-1, &all, SFD_NONBLOCK);
    hot();
    assert(read(fd, &(struct signalfd_siginfo){ 0 }, sizeof(struct signalfd_siginfo)) < 0);
    assert(sigtimedwait(&all, NULL, &(struct timespec){ 0 }) < 0 && errno == EAGAIN);
    assert(ppoll(NULL, 0, &(struct timespec){ .tv_nsec = 1000 }, &none) == 0);
}

static volatile sig_atomic_t ticks;

static void tick(int number)
{
    ticks++;
}

static void profiles_itself(void)
{
    signal(SIGPROF, tick);
    setitimer(ITIMER_PROF, &(struct itimerval){ { 0, 20000 }, { 0, 20000 } }, NULL);
    hot();
    assert(ticks >= 1 && ticks <= 8);
}

/* Most of its time is spent in the kernel, on the way into a wait. */
static void waits(void)
{
    int poller = epoll_create1(0);
    const struct timespec moment = { .tv_nsec = 1000 };
    prctl(PR_SET_TIMERSLACK, 1);
    for (int64_t until = thread_cpu_ms() + 200; thread_cpu_ms() < until;) {
        assert(nanosleep(&moment, NULL) == 0 && ppoll(NULL, 0, &moment, NULL) == 0);
        assert(epoll_pwait2(poller, &(struct epoll_event){ 0 }, 1, &moment, NULL) == 0);
    }
    hot();
}

static void waits_in_ring(void)
{
    long ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){ 0 });
    if (ring < 0)
        puts("no io_uring");
    const struct __kernel_timespec moment = { .tv_nsec = 1000 };
    const struct io_uring_getevents_arg limit = { .ts = (uintptr_t)&moment };
    const long flags = IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG;
    prctl(PR_SET_TIMERSLACK, 1);
    for (int64_t until = thread_cpu_ms() + 200; ring >= 0 && thread_cpu_ms() < until;)
        assert(syscall(SYS_io_uring_enter, ring, 0L, 1L, flags, &limit, sizeof(limit)) < 0 && errno == ETIME);
    hot();
}

/* Its child stays, until the FIFO `result` is read. A real timer would take 20 s for as many signals as it sends
 * itself. */
static void outlives(void)
{
    enum { TIMER_SIGNAL = 33, FIRST_TIMER = 0, MOST_SIGNALS = 10000 };
    int is_started[2], count = 0;
    assert(pipe(is_started) == 0);
    if (fork()) {
        close(is_started[1]);
        assert(read(is_started[0], &count, 1) == 0);
        return;
    }
    closefrom(0);
    alarm(60);
    int result = open("result", O_WRONLY);
    for (struct itimerspec timer; count < MOST_SIGNALS; count++) {
        assert(syscall(SYS_timer_gettime, FIRST_TIMER, &timer) == 0);
        if (!timer.it_interval.tv_nsec)
            break;
        siginfo_t expiry = { .si_code = SI_TIMER };
        assert(syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), TIMER_SIGNAL, &expiry) == 0);
    }
    dprintf(result, "%d", count);
}

static void *runs_hot(void *result)
{
    hot();
    return result;
}

static int returns_seven(void *unused)
{
    return 7;
}

static void *sleeps(void *unused)
{
    for (;;)
        pause();
}

static int count_mappings(void)
{
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int letter; (letter = getc(maps)) != EOF;)
        count += letter == '\n';
    fclose(maps);
    return count;
}

/* setuid() works by the signal that the timer shares. */
static void uses_threads(void)
{
    pthread_t busy, idle;
    void *result;
    pthread_create(&busy, NULL, runs_hot, &result);
    pthread_create(&idle, NULL, sleeps, NULL);
    for (int i = 0; i < 20; i++)
        assert(setuid(getuid()) == 0);
    assert(pthread_cancel(idle) == 0 && pthread_join(idle, &result) == 0 && result == PTHREAD_CANCELED);
    assert(pthread_join(busy, &result) == 0 && result == &result);
    int before = count_mappings(), number;
    for (int i = 0; i < 200; i++) {
        thrd_t thread;
        assert(thrd_create(&thread, returns_seven, NULL) == thrd_success);
        assert(thrd_join(thread, &number) == thrd_success && number == 7);
    }
    assert(count_mappings() <= before + 4);
}

static void forks(void)
{
    for (int i = 0; i < 4; i++) {
        pid_t child = i == 0   ? fork()
                      : i == 1 ? _Fork()
                      : i == 2 ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)
                               : vfork();
        if (!child && i == 3)
            execlp("true", "true", NULL);
        pthread_t thread;
        if (!child)
            exit(pthread_create(&thread, NULL, runs_hot, NULL) || pthread_join(thread, NULL));
        int status;
        assert(waitpid(child, &status, 0) == child && status == 0);
    }
}

static void holds_no_descriptor(void)
{
    assert(dup(0) == 3);
    closefrom(3);
    errno = EDOM;
    hot();
    assert(errno == EDOM && dup(0) == 3);
}

/* A signal frame would not fit on this stack. */
static void has_small_stack(void)
{
    static ucontext_t outside, inside;
    char *pages = mmap(NULL, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages, 1 << 16, PROT_NONE);
    thread_cpu_ms();
    getcontext(&inside);
    inside.uc_stack = (stack_t){ pages + (1 << 16), .ss_size = 640 };
    inside.uc_link = &outside;
    makecontext(&inside, hot, 0);
    swapcontext(&outside, &inside);
}

static void locks_memory(void)
{
    hot();
    assert(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 6 << 20, 6 << 20 }) == 0 && mlockall(MCL_CURRENT) == 0);
}

/* The sandbox kills for any of the timer's calls, also in the program that it then runs. */
static void enters_sandbox(void)
{
#define FORBID(call) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        FORBID(process_vm_readv),
        FORBID(timer_create),
        FORBID(timer_delete),
        FORBID(socket),
        FORBID(sigaltstack),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    hot();
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    assert(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0,
                   &(struct sock_fprog){ sizeof(rules) / sizeof(*rules), rules }) == 0);
    SPIN(30);
    pthread_t thread;
    assert(pthread_create(&thread, NULL, runs_hot, NULL) == 0 && pthread_join(thread, NULL) == 0);
    execl("/proc/self/exe", "touchy", "resets", NULL);
    abort();
}

int main(int argc, char **argv)
{
#define SCENARIO(name) \
    if (strcmp(argv[1], #name) == 0) \
    return name(), 0
    SCENARIO(resets);
    SCENARIO(resets_without_libc);
    SCENARIO(blocks);
    SCENARIO(profiles_itself);
    SCENARIO(waits);
    SCENARIO(waits_in_ring);
    SCENARIO(outlives);
    SCENARIO(uses_threads);
    SCENARIO(forks);
    SCENARIO(holds_no_descriptor);
    SCENARIO(has_small_stack);
    SCENARIO(enters_sandbox);
    SCENARIO(locks_memory);
    return 2;
}
