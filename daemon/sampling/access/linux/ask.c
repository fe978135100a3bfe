#include "daemon/sampling/access/linux/ask.h"

#include "base/linux/descriptors.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { OPENER_PATIENCE_MS = 10000, ANCESTOR_PATIENCE_MS = 1000 };

/* Returns 0, -ETIMEDOUT, or -EPIPE if the other side has hung up. */
static int receive(int socket, void *bytes, size_t size, int *fd, int patience_ms)
{
    if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ socket, POLLIN, 0 }, 1, patience_ms)) == 0)
        return -ETIMEDOUT;
    return sea_receive_with_fd(socket, bytes, size, fd, MSG_DONTWAIT) == (ssize_t)size ? 0 : -EPIPE;
}

static int connect_to_opener(uint64_t *challenge)
{
    const char *path = getenv(SEA_OPENER_VARIABLE);
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path ? path : SEA_OPENER_SOCKET);
    const struct timeval patience = { OPENER_PATIENCE_MS / 1000 };
    int opener = *address.sun_path ? socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0) : -1;
    if (opener < 0)
        return -1;
    setsockopt(opener, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    if (connect(opener, (struct sockaddr *)&address, sizeof(address)) == 0 &&
        receive(opener, challenge, sizeof(*challenge), &(int){ 0 }, OPENER_PATIENCE_MS) == 0)
        return opener;
    close(opener);
    return -1;
}

int sea_ask_opener(struct sea_open_request request, int refusal)
{
    static int opener = -1;
    static uint64_t challenge;
    /* The opener hangs up on a connection that is idle, so a second try has a new one. */
    for (int tries = 0, rc = -EPIPE; tries < 2 && rc == -EPIPE; tries++) {
        if (opener < 0 && (opener = connect_to_opener(&challenge)) < 0)
            break;
        request.version = SEA_OPENER_VERSION;
        request.challenge = challenge;
        int32_t result;
        int fd;
        sea_send_with_fd(opener, &request, sizeof(request), -1, 0);
        if ((rc = receive(opener, &result, sizeof(result), &fd, OPENER_PATIENCE_MS)) == 0)
            return fd >= 0 ? fd : result < 0 ? result : -EMFILE;
        close(opener);
        opener = -1;
    }
    return refusal;
}

int sea_ask_ancestor_for_memory(int32_t pid, int refusal)
{
    const char *number = getenv(SEA_ANCESTOR_VARIABLE);
    int ancestor = number ? (int)strtol(number, NULL, 10) : -1, fd;
    if (ancestor < 0 || sea_send_with_fd(ancestor, &pid, sizeof(pid), -1, MSG_DONTWAIT) < 0)
        return refusal;
    for (int32_t answered; receive(ancestor, &answered, sizeof(answered), &fd, ANCESTOR_PATIENCE_MS) == 0;) {
        if (answered == pid)
            return fd >= 0 ? fd : refusal;
        if (fd >= 0) /* a late answer to an earlier request */
            close(fd);
    }
    return refusal;
}
