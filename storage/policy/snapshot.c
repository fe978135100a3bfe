/* Copying a session while it is written. A read transaction holds its state, so the writer never waits. */
#include "storage/format/schema.h"
#include "storage/policy/eviction.h"
#include "storage/policy/policy.h"
#include "storage/write/writer_private.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <uv.h>

struct sea_snapshot {
    uv_sem_t is_pinned;
    sqlite3 *source;
    int pin_result;
    bool is_ring;
    int64_t from_ts;
    struct setting {
        const char *key;
        struct sea_value value;
    } * meta;
};

/* On the write queue's thread, between two transactions. */
static int pin(sqlite3 *db, void *argument)
{
    struct sea_snapshot *snapshot = *(struct sea_snapshot **)argument;
    int rc = sqlite3_open_v2(sqlite3_db_filename(db, "main"), &snapshot->source,
                             SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL);
    snapshot->pin_result = rc == SQLITE_OK ? sea_run_prepared(snapshot->source, "BEGIN; SELECT 1 FROM meta", 0, 0) : rc;
    uv_sem_post(&snapshot->is_pinned);
    return SQLITE_OK;
}

struct sea_snapshot *sea_snapshot_begin(struct sea_writer *writer, int64_t from_ts)
{
    struct sea_snapshot *snapshot = SEA_NEW(struct sea_snapshot);
    uv_sem_init(&snapshot->is_pinned, 0);
    snapshot->is_ring = sea_writer_is_ring(writer);
    snapshot->from_ts = from_ts;
    sea_snapshot_set_meta(snapshot, "state", sea_text(SEA_STATE_COMPLETE));
    sea_writer_close_tail(writer);
    sea_write_queue_call_between(sea_writer_queue(writer), pin, &snapshot, sizeof(struct sea_snapshot *));
    return snapshot;
}

void sea_snapshot_set_meta(struct sea_snapshot *snapshot, const char *key, struct sea_value value)
{
    if (value.type == SEA_TEXT)
        value.text = memcpy(sea_zalloc(value.bytes + 1), value.text, value.bytes);
    arrput(snapshot->meta, ((struct setting){ key, value }));
}

static int copy(sqlite3 *source, sqlite3 *db)
{
    sqlite3_backup *backup = sqlite3_backup_init(db, "main", source, "main");
    if (!backup)
        return sqlite3_errcode(db);
    int rc = sqlite3_backup_step(backup, -1);
    sqlite3_backup_finish(backup);
    return rc == SQLITE_DONE ? SQLITE_OK : rc;
}

static int complete(const struct sea_snapshot *snapshot, sqlite3 *db)
{
    /* The copy inherits WAL mode. It is of no use until it is whole, so it needs no journal at all. */
    int rc = sea_run_prepared(db,
                              "SELECT 1 FROM meta; PRAGMA journal_mode = OFF; PRAGMA secure_delete = OFF;"
                              "PRAGMA synchronous = FULL; BEGIN",
                              0, 0);
    if (rc == SQLITE_OK && snapshot->is_ring)
        rc = sea_evict(db, &(struct sea_eviction_limits){ .from_ts = snapshot->from_ts });
    SEA_EACH(setting, snapshot->meta)
        if (rc == SQLITE_OK)
            rc = sea_execute(db, "INSERT OR REPLACE INTO meta VALUES(?, ?)",
                             (struct sea_value[]){ sea_text(setting->key), setting->value }, 2);
    if (rc == SQLITE_OK && snapshot->is_ring)
        rc = sea_eviction_finish(db, NULL);
    if (rc == SQLITE_OK)
        rc = sea_tail_store(db);
    if (rc == SQLITE_OK)
        rc = sea_store_open_states(db);
    return rc == SQLITE_OK ? sea_run_prepared(db, "COMMIT", 0, 0) : rc;
}

static int write_file(struct sea_snapshot *snapshot, const char *path, struct sea_error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return sea_fail(error, "cannot create %s: %s", path, strerror(errno));
    close(fd);
    sqlite3 *db;
    int rc = sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (rc == SQLITE_OK)
        rc = sea_run_prepared(db, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", 0, 0);
    if (rc == SQLITE_OK)
        rc = copy(snapshot->source, db);
    sea_run_prepared(snapshot->source, "COMMIT", 0, 0); /* the session's log grows for as long as this waits */
    if (rc == SQLITE_OK)
        rc = complete(snapshot, db);
    sea_finalize_statements(db);
    sqlite3_close(db);
    if (rc == SQLITE_OK)
        return 0;
    sea_session_remove(path, &(struct sea_error){ 0 });
    return sea_fail(error, "cannot write the snapshot: %s", sqlite3_errstr(rc));
}

int sea_snapshot_save(struct sea_snapshot *snapshot, const char *path, struct sea_error *error)
{
    uv_sem_wait(&snapshot->is_pinned);
    int rc = snapshot->pin_result == SQLITE_OK
                 ? write_file(snapshot, path, error)
                 : sea_fail(error, "cannot read the session: %s", sqlite3_errstr(snapshot->pin_result));
    sea_finalize_statements(snapshot->source);
    sqlite3_close(snapshot->source);
    uv_sem_destroy(&snapshot->is_pinned);
    SEA_EACH(setting, snapshot->meta)
        if (setting->value.type == SEA_TEXT)
            free((char *)setting->value.text);
    arrfree(snapshot->meta);
    free(snapshot);
    return rc;
}
