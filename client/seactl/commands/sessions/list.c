#include "client/seactl/cli/options.h"
#include "client/seactl/output/json.h"
#include "client/seactl/sessions/session.h"

static int run(const struct sea_command *command, int argc, char **argv)
{
    bool as_json = false;
    sea_parse_options(command, argc, argv, (struct sea_option[]){ SEA_JSON_OPTION(&as_json), { 0 } }, 0, 0);
    struct sea_error error;
    Sea__Ctl__Reply *reply = sea_ask_for(SEA__CTL__REQUEST__COMMAND_LIST, &error);
    if (!reply)
        return sea_exit_with(&error);
    if (as_json) {
        char *json = NULL;
        sea_json_add_sessions(&json, NULL, reply);
        sea_json_print(json);
    } else if (reply->n_sessions) {
        sea_print_sessions(reply->sessions, reply->n_sessions);
    } else {
        sea_log("there are no sessions; 'seactl start' makes one");
    }
    sea_reply_free(reply);
    return SEA_EXIT_OK;
}

const struct sea_command sea_command_list = {
    "list",
    SEA_SECTION_SESSIONS,
    "[--json]",
    "list the daemon's sessions",
    "Lists the sessions that you may read, oldest first.\n"
    "\n"
    "Example:\n"
    "  seactl list",
    run,
};
