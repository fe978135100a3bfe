/* session.h: one recording, from its start until its file is complete. From then on only the catalog knows it.
 * Event-loop thread only. */
#pragma once

#include "daemon/session/source.h"
#include "daemon/session/triggers.h"

/* In a session, `state` is the source. In the list of kinds, it is the context for creating one. */
struct sea_source {
    const struct sea_source_ops *ops;
    void *state;
};

/* The sessions that are not complete yet, and what they share. */
struct sea_sessions {
    uv_loop_t *loop;
    struct sea_catalog *catalog;
    struct sea_source *source_kinds; /* an stb_ds array */
    bool is_private;                 /* the daemon serves one `seactl record`, and obeys only its own user */
    uint64_t default_buffer_bytes;
    uint64_t max_per_user;    /* for owners who have a quota */
    struct sea_session *list; /* a utlist list */
};

/* A written session waits only for its snapshots. */
enum sea_session_state { SEA_SESSION_CREATING, SEA_SESSION_RECORDING, SEA_SESSION_STOPPING, SEA_SESSION_WRITTEN };

struct sea_session {
    struct sea_sessions *all;
    enum sea_session_state state;
    Sea__Ctl__Start *options;
    struct sea_reservation *file;
    uint64_t buffer_bytes;
    struct sea_sink sink;
    struct sea_source *sources; /* an stb_ds array */
    uint32_t processes;
    int64_t committed_at, asked_for_at;
    bool is_near_limit;    /* what is queued may fill --max-size or the quota */
    struct sea_map missed; /* the identities of processes that could not be recorded */
    struct sea_storage_policy policy;
    struct sea_triggers *triggers;
    struct sea_snapshots snapshots;

    struct sea_completion on_started, *on_stopped; /* the second is an stb_ds array */
    const char *stop_reason;
    int32_t recorder_pid; /* of the `seactl record` that stops it, whose processes were to be recorded to their ends */
    size_t unsettled_sources;
    uv_work_t work;
    int work_result;
    struct sea_error work_error;
    struct sea_session *prev, *next;
};

/* The name in the options is valid and free, or empty for a dated one. Unless this fails, the completion follows once
 * events are being recorded. */
int sea_session_start(struct sea_sessions *sessions, const Sea__Ctl__Start *options, const struct sea_peer *owner,
                      struct sea_completion completion, struct sea_error *error);
/* `reason` is a literal. The completion, which may be NULL, follows once the file is complete. */
void sea_session_stop(struct sea_session *session, const char *reason, const struct sea_completion *completion);
/* Saves all that was written until now, or its `last_ns`. The name is valid and free, or NULL for a dated one. Unless
 * this fails, the completion follows once the file is complete. */
int sea_session_snapshot(struct sea_session *session, const char *name, uint64_t last_ns,
                         struct sea_completion completion, struct sea_error *error);

struct sea_session *sea_session_named(const struct sea_sessions *sessions, const char *name);
/* The description borrows from the session. */
Sea__Ctl__Session sea_session_describe(const struct sea_session *session);

static inline bool sea_session_has_ring(const struct sea_session *session)
{
    return session->policy.ring_bytes || session->policy.ring_ns;
}

/* Polls each session's sources, commits when it is time, and stops a session at its limits. The timer that reads the
 * producers' rings calls it, so that the daemon wakes once for both. Returns when the next call is due at the latest.
 */
int64_t sea_sessions_poll(struct sea_sessions *sessions);
/* Between two rounds of reading: closes the chunks that are large, and commits if a ring needs that. */
void sea_session_trim(struct sea_session *session);

/* How far the disk lags behind. Only processes that end with full rings make it overfull, as they cannot wait. */
enum sea_load { SEA_LOAD_LIGHT, SEA_LOAD_HEAVY, SEA_LOAD_FULL, SEA_LOAD_OVERFULL };
enum sea_load sea_session_load(const struct sea_session *session);

/* Notes in each session that wants the peer that its events are missing. `reason` is a literal. */
void sea_sessions_miss(struct sea_sessions *sessions, struct sea_peer *peer, int socket_fd, const char *reason);

/* For this folder alone: stops a session that records. With a `loss_reason`, unread events are counted and not stored.
 * Both reasons are literals. */
void sea_session_finish(struct sea_session *session, const char *reason, const char *loss_reason);
void sea_session_commit(struct sea_session *session, int64_t ts);
