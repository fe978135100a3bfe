/* Starts a helper that the program cannot tell from any other process on the machine: it is not the program's child,
 * sends it no SIGCHLD, and holds none of its descriptors. */
#include "client/collector/helper/linux/helper.h"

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
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_BYTES = 128 << 10, STATUS_CANNOT_RUN = 126 };

static const char *const kept_names[] = { "INTEL_SEA_FEATURES", "INTEL_SEA_FILTER", "INTEL_SEA_AUTOCUT",
                                          "INTEL_SEA_VERBOSE",  "TMPDIR",           "LD_LIBRARY_PATH",
                                          "ASAN_OPTIONS",       "UBSAN_OPTIONS" };
static char *environment[sizeof(kept_names) / sizeof(*kept_names) + 1];
static char program[PATH_MAX];

struct launch {
    char *stacks;
    int socket;
    char pid[16];
};

/* The environment is safe to read only while the library is being loaded. */
__attribute__((constructor(102))) static void keep_environment(void)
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

/* become_helper() and leave_an_orphan() share the program's memory, so they make system calls and nothing else. */
__attribute__((no_sanitize_address)) static int become_helper(void *argument)
{
    struct launch *launch = argument;
    char *arguments[] = { "seactl", SEA_CHANNEL_HELPER_COMMAND, launch->pid, NULL };
    syscall(SYS_setsid);
    if (launch->socket == SEA_HELPER_FD)
        syscall(SYS_fcntl, SEA_HELPER_FD, F_SETFD, 0);
    else
        syscall(SYS_dup3, launch->socket, SEA_HELPER_FD, 0);
    syscall(SYS_execve, program, arguments, environment);
    return STATUS_CANNOT_RUN;
}

__attribute__((no_sanitize_address)) static int leave_an_orphan(void *argument)
{
    struct launch *launch = argument;
    return clone(become_helper, launch->stacks + STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD, launch) < 0;
}

/* A child with no exit signal is hidden from wait(), and this one is gone before we return. */
static int start_with(int socket)
{
    if (getpid() == 1)
        return -ECHILD;
    if (!*program)
        sea_os_each_code_mapping(find_program);
    if (!*program)
        return -ENOENT;
    struct launch launch = { sea_os_allocate(2 * STACK_BYTES), socket };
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

int sea_helper_start(struct sea_channel *helper)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    int rc = start_with(ends[1]);
    close(ends[1]);
    if (rc == 0)
        sea_os_channel_adopt(helper, ends[0]);
    else
        close(ends[0]);
    return rc;
}

int sea_helper_ask(const struct sea_channel *helper, const struct sea_channel_request *request, int attached_fd,
                   struct sea_channel_reply *reply, int patience_ms)
{
    int rc = sea_os_channel_send(helper, request, sizeof(*request), attached_fd);
    if (rc < 0)
        return rc;
    struct pollfd answer = { helper->fd, POLLIN, 0 };
    while ((rc = poll(&answer, 1, patience_ms)) < 0 && errno == EINTR)
        continue;
    if (rc == 0)
        return -ETIMEDOUT;
    ssize_t bytes;
    while ((bytes = recv(helper->fd, reply, sizeof(*reply), 0)) < 0 && errno == EINTR)
        continue;
    reply->text[sizeof(reply->text) - 1] = '\0';
    return bytes == (ssize_t)sizeof(*reply) ? 0 : -ECONNRESET;
}
