/* session.h: one recording, from its start until its file is complete. From then on only the catalog knows it. */
#pragma once

#include "daemon/daemon.h"
#include "daemon/producers/ingest/ingest.h"
#include "daemon/server/server.h"
#include "storage/policy/policy.h"

struct sea_producer;

/* Once it is written, it waits only for its snapshots. */
enum sea_session_state { SEA_SESSION_CREATING, SEA_SESSION_RECORDING, SEA_SESSION_STOPPING, SEA_SESSION_WRITTEN };

struct sea_session {
    struct sea_daemon *daemon;
    enum sea_session_state state;
    Sea__Ctl__Start *options;
    char *name, *path;
    uint64_t buffer_bytes, size_bytes;
    bool has_quota;
    struct sea_sink sink;
    uint32_t processes;
    int64_t committed_at, asked_for_at;
    struct sea_map missed; /* pids of processes that could not be recorded */
    struct sea_storage_policy policy;
    struct sea_triggers *triggers;
    struct sea_saving *savings; /* a utlist list */

    struct sea_connection *starter, **stoppers;
    const char *stop_reason;
    uv_work_t work;
    int work_result;
    struct sea_error work_error;
    struct sea_session *prev, *next;
};

/* The name is valid and free. Answers `connection`, if there is one, once events are being recorded. */
int sea_session_start(struct sea_daemon *daemon, const char *name, const Sea__Ctl__Start *options,
                      const struct sea_peer *owner, struct sea_connection *connection, struct sea_error *error);
/* `reason` is a literal. Answers `connection`, if there is one, once the file is complete. */
void sea_session_stop(struct sea_session *session, const char *reason, struct sea_connection *connection);

/* For a snapshot that has just ended. */
void sea_session_close_if_done(struct sea_session *session);

struct sea_session *sea_session_named(const struct sea_daemon *daemon, const char *name);
/* Borrows from the session. */
Sea__Ctl__Session sea_session_describe(const struct sea_session *session);

bool sea_session_records(const struct sea_session *session, const struct sea_producer *producer);
/* Of its file, once all that is queued is in it. */
uint64_t sea_session_size(const struct sea_session *session);

static inline bool sea_session_has_ring(const struct sea_session *session)
{
    return session->policy.ring_bytes || session->policy.ring_ns;
}

/* A duration from a request, made safe to add to a time. */
static inline int64_t sea_limited_ns(uint64_t ns)
{
    return ns < (uint64_t)SEA_MAX_TIME ? (int64_t)ns : SEA_MAX_TIME;
}

/* Between two rounds of reading rings: closes the chunks that are large, and commits if a ring needs that. */
void sea_session_trim(struct sea_session *session);
/* Reads all that its sources have written until now, and commits it. */
void sea_session_catch_up(struct sea_session *session);
/* After each pass over the rings: commits when it is time, and stops the session at its limits. */
void sea_session_tick(struct sea_session *session);
/* No longer than until a session's --duration is over. */
uint64_t sea_sessions_limit_sleep(const struct sea_daemon *daemon, uint64_t sleep_ms);

/* How far the disk lags behind. Only processes that end with full rings lead to the last, as those cannot wait. */
enum sea_load { SEA_LOAD_LIGHT, SEA_LOAD_HEAVY, SEA_LOAD_FULL, SEA_LOAD_OVERFULL };
enum sea_load sea_session_load(const struct sea_session *session);

/* For session.c and session_pace.c alone. With a reason for loss, what is still in the rings is counted and not
 * stored. Both reasons are literals. */
void sea_session_finish(struct sea_session *session, const char *reason, const char *loss_reason);
void sea_session_commit(struct sea_session *session, int64_t ts);

/* Notes in each session that wants the peer that its events are missing. `reason` is a literal. */
void sea_sessions_miss(struct sea_daemon *daemon, struct sea_peer *peer, int socket_fd, const char *reason);
