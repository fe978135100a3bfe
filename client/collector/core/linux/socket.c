/* The one descriptor that the collector keeps. */
#include "client/collector/core/os.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Clear of the numbers a program expects to get, yet below 64: growing the table stalls a threaded process. */
enum { PREFERRED_FD = 60 };
enum { NAP_MS = 10, MOST_NAPS = 200, STOPPED_AFTER_SECONDS = 2 };

void sea_os_close(int fd)
{
    close(fd);
}

/* A library that calls glibc's fstat() needs glibc 2.33 or later, and musl has statx() only since 1.2.5. */
static bool describe(int fd, struct stat *status)
{
#ifdef __GLIBC__
    struct statx full;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_TYPE | STATX_MTIME, &full) < 0)
        return false;
    *status = (struct stat){ .st_dev = (uint64_t)full.stx_dev_major << 32 | full.stx_dev_minor,
                             .st_ino = full.stx_ino,
                             .st_mode = full.stx_mode,
                             .st_mtim.tv_sec = (time_t)full.stx_mtime.tv_sec };
    return true;
#else
    return fstat(fd, status) == 0;
#endif
}

static struct sea_channel identify(int fd)
{
    struct stat status;
    if (fd < 0 || !describe(fd, &status))
        return (struct sea_channel){ .fd = -1 };
    return (struct sea_channel){ fd, status.st_dev, status.st_ino };
}

bool sea_os_channel_is_ours(const struct sea_channel *channel)
{
    struct sea_channel now = identify(channel->fd);
    return now.fd >= 0 && now.device == channel->device && now.inode == channel->inode;
}

void sea_os_channel_adopt(struct sea_channel *channel, int fd)
{
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, PREFERRED_FD);
    if (moved < 0 && fd <= STDERR_FILENO)
        moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (moved >= 0 || fd <= STDERR_FILENO) {
        close(fd);
        fd = moved;
    }
    *channel = identify(fd);
    if (channel->fd < 0 && fd >= 0)
        close(fd);
}

int sea_os_channel_send(const struct sea_channel *channel, const void *message, size_t bytes, int attached_fd)
{
    if (!sea_os_channel_is_ours(channel))
        return -EBADF;
    struct iovec part = { (void *)message, bytes };
    struct msghdr header = { .msg_iov = &part, .msg_iovlen = 1 };
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof(int))] = { 0 };
    if (attached_fd >= 0) {
        header.msg_control = space;
        header.msg_controllen = sizeof(space);
        struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        rights->cmsg_len = CMSG_LEN(sizeof(int));
        memcpy(CMSG_DATA(rights), &attached_fd, sizeof(int));
    }
    return sendmsg(channel->fd, &header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int sea_os_socket_pair(int *other)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) < 0)
        return -errno;
    *other = pair[1];
    return pair[0];
}

bool sea_os_reserve_in_flight(const struct sea_endpoint *endpoint, bool may_wait)
{
    char path[SEA_ENDPOINT_BYTES + sizeof(SEA_IN_FLIGHT_SUFFIX)];
    size_t length = strlen(endpoint->path);
    memcpy(path, endpoint->path, length);
    memcpy(path + length, SEA_IN_FLIGHT_SUFFIX, sizeof(SEA_IN_FLIGHT_SUFFIX));
    /* Being a reader too rules out SIGPIPE. */
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW), count = 0;
    if (fd < 0)
        return true;
    struct stat status;
    for (int naps = 0; describe(fd, &status) && S_ISFIFO(status.st_mode) && ioctl(fd, FIONREAD, &count) == 0; naps++) {
        if (count < SEA_MAX_IN_FLIGHT) {
            count = write(fd, "", 1) == 1 ? 0 : SEA_MAX_IN_FLIGHT;
            break;
        }
        /* A daemon that is only slow has lately made room for someone else. */
        if (!may_wait || naps == MOST_NAPS || time(NULL) - status.st_mtime >= STOPPED_AFTER_SECONDS)
            break;
        poll(NULL, 0, NAP_MS);
    }
    close(fd);
    return count < SEA_MAX_IN_FLIGHT;
}

bool sea_os_channel_is_hung_up(const struct sea_channel *channel)
{
    struct pollfd watch = { .fd = channel->fd, .events = POLLRDHUP };
    return !sea_os_channel_is_ours(channel) || poll(&watch, 1, 0) > 0;
}

void sea_os_channel_close(struct sea_channel *channel)
{
    if (sea_os_channel_is_ours(channel))
        close(channel->fd);
    channel->fd = -1;
}
