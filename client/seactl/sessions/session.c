#include "client/seactl/sessions/session.h"

#include "analysis/warnings.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "client/seactl/output/json.h"
#include "client/seactl/output/table.h"
#include "client/seactl/sessions/importing.h"
#include "storage/format/reasons.h"
#include "storage/write/samples.h"

#include <inttypes.h>
#include <strings.h>
#include <sys/stat.h>
#include <uv.h>

static bool looks_like_path(const char *session)
{
    const char *extension = strrchr(session, '.');
    return strpbrk(session, SEA_SEPARATORS) || (extension && strcasecmp(extension, SEA_FILE_EXTENSION) == 0);
}

/* The session file in the current folder that was written last, or NULL. */
static char *newest_file(void)
{
    char *newest = NULL;
    int64_t newest_ns = INT64_MIN;
    uv_fs_t listing, file;
    uv_dirent_t entry;
    for (int rc = uv_fs_scandir(NULL, &listing, ".", 0, NULL); rc >= 0 && uv_fs_scandir_next(&listing, &entry) == 0;) {
        if (!sea_has_suffix(entry.name, SEA_FILE_EXTENSION))
            continue;
        bool is_file = uv_fs_stat(NULL, &file, entry.name, NULL) == 0 && S_ISREG(file.statbuf.st_mode);
        int64_t ns = file.statbuf.st_mtim.tv_sec * SEA_NS_PER_SECOND + file.statbuf.st_mtim.tv_nsec;
        if (is_file && ns >= newest_ns) {
            free(newest);
            newest = sea_asprintf("./%s", entry.name);
            newest_ns = ns;
        }
        uv_fs_req_cleanup(&file);
    }
    uv_fs_req_cleanup(&listing);
    return newest;
}

/* The daemon's wins while it records, and against a copy of itself. */
static bool is_later(const struct sea_reader *file, const struct sea_reader *daemons)
{
    const struct sea_summary *a = sea_reader_summary(file), *b = sea_reader_summary(daemons);
    return strcmp(b->state, SEA_STATE_RECORDING) != 0 && strcmp(a->stop_reason, "imported") != 0 &&
           (double)a->start_wall_ns + (double)(a->end_ts - a->start_ts) >
               (double)b->start_wall_ns + (double)(b->end_ts - b->start_ts) + (double)SEA_NS_PER_MS;
}

static int open_named(const char *session, struct sea_reader **out, struct sea_error *error)
{
    if (session && looks_like_path(session))
        return sea_open_trace(session, out, error);
    Sea__Ctl__Reply *reply = sea_ask_about(SEA__CTL__REQUEST__COMMAND_FIND, session, error);
    struct stat status;
    if (!reply)
        return session && stat(session, &status) == 0 && S_ISREG(status.st_mode) ? sea_open_trace(session, out, error)
                                                                                 : -1;
    int rc = sea_reader_open(reply->sessions[0]->path, out, error);
    sea_reply_free(reply);
    return rc;
}

int sea_open_session(const char *session, struct sea_reader **out, struct sea_error *error)
{
    int rc = open_named(session, out, error);
    char *path = session ? NULL : newest_file();
    struct sea_reader *file = NULL;
    if (path && sea_reader_open(path, &file, rc < 0 ? error : &(struct sea_error){ 0 }) == 0 &&
        (rc < 0 || is_later(file, *out))) {
        sea_log("reading %s", path);
        struct sea_reader *unused = rc < 0 ? NULL : *out;
        *out = file;
        file = unused;
        rc = 0;
    }
    sea_reader_close(file);
    free(path);
    if (rc == 0)
        sea_reader_add_open_states(*out);
    return rc;
}

static bool was_sampling(struct sea_reader *reader)
{
    return sea_select_int(sea_reader_db(reader), "SELECT 1 FROM meta WHERE key IN ('sample_method', 'sample_problem')");
}

const char *sea_why_no_samples(struct sea_reader *reader)
{
    sqlite3 *db = sea_reader_db(reader);
    static struct sea_error cause;
    char *problem = sea_select_text(reader, "SELECT value FROM meta WHERE key = 'sample_problem'", 0);
    if (problem) {
        sea_error_set(&cause, "the session has no samples: %s", problem);
        free(problem);
        return cause.text;
    }
    if (!was_sampling(reader))
        return "the session has no samples, as it was made without them; 'seactl record' and 'seactl start --sample' "
               "take them on Linux";
    if (sea_select_int(
            db, "SELECT 1 FROM loss WHERE upid NOTNULL AND reason GLOB 'sampl*' OR reason = '" SEA_SAMPLES_LOST "'"))
        return "the session has no samples, as all were lost or refused; 'seactl info' says why";
    if (sea_reader_summary(reader)->ledger.evicted)
        return "the session has no samples, as no thread used a CPU in the time that the ring still holds";
    if (sea_select_int(db, "SELECT value = 'cpu_timer' FROM meta WHERE key = 'sample_method'"))
        return "the session has no samples: either the program used under 10 ms of CPU time, or it is static or "
               "set-user-ID, which only perf events can sample, and this machine denies those";
    return sea_reader_summary(reader)->processes ? "the session has no samples, as its threads used too little CPU "
                                                   "time; record for longer, or raise --sample=HZ"
                                                 : "the session has no samples, as no matching process ran";
}

const char *sea_why_no_events(struct sea_reader *reader)
{
    const struct sea_summary *summary = sea_reader_summary(reader);
    if (summary->ledger.filtered)
        return "the session is empty, as --domain left out all its events";
    if (summary->ledger.evicted)
        return "the session is empty, as all its events have left the ring";
    if (was_sampling(reader))
        return sea_why_no_samples(reader);
    if (!summary->processes)
        return "the session is empty, as no matching process loaded the collector: start the program with 'seactl run "
               "--' or 'seactl record --' (which ends when its command does), and check that it or its libraries were "
               "built with ITT";
    return "the session is empty, though the collector was loaded: some libraries emit ITT events only when asked "
           "(see itt.md in the docs), the program may have paused its tracing, or --domain left out the rest";
}

void sea_print_warnings(struct sea_reader *reader)
{
    char **warnings = sea_loss_warnings(reader, NULL);
    SEA_EACH(warning, warnings)
        sea_log("%s", *warning);
    sea_free_texts(warnings);
}

static void advise(struct sea_reader *reader)
{
    const struct sea_summary *summary = sea_reader_summary(reader);
    sea_print_warnings(reader);
    if (summary->emitted <= summary->ledger.filtered && !sea_is_cut_short(summary) && !summary->has_uncounted_loss)
        sea_log("%s", sea_why_no_events(reader));
    else if (sea_select_int(sea_reader_db(reader), "SELECT 1 FROM meta WHERE key = 'sample_problem'"))
        sea_log("%s", sea_why_no_samples(reader));
}

void sea_end_with_path(FILE *stream, const char *path)
{
    char *shown = sea_text_printable(path), *end = sea_asprintf(": %s\n", shown);
    fwrite(end, 1, strlen(end), stream); /* mingw's fprintf() would hand a console parts of letters */
    free(end);
    free(shown);
}

void sea_print_part(FILE *stream, struct sea_reader *reader, uint64_t events, const char *path)
{
    const struct sea_summary *summary = sea_reader_summary(reader);
    fprintf(stream, "%" PRIu64 " events, %" PRIu64 " lost%s", events, summary->ledger.dropped,
            summary->has_uncounted_loss ? " and an unknown number more" : "");
    if (summary->ledger.folded)
        fprintf(stream, ", %" PRIu64 " folded", summary->ledger.folded);
    if (summary->ledger.evicted)
        fprintf(stream, ", %" PRIu64 " evicted", summary->ledger.evicted);
    sea_end_with_path(stream, path);
    fflush(stream);
    advise(reader);
}

void sea_print_outcome(FILE *stream, struct sea_reader *reader, const char *path)
{
    sea_print_part(stream, reader, sea_reader_summary(reader)->ledger.stored, path);
}

void sea_json_add_session(char **out, const Sea__Ctl__Session *session)
{
    sea_json_open(out, NULL, '{');
    sea_json_add(out, "name", session->name);
    sea_json_add(out, "state", session->state);
    sea_json_add(out, "stop_reason", session->stop_reason);
    sea_json_add(out, "path", session->path);
    sea_json_add(out, "owner", session->owner);
    sea_json_add(out, "start_wall_ns", session->start_wall_ns);
    sea_json_add(out, "duration_ns", session->duration_ns);
    sea_json_add(out, "events", session->events);
    sea_json_add(out, "lost", session->lost);
    sea_json_add(out, "size_bytes", session->size_bytes);
    sea_json_add(out, "processes", session->processes);
    sea_json_close(out, '}');
}

void sea_json_add_sessions(char **out, const char *key, const Sea__Ctl__Reply *reply)
{
    sea_json_open(out, key, '[');
    for (size_t i = 0; i < reply->n_sessions; i++)
        sea_json_add_session(out, reply->sessions[i]);
    sea_json_close(out, ']');
}

void sea_print_sessions(Sea__Ctl__Session *const *sessions, size_t count)
{
    struct sea_table table = { 0 };
    sea_table_columns(&table, "NAME", "STATE", "STARTED", ">LENGTH", ">EVENTS", ">LOST", ">SIZE", NULL);
    for (size_t i = 0; i < count; i++) {
        const Sea__Ctl__Session *session = sessions[i];
        sea_table_cell(&table, "%s", session->name);
        sea_table_cell(&table, "%s", session->state);
        sea_table_cell(&table, "%s", sea_date_text(session->start_wall_ns).text);
        sea_table_cell(&table, "%s", sea_duration_text(session->duration_ns).text);
        sea_table_cell(&table, "%" PRIu64, session->events);
        sea_table_cell(&table, "%" PRIu64, session->lost);
        sea_table_cell(&table, "%s", sea_size_text(session->size_bytes).text);
    }
    sea_table_finish(&table);
}

void sea_explain_early_stop(const Sea__Ctl__Session *session)
{
    const struct sea_summary summary = { .state = session->state, .stop_reason = session->stop_reason };
    bool has_warning = sea_is_cut_short(&summary) || strcmp(session->stop_reason, SEA_STOPPED_AT_MAX_SIZE) == 0;
    if (!has_warning && strcmp(session->stop_reason, SEA_STOPPED_ON_REQUEST) != 0)
        sea_log("the session had ended by itself after %s: %s", sea_duration_text(session->duration_ns).text,
                session->stop_reason);
}
