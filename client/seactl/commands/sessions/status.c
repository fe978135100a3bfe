#include "base/memory.h"
#include "base/text.h"
#include "client/seactl/cli/options.h"
#include "client/seactl/output/json.h"
#include "client/seactl/output/table.h"
#include "client/seactl/sessions/metrics.h"
#include "client/seactl/sessions/session.h"

static char *name_of(const Sea__Ctl__Process *process)
{
    return sea_asprintf("%.*s", (int)process->name.len, process->name.len ? (const char *)process->name.data : "");
}

static void print_json(const Sea__Ctl__Reply *reply, const char *socket_path)
{
    char *json = NULL;
    sea_json_open(&json, NULL, '{');
    sea_json_add(&json, "version", reply->daemon_version);
    sea_json_add(&json, "pid", reply->daemon_pid);
    sea_json_add(&json, "socket", socket_path);
    sea_json_add(&json, "state_dir", reply->state_dir);
    sea_json_add(&json, "clock", reply->clock);
    sea_json_add_sessions(&json, "sessions", reply);
    sea_json_open(&json, "processes", '[');
    for (size_t i = 0; i < reply->n_processes; i++) {
        const Sea__Ctl__Process *process = reply->processes[i];
        char *name = name_of(process);
        sea_json_open(&json, NULL, '{');
        sea_json_add(&json, "pid", process->pid);
        sea_json_add(&json, "uid", process->uid);
        sea_json_add(&json, "name", name);
        sea_json_add(&json, "sessions", process->sessions);
        sea_json_add(&json, "paused", (bool)process->paused);
        sea_json_close(&json, '}');
        free(name);
    }
    sea_json_close(&json, ']');
    sea_json_close(&json, '}');
    sea_json_print(json);
}

static void print_text(const Sea__Ctl__Reply *reply, const char *socket_path)
{
    char *line = sea_asprintf("seatraced %s (pid %d, clock %s) listens on %s and stores in %s", reply->daemon_version,
                              reply->daemon_pid, reply->clock, socket_path, reply->state_dir);
    char *shown = sea_text_printable(line);
    printf("%s\n\nSessions recording: %zu\n", shown, reply->n_sessions);
    free(shown);
    free(line);
    if (reply->n_sessions)
        sea_print_sessions(reply->sessions, reply->n_sessions);
    printf("\nProcesses connected: %zu\n", reply->n_processes);
    if (!reply->n_processes)
        return;
    struct sea_table table = { 0 };
    sea_table_columns(&table, ">PID", ">UID", "STATE", "NAME", NULL);
    for (size_t i = 0; i < reply->n_processes; i++) {
        const Sea__Ctl__Process *process = reply->processes[i];
        char *name = name_of(process);
        sea_table_cell(&table, "%d", process->pid);
        sea_table_cell(&table, "%u", process->uid);
        sea_table_cell(&table, "%s", process->paused ? "paused" : process->sessions ? "recording" : "idle");
        sea_table_cell(&table, "%s", name);
        free(name);
    }
    sea_table_finish(&table);
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    bool as_json = false, as_metrics = false;
    const struct sea_option options[] = {
        SEA_JSON_OPTION(&as_json),
        { "prometheus", NULL, "print metrics of the daemon's health, for Prometheus", .flag = &as_metrics },
        { 0 },
    };
    sea_parse_options(command, argc, argv, options, 0, 0);
    if (as_json && as_metrics)
        sea_usage_error(command, "give either --json or --prometheus");
    if (as_metrics) {
        sea_print_metrics();
        return SEA_EXIT_OK;
    }
    struct sea_error error;
    Sea__Ctl__Reply *reply = sea_ask_for(SEA__CTL__REQUEST__COMMAND_STATUS, &error);
    if (!reply)
        return sea_exit_with(&error);
    (as_json ? print_json : print_text)(reply, sea_socket_in_use());
    sea_reply_free(reply);
    return SEA_EXIT_OK;
}

const struct sea_command sea_command_status = {
    "status",
    SEA_SECTION_SESSIONS,
    "[--json | --prometheus]",
    "show the daemon, its running sessions and its processes",
    "Shows the sessions that are recording and the processes that you could record.\n"
    "\n"
    "Example:\n"
    "  seactl status --json",
    run,
};
