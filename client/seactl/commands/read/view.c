#include "base/memory.h"
#include "client/seactl/cli/options.h"
#include "client/seactl/sessions/importing.h"
#include "client/seactl/sessions/session.h"
#include "client/seactl/view/server.h"

static uint16_t parse_port(const struct sea_command *command, const char *text)
{
    char *end;
    long port = strtol(text, &end, 10);
    if (end == text || *end || port < 0 || port > UINT16_MAX)
        sea_usage_error(command, "--port takes a number from 1 to 65535, or 0 for any free port, not '%s'", text);
    return (uint16_t)port;
}

/* The caller frees it. NULL on failure. */
static char *path_of(const char *session, struct sea_error *error)
{
    struct sea_reader *reader;
    sea_keep_temporary_sessions();
    if (sea_open_session(session, &reader, error) < 0)
        return NULL;
    char *path = sea_strdup(sea_reader_summary(reader)->path);
    sea_reader_close(reader);
    return path;
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    const char *port_text = "0";
    bool stays_closed = false, groups_numbers = false;
    const struct sea_option options[] = {
        { "no-open", NULL, "only print the address; do not open a browser", .flag = &stays_closed },
        { "port", "PORT", "the port on 127.0.0.1 to listen on (any free one)", .text = &port_text },
        SEA_GROUP_NUMBERS_OPTION(&groups_numbers),
        { 0 },
    };
    char **sessions = sea_parse_options(command, argc, argv, options, 0, 2);
    uint16_t port = parse_port(command, port_text);

    struct sea_error error;
    bool compares = sessions[0] && sessions[1];
    char *baseline = compares ? path_of(sessions[0], &error) : NULL;
    char *path = compares && !baseline ? NULL : path_of(sessions[compares], &error);
    struct sea_view_options view = {
        path, baseline, compares ? sessions[0] : NULL, port, !stays_closed, groups_numbers
    };
    bool has_failed = !path || sea_view_serve(&view, &error) < 0;
    free(path);
    free(baseline);
    return has_failed ? sea_exit_with(&error) : SEA_EXIT_OK;
}

const struct sea_command sea_command_view = {
    "view",
    SEA_SECTION_READ,
    "[SESSION | A B] [OPTIONS]",
    "show a session as a timeline in the browser",
    "SESSION is a name from 'seactl list' or a .seadb file; without it, your latest session.\n"
    "It may be of any size, and may still be recording. The first line of output is the page's\n"
    "address, which only this machine can reach. Press Ctrl-C when you are done.\n"
    "With two sessions, the page shows B and compares it with A, as 'seactl diff' does.\n"
    "\n"
    "Examples:\n"
    "  seactl view demo\n"
    "  seactl view before.seadb after.seadb\n"
    "  ssh -t -L 9000:127.0.0.1:9000 HOST seactl view demo --no-open --port 9000",
    run,
};
