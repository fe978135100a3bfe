#include "client/seactl/os/os.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "client/seactl/os/linux/ancestor.h"
#include "proto/sampling.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    GRACE_SECONDS = 3,
    FIRST_LISTEN_FD = 3,
    ANCESTOR_FD,
    MAX_CHILDREN_BYTES = 1 << 20,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNALLED = 128
};

static const int interrupts[] = { SIGINT, SIGTERM, SIGHUP };
static volatile sig_atomic_t interrupted_by;
static bool adopts_orphans;
static pid_t daemon_pid;

static void note_interrupt(int number)
{
    interrupted_by = number;
}

static bool is_ignored_hangup(int number)
{
    struct sigaction current;
    return number == SIGHUP && sigaction(number, NULL, &current) == 0 && current.sa_handler == SIG_IGN;
}

void sea_os_catch_interrupts(void)
{
    for (size_t i = 0; i < SEA_COUNT(interrupts); i++)
        if (!is_ignored_hangup(interrupts[i])) /* nohup */
            sigaction(interrupts[i], &(struct sigaction){ .sa_handler = note_interrupt }, NULL);
}

bool sea_os_interrupted(void)
{
    return interrupted_by != 0;
}

void sea_os_forget_interrupts(void)
{
    interrupted_by = 0;
}

void sea_os_mute_messages(bool mutes)
{
    static int original = -1;
    if (mutes == (original >= 0))
        return;
    int replacement = mutes ? open("/dev/null", O_WRONLY | O_CLOEXEC) : original;
    original = mutes ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    dup2(replacement, STDERR_FILENO);
    close(replacement);
}

static int explain_failure(const char *program, int cause)
{
    sea_log("cannot run %s: %s; %s", program, strerror(cause),
            cause == ENOENT    ? "check the name, and write ./NAME for a program in this folder"
            : cause == ENOEXEC ? "give a script a #! line"
                               : "check that it is executable");
    return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

int sea_os_exec(char **command)
{
    execvp(*command, command);
    return explain_failure(*command, errno);
}

static int spawn(char **command, bool output_to_stderr, const sigset_t *mask, pid_t *pid)
{
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    if (output_to_stderr)
        posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    int cause = posix_spawnp(pid, *command, &actions, &attributes, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

void sea_os_adopt_orphans(void)
{
    adopts_orphans = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

static bool collect_orphans(pid_t command)
{
    char *path = sea_asprintf("/proc/self/task/%d/children", getpid());
    char *list = adopts_orphans ? sea_read_file(path, MAX_CHILDREN_BYTES, NULL) : NULL, *rest = list;
    bool has_any = false; /* one that has just ended may have left us children that are not listed yet */
    for (pid_t pid; list && (pid = (pid_t)strtol(rest, &rest, 10)) > 0;)
        if (pid != command && pid != daemon_pid)
            has_any |= waitpid(pid, NULL, WNOHANG) >= 0;
    free(list);
    free(path);
    return has_any;
}

bool sea_os_has_orphans(void)
{
    return collect_orphans(0);
}

static int wait_for(pid_t pid, const sigset_t *awaited)
{
    int status, interrupt = interrupted_by;
    int64_t deadline = sea_now_ns() + GRACE_SECONDS * SEA_NS_PER_SECOND;
    if (interrupt)
        kill(pid, interrupt);
    while (waitpid(pid, &status, WNOHANG) != pid) {
        if (interrupt && sea_now_ns() >= deadline) {
            sea_log("the command (pid %d) is still running; the recording ends here", pid);
            return STATUS_SIGNALLED + interrupt;
        }
        collect_orphans(pid);
        siginfo_t info;
        int number =
            sigtimedwait(awaited, &info, interrupt ? &(struct timespec){ .tv_nsec = 100 * SEA_NS_PER_MS } : NULL);
        if (number <= 0 || number == SIGCHLD)
            continue;
        if (info.si_code != SI_KERNEL) /* the terminal has told the command itself */
            kill(pid, number);
        if (!interrupt)
            deadline = sea_now_ns() + GRACE_SECONDS * SEA_NS_PER_SECOND;
        interrupted_by = interrupt = number;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNALLED + WTERMSIG(status);
}

bool sea_os_run(char **command, bool output_to_stderr, int *status)
{
    sigset_t awaited, original;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < SEA_COUNT(interrupts); i++)
        if (!is_ignored_hangup(interrupts[i]))
            sigaddset(&awaited, interrupts[i]);
    signal(SIGCHLD, SIG_DFL); /* ignored, it would discard the status */
    sigprocmask(SIG_BLOCK, &awaited, &original);
    pid_t pid;
    int cause = spawn(command, output_to_stderr, &original, &pid);
    signal(SIGPIPE, SIG_IGN); /* with no one to read our messages, the recording must still be written */
    *status = cause ? explain_failure(*command, cause) : wait_for(pid, &awaited);
    sigprocmask(SIG_SETMASK, &original, NULL);
    return !cause;
}

bool sea_os_may_trace_kernel(void)
{
    return geteuid() == 0;
}

/* Hands the socket over as systemd would, so there is no start-up to wait for. */
static _Noreturn void become_daemon(const char *program, int listener, int ancestor, const char *state_dir)
{
    sigset_t none;
    sigemptyset(&none);
    signal(SIGTERM, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    ancestor = fcntl(ancestor, F_DUPFD_CLOEXEC, ANCESTOR_FD + 1);
    dup2(listener, FIRST_LISTEN_FD);
    fcntl(FIRST_LISTEN_FD, F_SETFD, 0);
    dup2(ancestor, ANCESTOR_FD);
    setenv(SEA_ANCESTOR_VARIABLE, sea_asprintf("%d", ANCESTOR_FD), 1);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    setenv("LISTEN_FDS", "2", 1);
    setenv("LISTEN_PID", sea_asprintf("%d", getpid()), 1);
    unsetenv("NOTIFY_SOCKET");
    execl(program, "seatraced", "--private", "--config", "/dev/null", "--state-dir", state_dir, NULL);
    _exit(STATUS_CANNOT_RUN);
}

int sea_os_start_daemon(const char *socket_path, const char *state_dir, int *pid, struct sea_error *error)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", socket_path);
    char *program = sea_installed_path("seatraced");
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), ends[2] = { -1, -1 }, rc = 0;
    /* Until the child has dropped our handler, that would swallow the signal that is to end it. */
    sigset_t held, original;
    sigemptyset(&held);
    sigaddset(&held, SIGTERM);
    sigprocmask(SIG_BLOCK, &held, &original);
    if (access(program, X_OK) < 0)
        rc = sea_fail(error, "cannot run %s: %s; install Seatrace again", program, strerror(errno));
    else if (bind(listener, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(listener, SOMAXCONN) < 0)
        rc = sea_fail(error, "cannot listen on %s: %s; set TMPDIR to a local folder", socket_path, strerror(errno));
    else if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 || (daemon_pid = *pid = fork()) < 0)
        rc = sea_fail(error, "cannot start the daemon: %s; check your limits on processes and open files",
                      strerror(errno));
    else if (*pid == 0)
        become_daemon(program, listener, ends[1], state_dir);
    sigprocmask(SIG_SETMASK, &original, NULL);
    close(listener);
    close(ends[1]);
    sea_serve_as_ancestor(ends[0]);
    chmod(socket_path, 0666);
    free(program);
    return rc;
}

void sea_os_begin_stopping_daemon(int pid)
{
    kill(pid, SIGTERM);
}

void sea_os_stop_daemon(int pid)
{
    sea_os_begin_stopping_daemon(pid);
    while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
}
