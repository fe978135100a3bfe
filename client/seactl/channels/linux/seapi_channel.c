#include "client/seactl/channels/linux/seapi_channel.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "client/seactl/os/os.h"
#include "client/seactl/sessions/control.h"
#include "formats/export/export.h"
#include "formats/import/import.h"
#include "proto/channel.h"

#include <errno.h>
#include <unistd.h>
#include <uv.h>

enum { PATIENCE_MS = 20000, MAX_FILTER_BYTES = 256 << 10 };

static const char *variable(const char *name)
{
    return getenv(name) ? getenv(name) : "";
}

/* No one may be listening, so it goes in the folder too, where `seactl import` finds it. */
static void note(const struct sea_seapi_channel *channel, const char *text)
{
    sea_log("%s", text);
    char *path = sea_asprintf("%s/" SEA_NOTES_FILE, channel->folder ? channel->folder : "");
    FILE *notes = channel->folder ? fopen(path, "ae") : NULL;
    if (notes) {
        fprintf(notes, "%s\n", text);
        fclose(notes);
    }
    free(path);
}

static void explain_variables(const struct sea_seapi_channel *channel)
{
    static const char *const sinks[] = { "mfp", "mfc", "vscv", "rmtr", "brflr", "rad" };
    for (size_t i = 0; i < SEA_COUNT(sinks); i++) {
        char *text =
            sea_asprintf("INTEL_SEA_FEATURES: '%s' is not supported, as events go only to the session", sinks[i]);
        if (strstr(variable("INTEL_SEA_FEATURES"), sinks[i]))
            note(channel, text);
        free(text);
    }
    if (*variable("INTEL_SEA_AUTOCUT"))
        note(
            channel,
            "INTEL_SEA_AUTOCUT is not supported: a session of any size is one file, and --limit converts a part of it");
}

static bool has_line(const char *text, const char *line)
{
    for (const char *at = text; (at = strstr(at, line)); at++)
        if ((at == text || strchr("\n#\xbf", at[-1])) && strchr("\r\n", at[strlen(line)]))
            return true;
    return false;
}

/* Adds the domains that the file does not list yet, for the user to switch off. Other helpers may do so too. */
static void list_domains(struct sea_reader *reader, const char *path)
{
    FILE *file = fopen(path, "ae");
    int lock = file ? sea_lock_path(path) : -1;
    for (int waited_ms = 0; lock == -EWOULDBLOCK && waited_ms < PATIENCE_MS; waited_ms++, uv_sleep(1))
        lock = sea_lock_path(path);
    char *known = file ? sea_read_file(path, MAX_FILTER_BYTES, NULL) : NULL;
    const char *line_start = known && *known && known[strlen(known) - 1] != '\n' ? "\n" : "";
    sqlite3_stmt *row = NULL;
    sqlite3_prepare_v2(sea_reader_db(reader),
                       "SELECT DISTINCT domain FROM label WHERE domain NOT IN ('', '" SEA_CUT_DOMAIN "')", -1, &row,
                       NULL);
    while (known && sqlite3_step(row) == SQLITE_ROW) {
        const char *domain = (const char *)sqlite3_column_text(row, 0);
        if (*domain && !has_line(known, domain) && !strpbrk(domain, "\r\n")) {
            fprintf(file, "%s%s\n", line_start, domain);
            line_start = "";
        }
    }
    sqlite3_finalize(row);
    free(known);
    if (file)
        fclose(file);
    if (lock >= 0)
        close(lock);
}

/* A process that runs another program or changes its ring has several. */
static char *reserve_name(const char *folder)
{
    for (int number = 1;; number++) {
        char *path = number == 1 ? sea_asprintf("%s/session" SEA_FILE_EXTENSION, folder)
                                 : sea_asprintf("%s/session-%d" SEA_FILE_EXTENSION, folder, number);
        FILE *file = fopen(path, "wxe");
        if (file)
            fclose(file);
        if (file || errno != EEXIST)
            return path;
        free(path);
    }
}

static bool go_on(double done)
{
    (void)done;
    return true;
}

static int save(struct sea_seapi_channel *channel, const char *source, struct sea_error *error)
{
    struct sea_export job = { .window = SEA_ALL_TIME, .progress = go_on };
    if (sea_reader_open(source, &job.reader, error) < 0)
        return -1;
    if (*variable("INTEL_SEA_FILTER"))
        list_domains(job.reader, variable("INTEL_SEA_FILTER"));
    char *path = reserve_name(channel->folder);
    job.path = path;
    int rc = sea_format_of_path(path)->write(&job, error);
    if (rc < 0)
        remove(path);
    else
        sea_log("saved %s", path);
    sea_reader_close(job.reader);
    free(path);
    return rc < 0 ? sea_fail(error, "%s; the recording is kept in %s", error->text, source) : 0;
}

void sea_seapi_channel_save(struct sea_seapi_channel *channel)
{
    struct sea_error error;
    const Sea__Ctl__Session *session = channel->session ? channel->session->sessions[0] : NULL;
    if (session) {
        sea_reply_free(sea_ask_about(SEA__CTL__REQUEST__COMMAND_STOP, session->name, &error));
        if (save(channel, session->path, &error) == 0) {
            sea_reply_free(sea_ask_about(SEA__CTL__REQUEST__COMMAND_REMOVE, session->name, &error));
        } else {
            note(channel, error.text);
            channel->keeps_sessions = true;
        }
    }
    sea_reply_free(channel->session);
    channel->session = NULL;
}

void sea_seapi_channel_release(struct sea_seapi_channel *channel)
{
    if (channel->busy_path) {
        remove(channel->busy_path);
        close(channel->lock);
    }
    free(channel->busy_path);
    free(channel->folder);
    channel->folder = channel->busy_path = NULL;
}

static int lock_folder(struct sea_seapi_channel *channel, const char *prefix, struct sea_error *error)
{
    channel->folder = sea_asprintf("%s-%d", prefix, channel->pid);
    if (sea_make_folders(channel->folder, 0777, error) < 0)
        return -1;
    channel->busy_path = sea_asprintf("%s/" SEA_BUSY_PREFIX "%d", channel->folder, uv_os_getpid());
    FILE *file = fopen(channel->busy_path, "we");
    if (file)
        fclose(file);
    channel->lock = sea_lock_path(channel->busy_path);
    return file ? 0
                : sea_fail(error, "cannot write in %s: %s; check its permissions", channel->folder, strerror(errno));
}

static int begin_session(struct sea_seapi_channel *channel, const struct sea_channel_request *request,
                         struct sea_error *error)
{
    if (lock_folder(channel, request->value, error) < 0)
        return -1;
    if (!channel->is_process_watched)
        return sea_fail(error,
                        "not recorded: the process cannot be watched, which needs Linux 5.3; use 'seactl record'");
    /* Beside the result, as the temporary folder may be small or gone by the time that someone looks. */
    if (!channel->daemon->pid) {
        explain_variables(channel);
        if (sea_private_daemon_start(channel->daemon, channel->folder, error) < 0)
            return -1;
    }
    Sea__Ctl__Start start = SEA__CTL__START__INIT;
    start.wait_when_full = true;
    start.stacks = strstr(variable("INTEL_SEA_FEATURES"), "stack") != NULL;
    char *end;
    double seconds = strtod(request->key, &end);
    if (end[strspn(end, " \r")] || !(seconds >= 0 && seconds < INT32_MAX))
        note(channel, "the ring's length is not a number of seconds, so everything is kept");
    else
        start.ring_ns = (uint64_t)(seconds * (double)SEA_NS_PER_SECOND);
    return (channel->session = sea_start_session(&start, error)) ? 0 : -1;
}

int sea_seapi_channel_apply(struct sea_seapi_channel *channel, const struct sea_channel_request *request,
                            struct sea_error *error)
{
    sea_seapi_channel_save(channel);
    sea_seapi_channel_release(channel);
    int rc = *request->value ? begin_session(channel, request, error) : 0;
    if (rc < 0)
        note(channel, error->text);
    return rc;
}
