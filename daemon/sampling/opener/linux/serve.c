#include "daemon/sampling/opener/linux/serve.h"

#include "base/linux/descriptors.h"
#include "daemon/sampling/access/linux/open.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { IDLE_SECONDS = 2 };

static bool shares_namespace(int process, const char *path)
{
    char our_path[32];
    struct stat theirs, ours;
    snprintf(our_path, sizeof(our_path), "/proc/self/%s", path);
    return fstatat(process, path, &theirs, 0) == 0 && stat(our_path, &ours) == 0 && theirs.st_ino == ours.st_ino;
}

/* A thread's id from another pid namespace would name another thread here. And the kernel keeps a sandbox with a user
 * namespace of its own from reading its user's other processes, whose stacks a sample would show. */
static bool is_beside_us(int process)
{
    return shares_namespace(process, "ns/pid") && shares_namespace(process, "ns/user");
}

static int carry_out(struct sea_open_request *request_untrusted, const struct ucred *caller, uid_t daemon)
{
    if (request_untrusted->version != SEA_OPENER_VERSION || request_untrusted->kind == SEA_OPEN_MEMORY)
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

/* There is room for the credentials alone, so the kernel discards any descriptor. */
static bool receive(int connection, struct sea_open_request *request, struct ucred *caller)
{
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof(*caller))];
    struct msghdr header = { .msg_iov = &(struct iovec){ request, sizeof(*request) },
                             .msg_iovlen = 1,
                             .msg_control = space,
                             .msg_controllen = sizeof(space) };
    const struct cmsghdr *part = recvmsg(connection, &header, 0) == sizeof(*request) ? CMSG_FIRSTHDR(&header) : NULL;
    if (!part || part->cmsg_type != SCM_CREDENTIALS)
        return false;
    memcpy(caller, CMSG_DATA(part), sizeof(*caller));
    return true;
}

static bool has_unread_answer(int connection)
{
    int bytes = 0;
    return ioctl(connection, SIOCOUTQ, &bytes) == 0 && bytes > 0;
}

/* The folder in /proc stands for one process even if its pid passes to another. The challenge is made after the folder
 * is opened, so a request that repeats it from that pid, while the folder is still valid, is from that process. */
void sea_opener_serve(int connection, pid_t pid, uid_t daemon)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d", pid);
    int process = open(path, O_PATH);
    uint64_t challenge;
    const struct timeval idle = { IDLE_SECONDS };
    if (!is_beside_us(process) || getrandom(&challenge, sizeof(challenge), 0) != sizeof(challenge) ||
        setsockopt(connection, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)) < 0 ||
        setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &idle, sizeof(idle)) < 0 ||
        sea_send_with_fd(connection, &challenge, sizeof(challenge), -1, MSG_DONTWAIT) < 0)
        return;
    struct sea_open_request request;
    struct ucred caller;
    while (receive(connection, &request, &caller) && !has_unread_answer(connection) && caller.pid == pid &&
           request.challenge == challenge && is_beside_us(process)) {
        int fd = carry_out(&request, &caller, daemon);
        sea_send_with_fd(connection, &(int32_t){ fd < 0 ? fd : 0 }, sizeof(int32_t), fd, MSG_DONTWAIT);
        if (fd >= 0)
            close(fd);
    }
    /* A descriptor in flight counts against root's limit, so one that is not taken keeps its user's worker. */
    shutdown(connection, SHUT_RDWR);
    while (has_unread_answer(connection))
        sleep(1);
}
