/* Records one process into the folder that INTEL_SEA_SAVE_TO names. The collector starts it; see proto/seapi.h. */
#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "client/seactl/cli/session_options.h"
#include "client/seactl/os/os.h"
#include "client/seactl/recording/private_daemon.h"
#include "client/seactl/recording/recorder_os.h"
#include "formats/export/export.h"
#include "formats/import/import.h"
#include "proto/environment.h"

#include <errno.h>
#include <unistd.h>
#include <uv.h>

enum { PATIENCE_MS = 20000, MAX_FILTER_BYTES = 256 << 10 };

struct recorder {
    int pid;
    struct sea_private_daemon daemon;
    bool keeps_sessions;
    char *folder, *busy_path; /* of the last settings that named one */
    int claim;
    Sea__Ctl__Reply *session; /* while one records */
};

static const char *variable(const char *name)
{
    return getenv(name) ? getenv(name) : "";
}

/* No one may be listening, so it goes in the folder too, where `seactl import` finds it. */
static void note(const struct recorder *recorder, const char *text)
{
    sea_log("%s", text);
    char *path = sea_asprintf("%s/" SEA_NOTES_FILE, recorder->folder ? recorder->folder : "");
    FILE *notes = recorder->folder ? fopen(path, "ae") : NULL;
    if (notes) {
        fprintf(notes, "%s\n", text);
        fclose(notes);
    }
    free(path);
}

static void explain_variables(const struct recorder *recorder)
{
    static const char *const sinks[] = { "mfp", "mfc", "vscv", "rmtr", "brflr", "rad" };
    for (size_t i = 0; i < SEA_COUNT(sinks); i++) {
        char *text =
            sea_asprintf("INTEL_SEA_FEATURES: '%s' is not supported, as events go only to the session", sinks[i]);
        if (strstr(variable("INTEL_SEA_FEATURES"), sinks[i]))
            note(recorder, text);
        free(text);
    }
    if (*variable("INTEL_SEA_AUTOCUT"))
        note(
            recorder,
            "INTEL_SEA_AUTOCUT is not supported: a session of any size is one file, and --limit converts a part of it");
}

static bool has_line(const char *text, const char *line)
{
    for (const char *at = text; (at = strstr(at, line)); at++)
        if ((at == text || strchr("\n#\xbf", at[-1])) && strchr("\r\n", at[strlen(line)]))
            return true;
    return false;
}

/* Adds the domains that the file does not list yet, for the user to switch off. Other recorders may do so too. */
static void list_domains(struct sea_reader *reader, const char *path)
{
    FILE *file = fopen(path, "ae");
    int claim = file ? sea_lock_path(path) : -1;
    for (int waited_ms = 0; claim == -EWOULDBLOCK && waited_ms < PATIENCE_MS; waited_ms++, uv_sleep(1))
        claim = sea_lock_path(path);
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
    if (claim >= 0)
        close(claim);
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

static int save(struct recorder *recorder, const char *source, struct sea_error *error)
{
    struct sea_export job = { .window = SEA_ALL_TIME, .progress = go_on };
    if (sea_reader_open(source, &job.reader, error) < 0)
        return -1;
    if (*variable("INTEL_SEA_FILTER"))
        list_domains(job.reader, variable("INTEL_SEA_FILTER"));
    char *path = reserve_name(recorder->folder);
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

static void end_session(struct recorder *recorder)
{
    struct sea_error error;
    const Sea__Ctl__Session *session = recorder->session ? recorder->session->sessions[0] : NULL;
    if (session) {
        sea_reply_free(sea_ask_about(SEA__CTL__REQUEST__COMMAND_STOP, session->name, &error));
        if (save(recorder, session->path, &error) == 0) {
            sea_reply_free(sea_ask_about(SEA__CTL__REQUEST__COMMAND_REMOVE, session->name, &error));
        } else {
            note(recorder, error.text);
            recorder->keeps_sessions = true;
        }
    }
    sea_reply_free(recorder->session);
    recorder->session = NULL;
}

static void release_folder(struct recorder *recorder)
{
    if (recorder->busy_path) {
        remove(recorder->busy_path);
        close(recorder->claim);
    }
    free(recorder->busy_path);
    free(recorder->folder);
    recorder->folder = recorder->busy_path = NULL;
}

static int lock_folder(struct recorder *recorder, const char *prefix, struct sea_error *error)
{
    recorder->folder = sea_asprintf("%s-%d", prefix, recorder->pid);
    if (sea_make_folders(recorder->folder, 0777, error) < 0)
        return -1;
    recorder->busy_path = sea_asprintf("%s/" SEA_BUSY_PREFIX "%d", recorder->folder, uv_os_getpid());
    FILE *file = fopen(recorder->busy_path, "we");
    if (file)
        fclose(file);
    recorder->claim = sea_lock_path(recorder->busy_path);
    return file ? 0
                : sea_fail(error, "cannot write in %s: %s; check its permissions", recorder->folder, strerror(errno));
}

static int begin_session(struct recorder *recorder, const struct sea_seapi_settings *settings, struct sea_error *error)
{
    if (lock_folder(recorder, settings->prefix, error) < 0)
        return -1;
    /* Beside the result, as the temporary folder may be small or gone by the time that someone looks. */
    if (!recorder->daemon.pid) {
        explain_variables(recorder);
        if (sea_private_daemon_start(&recorder->daemon, recorder->folder, error) < 0)
            return -1;
    }
    Sea__Ctl__Start start = SEA__CTL__START__INIT;
    start.wait_when_full = true;
    start.stacks = strstr(variable("INTEL_SEA_FEATURES"), "stack") != NULL;
    char *end;
    double seconds = strtod(settings->ring_seconds, &end);
    if (end[strspn(end, " \r")] || !(seconds >= 0 && seconds < INT32_MAX))
        note(recorder, "the ring's length is not a number of seconds, so everything is kept");
    else
        start.ring_ns = (uint64_t)(seconds * (double)SEA_NS_PER_SECOND);
    return (recorder->session = sea_start_session(&start, error)) ? 0 : -1;
}

static int apply(struct recorder *recorder, int connection)
{
    struct sea_seapi_settings settings;
    if (sea_os_receive(connection, &settings, sizeof(settings), PATIENCE_MS) < 0)
        return -1;
    settings.prefix[sizeof(settings.prefix) - 1] = settings.ring_seconds[sizeof(settings.ring_seconds) - 1] = '\0';
    end_session(recorder);
    release_folder(recorder);
    struct sea_error error;
    int rc = *settings.prefix ? begin_session(recorder, &settings, &error) : 0;
    if (rc < 0)
        note(recorder, error.text);
    return rc;
}

static void answer(const struct recorder *recorder, int connection)
{
    char path[SEA_ENDPOINT_BYTES] = "";
    snprintf(path, sizeof(path), "%s", recorder->daemon.socket_path);
    sea_os_send_all(connection, path, sizeof(path), PATIENCE_MS);
    sea_os_disconnect(connection);
}

static void serve(struct recorder *recorder, int process)
{
    if (process < 0) {
        note(recorder, "not recorded: the process cannot be watched, which needs Linux 5.3; use 'seactl record'");
        return;
    }
    int listener = sea_os_listen_for_settings(recorder->daemon.socket_path);
    answer(recorder, SEA_RECORDER_FD);
    for (int connection; (connection = sea_os_await_settings(listener, process)) >= 0; answer(recorder, connection))
        apply(recorder, connection);
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    struct recorder recorder = { (int)strtol(*sea_parse_options(command, argc, argv, NULL, 1, 1), NULL, 10) };
    int process = sea_os_leave_program(recorder.pid, *variable("INTEL_SEA_VERBOSE"));
    bool records = apply(&recorder, SEA_RECORDER_FD) == 0 && recorder.session;
    if (records)
        serve(&recorder, process);
    end_session(&recorder);
    sea_private_daemon_release(&recorder.daemon, recorder.keeps_sessions);
    release_folder(&recorder);
    return records ? SEA_EXIT_OK : SEA_EXIT_FAILURE;
}

/* In no section, and so not listed. */
const struct sea_command sea_command_seapi_recorder = {
    SEA_RECORDER_COMMAND, SEA_SECTION_COUNT, "PID", "", "The collector runs this where INTEL_SEA_SAVE_TO is set.", run,
};
