/* The session's file: opening it again while it is written to, and noticing when it is removed or replaced. */
#include "client/seactl/view/view.h"

enum {
    SUMMARY_BUDGET_BYTES = 128 << 20,
    CACHE_BUDGET_BYTES = 512 << 20,
    FEWEST_CACHED_EVENTS = 2000000, /* fewer are summarised in a few hundredths of a second */
    /* A reader keeps the daemon from finishing a session's file, so one of a live session is closed after this. */
    HOLD_NS = 100 * SEA_NS_PER_MS,
    FIRST_COMMIT_TRIES = 1000,
    FIRST_COMMIT_PAUSE_MS = 10,
};

static int status_of(const char *path, uv_stat_t *status)
{
    uv_fs_t request;
    int rc = uv_fs_stat(NULL, &request, path, NULL);
    *status = request.statbuf;
    uv_fs_req_cleanup(&request);
    return rc;
}

static void use_cache(struct sea_view *view)
{
    const struct sea_summary *summary = sea_reader_summary(view->reader);
    if (strcmp(summary->state, SEA_STATE_RECORDING) == 0 || summary->ledger.stored < FEWEST_CACHED_EVENTS)
        return;
    char *folder = sea_cache_path("summaries");
    if (folder)
        sea_timeline_use_cache(view->timeline, folder, CACHE_BUDGET_BYTES);
    free(folder);
}

static void forget_session(struct sea_view *view)
{
    sea_timeline_free(view->timeline);
    sea_timeline_free(view->matches.timeline);
    free(view->matches.text);
    arrfree(view->matches.names.labels);
    arrfree(view->matches.names.symbols);
    view->timeline = NULL;
    view->matches = (struct sea_view_matches){ 0 };
    view->kinds = (struct sea_view_kinds){ 0 };
}

static void close_reader(struct sea_view *view)
{
    sea_reader_close(view->reader);
    view->reader = NULL;
}

static int open_reader(struct sea_view *view, struct sea_error *error)
{
    /* Asking whether a recorder holds the file would drop the locks of the jobs' readers. */
    if (!sea_jobs_have_readers(view))
        view->is_locked = sea_path_is_locked(view->path);
    /* A session that has only just been started gets its state and its start with its first commit. */
    for (int tries = view->is_locked ? FIRST_COMMIT_TRIES : 0;; tries--) {
        if (sea_reader_open_as(view->path, view->is_locked, &view->reader, error) < 0)
            return -1;
        sea_reader_group_numbers(view->reader, view->groups_numbers);
        if (!tries || sea_reader_summary(view->reader)->start_ts)
            return 0;
        close_reader(view);
        uv_sleep(FIRST_COMMIT_PAUSE_MS);
    }
}

int sea_view_open(struct sea_view *view, struct sea_error *error)
{
    uv_stat_t file;
    int rc = status_of(view->path, &file);
    view->is_removed = rc == UV_ENOENT;
    bool is_same = file.st_ino == view->file.st_ino && (view->is_written_to || file.st_size == view->file.st_size);
    if (rc < 0 || !is_same)
        close_reader(view);
    if (rc < 0)
        return sea_fail(error, "cannot read %s: %s", view->path, uv_strerror(rc));
    if (view->reader)
        return 0;
    if (open_reader(view, error) < 0)
        return -1;

    sqlite3 *db = sea_reader_db(view->reader);
    int64_t origin = sea_clamp_time(
        sea_select_int(db, "SELECT value FROM meta WHERE key IN ('recording_start_ts', 'start_ts') ORDER BY key"));
    if (!view->timeline || !is_same || origin != view->origin) {
        sea_jobs_abandon(view);
        forget_session(view);
        view->timeline = sea_timeline_new(SUMMARY_BUDGET_BYTES);
        view->generation++;
    }
    view->origin = origin;
    view->opened_at = sea_now_ns();
    view->is_written_to = sea_select_int(db, "SELECT journal_mode = 'wal' FROM pragma_journal_mode");
    /* The daemon may have finished the file since the first look at it. */
    view->file = status_of(view->path, &view->file) == 0 && view->file.st_ino == file.st_ino ? view->file : file;
    if (sea_timeline_update(view->timeline, view->reader, error) < 0) {
        close_reader(view);
        return -1;
    }
    use_cache(view);
    view->prepared = sea_timeline_prepare(view->timeline, 0);
    return 0;
}

void sea_view_rest(struct sea_view *view)
{
    if (view->is_written_to && sea_now_ns() - view->opened_at > HOLD_NS)
        close_reader(view);
}

void sea_view_close(struct sea_view *view)
{
    sea_jobs_abandon(view);
    forget_session(view);
    close_reader(view);
}
