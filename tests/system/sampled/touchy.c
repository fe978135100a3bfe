/* touchy SCENARIO: programs that a sampling signal could harm. Each checks that it has not been. */
#include "client/timer/linux/machine.h"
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
#include <spawn.h>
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

static void resets_in_assembly(void)
{
    hot();
    for (int number = 1; number < NSIG; number++)
        SEA_SYSCALL(rt_sigaction, number, (long[4]){ 0 }, NULL, 8);
    SPIN(100);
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

static void handles_every_signal(void)
{
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &(struct sigaction){ .sa_handler = tick }, NULL);
    hot();
    assert(ticks == 0 && raise(SIGURG) == 0 && raise(SIGWINCH) == 0 && ticks == 2);
    assert(signal(SIGURG, SIG_DFL) == tick && signal(SIGWINCH, tick) == tick);
}

static void handles_the_timers_signal(void)
{
    hot();
    assert(signal(SIGURG, tick) == SIG_DFL);
    SPIN(50);
    assert(ticks == 0 && raise(SIGURG) == 0 && ticks == 1);
}

static void *finds_it_blocked(void *unused)
{
    sigset_t mask;
    assert(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SIGURG));
    return unused;
}

static void waits_for_the_timers_signal(void)
{
    sigset_t urgent;
    pthread_t thread;
    struct signalfd_siginfo info;
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    sigprocmask(SIG_BLOCK, &urgent, NULL);
    assert(pthread_create(&thread, NULL, finds_it_blocked, NULL) == 0 && pthread_join(thread, NULL) == 0);
    int fd = signalfd(-1, &urgent, SFD_NONBLOCK);
    hot();
    assert(read(fd, &info, sizeof(info)) < 0 && kill(getpid(), SIGURG) == 0);
    SPIN(30);
    assert(read(fd, &info, sizeof(info)) > 0 && info.ssi_code == SI_USER && read(fd, &info, sizeof(info)) < 0);
}

static void mask_urgent(int how)
{
    sigset_t urgent;
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    pthread_sigmask(how, &urgent, NULL);
}

static void *raises_while_blocked(void *barrier)
{
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    assert(raise(SIGURG) == 0 && ticks == 0);
    hot();
    mask_urgent(SIG_UNBLOCK);
    assert(ticks == 1);
    return NULL;
}

static void handles_what_a_thread_blocks(void)
{
    pthread_t thread;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    mask_urgent(SIG_BLOCK);
    assert(pthread_create(&thread, NULL, raises_while_blocked, &barrier) == 0);
    pthread_barrier_wait(&barrier);
    signal(SIGWINCH, tick);
    sigaction(SIGURG, &(struct sigaction){ .sa_handler = tick, .sa_flags = (int)(SA_RESETHAND | SA_NODEFER) }, NULL);
    pthread_barrier_wait(&barrier);
    assert(pthread_join(thread, NULL) == 0 && signal(SIGURG, tick) == SIG_DFL && signal(SIGURG, SIG_DFL) == tick);
}

static void has_inherited(void)
{
    finds_it_blocked(NULL);
    assert(signal(SIGURG, SIG_DFL) == SIG_IGN);
}

static void passes_on_its_signal_state(void)
{
    char *const self = "/proc/self/exe", *const words[] = { "touchy", "has_inherited", NULL };
    mask_urgent(SIG_BLOCK);
    signal(SIGURG, SIG_IGN);
    for (int i = 0; i < 5; i++) {
        pid_t child = 0;
        if (i == 0)
            assert(posix_spawn(&child, self, NULL, NULL, words, environ) == 0);
        else
            child = i == 1 ? vfork() : fork();
        if (!child)
            _exit(i == 1   ? execv(self, words)
                  : i == 2 ? execlp(self, words[0], words[1], NULL)
                  : i == 3 ? execle(self, words[0], words[1], NULL, (char *[]){ NULL })
                           : (int)syscall(SYS_execve, self, words, environ));
        int status;
        assert(waitpid(child, &status, 0) == child && status == 0);
    }
    assert(execv("/absent", words) < 0 && errno == ENOENT);
    hot();
    has_inherited();
}

static void *reads_zeros(void *unused)
{
    static char zeros[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    FOR_CPU_MS(150)
    assert(read(fd, zeros, sizeof(zeros)) > 0);
    return unused;
}

static void *spins_briefly(void *unused)
{
    LOOP(500000);
    return unused;
}

/* Prints its CPU time, of which little can be in a sample of user code. */
static void mixes_work(void)
{
    pthread_t thread;
    clock_t began = clock();
    for (int i = 0; i <= 300; i++)
        assert(pthread_create(&thread, NULL, i ? spins_briefly : reads_zeros, NULL) == 0 &&
               !pthread_join(thread, NULL));
    hot();
    printf("%ld\n", (clock() - began) / 1000);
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
    FOR_CPU_MS(200)
    {
        assert(nanosleep(&moment, NULL) == 0 && ppoll(NULL, 0, &moment, NULL) == 0);
        assert(epoll_pwait2(poller, &(struct epoll_event){ 0 }, 1, &moment, NULL) == 0);
    }
    hot();
}

static long holds_ring(void)
{
    long ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){ 0 });
    assert(ring >= 0 || errno == ENOSYS || errno == EPERM);
    if (ring < 0)
        puts("no io_uring");
    return ring;
}

/* Without libc, as liburing does. */
static void waits_in_ring(void)
{
    long ring = holds_ring();
    const struct __kernel_timespec moment = { .tv_nsec = 1000 };
    const struct io_uring_getevents_arg limit = { .ts = (uintptr_t)&moment };
    const long flags = IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG;
    prctl(PR_SET_TIMERSLACK, 1);
    FOR_CPU_MS(ring < 0 ? 0 : 200)
    assert(SEA_SYSCALL(io_uring_enter, ring, 0, 1, flags, &limit, sizeof(limit)) == -ETIME);
    hot();
}

/* Its child stays, until the FIFO `result` is read. A real timer would take 20 s for as many signals as it sends
 * itself. */
static void outlives(void)
{
    enum { MOST_SIGNALS = 10000 };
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
    siginfo_t expiry;
    const uint64_t urgent = UINT64_C(1) << (SIGURG - 1);
    SEA_SYSCALL(rt_sigprocmask, SIG_BLOCK, &urgent, NULL, sizeof(urgent));
    while (SEA_SYSCALL(rt_sigtimedwait, &urgent, &expiry, &(struct timespec){ 0 }, sizeof(urgent)) < 0)
        LOOP(100000);
    SEA_SYSCALL(rt_sigprocmask, SIG_UNBLOCK, &urgent, NULL, sizeof(urgent));
    for (struct itimerspec timer; count < MOST_SIGNALS; count++) {
        assert(syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SIGURG, &expiry) == 0);
        assert(syscall(SYS_timer_gettime, expiry.si_timerid, &timer) == 0);
        if (!timer.it_value.tv_nsec)
            break;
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
    microseconds_of(CLOCK_THREAD_CPUTIME_ID);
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
    SCENARIO(resets_in_assembly);
    SCENARIO(blocks);
    SCENARIO(handles_every_signal);
    SCENARIO(handles_the_timers_signal);
    SCENARIO(waits_for_the_timers_signal);
    SCENARIO(handles_what_a_thread_blocks);
    SCENARIO(has_inherited);
    SCENARIO(passes_on_its_signal_state);
    SCENARIO(mixes_work);
    SCENARIO(profiles_itself);
    SCENARIO(waits);
    SCENARIO(holds_ring);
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
