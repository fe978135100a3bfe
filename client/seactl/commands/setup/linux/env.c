#include "base/memory.h"
#include "client/seactl/environment/variables.h"
#include "client/seactl/os/linux/shell.h"
#include "client/seactl/os/system.h"
#include "client/seactl/sessions/control.h"

#include <stdio.h>
#include <string.h>

#define LIBRARIES_INSIDE "/opt/seatrace/lib"
#define SOCKETS_INSIDE "/run/seatrace"
#define PLAIN_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%"

static void print_quoted(const char *text)
{
    char *word = sea_shell_word(text);
    fputs(word, stdout);
    free(word);
}

static void print_exports(const struct sea_variable *variables)
{
    if (getenv(SEA_DIVERTING_VARIABLE))
        puts("unset " SEA_DIVERTING_VARIABLE);
    SEA_EACH(variable, variables) {
        printf("export %s=", variable->name);
        print_quoted(variable->value);
        putchar('\n');
    }
}

static void add_option(char ***words, const char *option, char *value)
{
    SEA_EACH(word, *words) {
        if (strcmp(*word, value) == 0) {
            free(value);
            return;
        }
    }
    arrput(*words, sea_strdup(option));
    arrput(*words, value);
}

/* A socket goes in by its folder, as each new daemon makes a new socket. */
static int add_socket(char ***words, const char *path, struct sea_error *error)
{
    const char *name = strrchr(path, '/');
    if (name == path)
        return sea_fail(error, "the socket %s needs a folder of its own; move it with SEATRACE_SOCKET", path);
    add_option(words, "-v", sea_asprintf("%.*s:" SOCKETS_INSIDE ":ro", (int)(name - path), path));
    add_option(words, "-e", sea_asprintf("SEATRACE_SOCKET=" SOCKETS_INSIDE "%s", name));
    return 0;
}

static void mount_library(char ***words, const char *path)
{
    add_option(words, "-v", sea_asprintf("%s:" LIBRARIES_INSIDE "%s:ro", path, strrchr(path, '/')));
}

static void mount_if_installed(char ***words, const char *name)
{
    char *path = sea_find_library(name);
    if (path)
        mount_library(words, path);
    free(path);
}

/* No variable names them where the loader is installed. */
static void mount_collectors(char ***words)
{
    mount_if_installed(words, SEA_COLLECTOR_FILE);
    mount_if_installed(words, SEA_COLLECTOR_FILE_MUSL);
}

/* The value is a list of paths, with colons between them. */
static void add_libraries(char ***words, const struct sea_variable *variable)
{
    char *assignment = sea_asprintf("%s=", variable->name), *list = sea_strdup(variable->value), *rest = list;
    for (char *path; (path = strsep(&rest, ":"));) {
        mount_library(words, path);
        for (const struct sea_adapter *adapter = sea_adapters; adapter->name; adapter++)
            if (adapter->filter && strcmp(adapter->filter, strrchr(path, '/') + 1) == 0)
                mount_if_installed(words, adapter->file);
        char *longer = sea_asprintf("%s" LIBRARIES_INSIDE "%s%s", assignment, strrchr(path, '/'), rest ? ":" : "");
        free(assignment);
        assignment = longer;
    }
    add_option(words, "-e", assignment);
    free(list);
}

static int add_mount_and_variable(char ***words, const struct sea_variable *variable, struct sea_error *error)
{
    bool is_ours = strstr(variable->name, "SEATRACE_") == variable->name;
    bool is_socket = strcmp(variable->name, "SEATRACE_SOCKET") == 0;
    if ((is_socket || strstr(variable->name, "INTEL_")) && strchr(variable->value, ':'))
        return sea_fail(error, "%s cannot be mounted, as its path has a colon; move it", variable->value);
    if (is_socket)
        return add_socket(words, variable->value, error);
    if (is_ours || *variable->value != '/')
        add_option(words, "-e", sea_asprintf("%s=%s", variable->name, variable->value));
    else
        add_libraries(words, variable);
    return 0;
}

/* Quoted only where they must be, so that $(...) works without eval. */
static int print_container_options(const struct sea_variable *variables, struct sea_error *error)
{
    char **words = NULL;
    int rc = 0;
    mount_collectors(&words);
    SEA_EACH(variable, variables)
        rc = rc < 0 ? rc : add_mount_and_variable(&words, variable, error);
    SEA_EACH(word, words) {
        if (rc == 0 && (*word)[strspn(*word, PLAIN_LETTERS)])
            print_quoted(*word);
        else if (rc == 0)
            fputs(*word, stdout);
        if (rc == 0)
            putchar(word == &arrlast(words) ? '\n' : ' ');
        free(*word);
    }
    arrfree(words);
    return rc;
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    struct sea_adapter_choice adapters = { 0 };
    bool container = false;
    const struct sea_option options[] = {
        { "container", NULL, "print the mounts and variables as options of Docker or Podman", .flag = &container },
        { .table = sea_adapter_options(&adapters) },
        { 0 },
    };
    sea_parse_options(command, argc, argv, options, 0, 0);
    sea_check_adapter_choice(command, &adapters);
    const char *socket_path;
    struct sea_error error;
    bool has_daemon = sea_find_daemon(&socket_path) == 0;
    struct sea_variable *variables = container
                                         ? sea_variables_for_others(socket_path, true, &adapters, &error)
                                         : sea_collector_variables(has_daemon ? socket_path : "", &adapters, &error);
    sea_adapter_choice_free(&adapters);
    if (!variables)
        return sea_exit_with(&error);
    int rc = 0;
    if (container)
        rc = print_container_options(variables, &error);
    else
        print_exports(variables);
    sea_variables_free(variables);
    if (rc == 0 && container && !has_daemon)
        sea_log("no daemon answers at %s; start it before the container, as its folder must exist", socket_path);
    return rc < 0 ? sea_exit_with(&error) : SEA_EXIT_OK;
}

const struct sea_command sea_command_env = {
    "env",
    SEA_SECTION_SET_UP,
    "[--container] [--with LIST] [OPTIONS]",
    "print the variables that load the collector",
    "Prints what 'seactl run' sets, for a shell to evaluate or for a container.\n"
    "\n"
    "Examples:\n"
    "  eval \"$(seactl env)\"\n"
    "  docker run $(seactl env --container) IMAGE",
    run,
};
