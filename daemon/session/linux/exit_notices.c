#include "daemon/session/exit_notices.h"

#include "base/memory.h"
#include "daemon/sampling/access/linux/open.h"

#include <errno.h>
#include <linux/cn_proc.h>
#include <linux/connector.h>
#include <linux/netlink.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_PROCESSES = 65536, MAX_NOTICES_PER_READ = 1 << 14 };

struct sea_exit_notices {
    int fd;
    struct sea_map statuses; /* by pid, as wait() gives them */
};

struct sea_exit_notices *sea_exit_notices_open(void)
{
    struct utsname system;
    if (uname(&system) == 0 && strverscmp(system.release, "6.15") >= 0) /* a pidfd keeps the status */
        return NULL;
    int fd = sea_open(&(struct sea_open_request){ .kind = SEA_OPEN_EXIT_NOTICES, .uid = SEA_ANY_USER });
    if (fd < 0)
        return NULL;
    struct sea_exit_notices *notices = SEA_NEW(struct sea_exit_notices);
    notices->fd = fd;
    return notices;
}

void sea_exit_notices_close(struct sea_exit_notices *notices)
{
    if (!notices)
        return;
    close(notices->fd);
    sea_map_clear(&notices->statuses);
    free(notices);
}

static void take(struct sea_map *statuses, const struct proc_event *event)
{
    if (event->what == PROC_EVENT_FORK) { /* the pid is another's now */
        int *stale = sea_map_find(statuses, &event->event_data.fork.child_pid, sizeof(int32_t));
        if (stale)
            sea_map_remove(statuses, stale);
    } else if (event->what == PROC_EVENT_EXIT) {
        if (sea_map_count(statuses) == MAX_PROCESSES)
            sea_map_remove(statuses, sea_map_first(statuses));
        int *status = sea_map_find_or_add(statuses, &event->event_data.exit.process_tgid, sizeof(int32_t), sizeof(int));
        if (!WIFSIGNALED(*status))
            *status = (int)event->event_data.exit.exit_code;
    }
}

void sea_exit_notices_read(struct sea_exit_notices *notices)
{
    char headers[NLMSG_LENGTH(sizeof(struct cn_msg))];
    struct proc_event event;
    struct iovec parts[] = { { headers, sizeof(headers) }, { &event, sizeof(event) } };
    for (int i = 0; i < MAX_NOTICES_PER_READ; i++) {
        ssize_t bytes = recvmsg(notices->fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = SEA_COUNT(parts) }, 0);
        if (bytes == sizeof(headers) + sizeof(event))
            take(&notices->statuses, &event);
        else if (bytes < 0 && errno == ENOBUFS) /* a lost notice may have outdated any other */
            sea_map_clear(&notices->statuses);
        else if (bytes < 0)
            break;
    }
}

enum sea_exit_status sea_exit_notices_find(const struct sea_exit_notices *notices, int32_t pid, const char **cause)
{
    const int *status = sea_map_find(&notices->statuses, &pid, sizeof(pid));
    return status ? sea_exit_status_of(*status, cause) : SEA_EXIT_UNKNOWN;
}
