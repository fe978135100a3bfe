#include "daemon/server/server.h"

#include "base/memory.h"
#include "daemon/os/os.h"
#include "daemon/os/poll.h"
#include "daemon/producers/admission.h"
#include "daemon/server/control.h"

#include <errno.h>
#include <utlist.h>

enum {
    ACCEPTS_PER_TURN = 32,
    SWEEP_MS = 250,
    PATIENCE_MS = 10000, /* for a peer that neither finishes its message nor reads ours */
    HELLO_PREFIX_BYTES = offsetof(struct sea_hello, block_count),
    MAX_HELLO_BYTES = 1024,
};

struct sea_connection {
    struct sea_request request; /* first, so that it leads to its connection */
    struct sea_server *server;
    struct sea_user *user;
    int fd, attached_fd;
    struct sea_poll *watcher;
    uint8_t *bytes; /* the message as it comes, and then the reply */
    size_t sent;
    uint64_t deadline_ms; /* 0 while it waits for us */
    struct sea_connection *prev, *next;
};

struct sea_server {
    struct sea_sessions *sessions;
    struct sea_producers *producers;
    int listener;
    size_t accepted_in_a_row, queue_limit;
    struct sea_poll *watcher;
    uv_timer_t sweep;
    bool is_stopping;
    struct sea_connection *connections;
};

static void free_connection(void *context)
{
    struct sea_connection *connection = context;
    arrfree(connection->bytes);
    free(connection);
}

/* Leaves the descriptors and the peer to the caller. */
static void let_go(struct sea_connection *connection)
{
    DL_DELETE(connection->server->connections, connection);
    sea_poll_close(connection->watcher, free_connection);
}

static void drop(struct sea_connection *connection)
{
    let_go(connection);
    sea_os_close(connection->fd);
    sea_os_close(connection->attached_fd);
    sea_peer_release(&connection->request.caller);
    connection->user->descriptors -= SEA_DESCRIPTORS_PER_CONNECTION;
}

static void on_listener(void *context, bool has_failed);

static void on_sweep(uv_timer_t *timer)
{
    struct sea_server *server = timer->data;
    struct sea_connection *connection, *next;
    DL_FOREACH_SAFE(server->connections, connection, next)
        if (connection->deadline_ms && connection->deadline_ms <= uv_now(timer->loop))
            drop(connection);
    if (server->listener >= 0)
        sea_poll_reads(server->watcher, on_listener);
    if (!server->connections)
        uv_timer_stop(timer);
}

static void sweep_soon(struct sea_server *server)
{
    if (!uv_is_active((uv_handle_t *)&server->sweep))
        uv_timer_start(&server->sweep, on_sweep, SWEEP_MS, SWEEP_MS);
}

static void on_writable(void *context, bool has_failed)
{
    struct sea_connection *connection = context;
    ssize_t sent = sea_os_send(connection->fd, connection->bytes + connection->sent,
                               arrlenu(connection->bytes) - connection->sent);
    connection->sent += (size_t)SEA_MAX(sent, 0);
    if (has_failed || (sent < 0 && sent != -EAGAIN) || connection->sent == arrlenu(connection->bytes) ||
        connection->server->is_stopping)
        drop(connection);
    else
        sea_poll_writes(connection->watcher, on_writable);
}

static void send_reply(struct sea_request *request, Sea__Ctl__Reply *reply)
{
    struct sea_connection *connection = (struct sea_connection *)request;
    reply->version = SEA__CTL__PROTOCOL__PROTOCOL_VERSION;
    size_t size = sea_framed_size(&reply->base);
    arrsetlen(connection->bytes, size);
    sea_frame(&reply->base, connection->bytes);
    connection->deadline_ms = uv_now(request->sessions->loop) + PATIENCE_MS;
    on_writable(connection, false);
}

static bool is_hello(const uint8_t *bytes)
{
    return memcmp(bytes, SEA_HELLO_MAGIC, SEA_FRAME_HEADER_BYTES) == 0;
}

/* The size of the message, as far as its start tells. 0 if it is none of ours. */
static size_t expected_bytes(const uint8_t *bytes)
{
    if (arrlenu(bytes) < SEA_FRAME_HEADER_BYTES)
        return SEA_FRAME_HEADER_BYTES;
    if (!is_hello(bytes))
        return sea_frame_size(bytes) <= SEA_MAX_REQUEST_BYTES ? SEA_FRAME_HEADER_BYTES + sea_frame_size(bytes) : 0;
    if (arrlenu(bytes) < HELLO_PREFIX_BYTES)
        return HELLO_PREFIX_BYTES;
    struct sea_hello prefix;
    memcpy(&prefix, bytes, HELLO_PREFIX_BYTES);
    bool is_valid = memcmp(prefix.magic, SEA_HELLO_MAGIC, sizeof(prefix.magic)) == 0 &&
                    prefix.size_bytes >= sizeof(prefix) && prefix.size_bytes <= MAX_HELLO_BYTES;
    return is_valid ? prefix.size_bytes : 0;
}

static void take_message(struct sea_connection *connection)
{
    if (is_hello(connection->bytes)) {
        struct sea_hello hello_untrusted;
        memcpy(&hello_untrusted, connection->bytes, sizeof(hello_untrusted));
        let_go(connection);
        sea_producer_open(connection->server->producers, connection->fd, connection->request.caller, &hello_untrusted,
                          connection->attached_fd);
        return;
    }
    sea_poll_stop(connection->watcher);
    connection->deadline_ms = 0;
    Sea__Ctl__Request *request =
        sea__ctl__request__unpack(NULL, sea_frame_size(connection->bytes), connection->bytes + SEA_FRAME_HEADER_BYTES);
    if (!request) {
        drop(connection);
        return;
    }
    sea_control_answer(&connection->request, request);
    sea__ctl__request__free_unpacked(request, NULL);
}

/* A process makes its memory between connecting and its hello, and then waits for the answer. Reading about it takes
 * as long as the first, and would be most of the second. */
static void describe_early(struct sea_connection *connection)
{
    struct sea_peer *peer = &connection->request.caller;
    if (peer->is_described || !connection->server->sessions->list)
        return;
    sea_peer_watch(peer, connection->fd);
    sea_peer_describe(peer);
}

static void on_readable(void *context, bool has_failed)
{
    struct sea_connection *connection = context;
    for (;;) {
        size_t held = arrlenu(connection->bytes), expected = expected_bytes(connection->bytes);
        if (expected && held == expected) {
            take_message(connection);
            return;
        }
        arrsetcap(connection->bytes, expected);
        ssize_t received = expected ? sea_os_receive(connection->fd, connection->bytes + held, expected - held,
                                                     &connection->attached_fd)
                                    : 0;
        if (received == -EAGAIN && !has_failed) {
            describe_early(connection);
            sea_poll_reads(connection->watcher, on_readable);
            return;
        }
        if (received <= 0) {
            drop(connection);
            return;
        }
        arrsetlen(connection->bytes, held + (size_t)received);
    }
}

void sea_server_adopt(struct sea_server *server, int fd)
{
    struct sea_peer peer;
    if (!sea_peer_identify(&peer, fd)) {
        sea_os_close(fd);
        return;
    }
    struct sea_user *user = sea_user_of(&server->producers->users, peer.process.uid);
    if (!sea_user_take_descriptors(user, SEA_DESCRIPTORS_PER_CONNECTION)) {
        uint8_t start[SEA_FRAME_HEADER_BYTES];
        int attached_fd = -1;
        if (sea_os_receive(fd, start, sizeof(start), &attached_fd) != sizeof(start) || is_hello(start))
            sea_sessions_miss(server->sessions, &peer, fd, "quota");
        sea_peer_release(&peer);
        sea_os_close(attached_fd);
        sea_os_close(fd);
        return;
    }
    struct sea_connection *connection = SEA_NEW(struct sea_connection);
    *connection =
        (struct sea_connection){ { server->sessions, server->producers, peer, send_reply },  server, user, fd, -1,
                                 .deadline_ms = uv_now(server->sessions->loop) + PATIENCE_MS };
    connection->watcher = sea_poll_new(server->sessions->loop, fd, connection);
    DL_APPEND(server->connections, connection);
    sweep_soon(server);
    on_readable(connection, false);
}

static void on_listener(void *context, bool has_failed)
{
    struct sea_server *server = context;
    (void)has_failed;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = sea_os_accept(server->listener);
        if (fd >= 0) {
            if (++server->accepted_in_a_row == server->queue_limit)
                sea_producers_miss_some(server->producers);
            sea_server_adopt(server, fd);
            continue;
        }
        server->accepted_in_a_row = 0;
        if (fd != -EAGAIN) { /* out of descriptors: the peers wait in the backlog, and we do not spin */
            sea_poll_stop(server->watcher);
            sweep_soon(server);
        }
        return;
    }
}

struct sea_server *sea_server_open(struct sea_sessions *sessions, struct sea_producers *producers)
{
    struct sea_server *server = SEA_NEW(struct sea_server);
    server->sessions = sessions;
    server->producers = producers;
    server->listener = -1;
    uv_timer_init(server->sessions->loop, &server->sweep);
    server->sweep.data = server;
    return server;
}

void sea_server_listen(struct sea_server *server, int listener)
{
    server->listener = listener;
    server->queue_limit = sea_os_queue_limit();
    server->watcher = sea_poll_new(server->sessions->loop, listener, server);
    sea_poll_reads(server->watcher, on_listener);
}

void sea_server_stop(struct sea_server *server)
{
    server->is_stopping = true;
    if (server->listener >= 0)
        sea_poll_close(server->watcher, NULL);
    sea_os_close(server->listener);
    server->listener = -1;
    uv_close((uv_handle_t *)&server->sweep, NULL);
    struct sea_connection *connection, *next;
    DL_FOREACH_SAFE(server->connections, connection, next)
        if (connection->deadline_ms)
            drop(connection);
}
