#include "daemon/session/snapshots.h"

#include "base/memory.h"
#include "base/units.h"
#include "daemon/catalog/retention.h"
#include "daemon/os/log.h"
#include "daemon/os/os.h"
#include "storage/format/schema.h"

#include <errno.h>
#include <stdio.h>

struct saving {
    struct sea_snapshots *snapshots;
    struct sea_reservation *file;
    struct sea_snapshot *snapshot;
    struct sea_completion completion;
    uv_work_t work;
    int result;
    struct sea_error error;
};

/* A snapshot must not take the room that the recording needs to go on. */
static int check_room(const struct sea_reservation *original, struct sea_error *error)
{
    uint64_t bytes = original->bytes;
    if (sea_reservation_fills_quota(original, bytes))
        return sea_fail(error,
                        "a snapshot of %s does not fit in its owner's quota of %s; remove sessions with 'seactl rm'",
                        original->name, sea_size_text(sea_catalog_limits(original->catalog)->quota_bytes).text);
    if (sea_catalog_free_bytes(original->catalog) / 2 < bytes)
        return sea_fail(error, "a snapshot of %s needs %s free on the disk; remove sessions with 'seactl rm'",
                        original->name, sea_size_text(2 * bytes).text);
    return 0;
}

/* The file appears whole or not at all. */
static void save(uv_work_t *work)
{
    struct saving *saving = work->data;
    char *partial = sea_asprintf("%s" SEA_PARTIAL_EXTENSION, saving->file->path);
    saving->result = sea_snapshot_save(saving->snapshot, partial, &saving->error);
    if (saving->result == 0)
        saving->result = sea_os_share_session(partial, saving->file->owner, &saving->error);
    if (saving->result == 0 && rename(partial, saving->file->path) < 0)
        saving->result = sea_fail(&saving->error, "cannot create %s: %s", saving->file->path, strerror(errno));
    if (saving->result < 0)
        remove(partial);
    free(partial);
}

static void on_saved(uv_work_t *work, int status)
{
    struct saving *saving = work->data;
    struct sea_snapshots *snapshots = saving->snapshots;
    struct sea_error *error = &saving->error;
    (void)status;
    snapshots->saving--;
    const Sea__Ctl__Session *saved = saving->result == 0 ? sea_reservation_publish(saving->file, NULL) : NULL;
    sea_reservation_free(saving->file);
    if (saved) {
        sea_log_info("session %s is saved: %s", saved->name, saved->stop_reason);
    } else {
        const char *cause = saving->result < 0 ? error->text : "the snapshot was removed at once";
        sea_log("session %s: %s", snapshots->original->name, cause);
        sea_error_set(error, "%s; check the daemon's folder and the room on its disk", cause);
    }
    saving->completion.call(saving->completion.context, saved, saved ? NULL : error);
    free(saving);
    sea_retention_apply(snapshots->original->catalog);
    snapshots->on_ended(snapshots->context);
}

int sea_snapshots_save(struct sea_snapshots *snapshots, const struct sea_snapshot_request *request,
                       struct sea_error *error)
{
    const struct sea_reservation *original = snapshots->original;
    if (check_room(original, error) < 0)
        return -1;
    struct saving *saving = SEA_NEW(struct saving);
    saving->snapshots = snapshots;
    saving->file =
        sea_catalog_reserve(original->catalog, request->name, original->name, original->owner, original->has_quota);
    saving->file->bytes = original->bytes;
    saving->snapshot = sea_snapshot_begin(snapshots->writer, request->from_ts);
    saving->completion = request->completion;
    saving->work.data = saving;
    sea_snapshot_set_meta(saving->snapshot, "name", sea_text(saving->file->name));
    sea_snapshot_set_meta(saving->snapshot, "snapshot_of", sea_text(original->name));
    if (request->add_meta)
        request->add_meta(request->completion.context, saving->snapshot);
    sea_snapshot_set_meta(saving->snapshot, "stop_reason", sea_text(request->reason));
    snapshots->saving++;
    uv_queue_work(snapshots->loop, &saving->work, save, on_saved);
    return 0;
}
