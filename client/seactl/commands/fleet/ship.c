#include "analysis/selection.h"
#include "base/os.h"
#include "client/seactl/cli/options.h"
#include "client/seactl/os/os.h"
#include "client/seactl/output/progress.h"
#include "client/seactl/sessions/session.h"
#include "formats/export/parquet/data_set.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

/* A folder that is missing is most often a file system that is not mounted, so it is not created. */
static int check_destination(const char *folder, struct sea_error *error)
{
    struct stat status;
    int cause = stat(folder, &status) < 0 ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    if (!cause)
        return 0;
    return sea_fail(error, "cannot ship to %s: %s; mount or create that folder", folder, strerror(cause));
}

/* A snapshot repeats the events of another session, and that of `seactl top` is nobody's recording. */
static bool is_wanted(struct sea_reader *reader, bool is_named)
{
    sqlite3 *db = sea_reader_db(reader);
    return !sea_select_int(db, "SELECT count(*) FROM meta WHERE key = 'transient'") &&
           (is_named || !sea_select_int(db, "SELECT count(*) FROM meta WHERE key = 'snapshot_of'"));
}

static int ship(const struct sea_data_set *set, const Sea__Ctl__Session *session, bool is_named,
                struct sea_error *error)
{
    struct sea_reader *reader;
    if (sea_reader_open(session->path, &reader, error) < 0)
        return access(session->path, F_OK) < 0 && errno == ENOENT ? 0 : -1; /* it has been removed meanwhile */
    uint64_t rows = 0;
    sea_progress_begin(session->name);
    int rc = is_wanted(reader, is_named) ? sea_data_set_add(set, reader, &rows, error) : 0;
    sea_progress_end();
    if (rc == 0 && rows)
        printf("%s: %" PRIu64 " rows\n", session->name, rows);
    sea_reader_close(reader);
    return rc;
}

/* The running sessions go first, as a ring does not wait. One that fails holds up no other. */
static int ship_all(const struct sea_data_set *set, const Sea__Ctl__Reply *list, char **patterns)
{
    int status = SEA_EXIT_OK;
    size_t matches = 0;
    for (int running = 1; running >= 0; running--) {
        for (size_t i = 0; i < list->n_sessions && !sea_os_interrupted(); i++) {
            const Sea__Ctl__Session *session = list->sessions[i];
            if ((strcmp(session->state, SEA_STATE_RECORDING) == 0) != running ||
                !sea_patterns_match(patterns, session->name))
                continue;
            matches++;
            struct sea_error error;
            if (ship(set, session, patterns != NULL, &error) < 0) {
                sea_log("%s: %s", session->name, error.text);
                status = SEA_EXIT_FAILURE;
            }
        }
    }
    if (!matches && !sea_os_interrupted())
        sea_log("there is no %ssession to ship; 'seactl list' shows them", patterns ? "such " : "");
    return sea_os_interrupted() ? SEA_EXIT_FAILURE : status;
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    static char **patterns, **lists;
    static struct sea_data_set set = { .progress = sea_progress };
    const struct sea_option options[] = {
        { "session", "GLOB", "only the sessions of this name, even if they are snapshots", .list = &patterns },
        { "without", "TABLES", "leave out these tables, such as slice,arg", .list = &lists },
        { 0 },
    };
    set.folder = *sea_parse_options(command, argc, argv, options, 1, 1);
    struct sea_error error;
    SEA_EACH(list, lists) {
        for (char *rest = *list, *table; (table = strsep(&rest, ", "));) {
            if (*table && sea_data_set_check_table(table, &error) < 0)
                sea_usage_error(command, "%s", error.text);
            arrput(set.without, table);
        }
    }
    if (check_destination(set.folder, &error) < 0)
        return sea_exit_with(&error);

    sea_os_catch_interrupts();
    sea_os_outlive_size_limit();
    char *host = sea_host_name();
    int status = sea_data_set_recover(&set, host, &error) < 0 ? sea_exit_with(&error) : SEA_EXIT_OK;
    free(host);
    Sea__Ctl__Reply *list = sea_ask_for(SEA__CTL__REQUEST__COMMAND_LIST, &error);
    if (!list)
        return sea_exit_with(&error);
    status |= ship_all(&set, list, patterns);
    sea_reply_free(list);
    return status;
}

const struct sea_command sea_command_ship = {
    .name = "ship",
    .section = SEA_SECTION_SESSIONS,
    .operands = "DIR [--session GLOB] [--without TABLES]",
    .summary = "add what is new in the daemon's sessions to a Parquet data set",
    .details = "DIR must exist, and many hosts may share it. Each event of a finished or running session\n"
               "arrives once, however a run ends. What a ring evicted first becomes a row of the table loss.\n"
               "Snapshots are left out, as they repeat events. seatrace-ship@.timer runs this every 5 minutes.\n"
               "\n"
               "Examples:\n"
               "  seactl ship /mnt/fleet\n"
               "  seactl ship /mnt/fleet --session flight --without slice,arg",
    .run = run,
};
