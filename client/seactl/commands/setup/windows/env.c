#include "base/memory.h"
#include "client/seactl/cli/options.h"
#include "client/seactl/environment/variables.h"
#include "client/seactl/sessions/control.h"

#include <windows.h>

enum shell { POWERSHELL, CMD };

/* In ASCII alone, as PowerShell decodes a program's output by the console's code page. */
static void print_for_powershell(const char *name, const char *value)
{
    int capacity = (int)strlen(value) + 1;
    wchar_t *units = sea_zalloc((size_t)capacity * sizeof(*units));
    MultiByteToWideChar(CP_UTF8, 0, value, -1, units, capacity);
    printf("$env:%s = \"", name);
    for (const wchar_t *unit = units; *unit; unit++) {
        if (*unit >= ' ' && *unit <= '~' && !strchr("\"$`", *unit))
            putchar(*unit);
        else
            printf("$([char]0x%04x)", *unit);
    }
    puts("\"");
    free(units);
}

static void print_for_cmd(const char *name, const char *value)
{
    printf("set \"%s=%s\"\n", name, value);
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    const char *shell_name = "powershell", *socket_path;
    const struct sea_option options[] = { { "shell", "NAME", "powershell or cmd (powershell)", .text = &shell_name },
                                          { 0 } };
    sea_parse_options(command, argc, argv, options, 0, 0);
    bool is_cmd = sea_choose(command, "shell", shell_name, (const char *const[]){ "powershell", "cmd", NULL }) == CMD;
    struct sea_error error;
    bool has_daemon = sea_find_daemon(&socket_path) == 0;
    if (is_cmd && has_daemon && strpbrk(socket_path, "\"\r\n"))
        sea_usage_error(command, "cmd cannot be given a SEATRACE_SOCKET with a quote or a line end in it");
    struct sea_variable *variables = sea_collector_variables(has_daemon ? socket_path : "", NULL, &error);
    if (!variables)
        return sea_exit_with(&error);
    SEA_EACH(variable, variables)
        (is_cmd ? print_for_cmd : print_for_powershell)(variable->name, variable->value);
    sea_variables_free(variables);
    return SEA_EXIT_OK;
}

const struct sea_command sea_command_env = {
    "env",
    SEA_SECTION_SET_UP,
    "[--shell NAME]",
    "print the variables that load the collector",
    "Prints what 'seactl run' sets, for a shell to evaluate.\n"
    "\n"
    "Examples:\n"
    "  seactl env | iex\n"
    "  for /f \"delims=\" %i in ('seactl env --shell cmd') do @%i",
    run,
};
