#include "client/seactl/sessions/exporting.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/text.h"
#include "client/seactl/os/os.h"
#include "client/seactl/output/file.h"
#include "client/seactl/output/progress.h"
#include "client/seactl/sessions/session.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

/* A number or a pattern after a dot, as in trace.%r, is no extension. */
static bool has_extension(const char *path)
{
    const char *name = sea_file_name(path);
    size_t length = strlen(name) - (sea_has_suffix(name, SEA_GZIP_EXTENSION) ? strlen(SEA_GZIP_EXTENSION) : 0);
    while (length && name[length - 1] != '.')
        length--;
    return length > 1 && isalpha((unsigned char)name[length]);
}

const struct sea_format *sea_choose_format(const struct sea_command *command, const char *name, const char *path)
{
    const struct sea_format *format = name ? sea_format_named(name) : path ? sea_format_of_path(path) : NULL;
    if (name ? strcasecmp(name, sea_format_html.name) == 0 : path && sea_has_suffix(path, sea_format_html.extension))
        return &sea_format_html;
    if (format || (!name && !(command && path && has_extension(path))))
        return format ? format : *sea_formats;
    char known[256] = "";
    for (const struct sea_format *const *each = sea_formats; *each; each++)
        snprintf(known + strlen(known), sizeof(known) - strlen(known), "%s, ",
                 name ? (*each)->name : (*each)->extension);
    if (name)
        sea_usage_error(command, "there is no format '%s'; use one of %s%s", name, known, sea_format_html.name);
    sea_usage_error(command, "no format has the extension of '%s'; name the format with -f, or use one of %s%s", path,
                    known, sea_format_html.extension);
}

/* The folder itself, without the slashes that a shell's completion adds. */
static char *folder_name(const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && strchr(SEA_SEPARATORS, path[length - 1]))
        length--;
    return sea_asprintf("%.*s", (int)length, path);
}

/* Only an earlier export may be replaced, so that a mistyped name costs nobody a folder. */
static int check_folder(const struct sea_format *format, const char *path, struct sea_error *error)
{
    uv_fs_t listing;
    uv_dirent_t entry;
    int rc = uv_fs_scandir(NULL, &listing, path, 0, NULL);
    for (int left = rc; left >= 0 && uv_fs_scandir_next(&listing, &entry) == 0; left--) /* its end frees the list */
        if (!format->wrote_file(path, entry.name))
            rc = UV_ENOTEMPTY;
    uv_fs_req_cleanup(&listing);
    if (rc >= 0 || rc == UV_ENOENT)
        return 0;
    return sea_fail(error, "cannot make %s the trace's folder: %s; give a new name with -o", path, uv_strerror(rc));
}

/* Returns the folder, or NULL. */
static char *make_partial_folder(const struct sea_format *format, const char *path, struct sea_error *error)
{
    if (check_folder(format, path, error) < 0)
        return NULL;
    char *partial = sea_asprintf("%s.partial-%d", path, (int)uv_os_getpid());
    uv_fs_t request;
    int rc = uv_fs_mkdir(NULL, &request, partial, 0777, NULL);
    uv_fs_req_cleanup(&request);
    if (rc == 0)
        return partial;
    free(partial);
    sea_error_set(error, "cannot write %s: %s; choose another place with -o", path, uv_strerror(rc));
    return NULL;
}

static int run_export(struct sea_export job, const struct sea_format *format, struct sea_error *error)
{
    job.progress = sea_progress;
    sea_progress_begin("exporting");
    int rc = sea_export_run(job, format, error);
    sea_progress_end();
    return rc;
}

/* With no job, it only tries whether it could. */
static int write_folder(struct sea_export *job, const struct sea_format *format, const char *path,
                        struct sea_error *error)
{
    if (strcmp(path, "-") == 0)
        return sea_fail(error, "the format %s is a folder, which cannot be streamed; name one with -o", format->name);
    char *folder = folder_name(path), *partial = make_partial_folder(format, folder, error);
    int rc = partial ? 0 : -1;
    if (partial && job) {
        sea_os_catch_interrupts();
        job->path = partial;
        if ((rc = run_export(*job, format, error)) == 0 && (rc = check_folder(format, folder, error)) == 0) {
            sea_os_remove_folder(folder);
            if (rename(partial, folder) < 0)
                rc = sea_fail(error, "cannot write %s: %s; choose another place with -o", folder, strerror(errno));
        }
    }
    if (partial && (rc < 0 || !job))
        sea_os_remove_folder(partial);
    free(partial);
    free(folder);
    return rc;
}

static int add_to_folder(struct sea_export *job, const struct sea_format *format, const char *path,
                         struct sea_error *error)
{
    if (strcmp(path, "-") == 0)
        return sea_fail(error, "the format %s is a folder, which cannot be streamed; name one with -o", format->name);
    uv_fs_t request;
    int rc = uv_fs_mkdir(NULL, &request, path, 0777, NULL);
    uv_fs_req_cleanup(&request);
    struct stat status;
    if (rc == UV_EEXIST)
        rc = stat(path, &status) < 0 || !S_ISDIR(status.st_mode) ? UV_ENOTDIR : access(path, W_OK) < 0 ? UV_EACCES : 0;
    if (rc < 0)
        return sea_fail(error, "cannot write %s: %s; choose another place with -o", path, uv_strerror(rc));
    if (!job)
        return 0;
    sea_os_catch_interrupts();
    sea_os_outlive_size_limit();
    job->path = path;
    return run_export(*job, format, error);
}

static int write_file(struct sea_export *job, const struct sea_format *format, const char *path,
                      struct sea_error *error)
{
    struct sea_output output;
    if (sea_output_open(&output, path, error) < 0)
        return -1;
    int rc = 0;
    if (!output.partial && format->destination == SEA_TO_FILE) {
        rc = sea_fail(error, "the format %s cannot be streamed; give a file with -o", format->name);
    } else if (job) {
        if (output.partial)
            sea_os_catch_interrupts();
        job->stream = output.stream;
        job->path = output.partial;
        job->is_gzipped = sea_has_suffix(path, SEA_GZIP_EXTENSION);
        if ((rc = run_export(*job, format, error)) == 0)
            return sea_output_commit(&output, error);
    }
    sea_output_abandon(&output);
    return rc;
}

static int write_to(struct sea_export *job, const struct sea_format *format, const char *path, struct sea_error *error)
{
    if (format->destination != SEA_TO_STREAM && sea_has_suffix(path, SEA_GZIP_EXTENSION))
        return sea_fail(error, "the format %s cannot be compressed; give a name without " SEA_GZIP_EXTENSION,
                        format->name);
    if (format->destination == SEA_TO_SHARED_FOLDER)
        return add_to_folder(job, format, path, error);
    return (format->destination == SEA_TO_FOLDER ? write_folder : write_file)(job, format, path, error);
}

int sea_check_export(const struct sea_format *format, const char *path, struct sea_error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) /* its reader would take our closing for the end */
        return 0;
    return write_to(NULL, format, path, error);
}

int sea_write_export(struct sea_export job, const struct sea_format *format, const char *path, struct sea_error *error)
{
    if (sea_is_same_file(path, sea_reader_summary(job.reader)->path))
        return sea_fail(error, "%s is the session itself; choose another name with -o", path);
    const struct sea_format *named = sea_format_of_path(path);
    if (named != format && named == sea_format_named("seadb") && stat(path, &(struct stat){ 0 }) == 0)
        return sea_fail(error, "%s is a session, which the format %s would replace; choose another name with -o", path,
                        format->name);
    uint64_t events = 0;
    job.events = &events;
    if (write_to(&job, format, path, error) < 0)
        return -1;
    sea_print_part(stderr, job.reader, events, strcmp(path, "-") == 0 ? "standard output" : path);
    return 0;
}
