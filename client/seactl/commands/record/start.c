#include "client/seactl/cli/session_options.h"
#include "client/seactl/os/system.h"
#include "client/seactl/sessions/control.h"

#include <stdio.h>

static int run(const struct sea_command *command, int argc, char **argv)
{
    char *name = *sea_parse_options(command, argc, argv, sea_session_options(false), 0, 1);
    Sea__Ctl__Start *start = sea_session_request(command);
    if (name && !*name)
        sea_usage_error(command, "the session's name is empty");
    if (name)
        start->name = name;
    struct sea_error error;
    Sea__Ctl__Reply *reply = sea_start_session(start, &error);
    if (!reply)
        return sea_exit_with(&error);

    const Sea__Ctl__Session *session = reply->sessions[0];
    printf("recording %s: %u %s connected", session->name, reply->connected,
           reply->connected == 1 ? "process" : "processes");
    if (session->processes != reply->connected)
        printf(", %u matching", session->processes);
    putchar('\n');
    fflush(stdout);
    if (!reply->connected)
        sea_log("launch a program with the collector: 'seactl run -- COMMAND', or '" SEA_SET_UP_SHELL
                "' for a whole shell");
    sea_reply_free(reply);
    return SEA_EXIT_OK;
}

const struct sea_command sea_command_start = {
    "start",
    SEA_SECTION_RECORD,
    "[NAME] [OPTIONS]",
    "start a session on the daemon",
    "Records processes that have the collector, those running now and those that start later.\n"
    "Without NAME, the session is named after the date. Filters may be repeated. A process\n"
    "that matches any of them is recorded. Full buffers drop events unless you ask to wait.\n"
    "\n"
    "Examples:\n"
    "  seactl start demo\n"
    "  seactl start --unit inference.service --domain 'dnnl*' --duration 30s",
    run,
};
