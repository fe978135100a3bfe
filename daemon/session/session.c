#include "daemon/session/session.h"

#include "base/memory.h"
#include "base/os.h"
#include "daemon/catalog/catalog.h"
#include "daemon/catalog/quota.h"
#include "daemon/catalog/retention.h"
#include "daemon/kernel/source.h"
#include "daemon/os/os.h"
#include "daemon/producers/drain.h"
#include "daemon/producers/producer.h"
#include "daemon/server/control.h"
#include "daemon/session/triggers.h"
#include "storage/format/schema.h"

#include <utlist.h>

enum { MAX_MISSED = 65536 };

static void release(struct sea_session *session)
{
    sea_triggers_free(session->triggers);
    sea_filter_release(&session->sink.filter);
    sea_map_clear(&session->sink.messages);
    sea__ctl__start__free_unpacked(session->options, NULL);
    sea_map_clear(&session->missed);
    arrfree(session->stoppers);
    free(session->name);
    free(session->path);
    free(session);
}

static void close_file(uv_work_t *work)
{
    struct sea_session *session = work->data;
    sea_kernel_source_free(session->sink.kernel);
    session->work_result = sea_writer_close(session->sink.writer, &session->work_error);
}

static void on_closed(uv_work_t *work, int status)
{
    struct sea_session *session = work->data;
    struct sea_daemon *daemon = session->daemon;
    (void)status;
    DL_DELETE(daemon->sessions, session);
    if (session->work_result < 0)
        sea_log("session %s: %s", session->name, session->work_error.text);
    else
        sea_daemon_log(daemon, "session %s is complete: %s", session->name, session->stop_reason);
    sea_catalog_add(daemon->catalog, session->name, session->work_result != 0);
    Sea__Ctl__Session removed = SEA__CTL__SESSION__INIT;
    const Sea__Ctl__Session *stored =
        session->options->transient ? &removed : sea_catalog_find(daemon->catalog, session->name);
    SEA_EACH(connection, session->stoppers) {
        if (stored)
            sea_control_reply_with(daemon, *connection, NULL, stored);
        else
            sea_connection_refuse(*connection, "%s cannot be read back; was it removed while it recorded?",
                                  session->path);
    }
    release(session);
    sea_retention_apply(daemon);
}

void sea_session_close_if_done(struct sea_session *session)
{
    if (session->state == SEA_SESSION_WRITTEN && !session->savings)
        uv_queue_work(&session->daemon->loop, &session->work, close_file, on_closed);
}

static void on_symbols_resolved(void *context)
{
    struct sea_session *session = context;
    sea_triggers_account(session->triggers);
    sea_writer_end(session->sink.writer, session->stop_reason);
    sea_writer_commit(session->sink.writer, session->committed_at);
    session->state = SEA_SESSION_WRITTEN;
    sea_triggers_committed(session->triggers, true);
    sea_session_close_if_done(session);
}

static void on_kernel_settled(void *context)
{
    struct sea_session *session = context;
    sea_symbols_finish(session->sink.symbols, on_symbols_resolved, session);
}

void sea_session_finish(struct sea_session *session, const char *reason, const char *loss_reason)
{
    struct sea_producer *producer, *next;
    DL_FOREACH_SAFE(session->daemon->producers, producer, next)
        sea_producer_detach(producer, session, loss_reason);
    sea_kernel_source_finish(session->sink.kernel);
    session->state = SEA_SESSION_STOPPING;
    session->stop_reason = reason;
    sea_session_commit(session, sea_now_ns());
    sea_kernel_source_settle(session->sink.kernel, &session->daemon->loop, on_kernel_settled, session);
}

void sea_session_stop(struct sea_session *session, const char *reason, struct sea_connection *connection)
{
    if (connection)
        arrput(session->stoppers, connection);
    if (session->state == SEA_SESSION_RECORDING)
        sea_session_finish(session, reason, NULL);
    else if (session->state == SEA_SESSION_CREATING)
        session->stop_reason = reason;
}

static int create_writer(struct sea_session *session, struct sea_error *error)
{
    if (sea_writer_create(session->path, &session->sink.writer, error) < 0)
        return -1;
    if (session->daemon->is_private || sea_os_share_session(session->path, session->sink.filter.owner, error) == 0)
        return 0;
    sea_writer_close(session->sink.writer, &(struct sea_error){ 0 });
    sea_session_remove(session->path, &(struct sea_error){ 0 });
    return -1;
}

static void create_file(uv_work_t *work)
{
    struct sea_session *session = work->data;
    struct sea_error *error = &session->work_error;
    session->work_result = sea_kernel_source_prepare(session->sink.kernel, error);
    if (session->work_result == 0 && create_writer(session, error) < 0)
        session->work_result = sea_fail(error, "%s; check the daemon's folder and the room on its disk", error->text);
    if (session->work_result < 0)
        sea_kernel_source_free(session->sink.kernel);
}

static void fail_to_start(struct sea_session *session)
{
    if (session->starter)
        arrput(session->stoppers, session->starter);
    else
        sea_log("session %s: %s", session->name, session->work_error.text);
    SEA_EACH(connection, session->stoppers)
        sea_connection_refuse(*connection, "%s", session->work_error.text);
    DL_DELETE(session->daemon->sessions, session);
    release(session);
}

static void on_created(uv_work_t *work, int status)
{
    struct sea_session *session = work->data;
    struct sea_daemon *daemon = session->daemon;
    struct sea_sink *sink = &session->sink;
    (void)status;
    if (session->work_result < 0) {
        fail_to_start(session);
        return;
    }
    session->state = SEA_SESSION_RECORDING;
    sink->symbols = sea_symbols_new(&daemon->loop, sink->writer);
    sink->start_ts = session->asked_for_at = sea_now_ns();
    sink->threads.writer = sink->writer;
    sink->threads.start_ts = sink->start_ts;
    sea_writer_start(sink->writer, session->name, sink->start_ts);
    sea_writer_set_meta(sink->writer, "owner", sea_int(sink->filter.owner));
    if (session->options->transient)
        sea_writer_set_meta(sink->writer, "transient", sea_int(1));
    sea_writer_set_policy(sink->writer, &session->policy, sink->start_ts);
    sea_kernel_source_start(sink->kernel, sink);
    struct sea_producer *producer;
    DL_FOREACH(daemon->producers, producer)
        sea_producer_offer(producer, session);
    sea_session_commit(session, sea_now_ns());
    sea_drain_start(daemon->drain);
    sea_daemon_log(daemon, "session %s records for user %u", session->name, sink->filter.owner);

    Sea__Ctl__Session description = sea_session_describe(session);
    if (session->starter)
        sea_control_reply_with(daemon, session->starter, &sink->filter, &description);
    if (session->stop_reason)
        sea_session_finish(session, session->stop_reason, NULL);
}

static Sea__Ctl__Start *copy_options(const Sea__Ctl__Start *options)
{
    uint8_t *bytes = sea_zalloc(sea__ctl__start__get_packed_size(options) + 1);
    Sea__Ctl__Start *copy = sea__ctl__start__unpack(NULL, sea__ctl__start__pack(options, bytes), bytes);
    free(bytes);
    return copy;
}

int sea_session_start(struct sea_daemon *daemon, const char *name, const Sea__Ctl__Start *options,
                      const struct sea_peer *owner, struct sea_connection *connection, struct sea_error *error)
{
    struct sea_session *session = SEA_NEW(struct sea_session);
    session->daemon = daemon;
    session->options = copy_options(options);
    session->name = sea_strdup(name);
    session->path = sea_catalog_path(daemon->catalog, name);
    session->buffer_bytes = options->buffer_bytes ? options->buffer_bytes : daemon->config.buffer_bytes;
    session->has_quota = !owner->is_privileged && owner->process.uid != sea_os_own_uid();
    session->starter = connection;
    session->work.data = session;
    session->policy =
        (struct sea_storage_policy){ options->ring_bytes, sea_limited_ns(options->ring_ns),
                                     sea_limited_ns(options->min_duration_ns), options->max_depth, options->aggregate };
    if (sea_filter_init(&session->sink.filter, session->options, owner, error) < 0 ||
        sea_triggers_new(session, &session->policy, &session->triggers, error) < 0 ||
        sea_quota_admit(session, error) < 0 ||
        sea_kernel_source_new(session->options, owner, session->has_quota, &session->sink.kernel, error) < 0) {
        release(session);
        return -1;
    }
    DL_APPEND(daemon->sessions, session);
    uv_queue_work(&daemon->loop, &session->work, create_file, on_created);
    return 0;
}

struct sea_session *sea_session_named(const struct sea_daemon *daemon, const char *name)
{
    struct sea_session *session;
    DL_FOREACH(daemon->sessions, session)
        if (strcmp(session->name, name) == 0)
            break;
    return session;
}

Sea__Ctl__Session sea_session_describe(const struct sea_session *session)
{
    Sea__Ctl__Session description = SEA__CTL__SESSION__INIT;
    description.name = session->name;
    description.path = session->path;
    description.state = SEA_STATE_RECORDING;
    description.owner = session->sink.filter.owner;
    description.duration_ns = session->sink.start_ts ? sea_now_ns() - session->sink.start_ts : 0;
    description.start_wall_ns = sea_wall_ns() - description.duration_ns;
    bool has_writer = session->state == SEA_SESSION_RECORDING;
    description.events =
        has_writer ? sea_writer_kept_events(session->sink.writer, session->sink.stored) : session->sink.stored;
    description.lost = session->sink.dropped;
    description.size_bytes = sea_session_bytes(session->path);
    description.processes = session->processes;
    return description;
}

void sea_sessions_miss(struct sea_daemon *daemon, struct sea_peer *peer, int socket_fd, const char *reason)
{
    int32_t pid = peer->process.pid;
    struct sea_session *session;
    DL_FOREACH(daemon->sessions, session) {
        if (session->state != SEA_SESSION_RECORDING || !sea_filter_may_see(&session->sink.filter, peer) ||
            sea_map_count(&session->missed) == MAX_MISSED || sea_map_find(&session->missed, &pid, sizeof(pid)))
            continue;
        sea_map_add(&session->missed, &pid, sizeof(pid), 0);
        if (!peer->is_described) {
            sea_peer_watch(peer, socket_fd);
            sea_peer_describe(peer);
        }
        if (!sea_filter_wants_process(&session->sink.filter, peer, 0))
            continue;
        struct sea_owner owner = { sea_writer_add_process(session->sink.writer, &peer->process), .pid = pid };
        int64_t now = sea_now_ns();
        sea_writer_add_loss(session->sink.writer, &owner, now, now, SEA_UNKNOWN_COUNT, reason);
    }
}
