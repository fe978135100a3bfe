#include "client/seactl/cli/options.h"
#include "client/seactl/sessions/session.h"

static int run(const struct sea_command *command, int argc, char **argv)
{
    const char *name = *sea_parse_options(command, argc, argv, NULL, 0, 1);
    struct sea_error error;
    Sea__Ctl__Reply *reply = sea_ask_about(SEA__CTL__REQUEST__COMMAND_STOP, name, &error);
    if (!reply)
        return sea_exit_with(&error);
    const Sea__Ctl__Session *session = reply->sessions[0];
    struct sea_reader *reader;
    int rc = sea_reader_open(session->path, &reader, &error);
    if (rc == 0) {
        sea_print_outcome(stdout, reader, session->path);
        sea_reader_close(reader);
        sea_explain_early_stop(session);
    }
    sea_reply_free(reply);
    return rc < 0 ? sea_exit_with(&error) : SEA_EXIT_OK;
}

const struct sea_command sea_command_stop = {
    "stop",
    SEA_SECTION_RECORD,
    "[NAME]",
    "stop a session and complete its file",
    "Returns once the file is complete. Without NAME, stops your only running session.\n"
    "\n"
    "Example:\n"
    "  seactl stop demo",
    run,
};
