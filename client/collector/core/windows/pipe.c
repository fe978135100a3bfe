/* The pipe to the daemon: see proto/windows/pipe.h. A process has one at a time, and the process lock guards it.
 *
 * With the daemon stopped, a new process waits 0.5 s at its first call and 2 s at its exit. Once all the pipe's
 * instances are taken, each try waits 50 ms and comes 4 s after the last. */
#include "proto/windows/pipe.h"
#include "client/collector/core/os.h"

#include <errno.h>
#include <string.h>

_Static_assert(sizeof(struct sea_alarm) >= sizeof(OVERLAPPED) && SEA_ALARM_PENDING == STATUS_PENDING, "its status");
_Static_assert(SEA_EXIT_TIMEOUT_US == SEA_EXIT_PATIENCE_MS * 1000, "as the handshake says");

struct sea_alarm sea_os_alarm = { SEA_ALARM_PENDING };
static bool is_armed;
static HANDLE offered_section;

/* Nothing ever waits for a write, so all that it uses has to last. */
static struct outbox {
    OVERLAPPED write;
    char bytes[sizeof(struct sea_hello) + sizeof(sea_handle_value)];
} for_hello, for_notices;

void sea_os_close(int fd)
{
    CloseHandle(sea_handle_of(fd));
}

/* Programs for Windows do not close handles that they were never given. */
bool sea_os_channel_is_ours(const struct sea_channel *channel)
{
    return channel->fd >= 0;
}

void sea_os_channel_adopt(struct sea_channel *channel, int fd)
{
    *channel = (struct sea_channel){ .fd = fd };
}

/* A read of an earlier pipe may still end in the same OVERLAPPED, which only brings a needless look. */
static bool arm(const struct sea_channel *channel)
{
    static char never_sent;
    is_armed = true;
    if (ReadFile(sea_handle_of(channel->fd), &never_sent, 1, NULL, (OVERLAPPED *)&sea_os_alarm) ||
        GetLastError() == ERROR_IO_PENDING)
        return true;
    __atomic_store_n(&sea_os_alarm.status, 0, __ATOMIC_RELAXED); /* a call that fails at once leaves it as pending */
    return false;
}

bool sea_os_answer_alarm(const struct sea_channel *channel)
{
    if (!channel)
        __atomic_store_n(&sea_os_alarm.status, SEA_ALARM_PENDING, __ATOMIC_RELAXED);
    return channel && !(is_armed && sea_os_alarm_is_quiet()) && !arm(channel);
}

int sea_os_channel_send(const struct sea_channel *channel, const void *message, size_t bytes, int attached_fd)
{
    struct outbox *outbox = bytes == sizeof(struct sea_hello) ? &for_hello : &for_notices;
    if (channel->fd < 0)
        return -EBADF;
    if (outbox == &for_notices && !HasOverlappedIoCompleted(&outbox->write))
        return -EAGAIN;
    memcpy(outbox->bytes, message, bytes);
    if (attached_fd >= 0) {
        /* Without it the daemon hangs up, and the link is given up like any other. */
        DuplicateHandle(GetCurrentProcess(), sea_handle_of(attached_fd), GetCurrentProcess(), &offered_section, 0,
                        FALSE, DUPLICATE_SAME_ACCESS);
        memcpy(outbox->bytes + bytes, &(sea_handle_value){ HandleToULong(offered_section) }, sizeof(sea_handle_value));
        bytes += sizeof(sea_handle_value);
    }
    if (WriteFile(sea_handle_of(channel->fd), outbox->bytes, (DWORD)bytes, NULL, &outbox->write) ||
        GetLastError() == ERROR_IO_PENDING)
        return 0;
    outbox->write.Internal = 0;
    return -EPIPE;
}

/* No handle is ever in flight: the daemon copies it. */
bool sea_os_reserve_in_flight(const struct sea_endpoint *endpoint, bool may_wait)
{
    (void)endpoint;
    (void)may_wait;
    return true;
}

bool sea_os_channel_is_hung_up(const struct sea_channel *channel)
{
    return channel->fd < 0 || !PeekNamedPipe(sea_handle_of(channel->fd), NULL, 0, NULL, NULL, NULL);
}

/* Each handle is forgotten before it is closed, lest a thread that is killed in between leave it to be closed again. */
void sea_os_channel_close(struct sea_channel *channel)
{
    int fd = __atomic_exchange_n(&channel->fd, -1, __ATOMIC_SEQ_CST);
    HANDLE section = __atomic_exchange_n(&offered_section, NULL, __ATOMIC_SEQ_CST);
    if (fd >= 0)
        sea_os_close(fd);
    if (section)
        CloseHandle(section);
    is_armed = false;
    for_notices.write.Internal = 0;
    sea_os_answer_alarm(NULL);
}
