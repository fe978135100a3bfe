#include "client/collector/core/greeting.h"

#include <errno.h>

enum { SLOW_TRY_MS = 30 };

static struct sea_endpoint endpoints[SEA_MAX_ENDPOINTS];
static size_t endpoint_count;
static struct sea_hello hello = {
    .magic = { 'S', 'E', 'A', 'T', 'R', 'A', 'C', 'E' },
    .abi_version = SEA_ABI_VERSION,
    .size_bytes = sizeof(hello),
};
static struct sea_link *ancestor; /* its socket and its control block, until this process has its own */
static bool is_reported;          /* to the ancestor's daemon, as not recorded */
static const struct sea_endpoint *reached;
const struct sea_endpoint *(*sea_own_daemon_hook)(void);

void sea_greeting_set_up(void)
{
    /* Read once: getenv() is not safe later, beside the program's setenv(). */
    endpoint_count = sea_find_endpoints(endpoints);
    hello.rank = sea_find_rank();
    hello.own_pid = sea_os_pid();
    sea_os_process_name(hello.name);
}

static int find_daemon(bool is_first_try)
{
    if (sea_own_daemon_hook && (reached = sea_own_daemon_hook()))
        return *reached->path ? sea_endpoint_connect(reached) : -ENOENT;
    for (size_t i = 0; i < endpoint_count; i++) {
        int fd = sea_endpoint_connect(reached = &endpoints[i]);
        if (fd >= 0)
            return fd;
        if (fd == -EMFILE || fd == -ENFILE || fd == -EAGAIN) /* there may well be a daemon */
            hello.earlier_errno = -fd;
        if (is_first_try)
            sea_os_debug(endpoints[i].path, -fd);
    }
    return -1;
}

/* If this fails too, the daemon hangs up or has gone, and the link is given up like any other. */
static void splice_region(struct sea_link *link, int region_fd)
{
    hello.region_errno = SEA_HELLO_SPLICED;
    if (sea_os_channel_send(&link->channel, &hello, sizeof(hello), -1) == 0)
        sea_os_region_splice(&link->region, region_fd, &link->channel);
}

/* Even without a region the daemon is told, so that it can say that this process's events are missing. */
static bool greet(struct sea_link *link, bool is_first_try, bool has_place)
{
    int region_fd = sea_os_region_create(&link->region);
    hello.region_errno = region_fd < 0 ? -region_fd : 0;
    hello.block_count = link->region.layout.block_count;
    if (region_fd < 0) {
        sea_os_debug("cannot share memory with the daemon", -region_fd);
        sea_os_channel_send(&link->channel, &hello, sizeof(hello), -1);
        return false;
    }

    struct sea_control *control = link->region.control;
    control->groups = SEA_DEFAULT_GROUPS;
    control->buffer_words = SEA_DEFAULT_BUFFER_BYTES / 8;
    control->features = SEA_TAKES_COLD_BLOCKS | SEA_TELLS_OF_RESUME;
    control->image = sea_os_image();
    /* Only a first try waits for the answer. */
    if (!is_first_try || !has_place || !sea_offer_inheritance(&link->publisher, ancestor ? &ancestor->publisher : NULL))
        sea_publish_rest(&link->publisher);
    if (!has_place || sea_os_channel_send(&link->channel, &hello, sizeof(hello), region_fd) < 0)
        splice_region(link, region_fd);
    sea_os_close(region_fd);
    hello.earlier_errno = 0;
    return true;
}

/* A child can be where the socket's path is not, as after chroot(). It then sends a socket down its parent's. */
static bool greet_through_ancestor(struct sea_link *link, bool is_first_try)
{
    int far_end;
    if (!ancestor || !sea_os_channel_is_ours(&ancestor->channel) || sea_os_channel_is_hung_up(&ancestor->channel))
        return false;
    int fd = sea_os_socket_pair(&far_end);
    if (fd < 0)
        return false;
    sea_os_channel_adopt(&link->channel, fd);
    bool has_region = greet(link, is_first_try, true);
    const struct sea_notice notice = { .kind = SEA_NOTICE_CHILD };
    bool is_sent = sea_os_channel_send(&ancestor->channel, &notice, sizeof(notice), far_end) == 0;
    sea_os_close(far_end);
    is_reported |= is_sent;
    if (has_region && is_sent)
        return true;
    if (has_region)
        sea_os_region_release(&link->region);
    sea_os_channel_close(&link->channel);
    return false;
}

void sea_report_to_ancestor(void)
{
    struct sea_control *control = ancestor ? ancestor->region.control : NULL;
    if (control && !is_reported && control->groups)
        atomic_fetch_add_explicit(&control->tallies[SEA_TALLY_UNRECORDED_CHILD], 1, memory_order_relaxed);
    is_reported = true;
}

static void forget_ancestor(void)
{
    if (!ancestor)
        return;
    sea_os_channel_close(&ancestor->channel);
    sea_os_region_disown(&ancestor->region, true);
    ancestor = NULL;
}

static enum sea_greeting reach_daemon(struct sea_link *link, bool is_first_try)
{
    uint32_t began_ms = sea_os_coarse_ms();
    int fd = find_daemon(is_first_try);
    if (fd < 0) {
        if (!hello.earlier_errno && greet_through_ancestor(link, is_first_try))
            return SEA_REGION_SENT;
        sea_report_to_ancestor();
        /* Windows waits a little for a busy pipe, which must not add up while the daemon is stuck. */
        bool has_waited = hello.earlier_errno == EAGAIN && sea_os_coarse_ms() - began_ms >= SLOW_TRY_MS;
        return has_waited ? SEA_DAEMON_IS_BUSY : SEA_NO_DAEMON;
    }
    sea_os_channel_adopt(&link->channel, fd);
    bool has_place = sea_os_reserve_in_flight(reached, is_first_try);
    if (greet(link, is_first_try, has_place))
        return has_place ? SEA_REGION_SENT : SEA_REGION_SPLICED;
    sea_os_channel_close(&link->channel);
    return SEA_NO_REGION_SENT;
}

enum sea_greeting sea_greet(struct sea_link *link, bool is_first_try)
{
    enum sea_greeting result = reach_daemon(link, is_first_try);
    if (result >= SEA_REGION_SPLICED)
        forget_ancestor();
    return result;
}

bool sea_greet_again(struct sea_channel *channel)
{
    int fd = reached ? sea_endpoint_connect(reached) : -1;
    if (fd < 0)
        return false;
    sea_os_channel_adopt(channel, fd);
    hello.region_errno = SEA_HELLO_AGAIN;
    return sea_os_channel_send(channel, &hello, sizeof(hello), -1) == 0;
}

void sea_greet_only(const struct sea_endpoint *endpoint)
{
    endpoints[0] = *endpoint;
    endpoint_count = 1;
}

const struct sea_endpoint *sea_greeted_endpoint(void)
{
    return reached;
}

void sea_greeting_after_fork(struct sea_link *inherited, bool was_parent_seen)
{
    ancestor = inherited ? inherited : ancestor;
    if (was_parent_seen || !hello.forked_from) /* the daemon never saw the middle process of a double fork */
        hello.forked_from = hello.own_pid;
    is_reported = false;
    hello.earlier_errno = 0;
    hello.own_pid = sea_os_pid();
}
