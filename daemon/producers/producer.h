/* producer.h: a traced process. Its memory outlives it here, so what it wrote before any death is still read. */
#pragma once

#include "daemon/daemon.h"
#include "daemon/producers/ingest/ingest.h"

struct sea_attachment {
    struct sea_session *session;
    struct sea_ingest *ingest;
    bool has_skipped;
};

struct sea_producer {
    struct sea_producer_state state; /* first, so that a source leads to its producer */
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
    struct sea_poll *socket_watcher, *exit_watcher;
    int open_watchers;
    struct sea_map module_fds;

    struct sea_ring_reader *rings;
    struct sea_block_pool pool;
    uint32_t next_slot; /* where the next round starts */
    bool has_backlog;
    struct sea_producer *prev, *next;
};

/* Takes the descriptors, the peer and its user's charge for a connection. `region_fd` may be -1. */
void sea_producer_open(struct sea_daemon *daemon, int fd, struct sea_peer peer, const struct sea_hello *hello_untrusted,
                       int region_fd);
/* With a reason, it is cut off: its sessions miss what it has not delivered yet, and say so. */
void sea_producer_end(struct sea_producer *producer, const char *loss_reason);

/* For a new producer, and for one that ends. */
void sea_producer_attach_all(struct sea_producer *producer);
void sea_producer_detach_all(struct sea_producer *producer, const char *loss_reason);
/* Attaches a session that has just started, if it wants this process. */
void sea_producer_offer(struct sea_producer *producer, struct sea_session *session);
/* Stores all that the process has written until now; or, with a reason, counts it as lost. May end the producer. */
void sea_producer_detach(struct sea_producer *producer, const struct sea_session *session, const char *loss_reason);

/* Publishes the union of its sessions' wishes. Each thread answers with a sync record. */
void sea_producer_apply(struct sea_producer *producer);
/* Copies new definitions. Returns the reason to cut the producer off, or NULL. */
const char *sea_producer_learn_names(struct sea_producer *producer);
/* Charges its user for what it holds. False if that is too much. */
bool sea_producer_charge(struct sea_producer *producer);
