#include "client/collector/core/link.h"

#include "client/collector/core/process.h"
#include "proto/environment.h"

#include <errno.h>
#include <string.h>

enum { LONGEST_RETRY_MS = 64000, SLOW_TRY_MS = 30, BUSY_RETRY_MS = 4000, RECONNECT_TIMEOUT_US = 500000 };

static struct sea_endpoint endpoints[SEA_MAX_ENDPOINTS];
static size_t endpoint_count;
static struct sea_hello hello = {
    .magic = { 'S', 'E', 'A', 'T', 'R', 'A', 'C', 'E' },
    .abi_version = SEA_ABI_VERSION,
    .size_bytes = sizeof(hello),
};
static struct sea_link *_Atomic current;
static struct sea_link *newest;
static struct sea_link *ancestor; /* its socket and its control block, until this process has its own */
static bool is_reported;          /* to the ancestor's daemon, as not recorded */
static bool is_turned_away;       /* too many descriptors were in flight */
static const struct sea_endpoint *reached;
const struct sea_endpoint *(*sea_own_daemon_hook)(void);
static bool is_set_up, has_tried;
static uint32_t tried_at_ms, retry_ms = SEA_RETRY_MS;

void sea_link_set_up(void)
{
    /* Read once: getenv() is not safe later, beside the program's setenv(). */
    endpoint_count = sea_find_endpoints(endpoints);
    hello.rank = sea_find_rank();
    hello.own_pid = sea_os_pid();
    sea_os_process_name(hello.name);
    is_set_up = true;
}

struct sea_link *sea_link_current(void)
{
    return current;
}

bool sea_link_commit(struct sea_link *link, size_t offset, size_t bytes)
{
    return sea_os_commit(&link->region, offset, bytes) || sea_os_region_extend(&link->region, offset);
}

void sea_link_publish(void)
{
    if (current)
        sea_publish_rest(&current->publisher);
}

void sea_link_publish_missing(void)
{
    if (current)
        sea_publish_after_kill(&current->publisher);
}

static int find_daemon(void)
{
    if (sea_own_daemon_hook && (reached = sea_own_daemon_hook()))
        return *reached->path ? sea_endpoint_connect(reached) : -ENOENT;
    for (size_t i = 0; i < endpoint_count; i++) {
        int fd = sea_endpoint_connect(reached = &endpoints[i]);
        if (fd >= 0)
            return fd;
        if (fd == -EMFILE || fd == -ENFILE || fd == -EAGAIN) /* there may well be a daemon */
            hello.earlier_errno = -fd;
        if (!has_tried)
            sea_os_debug(endpoints[i].path, -fd);
    }
    return -1;
}

/* Even without a region the daemon is told, so that it can say that this process's events are missing. */
static bool greet(struct sea_link *link, bool may_send_region)
{
    int region_fd = may_send_region ? sea_os_region_create(&link->region) : -EAGAIN;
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
    if (has_tried || !sea_offer_inheritance(&link->publisher, ancestor ? &ancestor->publisher : NULL))
        sea_publish_rest(&link->publisher);
    int rc = sea_os_channel_send(&link->channel, &hello, sizeof(hello), region_fd);
    sea_os_close(region_fd);
    hello.earlier_errno = 0;
    if (rc < 0) { /* the daemon hangs up, or has gone, and the link is given up like any other */
        hello.region_errno = EAGAIN;
        sea_os_channel_send(&link->channel, &hello, sizeof(hello), -1);
    }
    return true;
}

/* A child can be where the socket's path is not, as after chroot(). It then sends a socket down its parent's. */
static bool greet_through_ancestor(struct sea_link *link)
{
    int far_end;
    if (!ancestor || !sea_os_channel_is_ours(&ancestor->channel) || sea_os_channel_is_hung_up(&ancestor->channel))
        return false;
    int fd = sea_os_socket_pair(&far_end);
    if (fd < 0)
        return false;
    sea_os_channel_adopt(&link->channel, fd);
    bool has_region = greet(link, true);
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

/* The last way to tell a daemon of a child that is missing from its sessions. */
static void report_to_ancestor(void)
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

static bool reach_daemon(struct sea_link *link)
{
    /* A stopped daemon's queue of connections must not fill up with tries. */
    bool has_place = is_turned_away && sea_os_reserve_in_flight(reached, false);
    if (is_turned_away && !has_place)
        return false;
    is_turned_away = false;
    uint32_t began_ms = sea_os_coarse_ms();
    int fd = find_daemon();
    if (fd < 0) {
        /* Windows waits a little for a busy pipe, which must not add up while the daemon is stuck. */
        bool has_waited = hello.earlier_errno == EAGAIN && sea_os_coarse_ms() - began_ms >= SLOW_TRY_MS;
        retry_ms = has_waited ? BUSY_RETRY_MS : SEA_RETRY_MS;
        if (!hello.earlier_errno && greet_through_ancestor(link))
            return true;
        report_to_ancestor();
        return false;
    }
    sea_os_channel_adopt(&link->channel, fd);
    is_turned_away = !has_place && !sea_os_reserve_in_flight(reached, !has_tried);
    if (greet(link, !is_turned_away))
        return true;
    sea_os_channel_close(&link->channel);
    return false;
}

static void connect_to_daemon(void)
{
    static struct sea_link *spare;
    if (!spare && !(spare = sea_allocate(sizeof(*spare)))) {
        report_to_ancestor();
        return;
    }
    *spare = (struct sea_link){ .publisher.region = &spare->region, .holders = 1, .older = newest };
    if (!reach_daemon(spare))
        return;
    forget_ancestor();
    struct sea_link *link = spare;
    spare = NULL;
    current = newest = link;
    sea_process_announce_change();
    sea_os_answer_alarm(&link->channel); /* which sets it; a pipe that is broken already sounds it */
    sea_os_debug("connected", 0);
    /* A process that is already at work is not held up. Without an answer it records, in case it is wanted. */
    if (!has_tried)
        sea_os_wait(&link->region.control->gate.generation, 0, SEA_ANSWER_TIMEOUT_US);
    sea_settle_inheritance(&link->publisher);
}

static void reconnect(struct sea_link *link)
{
    union sea_gate *gate = &link->region.control->gate;
    uint32_t generation = gate->generation;
    int fd = link == current && reached && !(gate->owner & SEA_OWNER_GONE) ? sea_endpoint_connect(reached) : -1;
    if (fd < 0)
        return;
    sea_os_channel_adopt(&link->channel, fd);
    hello.region_errno = SEA_HELLO_AGAIN;
    /* The daemon must have the connection before it reads a record that needs the module. */
    if (sea_os_channel_send(&link->channel, &hello, sizeof(hello), -1) == 0)
        sea_os_wait(&gate->generation, generation, RECONNECT_TIMEOUT_US);
}

int sea_link_send_module(struct sea_link *link, uint32_t definition, int fd)
{
    if (!sea_os_channel_is_ours(&link->channel))
        reconnect(link);
    if (reached && !sea_os_reserve_in_flight(reached, false))
        return -EAGAIN;
    return sea_os_channel_send(&link->channel, &(struct sea_notice){ SEA_NOTICE_MODULE, definition },
                               sizeof(struct sea_notice), fd);
}

void sea_link_release(struct sea_link *link)
{
    if (link && --link->holders == 0)
        sea_os_region_release(&link->region);
}

static void abandon(struct sea_link *link)
{
    sea_os_debug("the daemon has gone, or refused this process", 0);
    /* Each try copies all names and leaves a mapping behind, so one that is refused waits ever longer. */
    const struct sea_control *control = link->region.control;
    bool is_ours = sea_os_channel_is_ours(&link->channel);
    if (control->is_cut_off || (is_ours && !control->gate.generation)) {
        retry_ms = retry_ms < LONGEST_RETRY_MS ? 2 * retry_ms : retry_ms;
        tried_at_ms = sea_os_coarse_ms();
    } else {
        retry_ms = SEA_RETRY_MS;
        if (!is_ours) /* it was the program that hung up */
            tried_at_ms = sea_os_coarse_ms() - retry_ms;
    }
    current = NULL;
    sea_process_announce_change();
    sea_os_channel_close(&link->channel);
    /* A thread that sleeps for days would otherwise pin every page. */
    if (link->region.control->gate.owner & SEA_OWNER_GONE)
        sea_os_region_empty(&link->region);
    sea_link_release(link);
}

struct sea_link *sea_link_maintain(void)
{
    struct sea_link *link = current;
    bool has_died = sea_os_answer_alarm(link ? &link->channel : NULL);
    if (link) {
        union sea_gate *gate = &link->region.control->gate;
        if (has_died)
            gate->owner |= SEA_OWNER_GONE;
        if ((gate->owner & SEA_OWNER_GONE) || (gate->generation == 0 && sea_os_channel_is_hung_up(&link->channel)))
            abandon(link);
    }
    if (!current && (!has_tried || sea_os_coarse_ms() - tried_at_ms >= retry_ms)) {
        connect_to_daemon();
        has_tried = true;
        tried_at_ms = sea_os_coarse_ms();
    }
    sea_link_publish(); /* the daemon may have made room */
    return current;
}

bool sea_link_is_set_up(void)
{
    return is_set_up;
}

bool sea_link_start(void)
{
    if (!is_set_up)
        return false;
    struct sea_critical_section section;
    sea_lock(&section);
    sea_link_maintain();
    sea_unlock(&section);
    return true;
}

void sea_link_tally(enum sea_tally tally)
{
    struct sea_link *link = current;
    /* Epoch 0 is a child that still has its parent's link. */
    if (link && sea_process_epoch() && link->region.control->groups && !link->region.control->paused)
        atomic_fetch_add_explicit(&link->region.control->tallies[tally], 1, memory_order_relaxed);
}

void sea_link_connect_now(void)
{
    has_tried &= current != NULL;
    sea_link_maintain();
}

const struct sea_endpoint *sea_link_endpoint(void)
{
    return current ? reached : NULL;
}

void sea_link_use(const struct sea_endpoint *endpoint)
{
    endpoints[0] = *endpoint;
    endpoint_count = 1;
    is_turned_away = false;
    sea_link_connect_now();
}

void sea_link_after_fork(bool mid_call)
{
    for (struct sea_link *link = newest; link; link = link->older) {
        bool mapped = link->holders > 0;
        if (link == current && !mid_call) {
            ancestor = link;
        } else {
            sea_os_channel_close(&link->channel);
            sea_os_region_disown(&link->region, !(mapped && mid_call));
        }
        if (mapped && !mid_call)
            sea_os_region_release(&link->region);
    }
    if (newest || !hello.forked_from) /* the daemon never saw the middle process of a double fork */
        hello.forked_from = hello.own_pid;
    current = newest = NULL;
    has_tried = is_reported = is_turned_away = false;
    hello.earlier_errno = 0;
    hello.own_pid = sea_os_pid();
}
