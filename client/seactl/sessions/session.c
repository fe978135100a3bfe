#include "client/seactl/sessions/session.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "client/seactl/output/json.h"
#include "client/seactl/output/table.h"

#include <inttypes.h>
#include <strings.h>
#include <sys/stat.h>

static bool looks_like_path(const char *session)
{
    const char *extension = strrchr(session, '.');
    return strpbrk(session, SEA_SEPARATORS) || (extension && strcasecmp(extension, SEA_FILE_EXTENSION) == 0);
}

int sea_open_session(const char *session, struct sea_reader **out, struct sea_error *error)
{
    if (session && looks_like_path(session))
        return sea_reader_open(session, out, error);
    Sea__Ctl__Reply *reply = sea_ask_about(SEA__CTL__REQUEST__COMMAND_FIND, session, error);
    struct stat status;
    if (!reply)
        return session && stat(session, &status) == 0 && S_ISREG(status.st_mode) ? sea_reader_open(session, out, error)
                                                                                 : -1;
    int rc = sea_reader_open(reply->sessions[0]->path, out, error);
    sea_reply_free(reply);
    return rc;
}

static void advise(const struct sea_summary *summary)
{
    if (strcmp(summary->state, SEA_STATE_INTERRUPTED) == 0)
        sea_log("the session was interrupted%s%s; what came after its last stored moment is unknown",
                *summary->stop_reason ? ": " : "", summary->stop_reason);
    else if (summary->ledger.dropped || summary->has_uncounted_loss)
        sea_log("events were lost; 'seactl info' says why, and --overflow wait or a larger --buffer-size prevents most "
                "losses");
    if (summary->emitted > summary->ledger.filtered)
        return;
    if (!summary->processes)
        sea_log("the session is empty, as no matching process loaded the collector: start the program with 'seactl run "
                "--' or 'seactl record --' (which ends when its command does), and check that it or its libraries were "
                "built with ITT");
    else
        sea_log("the session is empty, though the collector was loaded: some libraries emit ITT events only when asked "
                "(see itt.md in the docs), the program may have paused its tracing, or --domain left out the rest");
}

void sea_end_with_path(FILE *stream, const char *path)
{
    char *shown = sea_text_printable(path), *end = sea_asprintf(": %s\n", shown);
    fwrite(end, 1, strlen(end), stream); /* mingw's fprintf() would hand a console parts of letters */
    free(end);
    free(shown);
}

void sea_print_part(FILE *stream, const struct sea_reader *reader, uint64_t events, const char *path)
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
    advise(summary);
}

void sea_print_outcome(FILE *stream, const struct sea_reader *reader, const char *path)
{
    sea_print_part(stream, reader, sea_reader_summary(reader)->ledger.stored, path);
}

json_t *sea_session_json(const Sea__Ctl__Session *session)
{
    return json_pack("{so so so so sI sI sI sI sI sI sI}", "name", sea_json_from(session->name), "state",
                     sea_json_from(session->state), "stop_reason", sea_json_from(session->stop_reason), "path",
                     sea_json_from(session->path), "owner", (json_int_t)session->owner, "start_wall_ns",
                     (json_int_t)session->start_wall_ns, "duration_ns", (json_int_t)session->duration_ns, "events",
                     (json_int_t)session->events, "lost", (json_int_t)session->lost, "size_bytes",
                     (json_int_t)session->size_bytes, "processes", (json_int_t)session->processes);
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
    if (strcmp(session->state, SEA_STATE_COMPLETE) == 0 && strcmp(session->stop_reason, SEA_STOPPED_ON_REQUEST) != 0)
        sea_log("the session had ended by itself after %s: %s", sea_duration_text(session->duration_ns).text,
                session->stop_reason);
}
