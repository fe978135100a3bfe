/* Starts a recorder that the program cannot tell from any other process on the machine: it is not the program's child,
 * sends it no SIGCHLD, and holds none of its descriptors. */
#include "client/collector/seapi/linux/seapi.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_BYTES = 128 << 10, PATIENCE_MS = 20000, STATUS_CANNOT_RUN = 126 };

static const char *const kept_names[] = { "INTEL_SEA_FEATURES", "INTEL_SEA_FILTER", "INTEL_SEA_AUTOCUT",
                                          "INTEL_SEA_VERBOSE",  "TMPDIR",           "LD_LIBRARY_PATH",
                                          "ASAN_OPTIONS",       "UBSAN_OPTIONS" };
static char *environment[sizeof(kept_names) / sizeof(*kept_names) + 1];
static char program[PATH_MAX];

struct launch {
    char *stacks;
    const char *command;
    int socket;
    char pid[16];
};

void sea_os_keep_recorder_environment(void)
{
    static char texts[2 * PATH_MAX];
    size_t used = 0, count = 0;
    for (size_t i = 0; i < sizeof(kept_names) / sizeof(*kept_names); i++) {
        const char *value = secure_getenv(kept_names[i]);
        if (!value || strlen(kept_names[i]) + strlen(value) + 2 > sizeof(texts) - used)
            continue;
        environment[count++] = texts + used;
        used += (size_t)snprintf(texts + used, sizeof(texts) - used, "%s=%s", kept_names[i], value) + 1;
    }
}

/* We are in PREFIX/lib or a folder below it. A link to us under SEAPI's name is resolved here too. */
static void find_program(const struct sea_mapping *mapping)
{
    static const char *const places[] = { "../bin/seactl", "../../bin/seactl" };
    const char *slash = strrchr(mapping->path, '/');
    if (!slash || (uintptr_t)find_program < mapping->start || (uintptr_t)find_program >= mapping->end)
        return;
    for (size_t i = 0; i < sizeof(places) / sizeof(*places); i++) {
        snprintf(program, sizeof(program), "%.*s/%s", (int)(slash - mapping->path), mapping->path, places[i]);
        if (access(program, X_OK) == 0)
            return;
    }
    *program = '\0';
}

/* The next two share the program's memory, so they make system calls and nothing else. */
__attribute__((no_sanitize_address)) static int become_recorder(void *argument)
{
    struct launch *launch = argument;
    char *arguments[] = { "seactl", (char *)launch->command, launch->pid, NULL };
    syscall(SYS_setsid);
    if (launch->socket == SEA_RECORDER_FD)
        syscall(SYS_fcntl, SEA_RECORDER_FD, F_SETFD, 0);
    else
        syscall(SYS_dup3, launch->socket, SEA_RECORDER_FD, 0);
    syscall(SYS_execve, program, arguments, environment);
    return STATUS_CANNOT_RUN;
}

__attribute__((no_sanitize_address)) static int leave_an_orphan(void *argument)
{
    struct launch *launch = argument;
    return clone(become_recorder, launch->stacks + STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD, launch) < 0;
}

/* A child with no exit signal is hidden from wait(), and this one is gone before we return. */
int sea_os_start_helper(const char *command, int socket)
{
    if (getpid() == 1)
        return -ECHILD;
    if (!*program)
        sea_os_each_code_mapping(find_program);
    if (!*program)
        return -ENOENT;
    struct launch launch = { sea_os_allocate(2 * STACK_BYTES), command, socket };
    if (!launch.stacks)
        return -ENOMEM;
    snprintf(launch.pid, sizeof(launch.pid), "%d", getpid());
    int adopts_orphans = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &adopts_orphans);
    if (adopts_orphans)
        prctl(PR_SET_CHILD_SUBREAPER, 0);
    pid_t child = clone(leave_an_orphan, launch.stacks + 2 * STACK_BYTES, CLONE_VM | CLONE_VFORK, &launch);
    int rc = child < 0 ? -errno : 0;
    if (child > 0)
        waitpid(child, NULL, (int)__WCLONE);
    if (adopts_orphans)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    munmap(launch.stacks, 2 * STACK_BYTES);
    return rc;
}

/* Closes the socket. */
static int exchange(int fd, const struct sea_seapi_settings *settings, char answer[SEA_ENDPOINT_BYTES])
{
    int rc = -ETIMEDOUT;
    if (send(fd, settings, sizeof(*settings), MSG_NOSIGNAL) != (ssize_t)sizeof(*settings))
        rc = -EPIPE;
    else if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, PATIENCE_MS) > 0)
        rc = recv(fd, answer, SEA_ENDPOINT_BYTES, 0) == SEA_ENDPOINT_BYTES ? 0 : -ECONNRESET;
    close(fd);
    return rc;
}

int sea_os_start_recorder(const struct sea_seapi_settings *settings, struct sea_endpoint *daemon)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    int rc = sea_os_start_helper(SEA_RECORDER_COMMAND, ends[1]);
    close(ends[1]);
    if (rc == 0)
        return exchange(ends[0], settings, daemon->path);
    close(ends[0]);
    return rc;
}

int sea_os_tell_recorder(const struct sea_seapi_settings *settings, const struct sea_endpoint *daemon)
{
    struct sea_endpoint recorder = { 0 };
    snprintf(recorder.path, sizeof(recorder.path), "%.100s" SEA_SETTINGS_SUFFIX, daemon->path);
    int fd = sea_endpoint_connect(&recorder);
    return fd < 0 ? fd : exchange(fd, settings, recorder.path);
}

void sea_os_leave_note(const struct sea_seapi_settings *settings, const char *note)
{
    static char path[PATH_MAX]; /* the process lock guards it */
    size_t length = (size_t)snprintf(path, sizeof(path), "%s-%d", settings->prefix, getpid());
    mkdir(path, 0777);
    snprintf(path + length, sizeof(path) - length, "/notes.txt");
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666); /* the recorder's own word is better */
    if (fd < 0)
        return;
    if (write(fd, note, strlen(note)) < 0)
        sea_os_debug(path, errno);
    close(fd);
}

void sea_os_absolute_path(char *out, size_t capacity, const char *path, size_t length)
{
    *out = '\0';
    if (length && *path != '/' && !getcwd(out, capacity))
        return;
    size_t start = strlen(out);
    if ((size_t)snprintf(out + start, capacity - start, "%s%.*s", start ? "/" : "", (int)length, path) >=
        capacity - start) {
        sea_os_debug("the path to save to", ENAMETOOLONG);
        *out = '\0';
    }
}

char *sea_os_load_named_file(const char *variable, size_t capacity)
{
    const char *path = secure_getenv(variable);
    int fd = path ? sea_os_open_module(path) : -1;
    if (fd < 0)
        return NULL;
    char *text = sea_os_allocate(capacity + 1);
    if (text && read(fd, text, capacity) < 0)
        sea_os_debug(path, errno);
    close(fd);
    return text;
}

void sea_os_open_marker(struct sea_channel *marker, const char *path)
{
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        sea_os_debug(path, errno);
    else
        sea_os_channel_adopt(marker, fd);
}

void sea_os_write_marker(const struct sea_channel *marker, const char *text, size_t bytes)
{
    int saved = errno;
    if (sea_os_channel_is_ours(marker))
        syscall(SYS_write, marker->fd, text, bytes); /* unlike write(), no place for a thread to be cancelled */
    errno = saved;
}
