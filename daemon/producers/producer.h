/* producer.h: a traced process. Its memory outlives it here, so what it wrote before any death is still read. */
#pragma once

#include "daemon/daemon.h"
#include "daemon/producers/ingest/ingest.h"

struct sea_attachment {
    struct sea_session *session;
    struct sea_tap *tap;
    bool has_skipped;
};

struct sea_client {
    struct sea_source source; /* first, so that a source leads to its client */
    struct sea_daemon *daemon;
    struct sea_user *user;
    int32_t forked_from;
    struct sea_attachment *attachments;
    uint32_t generation, domains_switched, buffer_words;
    bool waits_when_full;
    size_t charged_bytes;

    int fd; /* -1 after a hang-up, which the process may well have survived */
    int64_t hung_up_at;
    bool is_replaced; /* by exec, so its life ended at the hang-up */
    struct sea_lookout *socket_lookout, *exit_lookout;
    int open_lookouts;
    struct sea_map module_fds;

    struct sea_ring_reader *rings;
    struct sea_block_pool pool;
    uint32_t next_slot; /* where the next round starts */
    bool has_backlog;
    struct sea_client *prev, *next;
};

/* Takes the descriptors, the peer and its user's charge for a connection. `region_fd` may be -1. */
void sea_client_open(struct sea_daemon *daemon, int fd, struct sea_peer peer, const struct sea_hello *hello_untrusted,
                     int region_fd);
/* With a reason, it is cut off: its sessions miss what it has not delivered yet, and say so. */
void sea_client_end(struct sea_client *client, const char *loss_reason);

/* For a new client, and for one that ends. */
void sea_client_attach_all(struct sea_client *client);
void sea_client_detach_all(struct sea_client *client, const char *loss_reason);
/* Attaches a session that has just started, if it wants this process. */
void sea_client_offer(struct sea_client *client, struct sea_session *session);
/* Stores all that the process has written until now; or, with a reason, counts it as lost. May end the client. */
void sea_client_detach(struct sea_client *client, const struct sea_session *session, const char *loss_reason);

/* Publishes the union of its sessions' wishes. Each thread answers with a sync record. */
void sea_client_apply(struct sea_client *client);
/* Copies new definitions. Returns the reason to cut the client off, or NULL. */
const char *sea_client_learn_names(struct sea_client *client);
/* Charges its user for what it holds. False if that is too much. */
bool sea_client_charge(struct sea_client *client);
