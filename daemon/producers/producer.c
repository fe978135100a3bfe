/* A client's connection and life. attachment.c has its sessions. */
#include "daemon/producers/producer.h"

#include "base/memory.h"
#include "base/os.h"
#include "daemon/os/os.h"
#include "daemon/os/poll.h"
#include "daemon/producers/drain.h"
#include "daemon/producers/users.h"
#include "daemon/session/session.h"

#include <errno.h>
#include <utlist.h>

enum { NOTICES_PER_TURN = 16, MAX_MODULES = 512 };

static void free_client(void *context)
{
    struct sea_client *client = context;
    if (--client->open_lookouts == 0)
        free(client);
}

static void hang_up(struct sea_client *client)
{
    if (client->fd < 0)
        return;
    sea_lookout_close(client->socket_lookout, free_client);
    sea_os_close(client->fd);
    client->fd = -1;
    client->source.is_connected = false;
    client->hung_up_at = sea_now_ns();
}

static void keep_module(struct sea_client *client, uint32_t module, int fd)
{
    if (sea_map_count(&client->module_fds) < MAX_MODULES &&
        !sea_map_find(&client->module_fds, &module, sizeof(module)) &&
        sea_user_take_descriptors(client->daemon, client->user, 1))
        *(int *)sea_map_add(&client->module_fds, &module, sizeof(module), sizeof(fd)) = fd;
    else
        sea_os_close(fd);
}

/* False once the socket has ended. */
static bool read_notices(struct sea_client *client, int most)
{
    for (int i = 0; client->fd >= 0 && i < most; i++) {
        struct sea_notice notice;
        int attached_fd = -1;
        ssize_t received = sea_os_receive(client->fd, &notice, sizeof(notice), &attached_fd);
        if (received == -EAGAIN)
            break;
        if (received == sizeof(notice) && notice.kind == SEA_NOTICE_MODULE && attached_fd >= 0)
            keep_module(client, notice.definition, attached_fd);
        else
            sea_os_close(attached_fd);
        if (received != sizeof(notice))
            return false;
    }
    return client->fd >= 0;
}

/* The process sends a module before any record that needs it, so one that is missing may be waiting in the socket. */
static int module_fd(struct sea_source *source, uint32_t module)
{
    struct sea_client *client = (struct sea_client *)source;
    if (!sea_map_find(&client->module_fds, &module, sizeof(module)))
        read_notices(client, MAX_MODULES);
    const int *fd = sea_map_find(&client->module_fds, &module, sizeof(module));
    return fd ? *fd : -1;
}

static void on_socket(void *context, bool has_failed)
{
    struct sea_client *client = context;
    if (!read_notices(client, NOTICES_PER_TURN) || has_failed)
        hang_up(client);
    if (client->fd < 0 && client->source.peer.exit_fd < 0)
        sea_client_end(client, NULL);
    else
        sea_drain_wake(client);
}

static void on_process_end(void *context, bool has_failed)
{
    (void)has_failed;
    sea_client_end(context, NULL);
}

static struct sea_lookout *lookout(struct sea_client *client, int fd, sea_lookout_ready *on_ready)
{
    struct sea_lookout *made = sea_lookout_new(&client->daemon->loop, fd, client);
    sea_lookout_reads(made, on_ready);
    client->open_lookouts++;
    return made;
}

void sea_client_end(struct sea_client *client, const char *loss_reason)
{
    struct sea_daemon *daemon = client->daemon;
    if (loss_reason)
        sea_daemon_log(daemon, "process %d is cut off: %s", client->source.peer.process.pid, loss_reason);
    sea_client_detach_all(client, loss_reason);
    DL_DELETE(daemon->clients, client);
    client->source.region.control->is_cut_off = loss_reason != NULL;
    sea_os_region_unmap(&client->source.region);
    hang_up(client);
    if (client->exit_lookout)
        sea_lookout_close(client->exit_lookout, free_client);
    sea_peer_release(&client->source.peer);

    for (const int *fd = sea_map_first(&client->module_fds); fd; fd = sea_map_next(fd))
        sea_os_close(*fd);
    client->user->descriptors -= SEA_DESCRIPTORS_PER_CONNECTION + sea_map_count(&client->module_fds);
    client->user->memory_bytes -= client->charged_bytes;
    sea_map_clear(&client->module_fds);
    sea_definitions_release(&client->source.definitions);
    arrfree(client->rings);
}

/* After exec the same pid greets us again, and what it was before is over. */
static void end_earlier_life(struct sea_daemon *daemon, int32_t pid)
{
    struct sea_client *client, *next;
    DL_FOREACH_SAFE(daemon->clients, client, next) {
        if (client->source.peer.process.pid != pid || read_notices(client, MAX_MODULES))
            continue;
        hang_up(client);
        client->is_replaced = true;
        sea_client_end(client, NULL);
    }
}

/* Returns what its sessions call the loss, if the process cannot be recorded. */
static const char *map_region(struct sea_region *region, const struct sea_hello *hello_untrusted,
                              struct sea_offer offer, struct sea_error *error)
{
    if (hello_untrusted->abi_version != SEA_ABI_VERSION) {
        sea_error_set(error, "its collector speaks version %u and this daemon version %d; restart the older one",
                      hello_untrusted->abi_version, SEA_ABI_VERSION);
        return "version";
    }
    if (hello_untrusted->region_errno) {
        sea_error_set(error, "it could not make shared memory: %s", strerror(hello_untrusted->region_errno));
        return "no_memory";
    }
    if (hello_untrusted->block_count < SEA_MIN_BLOCKS || hello_untrusted->block_count > SEA_MAX_BLOCKS) {
        sea_error_set(error, "it states %u blocks of memory", hello_untrusted->block_count);
        return "malformed";
    }
    offer.layout = sea_layout_for(hello_untrusted->block_count);
    int rc = sea_os_region_map(region, &offer, error);
    return rc == 0 ? NULL : rc == -ESRCH ? "no_connection" : "malformed";
}

static void refuse(struct sea_daemon *daemon, int fd, struct sea_peer *peer, const char *reason,
                   const struct sea_error *error)
{
    struct sea_user *user = sea_user_of(daemon, peer->process.uid);
    if (uv_now(&daemon->loop) >= user->quiet_until_ms) { /* it will try again and again */
        sea_daemon_log(daemon, "process %d is refused: %s", peer->process.pid, error->text);
        user->quiet_until_ms = uv_now(&daemon->loop) + SEA_LOG_PAUSE_MS;
    }
    sea_sessions_miss(daemon, peer, fd, reason);
    user->descriptors -= SEA_DESCRIPTORS_PER_CONNECTION;
    sea_peer_release(peer);
    sea_os_close(fd);
}

void sea_client_open(struct sea_daemon *daemon, int fd, struct sea_peer peer, const struct sea_hello *hello_untrusted,
                     int region_fd)
{
    /* These only label the process, and the kernel's word replaces the name while it lives. */
    peer.process.name = sea_asprintf("%.*s", (int)sizeof(hello_untrusted->name), hello_untrusted->name);
    peer.process.rank = hello_untrusted->rank;
    struct sea_region region;
    struct sea_error error;
    const char *refusal = map_region(&region, hello_untrusted, (struct sea_offer){ &peer, fd, region_fd }, &error);
    sea_os_close(region_fd);
    if (refusal) {
        refuse(daemon, fd, &peer, refusal, &error);
        return;
    }
    end_earlier_life(daemon, peer.process.pid);
    sea_peer_watch(&peer, fd);

    struct sea_client *client = SEA_NEW(struct sea_client);
    client->source =
        (struct sea_source){ peer, region, .clock = &daemon->clock, .is_connected = true, .module_fd = module_fd };
    client->daemon = daemon;
    client->user = sea_user_of(daemon, peer.process.uid);
    client->forked_from = hello_untrusted->forked_from;
    client->fd = fd;
    DL_APPEND(daemon->clients, client);
    client->socket_lookout = lookout(client, fd, on_socket);
    if (peer.exit_fd >= 0)
        client->exit_lookout = lookout(client, peer.exit_fd, on_process_end);
    sea_client_attach_all(client);
    if (hello_untrusted->earlier_errno)
        SEA_EACH(attachment, client->attachments)
            sea_tap_miss_start(attachment->tap, "no_connection");
}
