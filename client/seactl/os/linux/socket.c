#include "client/seactl/os/os.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

static int transfer(int fd, char *bytes, size_t size, short direction, int patience_ms)
{
    while (size) {
        if (poll(&(struct pollfd){ fd, direction, 0 }, 1, patience_ms) == 0)
            return -ETIMEDOUT;
        ssize_t done = direction == POLLOUT ? send(fd, bytes, size, MSG_NOSIGNAL) : recv(fd, bytes, size, 0);
        if (done < 0 && (errno == EAGAIN || errno == EINTR))
            continue;
        if (done <= 0)
            return done < 0 ? -errno : -ECONNRESET;
        bytes += done;
        size -= (size_t)done;
    }
    return 0;
}

int sea_os_send_all(int fd, const void *bytes, size_t size, int patience_ms)
{
    return transfer(fd, (char *)bytes, size, POLLOUT, patience_ms);
}

int sea_os_receive(int fd, void *bytes, size_t size, int patience_ms)
{
    return transfer(fd, bytes, size, POLLIN, patience_ms);
}

void sea_os_disconnect(int fd)
{
    close(fd);
}
