#include "formats/export/parquet/staging.h"

#include "base/buffer.h"
#include "base/os.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>
#include <uv.h>

#define STATE_FOLDER "_state"
#define FOLDER_MARK ',' /* stands for the separator in a staged file's name */

enum { LONGEST_HOST = 160 }; /* once escaped; a file's name has 255 bytes */

/* As Hive escapes a partition's value. The caller frees it. */
static char *host_in_path(const char *host)
{
    char *out = NULL;
    for (const char *at = *host ? host : "unknown"; *at && arrlen(out) < LONGEST_HOST; at++) {
        bool is_inner_dot = *at == '.' && out && at[1];
        bool is_plain = *at > 0 && (isalnum(*at) || *at == '-' || *at == '_' || is_inner_dot);
        sea_append_format(&out, is_plain ? "%c" : "%%%02X", (uint8_t)*at);
    }
    char *text = sea_asprintf("%.*s", (int)arrlen(out), out);
    arrfree(out);
    return text;
}

char *sea_staged_path(const char *staging, const char *table, const char *date, const char *host,
                      const char *session_id, int64_t part)
{
    char *escaped = host_in_path(host);
    char *path = sea_asprintf("%s/%s,date=%s,host=%s,%s-%" PRId64, staging, table, date, escaped, session_id, part);
    free(escaped);
    return path;
}

static int fail(const char *path, const char *cause, struct sea_error *error)
{
    return sea_fail(error, "cannot write %s: %s; mend that and run this again, which adds what is missing", path,
                    cause);
}

/* Appends to an stb_ds array. A missing folder is empty. */
static int list_folder(const char *folder, char ***names, struct sea_error *error)
{
    uv_fs_t listing;
    uv_dirent_t entry;
    int rc = uv_fs_scandir(NULL, &listing, folder, 0, NULL);
    while (rc >= 0 && uv_fs_scandir_next(&listing, &entry) == 0)
        arrput(*names, sea_strdup(entry.name));
    uv_fs_req_cleanup(&listing);
    return rc >= 0 || rc == UV_ENOENT ? 0 : fail(folder, uv_strerror(rc), error);
}

static int sync_path(const char *path, int flags, struct sea_error *error)
{
    uv_fs_t request;
    int fd = open(path, flags | O_CLOEXEC);
    if (fd < 0)
        return fail(path, strerror(errno), error);
    int rc = uv_fs_fsync(NULL, &request, fd, NULL);
    uv_fs_req_cleanup(&request);
    close(fd);
    return rc < 0 ? fail(path, uv_strerror(rc), error) : 0;
}

/* Windows and some network file systems have no such call, and need none. */
static void sync_folder(const char *path)
{
    sync_path(path, O_RDONLY, &(struct sea_error){ 0 });
}

/* Makes the folders of a path that follow the data set's own, which must exist. Unlike sea_make_folders(), it leaves
 * their modes to the umask and the parent, as users share them. */
static int make_folders(const char *data_set, char *path, struct sea_error *error)
{
    int rc = 0;
    for (char *start = path + strlen(data_set), *end; rc == 0 && *start; start = end) {
        end = strchrnul(start + 1, '/');
        char kept = *end;
        *end = '\0';
        uv_fs_t request;
        rc = uv_fs_mkdir(NULL, &request, path, 0777, NULL);
        uv_fs_req_cleanup(&request);
        if (rc == 0) {
            *start = '\0';
            sync_folder(path);
            *start = '/';
        }
        rc = rc < 0 && rc != UV_EEXIST ? fail(path, uv_strerror(rc), error) : 0;
        *end = kept;
    }
    return rc;
}

static int move(const char *from, const char *to, struct sea_error *error)
{
    return rename(from, to) < 0 ? fail(to, strerror(errno), error) : 0;
}

static int publish_file(const struct sea_staging *staging, const char *name, struct sea_error *error)
{
    char *from = sea_asprintf("%s/%s", staging->commit, name);
    char *to = strchr(name, FOLDER_MARK) ? sea_asprintf("%s/%s.parquet", staging->data_set, name)
                                         : sea_asprintf("%s/%s", staging->session_folder, name);
    for (char *mark = to + strlen(staging->data_set); (mark = strchr(mark, FOLDER_MARK));)
        *mark = '/';
    char *folder = sea_asprintf("%.*s", (int)(strrchr(to, '/') - to), to);
    int rc = strstr(name, "..,") ? fail(from, "its name leads out of the data set", error)
                                 : make_folders(staging->data_set, folder, error);
    if (rc == 0 && (rc = move(from, to, error)) == 0)
        sync_folder(folder);
    free(folder);
    free(to);
    free(from);
    return rc;
}

static int remove_folder(const char *folder, struct sea_error *error)
{
    char **names = NULL;
    int rc = list_folder(folder, &names, error);
    SEA_EACH(name, names) {
        char *path = sea_asprintf("%s/%s", folder, *name);
        unlink(path);
        free(path);
    }
    sea_free_texts(names);
    uv_fs_t request;
    int removal = uv_fs_rmdir(NULL, &request, folder, NULL);
    uv_fs_req_cleanup(&request);
    return rc == 0 && removal < 0 && removal != UV_ENOENT ? fail(folder, uv_strerror(removal), error) : rc;
}

static int publish(const struct sea_staging *staging, struct sea_error *error)
{
    char **names = NULL;
    int rc = list_folder(staging->commit, &names, error);
    for (size_t i = 0; rc == 0 && i < arrlenu(names); i++)
        rc = publish_file(staging, names[i], error);
    sea_free_texts(names);
    return rc < 0 ? rc : remove_folder(staging->commit, error);
}

int sea_staging_commit(const struct sea_staging *staging, struct sea_error *error)
{
    char **names = NULL;
    int rc = list_folder(staging->folder, &names, error);
    for (size_t i = 0; rc == 0 && i < arrlenu(names); i++) {
        char *path = sea_asprintf("%s/%s", staging->folder, names[i]);
        rc = sync_path(path, O_WRONLY, error);
        free(path);
    }
    sea_free_texts(names);
    sync_folder(staging->folder);
    if (rc < 0 || move(staging->folder, staging->commit, error) < 0)
        return -1;
    sync_folder(staging->session_folder);
    return publish(staging, error);
}

static bool has_entry(const struct sea_staging *staging, const char *name)
{
    char *path = sea_asprintf("%s/%s", staging->session_folder, name);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

static struct sea_staging staging_in(const char *data_set, char *session_folder)
{
    return (struct sea_staging){ .data_set = data_set,
                                 .session_folder = session_folder,
                                 .folder = sea_asprintf("%s/staging", session_folder),
                                 .commit = sea_asprintf("%s/commit", session_folder),
                                 .lock = -1 };
}

/* Takes the lock, completes a commit and drops what was not committed. Returns 1, or 0 if another has the lock. */
static int take_over(struct sea_staging *staging, struct sea_error *error)
{
    char *path = sea_asprintf("%s/lock", staging->session_folder);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    staging->lock = fd < 0 || close(fd) < 0 ? -errno : sea_lock_path(path);
    int rc = staging->lock >= 0 ? 1 : staging->lock == -EWOULDBLOCK ? 0 : fail(path, strerror(-staging->lock), error);
    free(path);
    return rc > 0 && (publish(staging, error) < 0 || remove_folder(staging->folder, error) < 0) ? -1 : rc;
}

int sea_staging_open(struct sea_staging *staging, const char *data_set, const char *host, const char *session_id,
                     struct sea_error *error)
{
    char *escaped = host_in_path(host);
    *staging = staging_in(data_set, sea_asprintf("%s/" STATE_FOLDER "/%s/%s", data_set, escaped, session_id));
    free(escaped);
    if (has_entry(staging, SEA_DONE_FILE) && !has_entry(staging, "commit"))
        return 0;
    int rc = make_folders(data_set, staging->session_folder, error) < 0 ? -1 : take_over(staging, error);
    if (rc == 0)
        return sea_fail(error, "another seactl is adding the session to %s; run this again when it has ended",
                        data_set);
    if (rc < 0 || has_entry(staging, SEA_DONE_FILE))
        return SEA_MIN(rc, 0);
    return make_folders(data_set, staging->folder, error) < 0 ? -1 : 1;
}

void sea_staging_close(struct sea_staging *staging)
{
    if (staging->lock >= 0) {
        remove_folder(staging->folder, &(struct sea_error){ 0 });
        close(staging->lock);
    }
    free(staging->session_folder);
    free(staging->folder);
    free(staging->commit);
}

int sea_staging_recover(const char *data_set, const char *host, struct sea_error *error)
{
    char *escaped = host_in_path(host), *folder = sea_asprintf("%s/" STATE_FOLDER "/%s", data_set, escaped),
         **ids = NULL;
    int rc = list_folder(folder, &ids, error);
    SEA_EACH(id, ids) {
        struct sea_staging staging = staging_in(data_set, sea_asprintf("%s/%s", folder, *id));
        if ((has_entry(&staging, "commit") || has_entry(&staging, "staging")) && take_over(&staging, error) < 0)
            rc = -1;
        sea_staging_close(&staging);
    }
    sea_free_texts(ids);
    free(folder);
    free(escaped);
    return rc;
}
