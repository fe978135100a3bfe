/* A session while it records: when it polls and commits, its snapshots, and when it stops by itself. */
#include "daemon/session/session.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/os/os.h"
#include "storage/format/reasons.h"

enum {
    COMMIT_MS = 400,  /* with the longest sleep, at most half a second */
    TRIM_HEAP_S = 10, /* or the daemon would keep the memory of its largest backlog */
    LEASE_MS = 5000,
    SMALL_QUEUE_BYTES = 64 << 10,
    HEAVY_QUEUE_BYTES = 12 << 20,
    FULL_QUEUE_BYTES = 24 << 20,
    OVERFULL_QUEUE_BYTES = 512 << 20,
    QUEUED_PER_STORED_BYTE = 2,
    MAX_REQUESTED_SNAPSHOTS = 2, /* that are being saved at once */
};

static struct sea_write_queue_status update_size(struct sea_session *session)
{
    struct sea_write_queue_status status = sea_writer_status(session->sink.writer);
    session->file->bytes = status.file_bytes;
    return status;
}

static bool fills_max_size(const struct sea_session *session, uint64_t more_bytes)
{
    return session->options->max_bytes && session->file->bytes + more_bytes >= session->options->max_bytes;
}

/* Only bytes in the file end a session, as nobody knows how well the queue will compress. While it may be enough,
 * reading slows down, so that the file does not overshoot. What a ring has queued replaces what it evicts. */
static bool is_near_limit(const struct sea_session *session, size_t queued_bytes)
{
    uint64_t more_bytes = queued_bytes / QUEUED_PER_STORED_BYTE;
    return !session->policy.ring_bytes && queued_bytes > SMALL_QUEUE_BYTES &&
           (fills_max_size(session, more_bytes) || sea_reservation_fills_quota(session->file, more_bytes));
}

/* Ends the session against its owner's wish. The row of `loss` shows that in every export and import. */
static void cut_short(struct sea_session *session, const char *reason, const char *loss_reason)
{
    int64_t now = sea_now_ns();
    sea_writer_add_loss(session->sink.writer, &(struct sea_owner){ 0 }, now, now, SEA_UNKNOWN_COUNT, loss_reason);
    sea_session_finish(session, reason, loss_reason);
}

static bool has_backlog(const struct sea_session *session)
{
    SEA_EACH(source, session->sources)
        if (source->ops->has_backlog && source->ops->has_backlog(source->state))
            return true;
    return false;
}

void sea_session_commit(struct sea_session *session, int64_t ts)
{
    for (size_t i = arrlenu(session->sources); i--;)
        session->sources[i].ops->flush(session->sources[i].state, ts);
    if (session->sink.threads.kernel)
        sea_kernel_note_open_states(session->sink.threads.kernel);
    sea_triggers_flush(session->triggers);
    sea_symbols_resolve(session->sink.symbols);
    sea_writer_commit_with_tail(session->sink.writer, ts);
    if (session->committed_at &&
        ts / (TRIM_HEAP_S * SEA_NS_PER_SECOND) != session->committed_at / (TRIM_HEAP_S * SEA_NS_PER_SECOND))
        sea_os_trim_heap();
    session->committed_at = ts;
    update_size(session);
    if (session->state == SEA_SESSION_RECORDING && session->triggers)
        sea_triggers_committed(session->triggers, ts, has_backlog(session), false);
}

void sea_session_trim(struct sea_session *session)
{
    sea_writer_trim(session->sink.writer);
    if (sea_writer_needs_commit(session->sink.writer))
        sea_session_commit(session, sea_now_ns());
}

int sea_session_snapshot(struct sea_session *session, const char *name, uint64_t last_ns,
                         struct sea_completion completion, struct sea_error *error)
{
    const char *own_name = session->file->name;
    if (session->state != SEA_SESSION_RECORDING)
        return sea_fail(error, "the session %s is starting or stopping; try again", own_name);
    if (last_ns && !sea_session_has_ring(session))
        return sea_fail(error, "--last needs a session with a --ring; 'seactl export %s --from -10s' cuts any other",
                        own_name);
    unsigned requested = session->snapshots.saving - sea_triggers_saving(session->triggers);
    if (requested >= MAX_REQUESTED_SNAPSHOTS)
        return sea_fail(error, "%u snapshots of %s are being saved; wait for them", requested, own_name);

    int64_t from_ts = last_ns ? sea_now_ns() - sea_limited_ns(last_ns) : -SEA_MAX_TIME;
    SEA_EACH(source, session->sources)
        if (source->ops->catch_up)
            source->ops->catch_up(source->state);
    sea_session_commit(session, sea_now_ns());
    if (name && sea_catalog_has_name(session->all->catalog, name))
        return sea_fail(error, "a trigger has just taken the name %s; choose another", name);
    char *reason = sea_asprintf("snapshot of %s", own_name);
    struct sea_snapshot_request request = { name, reason, from_ts, .completion = completion };
    int rc = sea_snapshots_save(&session->snapshots, &request, error);
    free(reason);
    return rc;
}

static int64_t end_of_duration(const struct sea_session *session)
{
    uint64_t duration_ns = session->options->duration_ns;
    return duration_ns ? session->sink.start_ts + sea_limited_ns(duration_ns) : INT64_MAX;
}

static void poll_session(struct sea_session *session)
{
    const char *source_reason = NULL;
    SEA_EACH(source, session->sources)
        if (!source_reason && source->ops->poll)
            source_reason = source->ops->poll(source->state, sea_session_load(session) == SEA_LOAD_LIGHT);
    sea_triggers_poll(session->triggers, false);
    int64_t now = sea_now_ns();
    struct sea_write_queue_status status = update_size(session);
    session->is_near_limit = is_near_limit(session, status.queued_bytes);
    if (status.has_failed || status.disk_is_nearly_full)
        cut_short(session, SEA_STOPPED_BY_FULL_DISK, "disk_full");
    else if (fills_max_size(session, 0))
        sea_session_finish(session, SEA_STOPPED_AT_MAX_SIZE, "max_size");
    else if (sea_reservation_fills_quota(session->file, 0))
        cut_short(session, SEA_STOPPED_BY_QUOTA, "quota");
    else if (sea_writer_is_full(session->sink.writer))
        cut_short(session, SEA_STOPPED_BY_IDS, "limit");
    else if (now >= end_of_duration(session))
        sea_session_finish(session, SEA_STOPPED_AT_DURATION, NULL);
    else if (source_reason)
        sea_session_finish(session, source_reason, NULL);
    else if (session->options->transient && now - session->asked_for_at > LEASE_MS * SEA_NS_PER_MS)
        sea_session_finish(session, "nobody is watching it", NULL);
    else if (now - session->committed_at >= COMMIT_MS * SEA_NS_PER_MS)
        sea_session_commit(session, now);
    else
        sea_session_trim(session);
}

int64_t sea_sessions_poll(struct sea_sessions *sessions)
{
    int64_t next_ts = INT64_MAX;
    for (struct sea_session *session = sessions->list; session; session = session->next) {
        if (session->state == SEA_SESSION_RECORDING)
            poll_session(session);
        if (session->state != SEA_SESSION_RECORDING)
            continue;
        next_ts = SEA_MIN(next_ts, end_of_duration(session));
        SEA_EACH(source, session->sources)
            if (source->ops->next_poll_ts)
                next_ts = SEA_MIN(next_ts, source->ops->next_poll_ts(source->state));
    }
    return next_ts;
}

enum sea_load sea_session_load(const struct sea_session *session)
{
    size_t queued_bytes = sea_writer_status(session->sink.writer).queued_bytes;
    size_t heavy_bytes = session->is_near_limit ? SMALL_QUEUE_BYTES : HEAVY_QUEUE_BYTES;
    return queued_bytes < heavy_bytes            ? SEA_LOAD_LIGHT
           : queued_bytes < FULL_QUEUE_BYTES     ? SEA_LOAD_HEAVY
           : queued_bytes < OVERFULL_QUEUE_BYTES ? SEA_LOAD_FULL
                                                 : SEA_LOAD_OVERFULL;
}
