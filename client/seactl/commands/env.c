#include "base/memory.h"
#include "client/seactl/control.h"
#include "client/seactl/variables.h"

#include <stdio.h>

static void print_export(const struct sea_variable *variable)
{
    printf("export %s='", variable->name);
    for (const char *letter = variable->value; *letter; letter++) {
        if (*letter == '\'')
            fputs("'\\''", stdout);
        else
            putchar(*letter);
    }
    puts("'");
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    bool heap = false;
    sea_parse_options(command, argc, argv, (struct sea_option[]){ SEA_HEAP_OPTION(&heap), { 0 } }, 0, 0);
    const char *socket_path;
    struct sea_error error;
    bool has_daemon = sea_find_daemon(&socket_path) == 0;
    struct sea_variable *variables = sea_collector_variables(has_daemon ? socket_path : "", heap, &error);
    if (!variables)
        return sea_exit_with(&error);
    SEA_EACH(variable, variables)
        print_export(variable);
    sea_variables_free(variables);
    return SEA_EXIT_OK;
}

const struct sea_command sea_command_env = {
    "env",
    SEA_SECTION_SET_UP,
    "[--heap]",
    "print the variables that load the collector",
    "Prints what 'seactl run' sets, for a shell to evaluate.\n"
    "\n"
    "Example:\n"
    "  eval \"$(seactl env)\"",
    run,
};
