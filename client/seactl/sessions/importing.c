#include "client/seactl/sessions/importing.h"

#include "base/memory.h"
#include "base/os.h"
#include "client/seactl/os/os.h"
#include "client/seactl/output/progress.h"

#include <signal.h>
#include <unistd.h>
#include <uv.h>

static char **temporary_folders;
static bool are_kept;

static void warn(const char *text)
{
    sea_progress_end();
    sea_log("%s", text);
    sea_progress_begin("importing");
}

int sea_run_import(const struct sea_import_source *sources, const char *path, const char *named_after,
                   struct sea_error *error)
{
    const char *file = sea_file_name(named_after), *dot = strrchr(file, '.');
    char *name = sea_asprintf("%.*s", (int)(dot && dot > file ? (size_t)(dot - file) : strlen(file)), file);
    sea_os_catch_interrupts();
    sea_progress_begin("importing");
    int rc = sea_import(&(struct sea_import_job){ sources, arrlenu(sources), path, name, sea_progress, warn }, error);
    sea_progress_end();
    free(name);
    return rc;
}

static char *session_in(const char *folder)
{
    return sea_asprintf("%s/imported" SEA_FILE_EXTENSION, folder);
}

/* At once where an open file can be removed, and otherwise at the exit. */
static void remove_temporary_folders(void)
{
    SEA_EACH(folder, temporary_folders) {
        char *path = session_in(*folder);
        sea_session_remove(path, &(struct sea_error){ 0 });
        rmdir(*folder);
        free(path);
    }
}

static int make_temporary_folder(struct sea_error *error)
{
    char above[1024] = "";
    uv_os_tmpdir(above, &(size_t){ sizeof(above) });
    char *pattern = sea_asprintf("%s/seatrace-import-XXXXXX", above);
    uv_fs_t request;
    int rc = uv_fs_mkdtemp(NULL, &request, pattern, NULL);
    if (rc == 0 && !temporary_folders)
        atexit(remove_temporary_folders);
    if (rc == 0)
        arrput(temporary_folders, sea_strdup(request.path));
    uv_fs_req_cleanup(&request);
    free(pattern);
    return rc < 0 ? sea_fail(error, "cannot make a folder in %s: %s; set TMPDIR, or use 'seactl import'", above,
                             uv_strerror(rc))
                  : 0;
}

void sea_keep_temporary_sessions(void)
{
    are_kept = true;
}

int sea_open_trace(const char *path, struct sea_reader **out, struct sea_error *error)
{
    if (!sea_needs_import(path))
        return sea_reader_open(path, out, error);
    if (make_temporary_folder(error) < 0)
        return -1;
    struct sea_import_source *sources = NULL;
    arrput(sources, ((struct sea_import_source){ path }));
    char *session = session_in(arrlast(temporary_folders));
    int rc = sea_run_import(sources, session, path, error) < 0 ? -1 : sea_reader_open(session, out, error);
    if (rc == 0 && !are_kept) {
        remove_temporary_folders();
        signal(SIGINT, SIG_DFL);
        signal(SIGTERM, SIG_DFL);
        /* Messages name the user's file, and no output may replace it. */
        struct sea_summary *summary = (struct sea_summary *)sea_reader_summary(*out);
        free(summary->path);
        summary->path = sea_strdup(path);
    }
    arrfree(sources);
    free(session);
    return rc;
}
