#include "daemon/producers/admission.h"

#include "base/memory.h"
#include "base/os.h"
#include "daemon/os/log.h"
#include "daemon/os/os.h"
#include "daemon/producers/connection.h"

#include <errno.h>

/* Returns what its sessions call the loss, if the process cannot be recorded. */
static const char *map_region(struct sea_region *region, const struct sea_hello *hello_untrusted,
                              struct sea_offer offer, struct sea_error *error)
{
    if (hello_untrusted->abi_version != SEA_ABI_VERSION) {
        sea_error_set(error, "its collector speaks version %u and this daemon version %d; restart the older one",
                      hello_untrusted->abi_version, SEA_ABI_VERSION);
        return "version";
    }
    bool is_spliced = hello_untrusted->region_errno == SEA_HELLO_SPLICED;
    if (hello_untrusted->region_errno && !is_spliced) {
        sea_error_set(error, "it could not make shared memory: %s", strerror(hello_untrusted->region_errno));
        return "no_memory";
    }
    if (hello_untrusted->block_count < SEA_MIN_BLOCKS || hello_untrusted->block_count > SEA_MAX_BLOCKS) {
        sea_error_set(error, "it states %u blocks of memory", hello_untrusted->block_count);
        return "malformed";
    }
    offer.layout = sea_layout_for(hello_untrusted->block_count);
    if (is_spliced && (offer.attached_fd = sea_os_receive_spliced(&offer)) < 0) {
        sea_error_set(error, "too many descriptors were on their way to this daemon");
        return "no_connection";
    }
    int rc = sea_os_region_map(region, &offer, error);
    if (is_spliced)
        sea_os_close(offer.attached_fd);
    return rc == 0 ? NULL : rc == -ESRCH ? "no_connection" : "malformed";
}

static void refuse(struct sea_producers *producers, int fd, struct sea_peer *peer, const char *reason,
                   const struct sea_error *error)
{
    struct sea_user *user = sea_user_of(&producers->users, peer->process.uid);
    if (uv_now(producers->sessions->loop) >= user->quiet_until_ms) { /* it will try again and again */
        sea_log_info("process %d is refused: %s", peer->process.pid, error->text);
        user->quiet_until_ms = uv_now(producers->sessions->loop) + SEA_LOG_PAUSE_MS;
    }
    sea_sessions_miss(producers->sessions, peer, fd, reason);
    user->descriptors -= SEA_DESCRIPTORS_PER_CONNECTION;
    sea_peer_release(peer);
    sea_os_close(fd);
}

void sea_producer_open(struct sea_producers *producers, int fd, struct sea_peer peer,
                       const struct sea_hello *hello_untrusted, int region_fd)
{
    if (hello_untrusted->region_errno == SEA_HELLO_AGAIN) {
        sea_os_close(region_fd);
        sea_producers_replace_socket(producers, fd, &peer);
        return;
    }
    /* These only label the process, and the kernel's word replaces the name while it lives. */
    if (!peer.process.name)
        peer.process.name = sea_asprintf("%.*s", (int)sizeof(hello_untrusted->name), hello_untrusted->name);
    peer.process.rank = hello_untrusted->rank;
    struct sea_region region;
    struct sea_error error;
    const char *refusal = map_region(&region, hello_untrusted, (struct sea_offer){ &peer, fd, region_fd }, &error);
    sea_os_close(region_fd);
    if (refusal) {
        refuse(producers, fd, &peer, refusal, &error);
        return;
    }
    sea_producer_start(producers, fd, peer, region, hello_untrusted);
}

/* The kernel names whoever made the socket. Only root can have a child of another user. */
static void admit(struct sea_producers *producers, struct sea_arrival arrival)
{
    struct sea_peer peer;
    struct sea_hello hello_untrusted;
    int region_fd = -1;
    sea_user_of(&producers->users, arrival.sender_uid)->descriptors--;
    if (sea_peer_identify(&peer, arrival.fd) && (peer.process.uid == arrival.sender_uid || arrival.sender_uid == 0) &&
        sea_os_receive(arrival.fd, &hello_untrusted, sizeof(hello_untrusted), &region_fd) == sizeof(hello_untrusted) &&
        memcmp(hello_untrusted.magic, SEA_HELLO_MAGIC, sizeof(hello_untrusted.magic)) == 0) {
        if (sea_user_take_descriptors(sea_user_of(&producers->users, peer.process.uid),
                                      SEA_DESCRIPTORS_PER_CONNECTION)) {
            sea_producer_open(producers, arrival.fd, peer, &hello_untrusted, region_fd);
            return;
        }
        sea_sessions_miss(producers->sessions, &peer, arrival.fd, "quota");
        sea_peer_release(&peer);
    }
    sea_os_close(region_fd);
    sea_os_close(arrival.fd);
}

void sea_producers_admit(struct sea_producers *producers, bool reads_all)
{
    if (reads_all)
        sea_producers_read_sockets(producers);
    struct sea_arrival *arrivals = producers->arrivals;
    producers->arrivals = NULL;
    SEA_EACH(arrival, arrivals)
        admit(producers, *arrival);
    arrfree(arrivals);
}

void sea_producers_miss_some(struct sea_producers *producers)
{
    int64_t now = sea_now_ns();
    for (const struct sea_session *session = producers->sessions->list; session; session = session->next)
        if (session->state == SEA_SESSION_RECORDING)
            sea_writer_add_loss(session->sink.writer, &(struct sea_owner){ 0 }, now, now, SEA_UNKNOWN_COUNT,
                                "no_connection");
}
