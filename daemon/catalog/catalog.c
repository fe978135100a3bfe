#include "daemon/catalog/catalog.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/catalog/naming.h"
#include "daemon/os/os.h"
#include "storage/format/reasons.h"
#include "storage/read/reader.h"

#include <errno.h>
#include <fnmatch.h>
#include <time.h>
#include <unistd.h>
#include <utlist.h>

enum { SEAL_AGAIN_MS = 5000, MAX_STEM_BYTES = 76 };

struct entry {
    Sea__Ctl__Session session; /* first, so that it leads to its entry */
    struct file_times {
        uv_timespec_t changed, written;
    } times;
    char *seal_reason;            /* while the file is not sealed yet: why it is interrupted, if it is */
    bool is_present, is_anothers; /* another daemon, perhaps on another machine, records it */
};

struct sea_catalog {
    char *folder;
    int lock_fd;
    struct sea_disk_limits limits;
    struct sea_reservation *reservations; /* a utlist list */
    struct sea_map entries, bytes_by_owner;
    uv_timer_t seal_timer;
};

struct sea_disk_limits *sea_catalog_limits(struct sea_catalog *catalog)
{
    return &catalog->limits;
}

const char *sea_catalog_folder(const struct sea_catalog *catalog)
{
    return catalog->folder;
}

char *sea_catalog_path(const struct sea_catalog *catalog, const char *name)
{
    return sea_asprintf("%s" SEA_SEPARATOR "%s" SEA_FILE_EXTENSION, catalog->folder, name);
}

static struct entry *entry_named(const struct sea_catalog *catalog, const char *name)
{
    return sea_map_find(&catalog->entries, name, strlen(name));
}

static uint64_t *bytes_of(struct sea_catalog *catalog, uint32_t owner)
{
    return sea_map_find_or_add(&catalog->bytes_by_owner, &owner, sizeof(owner), sizeof(uint64_t));
}

static void forget(struct sea_catalog *catalog, struct entry *entry)
{
    *bytes_of(catalog, entry->session.owner) -= entry->session.size_bytes;
    free(entry->session.name);
    free(entry->session.path);
    free(entry->session.state);
    free(entry->session.stop_reason);
    free(entry->seal_reason);
    sea_map_remove(&catalog->entries, entry);
}

static bool last_change(const char *path, struct file_times *times)
{
    uv_fs_t request;
    bool exists = uv_fs_stat(NULL, &request, path, NULL) == 0;
    *times =
        exists ? (struct file_times){ request.statbuf.st_ctim, request.statbuf.st_mtim } : (struct file_times){ 0 };
    uv_fs_req_cleanup(&request);
    return exists;
}

/* A file that cannot be read is listed too, so that its name is explained and root can remove it.
 * The file of a transient session is removed, also where a crash has left it. */
static void describe(Sea__Ctl__Session *session, bool is_anothers)
{
    struct sea_reader *reader;
    struct sea_error error;
    session->size_bytes = sea_session_bytes(session->path);
    sea_error_set(&error, "another daemon that shares this folder is recording it");
    if (is_anothers || sea_reader_open(session->path, &reader, &error) < 0) {
        session->state = sea_strdup(SEA_STATE_UNREADABLE);
        session->stop_reason = sea_strdup(error.text);
        session->owner = sea_os_own_uid();
        return;
    }
    const struct sea_summary *summary = sea_reader_summary(reader);
    session->state = sea_strdup(summary->state);
    session->stop_reason = sea_strdup(summary->stop_reason);
    session->owner = summary->owner;
    session->start_wall_ns = summary->start_wall_ns;
    session->duration_ns = summary->end_ts - summary->start_ts;
    session->events = summary->ledger.stored;
    session->lost = summary->ledger.dropped;
    session->processes = (uint32_t)summary->processes;
    bool is_transient = sea_select_int(sea_reader_db(reader), "SELECT value FROM meta WHERE key = 'transient'");
    sea_reader_close(reader);
    if (is_transient)
        sea_session_remove(session->path, &error);
}

static void on_seal_timer(uv_timer_t *timer);

static void add(struct sea_catalog *catalog, const char *name, const char *seal_reason)
{
    struct entry fresh = { SEA__CTL__SESSION__INIT, .seal_reason = sea_strdup(seal_reason), .is_present = true };
    fresh.session.name = sea_strdup(name);
    fresh.session.path = sea_catalog_path(catalog, name);
    fresh.is_anothers = sea_path_is_locked(fresh.session.path);
    describe(&fresh.session, fresh.is_anothers);
    struct entry *entry = entry_named(catalog, fresh.session.name);
    if (entry)
        forget(catalog, entry);
    entry = sea_map_add(&catalog->entries, fresh.session.name, strlen(fresh.session.name), sizeof(*entry));
    *entry = fresh;
    *bytes_of(catalog, entry->session.owner) += entry->session.size_bytes;
    if (!last_change(entry->session.path, &entry->times))
        forget(catalog, entry);
    else if (entry->seal_reason && !uv_is_closing((uv_handle_t *)&catalog->seal_timer))
        uv_timer_start(&catalog->seal_timer, on_seal_timer, SEAL_AGAIN_MS, 0);
}

/* A reader or a full disk can keep the write-ahead log from going, so this is tried until it works. */
static void seal(struct sea_catalog *catalog, const char *name, const char *reason)
{
    char *path = sea_catalog_path(catalog, name);
    bool is_sealed = sea_session_seal(path, reason, &(struct sea_error){ 0 }) == 0;
    free(path);
    add(catalog, name, is_sealed ? NULL : reason);
}

static void on_seal_timer(uv_timer_t *timer)
{
    struct sea_catalog *catalog = timer->data;
    for (const struct entry *entry = sea_map_first(&catalog->entries); entry; entry = sea_map_next(entry)) {
        if (!entry->seal_reason)
            continue;
        /* One at a time, as each may wait. Sealing moves the entry to the back. */
        uv_timer_start(timer, on_seal_timer, SEAL_AGAIN_MS, 0);
        seal(catalog, entry->session.name, entry->seal_reason);
        return;
    }
}

static bool is_reserved(const struct sea_catalog *catalog, const char *name)
{
    for (const struct sea_reservation *each = catalog->reservations; each; each = each->next)
        if (sea_os_is_same_file_name(each->name, name))
            return true;
    return false;
}

static void notice(struct sea_catalog *catalog, const char *name)
{
    if (sea_check_session_name(name, &(struct sea_error){ 0 }) < 0 || is_reserved(catalog, name))
        return;
    struct entry *entry = entry_named(catalog, name);
    char *path = sea_catalog_path(catalog, name), *log = sea_asprintf("%s-wal", path);
    struct file_times times;
    last_change(path, &times);
    bool is_new = !entry || entry->is_anothers;
    if (!is_new && memcmp(&times, &entry->times, sizeof(times)) == 0)
        entry->is_present = true;
    else if (is_new && last_change(log, &times) && !sea_path_is_locked(path))
        seal(catalog, name, SEA_STOPPED_BY_DEATH);
    else
        add(catalog, name, entry ? entry->seal_reason : NULL);
    free(path);
    free(log);
}

void sea_catalog_refresh(struct sea_catalog *catalog)
{
    for (struct entry *entry = sea_map_first(&catalog->entries); entry; entry = sea_map_next(entry))
        entry->is_present = false;
    uv_fs_t request;
    uv_dirent_t file;
    for (int rc = uv_fs_scandir(NULL, &request, catalog->folder, 0, NULL);
         rc >= 0 && uv_fs_scandir_next(&request, &file) == 0;) {
        const char *extension = strrchr(file.name, '.');
        if (!extension || strcmp(extension, SEA_FILE_EXTENSION) != 0)
            continue;
        char *name = sea_asprintf("%.*s", (int)(extension - file.name), file.name);
        notice(catalog, name);
        free(name);
    }
    uv_fs_req_cleanup(&request);
    for (struct entry *entry = sea_map_first(&catalog->entries), *next; entry; entry = next) {
        next = sea_map_next(entry);
        if (!entry->is_present)
            forget(catalog, entry);
    }
}

const Sea__Ctl__Session *sea_catalog_find(const struct sea_catalog *catalog, const char *name)
{
    return (const Sea__Ctl__Session *)entry_named(catalog, name);
}

const Sea__Ctl__Session *sea_catalog_next(const struct sea_catalog *catalog, const Sea__Ctl__Session *session)
{
    return session ? sea_map_next(session) : sea_map_first(&catalog->entries);
}

int sea_catalog_remove(struct sea_catalog *catalog, const char *name, struct sea_error *error)
{
    struct entry *entry = entry_named(catalog, name);
    if (entry && entry->is_anothers)
        return sea_fail(error, "another daemon that shares this folder is recording %s; stop it there first", name);
    if (entry && sea_session_remove(entry->session.path, error) < 0)
        return -1;
    if (entry)
        forget(catalog, entry);
    return 0;
}

void sea_catalog_expire(struct sea_catalog *catalog, const char *name, const char *limit)
{
    struct sea_error error;
    char *copy = sea_strdup(name); /* which may be the entry's own */
    if (sea_catalog_remove(catalog, copy, &error) < 0)
        sea_log("%s", error.text);
    else
        sea_log("session %s is removed, as it is beyond %s", copy, limit);
    free(copy);
}

int64_t sea_catalog_written_at(const Sea__Ctl__Session *session)
{
    uv_timespec_t written = ((const struct entry *)session)->times.written;
    return SEA_MAX(SEA_MIN(written.tv_sec, INT64_C(1) << 32), 0) * SEA_NS_PER_SECOND + written.tv_nsec;
}

bool sea_catalog_has_name(const struct sea_catalog *catalog, const char *name)
{
    for (const Sea__Ctl__Session *each = NULL; (each = sea_catalog_next(catalog, each));)
        if (sea_os_is_same_file_name(each->name, name))
            return true;
    return is_reserved(catalog, name);
}

char *sea_catalog_dated_name(const struct sea_catalog *catalog, const char *stem)
{
    char date[32];
    strftime(date, sizeof(date), "%Y%m%d-%H%M%S", localtime_r(&(time_t){ time(NULL) }, &(struct tm){ 0 }));
    char *name = sea_asprintf("%.*s-%s", MAX_STEM_BYTES, stem, date);
    for (int number = 2; sea_catalog_has_name(catalog, name); number++) {
        free(name);
        name = sea_asprintf("%.*s-%s-%d", MAX_STEM_BYTES, stem, date, number);
    }
    return name;
}

struct sea_reservation *sea_catalog_reserve(struct sea_catalog *catalog, const char *name, const char *stem,
                                            uint32_t owner, bool has_quota)
{
    struct sea_reservation *reservation = SEA_NEW(struct sea_reservation);
    char *copy = name ? sea_strdup(name) : sea_catalog_dated_name(catalog, stem);
    *reservation = (struct sea_reservation){ catalog, copy, sea_catalog_path(catalog, copy), owner, has_quota };
    DL_APPEND(catalog->reservations, reservation);
    return reservation;
}

const Sea__Ctl__Session *sea_reservation_publish(struct sea_reservation *reservation, const char *seal_reason)
{
    reservation->bytes = 0; /* the entry counts them from here on */
    add(reservation->catalog, reservation->name, seal_reason);
    return sea_catalog_find(reservation->catalog, reservation->name);
}

void sea_reservation_free(struct sea_reservation *reservation)
{
    DL_DELETE(reservation->catalog->reservations, reservation);
    free(reservation->name);
    free(reservation->path);
    free(reservation);
}

bool sea_reservation_fills_quota(const struct sea_reservation *reservation, uint64_t more_bytes)
{
    if (!reservation->has_quota)
        return false;
    struct sea_catalog *catalog = reservation->catalog;
    uint64_t bytes = more_bytes + *bytes_of(catalog, reservation->owner);
    for (const struct sea_reservation *each = catalog->reservations; each; each = each->next)
        bytes += each->owner == reservation->owner ? each->bytes : 0;
    return bytes >= catalog->limits.quota_bytes;
}

uint64_t sea_catalog_reserved_bytes(const struct sea_catalog *catalog)
{
    uint64_t bytes = 0;
    for (const struct sea_reservation *each = catalog->reservations; each; each = each->next)
        bytes += each->bytes;
    return bytes;
}

/* Another daemon may be saving one for as long as it records. */
static void remove_partial_snapshots(const struct sea_catalog *catalog)
{
    for (const struct entry *entry = sea_map_first(&catalog->entries); entry; entry = sea_map_next(entry))
        if (entry->is_anothers)
            return;
    const char *folder = catalog->folder;
    uv_fs_t request;
    uv_dirent_t file;
    for (int rc = uv_fs_scandir(NULL, &request, folder, 0, NULL);
         rc >= 0 && uv_fs_scandir_next(&request, &file) == 0;) {
        char *path = sea_asprintf("%s/%s", folder, file.name);
        if (fnmatch("*" SEA_FILE_EXTENSION SEA_PARTIAL_EXTENSION, file.name, 0) == 0)
            sea_session_remove(path, &(struct sea_error){ 0 });
        free(path);
    }
    uv_fs_req_cleanup(&request);
}

int sea_catalog_open(uv_loop_t *loop, const char *folder, struct sea_catalog **out, struct sea_error *error)
{
    if (sea_os_make_state_dir(folder, error) < 0)
        return sea_fail(error, "%s; choose another with --state-dir", error->text);
    int lock_fd = sea_lock_path(folder);
    if (lock_fd == -EWOULDBLOCK)
        return sea_fail(error,
                        "another daemon stores its sessions in %s; use that one, or choose another with --state-dir",
                        folder);
    char *inside = sea_asprintf("%s/.", folder), *absolute = lock_fd < 0 ? NULL : realpath(inside, NULL);
    free(inside);
    if (!absolute) {
        sea_error_set(error, "cannot use the folder %s: %s; choose another with --state-dir", folder,
                      strerror(lock_fd < 0 ? -lock_fd : errno));
        if (lock_fd >= 0)
            close(lock_fd);
        return -1;
    }
    struct sea_catalog *catalog = *out = SEA_NEW(struct sea_catalog);
    *catalog = (struct sea_catalog){ .folder = absolute, .lock_fd = lock_fd };
    uv_timer_init(loop, &catalog->seal_timer);
    catalog->seal_timer.data = catalog;
    sea_catalog_refresh(catalog);
    remove_partial_snapshots(catalog);
    return 0;
}

void sea_catalog_stop(struct sea_catalog *catalog)
{
    uv_close((uv_handle_t *)&catalog->seal_timer, NULL);
}

void sea_catalog_free(struct sea_catalog *catalog)
{
    for (struct entry *entry; (entry = sea_map_first(&catalog->entries));)
        forget(catalog, entry);
    sea_map_clear(&catalog->bytes_by_owner);
    close(catalog->lock_fd);
    free(catalog->folder);
    free(catalog);
}

uint64_t sea_catalog_free_bytes(const struct sea_catalog *catalog)
{
    uv_fs_t request;
    const uv_statfs_t *disk = uv_fs_statfs(NULL, &request, sea_catalog_folder(catalog), NULL) == 0 ? request.ptr : NULL;
    uint64_t bytes = disk && disk->f_blocks ? disk->f_bavail * disk->f_bsize : UINT64_MAX;
    uv_fs_req_cleanup(&request);
    return bytes;
}
