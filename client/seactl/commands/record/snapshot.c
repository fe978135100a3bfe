#include "client/seactl/sessions/session.h"

#include "client/seactl/cli/options.h"

static int run(const struct sea_command *command, int argc, char **argv)
{
    const char *source = NULL;
    int64_t last_ns = 0;
    const struct sea_option options[] = {
        { "of", "SESSION", "the session to save, if several of yours are recording", .text = &source },
        { "last", "TIME", "save only about this much of a ring, such as 10s", .duration_ns = &last_ns },
        { 0 },
    };
    const char *name = *sea_parse_options(command, argc, argv, options, 0, 1);
    if ((name && !*name) || (source && !*source))
        sea_usage_error(command, "the session's name is empty");

    Sea__Ctl__Snapshot snapshot = SEA__CTL__SNAPSHOT__INIT;
    snapshot.name = (char *)(name ? name : "");
    snapshot.source = (char *)(source ? source : "");
    snapshot.last_ns = (uint64_t)last_ns;
    Sea__Ctl__Request request = SEA__CTL__REQUEST__INIT;
    request.command_case = SEA__CTL__REQUEST__COMMAND_SNAPSHOT;
    request.snapshot = &snapshot;

    struct sea_error error;
    struct sea_reader *reader;
    Sea__Ctl__Reply *reply = sea_ask_for_session(&request, &error);
    int rc = reply ? sea_reader_open(reply->sessions[0]->path, &reader, &error) : -1;
    if (rc == 0) {
        sea_print_outcome(stdout, reader, reply->sessions[0]->path);
        sea_reader_close(reader);
    }
    sea_reply_free(reply);
    return rc < 0 ? sea_exit_with(&error) : SEA_EXIT_OK;
}

const struct sea_command sea_command_snapshot = {
    "snapshot",
    SEA_SECTION_RECORD,
    "[NAME] [OPTIONS]",
    "save what a running session holds, and let it go on",
    "Saves your running session, or the only one with a --ring, as the finished session NAME.\n"
    "Without NAME, or if NAME is that of a running session, the snapshot gets a dated name.\n"
    "\n"
    "Examples:\n"
    "  seactl start flight --ring 256M\n"
    "  seactl snapshot incident --last 10s",
    run,
};
