#include "base/linux/descriptors.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

ssize_t sea_send_with_fd(int socket, const void *bytes, size_t size, int fd, int flags)
{
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof(fd))] = { 0 };
    struct msghdr header = { .msg_iov = &(struct iovec){ (void *)bytes, size }, .msg_iovlen = 1 };
    if (fd >= 0) {
        header.msg_control = space;
        header.msg_controllen = sizeof(space);
        *(struct cmsghdr *)space = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
        memcpy(CMSG_DATA((struct cmsghdr *)space), &fd, sizeof(fd));
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &header, flags | MSG_NOSIGNAL));
}

ssize_t sea_receive_with_fd(int socket, void *bytes, size_t size, int *fd, int flags)
{
    /* Room for exactly one descriptor: the kernel discards any more. */
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof(*fd))];
    struct msghdr header = { .msg_iov = &(struct iovec){ bytes, size },
                             .msg_iovlen = 1,
                             .msg_control = space,
                             .msg_controllen = CMSG_LEN(sizeof(*fd)) };
    ssize_t received = TEMP_FAILURE_RETRY(recvmsg(socket, &header, flags | MSG_CMSG_CLOEXEC));
    const struct cmsghdr *rights = received < 0 ? NULL : CMSG_FIRSTHDR(&header);
    *fd = -1;
    if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == CMSG_LEN(sizeof(*fd)))
        memcpy(fd, CMSG_DATA(rights), sizeof(*fd));
    return received;
}
