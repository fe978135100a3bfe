#include "daemon/session/session.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/catalog/retention.h"
#include "daemon/os/log.h"
#include "daemon/os/os.h"
#include "options/session.h"
#include "storage/format/reasons.h"
#include "storage/format/schema.h"

#include <utlist.h>

enum { MAX_MISSED = 65536, SMALL_LIMIT_BYTES = 256 << 20, QUICKLY_COPIED_BYTES = 1 << 20 };

static void release(struct sea_session *session)
{
    sea_triggers_free(session->triggers);
    sea_filter_release(&session->sink.filter);
    sea_map_clear(&session->sink.messages.recent);
    sea_old_ids_release(&session->sink.messages.old);
    sea__ctl__start__free_unpacked(session->options, NULL);
    sea_map_clear(&session->missed);
    arrfree(session->on_stopped);
    sea_reservation_free(session->file);
    free(session);
}

static void free_sources(struct sea_session *session)
{
    SEA_EACH(source, session->sources)
        source->ops->free(source->state);
    arrfree(session->sources);
}

/* Tells those who wait for the session to stop. Without a `result`, they get the work's error. */
static void complete(struct sea_session *session, const Sea__Ctl__Session *result)
{
    DL_DELETE(session->all->list, session);
    SEA_EACH(completion, session->on_stopped)
        completion->call(completion->context, result, result ? NULL : &session->work_error);
    release(session);
}

/* That of `seactl record`, which copies and removes it next, and ends the daemon. */
static bool is_temporary(const struct sea_session *session)
{
    return session->all->is_private && session->recorder_pid;
}

static void close_file(uv_work_t *work)
{
    struct sea_session *session = work->data;
    free_sources(session);
    session->work_result = sea_writer_close(session->sink.writer, &session->work_error);
}

static void on_closed(uv_work_t *work, int status)
{
    static const Sea__Ctl__Session removed = SEA__CTL__SESSION__INIT;
    struct sea_session *session = work->data;
    struct sea_catalog *catalog = session->all->catalog;
    (void)status;
    if (session->work_result < 0)
        sea_log("session %s: %s", session->file->name, session->work_error.text);
    else
        sea_log_info("session %s is complete: %s", session->file->name, session->stop_reason);
    if (is_temporary(session) && session->work_result == 0) { /* so the catalog need not read it */
        Sea__Ctl__Session description = sea_session_describe(session);
        description.state = SEA_STATE_COMPLETE;
        description.stop_reason = (char *)session->stop_reason;
        complete(session, &description);
        return;
    }
    const Sea__Ctl__Session *stored =
        sea_reservation_publish(session->file, session->work_result ? session->work_error.text : NULL);
    if (!stored)
        sea_error_set(&session->work_error, "%s cannot be read back; was it removed while it recorded?",
                      session->file->path);
    complete(session, session->options->transient ? &removed : stored);
    sea_retention_apply(catalog);
}

static void close_if_done(void *context)
{
    struct sea_session *session = context;
    if (session->state == SEA_SESSION_WRITTEN && !session->snapshots.saving)
        uv_queue_work(session->all->loop, &session->work, close_file, on_closed);
}

static int stop_syncing(sqlite3 *db, void *nothing)
{
    (void)nothing;
    return sqlite3_exec(db, "PRAGMA synchronous = OFF", NULL, NULL, NULL);
}

/* Sealing waits for the disk five times. That is of no use to a file that is removed milliseconds later. */
static void seal_quickly_if_temporary(struct sea_session *session)
{
    struct sea_write_queue_status status = sea_writer_status(session->sink.writer);
    if (is_temporary(session) && status.file_bytes + status.queued_bytes < QUICKLY_COPIED_BYTES)
        sea_write_queue_call_between(sea_writer_queue(session->sink.writer), stop_syncing, NULL, 0);
}

static void on_symbols_resolved(void *context)
{
    struct sea_session *session = context;
    sea_triggers_flush(session->triggers);
    sea_writer_end(session->sink.writer, session->stop_reason);
    sea_writer_commit(session->sink.writer, session->committed_at);
    seal_quickly_if_temporary(session);
    session->state = SEA_SESSION_WRITTEN;
    sea_triggers_committed(session->triggers, session->committed_at, false, true);
    close_if_done(session);
}

/* Settles one source after another, and then resolves the symbols that they have added. */
static void settle_sources(void *context)
{
    struct sea_session *session = context;
    while (session->unsettled_sources) {
        const struct sea_source *source = &session->sources[--session->unsettled_sources];
        if (source->ops->settle) {
            source->ops->settle(source->state, session->all->loop, settle_sources, session);
            return;
        }
    }
    sea_symbols_finish(session->sink.symbols, on_symbols_resolved, session);
}

/* Those that only the kernel or a sampler has told of. The producers' source notes its own. */
static void note_running_processes(struct sea_session *session)
{
    const struct sea_map *processes = &session->sink.threads.processes;
    SEA_EACH(source, session->sources)
        if (source->ops->catch_up)
            source->ops->catch_up(source->state);
    int64_t now = sea_now_ns();
    for (struct sea_known_process **place = sea_map_first(processes); place; place = sea_map_next(place)) {
        const struct sea_known_process *process = *place;
        struct sea_owner owner = { process->upid, .pid = process->facts.pid };
        const struct sea_known_thread *first = sea_registry_find_thread(&session->sink.threads, owner.pid);
        if (owner.upid && owner.pid != session->recorder_pid && sea_process_is_followed(process) &&
            !process->registered_at && first && first->life.ended_at == SEA_NEVER &&
            sea_process_parent(owner.pid, (char[SEA_TASK_NAME_BYTES]){ 0 }) >= 0)
            sea_writer_add_loss(session->sink.writer, &owner, now, now, SEA_UNKNOWN_COUNT, SEA_LOSS_STILL_RUNNING);
    }
}

void sea_session_finish(struct sea_session *session, const char *reason, const char *loss_reason)
{
    if (session->recorder_pid)
        note_running_processes(session);
    for (size_t i = arrlenu(session->sources); i--;)
        session->sources[i].ops->stop(session->sources[i].state, loss_reason);
    sea_triggers_poll(session->triggers, true);
    session->state = SEA_SESSION_STOPPING;
    session->stop_reason = reason;
    sea_session_commit(session, sea_now_ns());
    session->unsettled_sources = arrlenu(session->sources);
    settle_sources(session);
}

void sea_session_stop(struct sea_session *session, const char *reason, const struct sea_completion *completion)
{
    if (completion)
        arrput(session->on_stopped, *completion);
    if (session->state == SEA_SESSION_RECORDING)
        sea_session_finish(session, reason, NULL);
    else if (session->state == SEA_SESSION_CREATING)
        session->stop_reason = reason;
}

/* A private daemon's session is mostly short, and a small limit should hold events and not empty pages. */
static enum sea_page_size page_size_for(const struct sea_session *session)
{
    if (session->all->is_private)
        return SEA_SMALL_PAGES;
    struct sea_catalog *catalog = session->file->catalog;
    const uint64_t limits[] = { session->policy.ring_bytes, session->options->max_bytes,
                                session->file->has_quota ? sea_catalog_limits(catalog)->quota_bytes : 0,
                                sea_catalog_free_bytes(catalog), sea_os_file_size_limit() };
    for (size_t i = 0; i < SEA_COUNT(limits); i++)
        if (limits[i] && limits[i] < SMALL_LIMIT_BYTES)
            return SEA_SMALL_PAGES;
    return SEA_LARGE_PAGES;
}

static int create_writer(struct sea_session *session, struct sea_error *error)
{
    if (sea_writer_create(session->file->path, page_size_for(session), &session->sink.writer, error) < 0)
        return -1;
    if (session->all->is_private || sea_os_share_session(session->file->path, session->sink.filter.owner, error) == 0)
        return 0;
    sea_writer_close(session->sink.writer, &(struct sea_error){ 0 });
    sea_session_remove(session->file->path, &(struct sea_error){ 0 });
    return -1;
}

static void create_file(uv_work_t *work)
{
    struct sea_session *session = work->data;
    struct sea_error *error = &session->work_error;
    sea_triggers_prepare(session->triggers);
    SEA_EACH(source, session->sources)
        if (session->work_result == 0 && source->ops->prepare)
            session->work_result = source->ops->prepare(source->state, error);
    if (session->work_result == 0 && create_writer(session, error) < 0)
        session->work_result = sea_fail(error, "%s; check the daemon's folder and the room on its disk", error->text);
    if (session->work_result < 0)
        free_sources(session);
}

static void on_created(uv_work_t *work, int status)
{
    struct sea_session *session = work->data;
    struct sea_sink *sink = &session->sink;
    (void)status;
    if (session->work_result < 0) {
        session->on_started.call(session->on_started.context, NULL, &session->work_error);
        complete(session, NULL);
        return;
    }
    session->state = SEA_SESSION_RECORDING;
    session->snapshots.writer = sink->writer;
    sink->symbols = sea_symbols_new(session->all->loop, sink->writer);
    sink->start_ts = session->asked_for_at = sea_now_ns();
    sink->threads.writer = sink->writer;
    sink->threads.start_ts = sink->start_ts;
    sea_writer_start(sink->writer, session->file->name, sink->start_ts);
    sea_writer_set_meta(sink->writer, "owner", sea_int(sink->filter.owner));
    if (session->options->wait_when_full)
        sea_writer_set_meta(sink->writer, "overflow", sea_text("wait"));
    if (session->options->transient)
        sea_writer_set_meta(sink->writer, "transient", sea_int(1));
    sea_writer_set_policy(sink->writer, &session->policy, sink->start_ts);
    SEA_EACH(source, session->sources)
        source->ops->start(source->state, sink);
    sea_session_commit(session, sea_now_ns());
    sea_log_info("session %s records for user %u", session->file->name, sink->filter.owner);

    Sea__Ctl__Session description = sea_session_describe(session);
    session->on_started.call(session->on_started.context, &description, NULL);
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

static int check_options(const struct sea_sessions *sessions, const Sea__Ctl__Start *options, struct sea_error *error)
{
    if (options->n_triggers && sessions->is_private)
        return sea_fail(error, "--trigger saves its snapshots in a daemon; use 'seactl start' and 'seactl run'");
    return sea_check_session_options(options, error) < 0 ? -1 : sea_check_session_system(options, error);
}

static int check_quota(const struct sea_session *session, struct sea_error *error)
{
    const struct sea_reservation *file = session->file;
    uint64_t running = 0, quota_bytes = sea_catalog_limits(file->catalog)->quota_bytes;
    for (const struct sea_session *each = session->all->list; each; each = each->next)
        running += each->file->owner == file->owner;
    if (file->has_quota && running >= session->all->max_per_user)
        return sea_fail(error, "you may have %llu sessions recording at once; stop one first",
                        (unsigned long long)session->all->max_per_user);
    if (sea_reservation_fills_quota(file, 0))
        return sea_fail(error, "your sessions fill your quota of %s; remove some with 'seactl rm'",
                        sea_size_text(quota_bytes).text);
    if (sea_reservation_fills_quota(file, session->policy.ring_bytes))
        return sea_fail(error,
                        "a ring of %s does not fit in your quota of %s; give a smaller --ring, or remove sessions "
                        "with 'seactl rm'",
                        sea_size_text(session->policy.ring_bytes).text, sea_size_text(quota_bytes).text);
    return 0;
}

static int create_sources(struct sea_session *session, const struct sea_peer *owner, struct sea_error *error)
{
    SEA_EACH(kind, session->all->source_kinds) {
        struct sea_source_setup setup = { kind->state, session, session->options, owner, session->file->has_quota };
        struct sea_source source = { kind->ops };
        int rc = kind->ops->create(&setup, &source.state, error);
        if (source.state)
            arrput(session->sources, source);
        if (rc < 0)
            return -1;
    }
    return 0;
}

int sea_session_start(struct sea_sessions *sessions, const Sea__Ctl__Start *options, const struct sea_peer *owner,
                      struct sea_completion completion, struct sea_error *error)
{
    if (check_options(sessions, options, error) < 0)
        return -1;
    struct sea_session *session = SEA_NEW(struct sea_session);
    bool has_quota = !owner->is_privileged && owner->process.uid != sea_os_own_uid();
    session->all = sessions;
    session->options = copy_options(options);
    session->file = sea_catalog_reserve(sessions->catalog, *options->name ? options->name : NULL,
                                        options->transient ? "top" : "session", owner->process.uid, has_quota);
    session->buffer_bytes = options->buffer_bytes ? options->buffer_bytes : sessions->default_buffer_bytes;
    session->snapshots =
        (struct sea_snapshots){ sessions->loop, session->file, .on_ended = close_if_done, .context = session };
    session->on_started = completion;
    session->work.data = session;
    session->policy =
        (struct sea_storage_policy){ options->ring_bytes, sea_limited_ns(options->ring_ns),
                                     sea_limited_ns(options->min_duration_ns), options->max_depth, options->aggregate };
    if (sea_filter_init(&session->sink.filter, session->options, owner, error) < 0 ||
        sea_triggers_new(session->options, &session->snapshots, &session->policy, &session->triggers, error) < 0 ||
        check_quota(session, error) < 0 || create_sources(session, owner, error) < 0) {
        free_sources(session);
        release(session);
        return -1;
    }
    DL_APPEND(sessions->list, session);
    uv_queue_work(sessions->loop, &session->work, create_file, on_created);
    return 0;
}

struct sea_session *sea_session_named(const struct sea_sessions *sessions, const char *name)
{
    struct sea_session *session;
    DL_FOREACH(sessions->list, session)
        if (strcmp(session->file->name, name) == 0)
            break;
    return session;
}

Sea__Ctl__Session sea_session_describe(const struct sea_session *session)
{
    Sea__Ctl__Session description = SEA__CTL__SESSION__INIT;
    description.name = session->file->name;
    description.path = session->file->path;
    description.state = SEA_STATE_RECORDING;
    description.owner = session->sink.filter.owner;
    description.duration_ns = session->sink.start_ts ? sea_now_ns() - session->sink.start_ts : 0;
    description.start_wall_ns = sea_wall_ns() - description.duration_ns;
    bool has_writer = session->state == SEA_SESSION_RECORDING;
    description.events =
        has_writer ? sea_writer_kept_events(session->sink.writer, session->sink.stored) : session->sink.stored;
    description.lost = session->sink.dropped;
    description.size_bytes = sea_session_bytes(session->file->path);
    description.processes = session->processes;
    if (session->sink.timer_setting)
        description.timer_setting = (char *)session->sink.timer_setting;
    return description;
}

/* A refused process tries again and again, and gets one row. One that has gone cannot be told from others of its pid,
 * but tries no more. */
static bool is_missed_already(struct sea_session *session, const struct sea_peer *peer)
{
    const uint64_t identity[] = { (uint64_t)peer->process.pid, sea_peer_birth(peer) };
    if (!identity[1])
        return false;
    if (sea_map_find(&session->missed, identity, sizeof(identity)))
        return true;
    if (sea_map_count(&session->missed) == MAX_MISSED)
        sea_map_remove(&session->missed, sea_map_first(&session->missed));
    sea_map_add(&session->missed, identity, sizeof(identity), 0);
    return false;
}

void sea_sessions_miss(struct sea_sessions *sessions, struct sea_peer *peer, int socket_fd, const char *reason)
{
    struct sea_session *session;
    DL_FOREACH(sessions->list, session) {
        struct sea_sink *sink = &session->sink;
        if (session->state != SEA_SESSION_RECORDING || !sea_filter_may_see(&sink->filter, peer))
            continue;
        sea_peer_watch(peer, socket_fd);
        if (is_missed_already(session, peer))
            continue;
        if (!peer->is_described)
            sea_peer_describe(peer);
        if (!sea_filter_wants_process(&sink->filter, peer, 0))
            continue;
        int64_t now = sea_now_ns();
        struct sea_owner owner = { sea_registry_register_process(&sink->threads, &peer->process, now),
                                   .pid = peer->process.pid };
        sea_writer_add_loss(sink->writer, &owner, now, now, SEA_UNKNOWN_COUNT, reason);
        sea_registry_end_process(&sink->threads, owner.upid, now);
    }
}
