#include "client/seactl/environment/variables.h"
#include "client/seactl/os/os.h"
#include "client/seactl/sessions/control.h"

static int run(const struct sea_command *command, int argc, char **argv)
{
    bool heap = false;
    char **program = sea_parse_options(command, argc, argv, (struct sea_option[]){ SEA_HEAP_OPTION(&heap), { 0 } }, 1,
                                       SEA_COMMAND_LINE);
    const char *socket_path;
    struct sea_error error;
    bool has_daemon = sea_find_daemon(&socket_path) == 0;
    if (!has_daemon)
        sea_log("no daemon answers at %s, so nothing is recorded until one starts; 'seactl record' needs none",
                socket_path);
    if (sea_set_collector_variables(has_daemon ? socket_path : "", heap, &error) < 0)
        return sea_exit_with(&error);
    return sea_os_exec(program);
}

const struct sea_command sea_command_run = {
    "run",
    SEA_SECTION_RECORD,
    "[--heap] -- COMMAND...",
    "run a command with the collector, for the daemon's sessions",
    "Becomes COMMAND. It and its children are recorded whenever a session matches them.\n"
    "\n"
    "Example:\n"
    "  seactl run -- python3 train.py",
    run,
};
