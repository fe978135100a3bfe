/* producer.h: a traced process. Its memory outlives it here, so what it wrote before any death is still read. */
#pragma once

#include "daemon/producers/ingest/ingest.h"
#include "daemon/producers/users.h"
#include "daemon/session/session.h"

enum { SEA_SHORTEST_DRAIN_MS = 1 };

/* The connected producers, and what they share. */
struct sea_producers {
    struct sea_sessions *sessions;
    struct sea_producer *list;  /* a utlist list */
    struct sea_producer *ended; /* those whose socket a child still holds, and may yet greet us through */
    struct sea_arrival {
        int fd;
        uint32_t sender_uid;
    } * arrivals; /* the sockets of such children, an stb_ds array */
    struct sea_users users;
    struct sea_clock clock;
    struct sea_ring_batch batch;

    /* The next pass over the rings, which schedule.c makes. */
    uv_timer_t timer;
    uv_timer_cb on_timer;
    uv_idle_t at_once;
    uint64_t interval_ms;
};

/* A session that records a producer. */
struct sea_attachment {
    struct sea_session *session;
    struct sea_ingest *ingest;
    bool has_skipped;
    int64_t look_at; /* when to look for silent threads; INT64_MAX once that is done */
};

struct sea_producer {
    struct sea_producer_state state; /* first, so that it leads to its producer */
    struct sea_producers *all;
    struct sea_user *user;
    int32_t forked_from;
    struct sea_attachment *attachments;
    uint32_t generation, domains_switched, buffer_words;
    bool waits_when_full;
    size_t charged_bytes;
    uint64_t token;
    uint32_t definitions_delayed; /* as we last saw it */

    int fd; /* -1 after a hang-up, which the process may well have survived */
    int64_t hung_up_at;
    bool has_ended;
    bool is_replaced; /* by exec, so its life ended at the hang-up */
    struct sea_poll *socket_watcher, *exit_watcher;
    int open_watchers;
    struct sea_map module_fds;

    struct sea_ring_reader *rings;
    struct sea_block_pool pool;
    uint32_t least_surplus; /* free blocks that were never needed since surplus_since */
    int64_t surplus_since;
    uint32_t next_slot; /* where the next round starts */
    bool has_backlog;
    struct sea_producer *prev, *next;
};

/* Has the rings read, and the sessions polled, in the loop's next turn. */
void sea_producers_wake(struct sea_producers *producers);
/* Call it when the producer may have something in its rings. */
void sea_producer_wake(struct sea_producer *producer);

/* Publishes the union of its sessions' wishes. Each thread answers with a sync record. */
void sea_producer_apply(struct sea_producer *producer);
/* Copies new definitions. Returns the reason to cut the producer off, or NULL. */
const char *sea_producer_learn_names(struct sea_producer *producer);
/* Charges its user for what it holds. False if that is too much. */
bool sea_producer_charge(struct sea_producer *producer);
/* For a new producer, before it is answered: lets it share the names of the process that it was forked from. */
void sea_producer_inherit(struct sea_producer *producer);
