#include "daemon/os/socket_in_use.h"

#include "daemon/os/os.h"
#include "proto/environment.h"

#include <errno.h>

int sea_check_socket_unused(const char *path, struct sea_error *error)
{
    struct sea_endpoint endpoint = { 0 };
    snprintf(endpoint.path, sizeof(endpoint.path), "%s", path);
    int fd = sea_endpoint_connect(&endpoint);
    sea_os_close(fd);
    if (fd >= 0 || fd == -EAGAIN)
        return sea_fail(
            error, "a daemon is listening on %s already; use that one, or choose another path with --socket", path);
    return -fd;
}
