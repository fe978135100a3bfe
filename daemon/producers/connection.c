#include "daemon/producers/connection.h"

#include "base/memory.h"
#include "base/os.h"
#include "daemon/os/log.h"
#include "daemon/os/os.h"
#include "daemon/os/poll.h"
#include "daemon/producers/attachment.h"

#include <errno.h>
#include <utlist.h>

enum { NOTICES_PER_TURN = 16, MAX_MODULES = 512 };

static void free_producer(void *context)
{
    struct sea_producer *producer = context;
    if (--producer->open_watchers == 0)
        free(producer);
}

static void hang_up(struct sea_producer *producer)
{
    if (producer->fd < 0)
        return;
    sea_poll_close(producer->socket_watcher, free_producer);
    sea_os_close(producer->fd);
    producer->fd = -1;
    producer->state.is_connected = false;
    producer->hung_up_at = sea_now_ns();
}

static void keep_module(struct sea_producer *producer, uint32_t module, int fd)
{
    if (!producer->has_ended && sea_map_count(&producer->module_fds) < MAX_MODULES &&
        !sea_map_find(&producer->module_fds, &module, sizeof(module)) && sea_user_take_descriptors(producer->user, 1))
        *(int *)sea_map_add(&producer->module_fds, &module, sizeof(module), sizeof(fd)) = fd;
    else
        sea_os_close(fd);
}

/* It is opened later, as that may end the very producer that is being read. */
static void keep_child(struct sea_producer *producer, int fd)
{
    if (!sea_user_take_descriptors(producer->user, 1)) {
        sea_os_close(fd);
        if (!producer->has_ended)
            producer->state.region.control->tallies[SEA_TALLY_UNRECORDED_CHILD]++;
        return;
    }
    arrput(producer->all->arrivals, ((struct sea_arrival){ fd, producer->state.peer.process.uid }));
    sea_producers_wake(producer->all);
}

/* False once the socket has ended. */
static bool read_notices(struct sea_producer *producer, int most)
{
    for (int i = 0; producer->fd >= 0 && i < most; i++) {
        struct sea_notice notice;
        int attached_fd = -1;
        ssize_t received = sea_os_receive(producer->fd, &notice, sizeof(notice), &attached_fd);
        if (received == -EAGAIN)
            break;
        if (received == sizeof(notice) && notice.kind == SEA_NOTICE_MODULE && attached_fd >= 0)
            keep_module(producer, notice.definition, attached_fd);
        else if (received == sizeof(notice) && notice.kind == SEA_NOTICE_CHILD && attached_fd >= 0)
            keep_child(producer, attached_fd);
        else
            sea_os_close(attached_fd);
        if (received != sizeof(notice))
            return false;
    }
    return producer->fd >= 0;
}

/* The process sends a module before any record that needs it, so one that is missing may be waiting in the socket. */
static int module_fd(struct sea_producer_state *state, uint32_t module)
{
    struct sea_producer *producer = (struct sea_producer *)state;
    if (!sea_map_find(&producer->module_fds, &module, sizeof(module)))
        read_notices(producer, MAX_MODULES);
    const int *fd = sea_map_find(&producer->module_fds, &module, sizeof(module));
    return fd ? *fd : -1;
}

static void close_for_good(struct sea_producer *producer)
{
    producer->user->descriptors -= SEA_DESCRIPTORS_PER_CONNECTION;
    hang_up(producer);
}

static void let_go_of_ended(struct sea_producer *producer)
{
    DL_DELETE(producer->all->ended, producer);
    close_for_good(producer);
}

static void on_socket(void *context, bool has_failed)
{
    struct sea_producer *producer = context;
    bool is_over = !read_notices(producer, NOTICES_PER_TURN) || has_failed;
    if (producer->has_ended) {
        if (is_over)
            let_go_of_ended(producer);
        return;
    }
    if (is_over)
        hang_up(producer);
    if (producer->fd < 0 && producer->state.peer.exit_fd < 0)
        sea_producer_end(producer, NULL);
    else
        sea_producer_wake(producer);
}

static void on_process_end(void *context, bool has_failed)
{
    (void)has_failed;
    sea_producer_end(context, NULL);
}

static struct sea_poll *watcher(struct sea_producer *producer, int fd, sea_poll_ready *on_ready)
{
    struct sea_poll *made = sea_poll_new(producer->all->sessions->loop, fd, producer);
    sea_poll_reads(made, on_ready);
    producer->open_watchers++;
    return made;
}

void sea_producer_end(struct sea_producer *producer, const char *loss_reason)
{
    if (loss_reason)
        sea_log_info("process %d is cut off: %s", producer->state.peer.process.pid, loss_reason);
    sea_producer_detach(producer, NULL, NULL, loss_reason);
    DL_DELETE(producer->all->list, producer);
    producer->state.region.control->is_cut_off = loss_reason != NULL;
    const struct sea_region *region = &producer->state.region;
    producer->has_ended = true;
    bool has_children = !loss_reason && read_notices(producer, MAX_MODULES);
    /* A child keeps the control block mapped, and with it the whole file. */
    if (producer->is_replaced || (producer->state.peer.exit_fd >= 0 && !sea_peer_is_alive(&producer->state.peer)))
        sea_os_free_pages(sea_region_slot(region, 0), region->layout.size - region->layout.slots);
    sea_os_region_unmap(&producer->state.region);
    if (has_children)
        DL_APPEND(producer->all->ended, producer);
    else
        close_for_good(producer);
    if (producer->exit_watcher)
        sea_poll_close(producer->exit_watcher, free_producer);
    sea_peer_release(&producer->state.peer);

    for (const int *fd = sea_map_first(&producer->module_fds); fd; fd = sea_map_next(fd))
        sea_os_close(*fd);
    producer->user->descriptors -= sea_map_count(&producer->module_fds);
    producer->user->memory_bytes -= producer->charged_bytes;
    sea_map_clear(&producer->module_fds);
    sea_definitions_release(&producer->state.definitions);
    arrfree(producer->rings);
}

/* After exec the same pid greets us again, and what it was before is over. */
static void end_earlier_life(struct sea_producers *producers, int32_t pid, uint32_t image)
{
    struct sea_producer *producer, *next;
    DL_FOREACH_SAFE(producers->list, producer, next) {
        if (producer->state.peer.process.pid != pid)
            continue;
        uint32_t earlier_image = producer->state.region.control->image;
        if (!read_notices(producer, MAX_MODULES))
            hang_up(producer);
        else if (image && earlier_image && image != earlier_image) /* a child holds its socket */
            producer->hung_up_at = sea_now_ns();
        else
            continue;
        producer->is_replaced = true;
        sea_producer_end(producer, NULL);
    }
}

void sea_producers_replace_socket(struct sea_producers *producers, int fd, struct sea_peer *peer)
{
    sea_user_of(&producers->users, peer->process.uid)->descriptors -= SEA_DESCRIPTORS_PER_CONNECTION;
    struct sea_producer *producer;
    DL_SEARCH_SCALAR(producers->list, producer, state.peer.process.pid, peer->process.pid);
    sea_peer_release(peer);
    if (!producer || !sea_peer_is_alive(&producer->state.peer)) {
        sea_os_close(fd);
        return;
    }
    read_notices(producer, MAX_MODULES);
    hang_up(producer);
    producer->fd = fd;
    producer->state.is_connected = true;
    producer->socket_watcher = watcher(producer, fd, on_socket);
    sea_producer_apply(producer);
    sea_os_wake(&producer->state.region.control->gate.generation);
}

void sea_producer_start(struct sea_producers *producers, int fd, struct sea_peer peer, struct sea_region region,
                        const struct sea_hello *hello_untrusted)
{
    end_earlier_life(producers, peer.process.pid, region.control->image);
    sea_peer_watch(&peer, fd);

    struct sea_producer *producer = SEA_NEW(struct sea_producer);
    producer->state = (struct sea_producer_state){ peer, region, .clock = &producers->clock, .is_connected = true,
                                                   .module_fd = module_fd };
    producer->all = producers;
    producer->user = sea_user_of(&producers->users, peer.process.uid);
    producer->forked_from = hello_untrusted->forked_from;
    producer->fd = fd;
    DL_APPEND(producers->list, producer);
    producer->socket_watcher = watcher(producer, fd, on_socket);
    if (peer.exit_fd >= 0)
        producer->exit_watcher = watcher(producer, peer.exit_fd, on_process_end);
    sea_producer_inherit(producer);
    sea_producer_attach_all(producer);
    if (hello_untrusted->earlier_errno)
        SEA_EACH(attachment, producer->attachments)
            sea_ingest_miss_start(attachment->ingest, "no_connection");
}

void sea_producers_read_sockets(struct sea_producers *producers)
{
    for (struct sea_producer *producer = producers->list; producer; producer = producer->next)
        read_notices(producer, MAX_MODULES);
    for (struct sea_producer *producer = producers->ended; producer; producer = producer->next)
        read_notices(producer, MAX_MODULES);
}

void sea_producers_disconnect(struct sea_producers *producers)
{
    while (producers->list)
        sea_producer_end(producers->list, NULL);
    struct sea_producer *producer, *next;
    DL_FOREACH_SAFE(producers->ended, producer, next)
        close_for_good(producer);
    producers->ended = NULL;
    SEA_EACH(arrival, producers->arrivals)
        sea_os_close(arrival->fd);
    arrfree(producers->arrivals);
}
