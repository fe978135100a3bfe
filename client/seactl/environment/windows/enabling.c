/* A service's variables are NAME=VALUE lines in one value of its key. Those of a user or the machine are a value each.
 */
#include "client/seactl/environment/enabling.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/windows/installation.h"
#include "client/seactl/environment/variables.h"

#include <uv.h>

#define SERVICES "SYSTEM\\CurrentControlSet\\Services\\"
#define OF_MACHINE "SYSTEM\\CurrentControlSet\\Control\\Session Manager\\Environment"
#define ENVIRONMENT "Environment"

enum { MAX_VALUE_BYTES = 1 << 20, BROADCAST_PATIENCE_MS = 2000 };

struct place {
    const char *service; /* NULL for all programs */
    char *title;
    HKEY key;
    char *lines; /* of a service, each with a zero after it */
};

struct job {
    bool enables;
    struct sea_variable *variables;
    struct place *places;
};

static int fail_on(const struct place *place, LSTATUS cause, struct sea_error *error)
{
    if (cause == ERROR_FILE_NOT_FOUND && place->service)
        return sea_fail(error, "there is no service %s; 'sc query state= all' shows those there are", place->service);
    return sea_fail(error, "cannot change %s: %s; run this as an administrator", place->title,
                    uv_strerror(uv_translate_sys_error(cause)));
}

/* Empty if there is none. Two zeros follow it. */
static LSTATUS read_value(HKEY key, const char *name, char **text)
{
    *text = sea_zalloc(MAX_VALUE_BYTES + 2);
    LSTATUS cause = RegQueryValueExA(key, name, NULL, NULL, (BYTE *)*text, &(DWORD){ MAX_VALUE_BYTES });
    return cause == ERROR_FILE_NOT_FOUND ? ERROR_SUCCESS : cause;
}

static int open_place(struct job *job, const char *service, bool is_user, struct sea_error *error)
{
    char *path = sea_asprintf("%s%s", service ? SERVICES : is_user ? ENVIRONMENT : OF_MACHINE, service ? service : "");
    arrput(job->places, ((struct place){ service, sea_asprintf("%s\\%s", is_user ? "HKCU" : "HKLM", path) }));
    struct place *place = &arrlast(job->places);
    LSTATUS cause = RegOpenKeyExA(is_user ? HKEY_CURRENT_USER : HKEY_LOCAL_MACHINE, path, 0,
                                  KEY_QUERY_VALUE | KEY_SET_VALUE, &place->key);
    if (!cause && service)
        cause = read_value(place->key, ENVIRONMENT, &place->lines);
    free(path);
    return cause ? fail_on(place, cause, error) : 0;
}

static const char *value_in(const char *line, const char *name)
{
    size_t length = strlen(name);
    return strncasecmp(line, name, length) == 0 && line[length] == '=' ? line + length + 1 : NULL;
}

/* Empty if it is not set. The caller frees it. */
static char *current_value(const struct place *place, const char *name)
{
    char *value;
    if (!place->service) {
        read_value(place->key, name, &value);
        return value;
    }
    const char *line = place->lines;
    while (*line && !value_in(line, name))
        line += strlen(line) + 1;
    return sea_strdup(*line ? value_in(line, name) : "");
}

/* A NULL value removes it. */
static LSTATUS set_line(struct place *place, const char *name, const char *value)
{
    char *lines = sea_zalloc(MAX_VALUE_BYTES + strlen(name) + (value ? strlen(value) : 0) + sizeof("=\0\0\0"));
    char *end = lines;
    for (const char *line = place->lines; *line; line += strlen(line) + 1)
        if (!value_in(line, name))
            end = stpcpy(end, line) + 1;
    if (value)
        end += sprintf(end, "%s=%s", name, value) + 1;
    free(place->lines);
    place->lines = lines;
    return *lines ? RegSetValueExA(place->key, ENVIRONMENT, 0, REG_MULTI_SZ, (BYTE *)lines, (DWORD)(end + 1 - lines))
                  : RegDeleteValueA(place->key, ENVIRONMENT);
}

static LSTATUS set_variable(struct place *place, const char *name, const char *value)
{
    if (place->service)
        return set_line(place, name, value);
    return value ? RegSetValueExA(place->key, name, 0, REG_SZ, (const BYTE *)value, (DWORD)strlen(value) + 1)
                 : RegDeleteValueA(place->key, name);
}

/* `disable` could not put another tool's setting back. */
static int check_is_free(const struct job *job, const struct place *place, struct sea_error *error)
{
    int rc = 0;
    SEA_EACH(variable, job->variables) {
        char *value = current_value(place, variable->name);
        if (*value && !sea_is_collector(value))
            rc = sea_fail(error, "%s sets %s to another collector, %s; remove that first", place->title, variable->name,
                          value);
        free(value);
    }
    return rc;
}

static int change(const struct job *job, struct place *place, struct sea_error *error)
{
    LSTATUS cause = ERROR_SUCCESS;
    bool has_changed = false;
    SEA_EACH(variable, job->variables) {
        char *value = current_value(place, variable->name);
        if (!cause && (job->enables || sea_is_collector(value))) {
            cause = set_variable(place, variable->name, job->enables ? variable->value : NULL);
            has_changed = true;
        }
        free(value);
    }
    if (cause)
        return fail_on(place, cause, error);
    char *shown = sea_text_printable(place->title);
    if (has_changed)
        puts(shown);
    else
        sea_log("%s was not enabled", place->service ? place->service : "--all");
    free(shown);
    return has_changed;
}

static void take_effect(const struct job *job, bool is_all, bool is_user)
{
    fflush(stdout);
    if (is_all) /* Explorer then gives them to what it starts */
        SendMessageTimeoutA(HWND_BROADCAST, WM_SETTINGCHANGE, 0, (LPARAM)ENVIRONMENT, SMTO_ABORTIFHUNG,
                            BROADCAST_PATIENCE_MS, NULL);
    sea_log("this holds %s", !is_all   ? "from the next start of each service named"
                             : is_user ? "in new windows"
                                       : "in new windows, and for services once Windows has restarted");
    if (job->enables && !is_user)
        sea_warn_if_replaceable();
    if (job->enables && getenv("SEATRACE_SOCKET"))
        sea_log("SEATRACE_SOCKET is not passed on: they will look for the usual daemon");
}

int sea_run_enabling(const struct sea_command *command, int argc, char **argv)
{
    bool enables = strcmp(command->name, "enable") == 0;
    bool is_all = false, is_user = false, has_changed = false;
    const struct sea_option options[] = {
        { "all", NULL, "every service and program", .flag = &is_all },
        { "user", NULL, "with --all, only your own programs", .flag = &is_user },
        { 0 },
    };
    char **names = sea_parse_options(command, argc, argv, options, 0, argc);
    if (is_all == (*names != NULL) || (is_user && !is_all))
        sea_usage_error(command, "name the services, or give --all, which alone takes --user");
    for (char **name = names; *name; name++)
        if (!**name || strpbrk(*name, SEA_SEPARATORS))
            sea_usage_error(command, "'%s' is not the name of a service", *name);

    struct sea_error error;
    struct job job = { enables, sea_collector_variables("", NULL, &error) };
    int rc = !job.variables ? -1 : is_all ? open_place(&job, NULL, is_user, &error) : 0;
    for (; rc == 0 && *names; names++)
        rc = open_place(&job, *names, false, &error);
    SEA_EACH(place, job.places) /* before anything is written, so that a slip changes nothing */
        rc = rc == 0 && enables ? check_is_free(&job, place, &error) : rc;
    SEA_EACH(place, job.places) {
        rc = rc < 0 ? rc : change(&job, place, &error);
        has_changed |= rc > 0;
        RegCloseKey(place->key);
        free(place->title);
        free(place->lines);
    }
    if (has_changed)
        take_effect(&job, is_all, is_user);
    arrfree(job.places);
    sea_variables_free(job.variables);
    return rc < 0 ? sea_exit_with(&error) : SEA_EXIT_OK;
}
