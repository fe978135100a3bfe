/* A session while it records: when it commits, and when it stops by itself. */
#include "daemon/session/session.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/catalog/quota.h"
#include "daemon/kernel/source.h"
#include "daemon/producers/drain.h"
#include "daemon/session/triggers.h"

#include <utlist.h>

enum {
    COMMIT_MS = 400, /* with the longest sleep, at most half a second */
    LEASE_MS = 5000,
    HEAVY_QUEUE_BYTES = 12 << 20,
    FULL_QUEUE_BYTES = 24 << 20,
    OVERFULL_QUEUE_BYTES = 512 << 20,
    QUEUED_PER_STORED_BYTE = 2,
};

void sea_session_commit(struct sea_session *session, int64_t ts)
{
    const struct sea_producer *producer;
    DL_FOREACH(session->daemon->producers, producer)
        SEA_EACH(attachment, producer->attachments)
            if (attachment->session == session)
                sea_ingest_account(attachment->ingest, ts);
    sea_kernel_source_account(session->sink.kernel);
    sea_triggers_account(session->triggers);
    sea_symbols_resolve(session->sink.symbols);
    sea_writer_commit(session->sink.writer, ts);
    session->committed_at = ts;
    if (session->state == SEA_SESSION_RECORDING)
        sea_triggers_committed(session->triggers, false);
}

void sea_session_trim(struct sea_session *session)
{
    sea_writer_trim(session->sink.writer);
    if (sea_writer_needs_commit(session->sink.writer))
        sea_session_commit(session, sea_now_ns());
}

bool sea_session_records(const struct sea_session *session, const struct sea_producer *producer)
{
    SEA_EACH(attachment, producer->attachments)
        if (attachment->session == session)
            return true;
    return false;
}

void sea_session_catch_up(struct sea_session *session)
{
    struct sea_producer *producer, *next;
    DL_FOREACH_SAFE(session->daemon->producers, producer, next) {
        const char *cut_reason =
            sea_session_records(session, producer) ? sea_drain_fully(producer, NULL, NULL, &(int64_t){ 0 }) : NULL;
        if (cut_reason)
            sea_producer_end(producer, cut_reason);
    }
    sea_session_commit(session, sea_now_ns());
}

uint64_t sea_session_size(const struct sea_session *session)
{
    struct sea_write_queue_status status = sea_writer_status(session->sink.writer);
    /* What a ring has queued will take the place of what it evicts. */
    return status.file_bytes + (session->policy.ring_bytes ? 0 : status.queued_bytes / QUEUED_PER_STORED_BYTE);
}

static int64_t time_left_ns(const struct sea_session *session, int64_t now)
{
    uint64_t duration_ns = session->options->duration_ns;
    return duration_ns ? sea_limited_ns(duration_ns) - (now - session->sink.start_ts) : INT64_MAX;
}

void sea_session_tick(struct sea_session *session)
{
    if (session->state != SEA_SESSION_RECORDING)
        return;
    const char *kernel_reason =
        sea_kernel_source_poll(session->sink.kernel, sea_session_load(session) == SEA_LOAD_LIGHT);
    int64_t now = sea_now_ns();
    struct sea_write_queue_status status = sea_writer_status(session->sink.writer);
    session->size_bytes = sea_session_size(session);
    if (status.has_failed || status.disk_is_nearly_full)
        sea_session_finish(session, "the disk is full", "disk_full");
    else if (session->options->max_bytes && session->size_bytes >= session->options->max_bytes)
        sea_session_finish(session, "it reached --max-size", "max_size");
    else if (sea_quota_is_used_up(session, 0))
        sea_session_finish(session, "its owner's disk quota is used up", "quota");
    else if (sea_writer_is_full(session->sink.writer))
        sea_session_finish(session, "it has all the threads, counters or events that a session can hold", "limit");
    else if (time_left_ns(session, now) <= 0)
        sea_session_finish(session, "it reached --duration", NULL);
    else if (kernel_reason)
        sea_session_finish(session, kernel_reason, NULL);
    else if (session->options->transient && now - session->asked_for_at > LEASE_MS * SEA_NS_PER_MS)
        sea_session_finish(session, "nobody is watching it", NULL);
    else if (now - session->committed_at >= COMMIT_MS * SEA_NS_PER_MS)
        sea_session_commit(session, now);
    else
        sea_session_trim(session);
}

uint64_t sea_sessions_limit_sleep(const struct sea_daemon *daemon, uint64_t sleep_ms)
{
    const struct sea_session *session;
    DL_FOREACH(daemon->sessions, session) {
        if (session->state != SEA_SESSION_RECORDING)
            continue;
        uint64_t left_ms = (uint64_t)(SEA_MAX(time_left_ns(session, sea_now_ns()), 0) / SEA_NS_PER_MS) + 1;
        sleep_ms = SEA_MIN(SEA_MIN(sleep_ms, left_ms), sea_kernel_source_patience_ms(session->sink.kernel));
    }
    return sleep_ms;
}

enum sea_load sea_session_load(const struct sea_session *session)
{
    size_t queued_bytes = sea_writer_status(session->sink.writer).queued_bytes;
    return queued_bytes < HEAVY_QUEUE_BYTES      ? SEA_LOAD_LIGHT
           : queued_bytes < FULL_QUEUE_BYTES     ? SEA_LOAD_HEAVY
           : queued_bytes < OVERFULL_QUEUE_BYTES ? SEA_LOAD_FULL
                                                 : SEA_LOAD_OVERFULL;
}
