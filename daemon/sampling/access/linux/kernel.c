#include "daemon/sampling/access/linux/kernel.h"

#include "base/memory.h"
#include "daemon/sampling/access/linux/request.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/cn_proc.h>
#include <linux/connector.h>
#include <linux/netlink.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NOTICE_BUFFER_BYTES = 4 << 20 };

static bool subscribe(int fd)
{
    const enum proc_cn_mcast_op operation = PROC_CN_MCAST_LISTEN;
    const struct cn_msg message = { .id = { CN_IDX_PROC, CN_VAL_PROC }, .len = sizeof(operation) };
    const struct nlmsghdr header = { NLMSG_LENGTH(sizeof(message) + sizeof(operation)), NLMSG_DONE };
    struct iovec parts[] = { { (void *)&header, sizeof(header) },
                             { (void *)&message, sizeof(message) },
                             { (void *)&operation, sizeof(operation) } };
    const struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = CN_IDX_PROC };
    return bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0 &&
           sendmsg(fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = SEA_COUNT(parts) }, 0) > 0;
}

/* A sandbox refuses in many ways, and the opener may succeed after any of them. */
int sea_open_exit_notices(void)
{
    struct stat pids;
    if (stat("/proc/self/ns/pid", &pids) < 0 || pids.st_ino != SEA_HOST_PID_NAMESPACE) /* they have the host's pids */
        return -EINVAL;
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_CONNECTOR);
    if (fd < 0)
        return -EACCES;
    const int bytes = NOTICE_BUFFER_BYTES;
    if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &bytes, sizeof(bytes)) < 0)
        setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof(bytes));
    if (subscribe(fd))
        return fd;
    close(fd);
    return -EACCES;
}

/* O_TRUNC would remove everybody's probes. */
static int open_probe_list(void)
{
    int fd = open("/sys/kernel/tracing/kprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
    return fd >= 0 ? fd : errno == ENOENT ? -ENOENT : -EACCES;
}

/* The list itself would let its holder probe anything. */
static int close_probe_list(int list)
{
    close(list);
    int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return fd >= 0 ? fd : -errno;
}

/* Each of these functions takes a struct filename, which begins with the kernel's copy of a path and the program's
 * pointer to it. A probe on the call's entry would miss every path whose page the program has not touched yet. */
int sea_add_path_probe(void)
{
    static const struct {
        const char *function;
        int argument;
    } places[] = { { "do_filp_open", 2 }, { "filename_lookup", 2 }, { "do_unlinkat", 2 }, { "do_mkdirat", 2 },
                   { "do_rmdir", 2 },     { "do_renameat2", 2 },    { "do_renameat2", 4 } };
    int list = open_probe_list();
    if (list < 0)
        return list;
    /* The kernel refuses a line that it has already, or whose function it lacks. */
    for (size_t i = 0; i < SEA_COUNT(places); i++)
        dprintf(list, "p:" SEA_PATH_PROBE " %s pointer=+%zu($arg%d) path=+0(+0($arg%d)):string\n", places[i].function,
                sizeof(void *), places[i].argument, places[i].argument);
    return close_probe_list(list);
}

int sea_remove_path_probe(void)
{
    int list = open_probe_list();
    if (list < 0)
        return list;
    dprintf(list, "-:" SEA_PATH_PROBE "\n");
    return close_probe_list(list);
}
