#include "client/collector/native/linux/channel_helper.h"

#include "client/collector/seapi/linux/seapi.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

void sea_os_begin_blocking(struct sea_blocking *blocking)
{
    blocking->saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &blocking->cancel_state);
}

void sea_os_end_blocking(const struct sea_blocking *blocking)
{
    pthread_setcancelstate(blocking->cancel_state, NULL);
    errno = blocking->saved_errno;
}

int sea_os_start_channel_helper(struct sea_channel *helper)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    int rc = sea_os_start_helper(SEA_CHANNEL_HELPER_COMMAND, ends[1]);
    close(ends[1]);
    if (rc == 0)
        sea_os_channel_adopt(helper, ends[0]);
    else
        close(ends[0]);
    return rc;
}

int sea_os_ask_channel_helper(const struct sea_channel *helper, const struct sea_channel_request *request,
                              int attached_fd, struct sea_channel_reply *reply)
{
    int rc = sea_os_channel_send(helper, request, sizeof(*request), attached_fd);
    if (rc < 0)
        return rc;
    ssize_t bytes = TEMP_FAILURE_RETRY(recv(helper->fd, reply, sizeof(*reply), 0));
    reply->text[sizeof(reply->text) - 1] = '\0';
    return bytes == (ssize_t)sizeof(*reply) ? 0 : -ECONNRESET;
}

bool sea_os_is_open(int fd)
{
    int saved = errno;
    bool is_open = fcntl(fd, F_GETFD) >= 0;
    errno = saved;
    return is_open;
}
