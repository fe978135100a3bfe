/* Built into the collector too: libc alone, and no allocation. */
#include "proto/environment.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static bool set_path(struct sea_endpoint *endpoint, const char *start, const char *rest, bool must_be_own)
{
    endpoint->must_be_own = must_be_own;
    return snprintf(endpoint->path, sizeof(endpoint->path), "%s%s", start, rest) < (int)sizeof(endpoint->path);
}

size_t sea_find_endpoints(struct sea_endpoint out[SEA_MAX_ENDPOINTS])
{
    const char *named = secure_getenv("SEATRACE_SOCKET");
    if (named && *named)
        return set_path(out, named, "", false) ? 1 : 0;

    size_t count = 0;
    const char *runtime = secure_getenv("XDG_RUNTIME_DIR");
    if (runtime && *runtime && set_path(out, runtime, "/seatrace/socket", true))
        count++;
    set_path(&out[count], "/run", "/seatrace/socket", false);
    return count + 1;
}

static int check_owner(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return -errno;
    return peer.uid == geteuid() ? 0 : -EPERM;
}

int sea_endpoint_connect(const struct sea_endpoint *endpoint)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    _Static_assert(sizeof(address.sun_path) == sizeof(endpoint->path), "a path that fits one fits the other");
    memcpy(address.sun_path, endpoint->path, sizeof(address.sun_path));

    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -errno;
    int rc = connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ? -errno : 0;
    if (rc == 0 && endpoint->must_be_own)
        rc = check_owner(fd);
    if (rc == 0)
        return fd;
    close(fd);
    return rc;
}

const char *sea_ways_to_start(void)
{
    return "'systemctl start seatraced' or 'seatraced &'";
}

bool sea_find_variable(const char *name, char *value, size_t capacity)
{
    const char *text = secure_getenv(name);
    return text && *text && (size_t)snprintf(value, capacity, "%s", text) < capacity;
}
