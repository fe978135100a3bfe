#include "base/units.h"
#include "client/seactl/cli/options.h"
#include "client/seactl/output/json.h"
#include "client/seactl/sessions/session.h"

static int run(const struct sea_command *command, int argc, char **argv)
{
    bool as_json = false;
    const char *name =
        *sea_parse_options(command, argc, argv, (struct sea_option[]){ SEA_JSON_OPTION(&as_json), { 0 } }, 1, 1);
    struct sea_error error;
    Sea__Ctl__Reply *reply = sea_ask_about(SEA__CTL__REQUEST__COMMAND_REMOVE, name, &error);
    if (!reply)
        return sea_exit_with(&error);
    if (as_json) {
        char *json = NULL;
        sea_json_add_session(&json, reply->sessions[0]);
        sea_json_print(json);
    } else {
        printf("removed %s (%s)\n", name, sea_size_text(reply->sessions[0]->size_bytes).text);
    }
    sea_reply_free(reply);
    return SEA_EXIT_OK;
}

const struct sea_command sea_command_rm = {
    "rm",
    SEA_SECTION_SESSIONS,
    "NAME [--json]",
    "delete a stopped session",
    "Deletes the session's file.\n"
    "\n"
    "Example:\n"
    "  seactl rm demo",
    run,
};
