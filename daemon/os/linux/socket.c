#include "daemon/os/os.h"

#include "base/memory.h"
#include "base/os.h"
#include "daemon/os/linux/files.h"
#include "daemon/os/linux/systemd.h"
#include "daemon/os/socket_in_use.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static int in_flight = -1; /* the FIFO of SEA_IN_FLIGHT_SUFFIX */

static void open_in_flight(const char *socket_path)
{
    char *path = sea_asprintf("%s" SEA_IN_FLIGHT_SUFFIX, socket_path);
    unlink(path);
    mode_t mask = umask(0);
    if (mkfifo(path, 0666) == 0)
        in_flight = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    umask(mask);
    free(path);
}

static void open_in_flight_beside(int listener)
{
    struct sockaddr_un address = { 0 };
    if (getsockname(listener, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) - 1 }) == 0 &&
        *address.sun_path)
        open_in_flight(address.sun_path);
}

static void note_arrivals(size_t count)
{
    static char bytes[64 << 10]; /* all that a FIFO holds */
    if (in_flight >= 0 && read(in_flight, bytes, SEA_MIN(count, sizeof(bytes))) < 0)
        return;
}

static int clear_the_way(const char *path, struct sea_error *error)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return 0;
    if (!S_ISSOCK(status.st_mode))
        return sea_fail(error, "%s exists and is not a socket; choose another path with --socket", path);
    if (sea_check_socket_unused(path, error) < 0)
        return -1;
    unlink(path);
    return 0;
}

int sea_os_listen(const char *path, bool *is_own, struct sea_error *error)
{
    int passed = sd_listen_fds(true);
    *is_own = passed < 1;
    if (!*is_own) {
        if (passed > 1 && sd_is_fifo(SD_LISTEN_FDS_START + 1, NULL) > 0)
            in_flight = SD_LISTEN_FDS_START + 1;
        else
            open_in_flight_beside(SD_LISTEN_FDS_START);
        for (int i = 0; i < passed; i++) /* systemd makes them all blocking */
            fcntl(SD_LISTEN_FDS_START + i, F_SETFL, O_NONBLOCK);
        return SD_LISTEN_FDS_START;
    }
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    if (!*path || snprintf(address.sun_path, sizeof(address.sun_path), "%s", path) >= (int)sizeof(address.sun_path))
        return sea_fail(error, "a socket's path has from 1 to %zu bytes; choose another with --socket",
                        sizeof(address.sun_path) - 1);
    char *copy = sea_strdup(path);
    int rc = sea_make_folders(dirname(copy), 0755, error);
    free(copy);
    if (rc < 0)
        return sea_fail(error, "%s; choose another path with --socket", error->text);
    if (clear_the_way(path, error) < 0)
        return -1;

    open_in_flight(path);
    /* Any local process may send events. What its user may ask for is decided for each request. */
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    mode_t mask = umask(0111);
    rc = bind(fd, (struct sockaddr *)&address, sizeof(address));
    umask(mask);
    if (rc == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    sea_error_set(error, "cannot listen on %s: %s; choose another path with --socket", path, strerror(errno));
    sea_os_close(fd);
    return -1;
}

void sea_os_forget_socket(const char *path)
{
    char *fifo = sea_asprintf("%s" SEA_IN_FLIGHT_SUFFIX, path);
    unlink(fifo);
    free(fifo);
    unlink(path);
}

size_t sea_os_queue_limit(void)
{
    char *text = sea_read_file("/proc/sys/net/core/somaxconn", 32, NULL);
    size_t limit = text ? strtoul(text, NULL, 10) : SOMAXCONN;
    free(text);
    return SEA_MIN(limit, SOMAXCONN);
}

int sea_os_accept(int listener)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    int rc = fd < 0 ? -errno : fd;
    if (rc == -EAGAIN) /* which also forgets those that were never sent, or never read */
        note_arrivals(SIZE_MAX);
    return rc;
}

ssize_t sea_os_send(int fd, const void *bytes, size_t size)
{
    ssize_t sent = send(fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    return sent < 0 ? -errno : sent;
}

ssize_t sea_os_receive(int fd, void *bytes, size_t size, int *attached)
{
    /* Room for all that a message can carry: the kernel would close any more in this thread, which may have to wait. */
    enum { MAX_PASSED = 253 };
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(MAX_PASSED * sizeof(int))];
    struct iovec part = { bytes, size };
    struct msghdr header = { .msg_iov = &part, .msg_iovlen = 1, .msg_control = space, .msg_controllen = sizeof(space) };
    ssize_t received = recvmsg(fd, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (received < 0)
        return -errno;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
    bool has_rights = rights && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS;
    for (size_t i = 0; has_rights && CMSG_LEN((i + 1) * sizeof(int)) <= rights->cmsg_len; i++) {
        int passed;
        note_arrivals(1);
        memcpy(&passed, CMSG_DATA(rights) + i * sizeof(int), sizeof(passed));
        if (*attached < 0)
            *attached = passed;
        else
            sea_os_close(passed);
    }
    return received;
}
