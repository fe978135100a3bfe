#include "client/seactl/cli/options.h"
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

static int run(const struct sea_command *command, int argc, char **argv)
{
    const char *port_text = "0";
    bool stays_closed = false;
    const struct sea_option options[] = {
        { "no-open", NULL, "only print the address; do not open a browser", .flag = &stays_closed },
        { "port", "PORT", "the port on 127.0.0.1 to listen on (any free one)", .text = &port_text },
        { 0 },
    };
    const char *session = *sea_parse_options(command, argc, argv, options, 0, 1);
    uint16_t port = parse_port(command, port_text);

    struct sea_error error;
    struct sea_reader *reader;
    if (sea_open_session(session, &reader, &error) < 0 || sea_view_serve(reader, port, !stays_closed, &error) < 0)
        return sea_exit_with(&error);
    return SEA_EXIT_OK;
}

const struct sea_command sea_command_view = {
    "view",
    SEA_SECTION_READ,
    "[SESSION] [--no-open] [--port PORT]",
    "show a session as a timeline in the browser",
    "SESSION is a name from 'seactl list' or a .seadb file; without it, your latest session.\n"
    "It may be of any size, and may still be recording. The first line of output is the page's\n"
    "address, which only this machine can reach. Press Ctrl-C when you are done.\n"
    "\n"
    "Examples:\n"
    "  seactl view demo\n"
    "  ssh -t -L 9000:127.0.0.1:9000 HOST seactl view demo --no-open --port 9000",
    run,
};
