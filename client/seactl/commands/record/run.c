#include "client/seactl/environment/variables.h"
#include "client/seactl/os/os.h"
#include "client/seactl/sessions/control.h"

static int run(const struct sea_command *command, int argc, char **argv)
{
    struct sea_adapter_choice adapters = { 0 };
    char **program = sea_parse_options(command, argc, argv,
                                       (struct sea_option[]){ { .table = sea_adapter_options(&adapters) }, { 0 } }, 1,
                                       SEA_COMMAND_LINE);
    sea_check_adapter_choice(command, &adapters);
    const char *socket_path;
    struct sea_error error;
    bool has_daemon = sea_find_daemon(&socket_path) == 0;
    if (!has_daemon)
        sea_log("no daemon answers at %s, so nothing is recorded until one starts; 'seactl record' needs none",
                socket_path);
    int rc = sea_set_collector_variables(has_daemon ? socket_path : "", program[0], &adapters, &error);
    sea_set_kokkos_variable(program);
    sea_adapter_choice_free(&adapters);
    return rc < 0 ? sea_exit_with(&error) : sea_os_exec(program);
}

const struct sea_command sea_command_run = {
    "run",
    SEA_SECTION_RECORD,
    "[--with LIST] [OPTIONS] -- COMMAND...",
    "run a command with the collector, for the daemon's sessions",
    "Becomes COMMAND. It and its children are recorded whenever a session matches them.\n"
    "\n"
    "Example:\n"
    "  seactl run -- python3 train.py",
    run,
};
