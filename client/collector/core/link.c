#include "client/collector/core/link.h"

#include "client/collector/core/process.h"

#include <errno.h>

enum { LONGEST_RETRY_MS = 64000, BUSY_RETRY_MS = 4000, RECONNECT_TIMEOUT_US = 500000, LONGEST_ANSWER_MS = 60000 };

static struct sea_link *_Atomic current;
static struct sea_link *newest;
static bool is_set_up, has_tried;
static uint32_t tried_at_ms, retry_ms = SEA_RETRY_MS, answer_timeout_us = SEA_ANSWER_TIMEOUT_US;

void sea_link_set_up(void)
{
    int32_t timeout_ms = sea_find_count(SEA_ANSWER_TIMEOUT_VARIABLE);
    if (timeout_ms >= 0)
        answer_timeout_us = 1000 * (uint32_t)(timeout_ms < LONGEST_ANSWER_MS ? timeout_ms : LONGEST_ANSWER_MS);
    sea_greeting_set_up();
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

static void connect_to_daemon(void)
{
    static struct sea_link *spare;
    if (!spare && !(spare = sea_allocate(sizeof(*spare)))) {
        sea_report_to_ancestor();
        return;
    }
    *spare = (struct sea_link){ .publisher.region = &spare->region, .holders = 1, .older = newest };
    enum sea_greeting greeting = sea_greet(spare, !has_tried);
    if (greeting <= SEA_DAEMON_IS_BUSY)
        retry_ms = greeting == SEA_NO_DAEMON ? SEA_RETRY_MS : BUSY_RETRY_MS;
    if (greeting < SEA_REGION_SPLICED)
        return;
    struct sea_link *link = spare;
    spare = NULL;
    current = newest = link;
    sea_process_announce_change();
    sea_os_answer_alarm(&link->channel); /* which sets it; a pipe that is broken already sounds it */
    sea_os_debug("connected", 0);
    /* A process that is already at work is not held up. Without an answer it records, in case it is wanted. */
    if (!has_tried && greeting == SEA_REGION_SENT)
        sea_os_wait(&link->region.control->gate.generation, 0, answer_timeout_us);
    sea_settle_inheritance(&link->publisher);
}

static void reconnect(struct sea_link *link)
{
    union sea_gate *gate = &link->region.control->gate;
    uint32_t generation = gate->generation;
    /* The daemon must have the connection before it reads a record that needs the module. */
    if (link == current && !(gate->owner & SEA_OWNER_GONE) && sea_greet_again(&link->channel))
        sea_os_wait(&gate->generation, generation, RECONNECT_TIMEOUT_US);
}

int sea_link_send_module(struct sea_link *link, uint32_t definition, int fd)
{
    if (!sea_os_channel_is_ours(&link->channel))
        reconnect(link);
    if (sea_greeted_endpoint() && !sea_os_reserve_in_flight(sea_greeted_endpoint(), false))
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
    return current ? sea_greeted_endpoint() : NULL;
}

void sea_link_use(const struct sea_endpoint *endpoint)
{
    sea_greet_only(endpoint);
    sea_link_connect_now();
}

void sea_link_after_fork(bool mid_call)
{
    for (struct sea_link *link = newest; link; link = link->older) {
        bool mapped = link->holders > 0;
        if (link != current || mid_call) {
            sea_os_channel_close(&link->channel);
            sea_os_region_disown(&link->region, !(mapped && mid_call));
        }
        if (mapped && !mid_call)
            sea_os_region_release(&link->region);
    }
    sea_greeting_after_fork(mid_call ? NULL : current, newest != NULL);
    current = newest = NULL;
    has_tried = false;
}
