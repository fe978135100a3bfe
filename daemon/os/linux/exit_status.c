#include "daemon/os/exit_status.h"

#include "base/memory.h"
#include "base/os.h"

#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STAT_BYTES = 2048, STAT_STATE_FIELD = 3, STAT_EXIT_FIELD = 52, WANT_EXIT = 1 << 3 };

/* Linux 6.15's struct pidfd_info, which older headers lack. */
struct process_info {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t status;
};
#define GET_PROCESS_INFO _IOWR(0xff, 11, struct process_info)

/* Until its parent has collected it. The kernel shows other users a zero. */
static bool status_of_zombie(const struct sea_peer *peer, int *status)
{
    char *path = sea_asprintf("/proc/%d/stat", peer->process.pid), *text = sea_read_file(path, STAT_BYTES, NULL);
    const char *field = text ? strrchr(text, ')') : NULL;
    for (int number = STAT_STATE_FIELD; field && number <= STAT_EXIT_FIELD; number++)
        field = strchr(field + 1, ' ');
    *status = field ? (int)strtol(field, NULL, 10) : 0;
    bool is_shown = field && (*status || geteuid() == peer->process.uid);
    free(text);
    free(path);
    /* If the process still exists, then its pid was not another's. */
    return is_shown && (syscall(SYS_pidfd_send_signal, peer->exit_fd, 0, NULL, 0) == 0 || errno == EPERM);
}

static bool status_of_collected(const struct sea_peer *peer, int *status)
{
    struct process_info info = { .mask = WANT_EXIT };
    bool is_known = ioctl(peer->exit_fd, GET_PROCESS_INFO, &info) == 0 && (info.mask & WANT_EXIT);
    *status = info.status;
    return is_known;
}

enum sea_exit_status sea_peer_exit_status(const struct sea_peer *peer, const char **cause)
{
    if (sea_peer_is_alive(peer))
        return SEA_EXIT_NOT_YET;
    int status;
    if (peer->exit_fd < 0 || !(status_of_zombie(peer, &status) || status_of_collected(peer, &status)))
        return SEA_EXIT_UNKNOWN;
    return sea_exit_status_of(status, cause);
}

enum sea_exit_status sea_exit_status_of(int status, const char **cause)
{
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (!number || number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGPIPE)
        return SEA_EXIT_ORDERLY;
    *cause = strsignal(number);
    return SEA_EXIT_CRASHED;
}
