#include "daemon/helpers/linux/message.h"

#include "base/memory.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

void sea_message_append(char **out, uint32_t type, const void *head, size_t head_bytes, const void *tail,
                        size_t tail_bytes)
{
    const struct sea_helper_message message = { type, (uint32_t)(head_bytes + tail_bytes) };
    sea_append(out, &message, sizeof(message));
    sea_append(out, head, head_bytes);
    sea_append(out, tail, tail_bytes);
    sea_append(out, &(uint64_t){ 0 }, -message.bytes % 8);
}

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

void sea_helper_receive(struct sea_helper_message *message, void *body, size_t capacity, int *fd)
{
    if (sea_receive_with_fd(STDIN_FILENO, message, sizeof(*message), fd, MSG_WAITALL) != sizeof(*message))
        _exit(EXIT_SUCCESS);
    size_t bytes = sea_message_size(message) - sizeof(*message);
    if (bytes > capacity || (bytes && recv(STDIN_FILENO, body, bytes, MSG_WAITALL) != (ssize_t)bytes))
        _exit(EXIT_FAILURE);
}

void sea_helper_flush(char *messages)
{
    for (size_t done = 0; done < arrlenu(messages);) {
        ssize_t sent = sea_send_with_fd(STDIN_FILENO, messages + done, arrlenu(messages) - done, -1, 0);
        if (sent < 0)
            _exit(EXIT_SUCCESS);
        done += (size_t)sent;
    }
    sea_array_clear(messages);
}
