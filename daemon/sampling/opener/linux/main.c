/* seatrace-opener: the service that opens perf events where users may not, as access/linux/request.h says. Its standard
 * input is its socket. It gives a user only events that sample that user's own threads, outside the kernel. Root and
 * the system's daemon get all that they ask for. It ends when it has been idle for a while. */
#include "daemon/helpers/linux/message.h"
#include "daemon/sampling/access/linux/open.h"

#include <errno.h>
#include <poll.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { IDLE_MS = 60000 };

static bool shares_namespace(pid_t pid, const char *kind)
{
    char their_path[48], our_path[48];
    struct stat theirs, ours;
    snprintf(their_path, sizeof(their_path), "/proc/%d/ns/%s", pid, kind);
    snprintf(our_path, sizeof(our_path), "/proc/self/ns/%s", kind);
    return stat(their_path, &theirs) == 0 && stat(our_path, &ours) == 0 && theirs.st_ino == ours.st_ino;
}

/* A thread's id from another pid namespace would name another thread here. And the kernel keeps a sandbox with a user
 * namespace of its own from reading its user's other processes, whose stacks a sample would show. */
static int carry_out(struct sea_open_request *request_untrusted, const struct ucred *caller, uid_t daemon)
{
    if (request_untrusted->version != SEA_OPENER_VERSION || request_untrusted->kind == SEA_OPEN_MEMORY ||
        !shares_namespace(caller->pid, "pid") || !shares_namespace(caller->pid, "user"))
        return -EACCES;
    request_untrusted->file.path[SEA_MAX_PATH_BYTES - 1] = '\0';
    if (caller->uid == 0 || caller->uid == daemon)
        return sea_open_here(request_untrusted);
    bool is_event = request_untrusted->kind == SEA_OPEN_RING || request_untrusted->kind == SEA_OPEN_TIMER;
    if (!is_event || request_untrusted->id <= 0 || request_untrusted->event.flags & SEA_OPEN_WITH_KERNEL)
        return -EACCES;
    request_untrusted->uid = caller->uid;
    return sea_open_for_group(request_untrusted, caller->gid);
}

static void serve_one(uid_t daemon)
{
    struct sea_open_request request;
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(sizeof(int))];
    /* The length leaves room for exactly one descriptor: the kernel discards any more. */
    struct msghdr header = { .msg_iov = &(struct iovec){ &request, sizeof(request) },
                             .msg_iovlen = 1,
                             .msg_control = space,
                             .msg_controllen = CMSG_SPACE(sizeof(struct ucred)) + CMSG_LEN(sizeof(int)) };
    ssize_t bytes = recvmsg(STDIN_FILENO, &header, MSG_DONTWAIT);
    struct ucred caller = { 0 };
    int answer = -1;
    for (struct cmsghdr *part = bytes < 0 ? NULL : CMSG_FIRSTHDR(&header); part; part = CMSG_NXTHDR(&header, part)) {
        if (part->cmsg_type == SCM_CREDENTIALS)
            memcpy(&caller, CMSG_DATA(part), sizeof(caller));
        else if (part->cmsg_type == SCM_RIGHTS && part->cmsg_len == CMSG_LEN(sizeof(answer)))
            memcpy(&answer, CMSG_DATA(part), sizeof(answer));
    }
    if (answer < 0)
        return;
    int fd = bytes == sizeof(request) && caller.pid > 0 ? carry_out(&request, &caller, daemon) : -EACCES;
    sea_send_with_fd(answer, &(int32_t){ fd < 0 ? fd : 0 }, sizeof(int32_t), fd, MSG_DONTWAIT);
    if (fd >= 0)
        close(fd);
    close(answer);
}

int main(void)
{
    const struct passwd *daemon = getpwnam("seatrace");
    if (setsockopt(STDIN_FILENO, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)) < 0) {
        fputs("seatrace-opener: standard input is no socket; run 'systemctl start seatrace-opener.socket'\n", stderr);
        return EXIT_FAILURE;
    }
    while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, IDLE_MS) != 0)
        serve_one(daemon ? daemon->pw_uid : 0);
    return EXIT_SUCCESS;
}
