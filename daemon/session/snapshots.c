#include "daemon/session/snapshots.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/catalog/catalog.h"
#include "daemon/catalog/quota.h"
#include "daemon/catalog/retention.h"
#include "daemon/os/os.h"
#include "daemon/server/control.h"
#include "daemon/session/triggers.h"
#include "storage/format/schema.h"

#include <errno.h>
#include <stdio.h>
#include <utlist.h>

enum { MAX_REQUESTED_AT_ONCE = 2 };

static uint64_t free_bytes(const char *path)
{
    uv_fs_t request;
    const uv_statfs_t *disk = uv_fs_statfs(NULL, &request, path, NULL) == 0 ? request.ptr : NULL;
    uint64_t bytes = disk && disk->f_blocks ? disk->f_bavail * disk->f_bsize : UINT64_MAX;
    uv_fs_req_cleanup(&request);
    return bytes;
}

/* A snapshot must not take the room that the recording needs to go on. */
static int check_room(const struct sea_session *session, struct sea_error *error)
{
    uint64_t bytes = sea_session_size(session);
    if (sea_quota_is_used_up(session, bytes))
        return sea_fail(error,
                        "a snapshot of %s does not fit in its owner's quota of %s; remove sessions with 'seactl rm'",
                        session->name, sea_size_text(session->daemon->config.user_disk_bytes).text);
    if (free_bytes(session->path) / 2 < bytes)
        return sea_fail(error, "a snapshot of %s needs %s free on the disk; remove sessions with 'seactl rm'",
                        session->name, sea_size_text(2 * bytes).text);
    return 0;
}

struct sea_saving *sea_saving_begin(struct sea_session *session, const char *name, int64_t from_ts,
                                    struct sea_error *error)
{
    struct sea_daemon *daemon = session->daemon;
    if (check_room(session, error) < 0)
        return NULL;
    struct sea_saving *saving = SEA_NEW(struct sea_saving);
    saving->session = session;
    saving->name = name ? sea_strdup(name) : sea_dated_name(daemon, session->name);
    saving->path = sea_catalog_path(daemon->catalog, saving->name);
    saving->snapshot = sea_snapshot_begin(session->sink.writer, from_ts);
    saving->work.data = saving;
    sea_snapshot_set_meta(saving->snapshot, "name", sea_text(saving->name));
    sea_snapshot_set_meta(saving->snapshot, "snapshot_of", sea_text(session->name));
    DL_APPEND(session->savings, saving);
    return saving;
}

/* The file appears whole or not at all. */
static void save(uv_work_t *work)
{
    struct sea_saving *saving = work->data;
    char *partial = sea_asprintf("%s" SEA_PARTIAL_EXTENSION, saving->path);
    saving->result = sea_snapshot_save(saving->snapshot, partial, &saving->error);
    if (saving->result == 0)
        saving->result = sea_os_share_session(partial, saving->session->sink.filter.owner, &saving->error);
    if (saving->result == 0 && rename(partial, saving->path) < 0)
        saving->result = sea_fail(&saving->error, "cannot create %s: %s", saving->path, strerror(errno));
    if (saving->result < 0)
        remove(partial);
    free(partial);
}

static void on_saved(uv_work_t *work, int status)
{
    struct sea_saving *saving = work->data;
    struct sea_session *session = saving->session;
    struct sea_daemon *daemon = session->daemon;
    (void)status;
    DL_DELETE(session->savings, saving);
    if (saving->result == 0)
        sea_catalog_add(daemon->catalog, saving->name, false);
    const Sea__Ctl__Session *saved = saving->result == 0 ? sea_catalog_find(daemon->catalog, saving->name) : NULL;
    const char *cause = saving->result < 0 ? saving->error.text : "the snapshot was removed at once";
    if (saved)
        sea_daemon_log(daemon, "session %s is saved: %s", saved->name, saved->stop_reason);
    else
        sea_log("session %s: %s", session->name, cause);
    if (!saving->connection)
        sea_triggers_saved(session->triggers, saved);
    else if (saved)
        sea_control_reply_with(daemon, saving->connection, NULL, saved);
    else
        sea_connection_refuse(saving->connection, "%s; check the daemon's folder and the room on its disk", cause);
    sea_retention_apply(daemon);
    free(saving->name);
    free(saving->path);
    free(saving);
    sea_session_close_if_done(session);
}

void sea_saving_run(struct sea_saving *saving, const char *reason)
{
    sea_snapshot_set_meta(saving->snapshot, "stop_reason", sea_text(reason));
    uv_queue_work(&saving->session->daemon->loop, &saving->work, save, on_saved);
}

int sea_snapshot_on_request(struct sea_session *session, const char *name, uint64_t last_ns,
                            struct sea_connection *connection, struct sea_error *error)
{
    if (session->state != SEA_SESSION_RECORDING)
        return sea_fail(error, "the session %s is starting or stopping; try again", session->name);
    if (last_ns && !sea_session_has_ring(session))
        return sea_fail(error, "--last needs a session with a --ring; 'seactl export %s --from -10s' cuts any other",
                        session->name);
    int requested = 0;
    struct sea_saving *saving;
    DL_FOREACH(session->savings, saving)
        requested += saving->connection != NULL;
    if (requested >= MAX_REQUESTED_AT_ONCE)
        return sea_fail(error, "%d snapshots of %s are being saved; wait for them", requested, session->name);

    int64_t from_ts = last_ns ? sea_now_ns() - sea_limited_ns(last_ns) : -SEA_MAX_TIME;
    sea_session_catch_up(session);
    if (name && sea_name_is_taken(session->daemon, name))
        return sea_fail(error, "a trigger has just taken the name %s; choose another", name);
    if (!(saving = sea_saving_begin(session, name, from_ts, error)))
        return -1;
    saving->connection = connection;
    char *reason = sea_asprintf("snapshot of %s", session->name);
    sea_saving_run(saving, reason);
    free(reason);
    return 0;
}
