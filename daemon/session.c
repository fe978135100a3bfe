#include "daemon/session.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/catalog.h"
#include "daemon/client.h"
#include "daemon/control.h"
#include "daemon/drain.h"
#include "daemon/os.h"
#include "storage/schema.h"

#include <utlist.h>

enum {
    COMMIT_MS = 400, /* with the longest sleep, at most half a second */
    HEAVY_QUEUE_BYTES = 12 << 20,
    MAX_MISSED = 65536,
    QUEUED_PER_STORED_BYTE = 2,
};

static void release(struct sea_session *session)
{
    sea_filter_release(&session->sink.filter);
    sea__ctl__start__free_unpacked(session->options, NULL);
    sea_map_clear(&session->missed);
    arrfree(session->stoppers);
    free(session->name);
    free(session->path);
    free(session);
}

static void commit(struct sea_session *session, int64_t ts)
{
    const struct sea_client *client;
    DL_FOREACH(session->daemon->clients, client)
        SEA_EACH(attachment, client->attachments)
            if (attachment->session == session)
                sea_tap_account(attachment->tap, ts);
    sea_symbols_resolve(session->sink.symbols);
    sea_writer_commit(session->sink.writer, ts);
    session->committed_at = ts;
}

static void close_file(uv_work_t *work)
{
    struct sea_session *session = work->data;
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
    const Sea__Ctl__Session *stored = sea_catalog_find(daemon->catalog, session->name);
    SEA_EACH(connection, session->stoppers) {
        if (stored)
            sea_control_reply_with(daemon, *connection, NULL, stored);
        else
            sea_connection_refuse(*connection, "%s cannot be read back; was it removed while it recorded?",
                                  session->path);
    }
    release(session);
}

static void on_symbols_resolved(void *context)
{
    struct sea_session *session = context;
    sea_writer_end(session->sink.writer, session->stop_reason);
    sea_writer_commit(session->sink.writer, session->committed_at);
    uv_queue_work(&session->daemon->loop, &session->work, close_file, on_closed);
}

/* With a reason for loss, what is still in the rings is counted and not stored. */
static void finish(struct sea_session *session, const char *reason, const char *loss_reason)
{
    struct sea_client *client, *next;
    DL_FOREACH_SAFE(session->daemon->clients, client, next)
        sea_client_detach(client, session, loss_reason);
    session->state = SEA_SESSION_STOPPING;
    session->stop_reason = reason;
    commit(session, sea_now_ns());
    sea_symbols_finish(session->sink.symbols, on_symbols_resolved, session);
}

void sea_session_stop(struct sea_session *session, const char *reason, struct sea_connection *connection)
{
    if (connection)
        arrput(session->stoppers, connection);
    if (session->state == SEA_SESSION_RECORDING)
        finish(session, reason, NULL);
    else if (session->state == SEA_SESSION_CREATING)
        session->stop_reason = reason;
}

static void create_file(uv_work_t *work)
{
    struct sea_session *session = work->data;
    session->work_result = sea_writer_create(session->path, &session->sink.writer, &session->work_error);
    if (session->work_result < 0 || session->daemon->is_private ||
        sea_os_share_session(session->path, session->sink.filter.owner, &session->work_error) == 0)
        return;
    session->work_result = -1;
    sea_writer_close(session->sink.writer, &(struct sea_error){ 0 });
    sea_session_remove(session->path, &(struct sea_error){ 0 });
}

static void fail_to_start(struct sea_session *session)
{
    if (session->starter)
        arrput(session->stoppers, session->starter);
    else
        sea_log("session %s: %s", session->name, session->work_error.text);
    SEA_EACH(connection, session->stoppers)
        sea_connection_refuse(*connection, "%s; check the daemon's folder and the room on its disk",
                              session->work_error.text);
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
    sink->start_ts = sea_now_ns();
    sea_writer_start(sink->writer, session->name, sink->start_ts);
    sea_writer_set_meta(sink->writer, "owner", sea_int(sink->filter.owner));
    struct sea_client *client;
    DL_FOREACH(daemon->clients, client)
        sea_client_offer(client, session);
    commit(session, sea_now_ns());
    sea_drain_start(daemon->drain);
    sea_daemon_log(daemon, "session %s records for user %u", session->name, sink->filter.owner);

    Sea__Ctl__Session description = sea_session_describe(session);
    if (session->starter)
        sea_control_reply_with(daemon, session->starter, &sink->filter, &description);
    if (session->stop_reason)
        finish(session, session->stop_reason, NULL);
}

static Sea__Ctl__Start *copy_options(const Sea__Ctl__Start *options)
{
    uint8_t *bytes = sea_zalloc(sea__ctl__start__get_packed_size(options) + 1);
    Sea__Ctl__Start *copy = sea__ctl__start__unpack(NULL, sea__ctl__start__pack(options, bytes), bytes);
    free(bytes);
    return copy;
}

static bool is_over_quota(const struct sea_session *session)
{
    const struct sea_daemon *daemon = session->daemon;
    if (!session->has_quota)
        return false;
    uint32_t owner = session->sink.filter.owner;
    uint64_t bytes = sea_catalog_bytes_of(daemon->catalog, owner);
    const struct sea_session *each;
    DL_FOREACH(daemon->sessions, each)
        if (each->sink.filter.owner == owner)
            bytes += each->size_bytes;
    return bytes >= daemon->config.user_disk_bytes;
}

static int check_limits(const struct sea_session *session, struct sea_error *error)
{
    const struct sea_config *config = &session->daemon->config;
    uint64_t running = 0;
    const struct sea_session *each;
    DL_FOREACH(session->daemon->sessions, each)
        running += each->sink.filter.owner == session->sink.filter.owner;
    if (session->buffer_bytes < SEA_MIN_BUFFER_BYTES || session->buffer_bytes > SEA_MAX_BUFFER_BYTES)
        return sea_fail(error, "--buffer-size must be from %s to %s", sea_size_text(SEA_MIN_BUFFER_BYTES).text,
                        sea_size_text(SEA_MAX_BUFFER_BYTES).text);
    if (session->has_quota && running >= config->user_sessions)
        return sea_fail(error, "you may have %llu sessions recording at once; stop one first",
                        (unsigned long long)config->user_sessions);
    if (is_over_quota(session))
        return sea_fail(error, "your sessions fill your quota of %s; remove some with 'seactl rm'",
                        sea_size_text(config->user_disk_bytes).text);
    return 0;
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
    if (sea_filter_init(&session->sink.filter, session->options, owner, error) < 0 ||
        check_limits(session, error) < 0) {
        release(session);
        return -1;
    }
    DL_APPEND(daemon->sessions, session);
    uv_queue_work(&daemon->loop, &session->work, create_file, on_created);
    return 0;
}

static int64_t time_left_ns(const struct sea_session *session, int64_t now)
{
    uint64_t duration_ns = session->options->duration_ns;
    return duration_ns ? (int64_t)SEA_MIN(duration_ns, (uint64_t)SEA_MAX_TIME) - (now - session->sink.start_ts)
                       : INT64_MAX;
}

void sea_session_tick(struct sea_session *session)
{
    if (session->state != SEA_SESSION_RECORDING)
        return;
    int64_t now = sea_now_ns();
    struct sea_spool_status status = sea_writer_status(session->sink.writer);
    session->size_bytes = status.file_bytes + status.queued_bytes / QUEUED_PER_STORED_BYTE;
    if (status.has_failed || status.disk_is_nearly_full)
        finish(session, "the disk is full", "disk_full");
    else if (session->options->max_bytes && session->size_bytes >= session->options->max_bytes)
        finish(session, "it reached --max-size", "max_size");
    else if (is_over_quota(session))
        finish(session, "its owner's disk quota is used up", "quota");
    else if (session->sink.tracks > SEA_MAX_TRACKS / 2)
        finish(session, "it has all the threads and counters that a session can hold", "limit");
    else if (time_left_ns(session, now) <= 0)
        finish(session, "it reached --duration", NULL);
    else if (now - session->committed_at >= COMMIT_MS * SEA_NS_PER_MS)
        commit(session, now);
    else
        sea_writer_trim(session->sink.writer);
}

uint64_t sea_sessions_limit_sleep(const struct sea_daemon *daemon, uint64_t sleep_ms)
{
    const struct sea_session *session;
    DL_FOREACH(daemon->sessions, session)
        if (session->state == SEA_SESSION_RECORDING)
            sleep_ms =
                SEA_MIN(sleep_ms, (uint64_t)(SEA_MAX(time_left_ns(session, sea_now_ns()), 0) / SEA_NS_PER_MS) + 1);
    return sleep_ms;
}

enum sea_load sea_session_load(const struct sea_session *session)
{
    size_t queued_bytes = sea_writer_status(session->sink.writer).queued_bytes;
    return queued_bytes < HEAVY_QUEUE_BYTES               ? SEA_LOAD_LIGHT
           : queued_bytes < 2 * (size_t)HEAVY_QUEUE_BYTES ? SEA_LOAD_HEAVY
                                                          : SEA_LOAD_FULL;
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
    description.events = session->sink.stored;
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
