#include "client/seactl/environment/drop_in.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/text.h"
#include "client/seactl/os/tool.h"
#include "client/seactl/output/file.h"

#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The package's postrm knows these three too. */
#define DROP_IN_NAME "50-seatrace.conf"
#define BLOCK_BEGIN "# seatrace: begin (written by `seactl enable --all`)\n"
#define BLOCK_END "# seatrace: end\n"

enum { MAX_UNIT_BYTES = 255, MAX_FILE_BYTES = 1 << 20 };

static bool is_other_type(const char *suffix)
{
    static const char *const types[] = { ".socket", ".target", ".timer", ".slice",  ".scope",
                                         ".mount",  ".path",   ".swap",  ".device", ".automount" };
    for (size_t i = 0; suffix && i < SEA_COUNT(types); i++)
        if (strcmp(suffix, types[i]) == 0)
            return true;
    return false;
}

char *sea_service_name(const char *typed, struct sea_error *error)
{
    const char *suffix = strrchr(typed, '.');
    char *name = sea_asprintf("%s%s", typed, suffix && strcmp(suffix, ".service") == 0 ? "" : ".service");
    bool is_valid = strlen(name) <= MAX_UNIT_BYTES && !strchr(".@", *name);
    for (const char *letter = name; *letter; letter++)
        is_valid &= isalnum((unsigned char)*letter) || strchr(":-_.@\\", *letter);
    if (is_valid && !is_other_type(suffix))
        return name;
    sea_error_set(error, "'%.255s' is not the name of a service; 'systemctl list-unit-files -t service' shows them",
                  typed);
    free(name);
    return NULL;
}

static char *drop_in_path(struct sea_manager manager, const char *service)
{
    const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    char *folder = !manager.is_user    ? sea_asprintf("%s/etc/systemd/system", manager.root)
                   : config && *config ? sea_asprintf("%s/systemd/user", config)
                                       : sea_asprintf("%s/.config/systemd/user", home ? home : "");
    char *path = sea_asprintf("%s/%s.d/" DROP_IN_NAME, folder, service ? service : "service");
    free(folder);
    return path;
}

bool sea_has_drop_in(struct sea_manager manager, const char *service)
{
    char *path = drop_in_path(manager, service);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

/* systemd and PAM each read these in a way of their own, and PAM has no way to escape them. */
static char *assignments(const struct sea_variable *variables, bool is_for_unit, struct sea_error *error)
{
    char *lines = sea_strdup("");
    SEA_EACH(variable, variables) {
        bool is_plain = !strpbrk(variable->value, "\"'`\\$%#");
        for (const char *letter = variable->value; *letter; letter++)
            is_plain &= !iscntrl((unsigned char)*letter);
        char *longer = is_for_unit ? sea_asprintf("%sEnvironment=\"%s=%s\"\n", lines, variable->name, variable->value)
                                   : sea_asprintf("%s%s=\"%s\"\n", lines, variable->name, variable->value);
        free(lines);
        lines = longer;
        if (!is_plain) {
            sea_error_set(error, "the path %s has a quote or one of \\ $ %% #, which a service would misread; move it",
                          variable->value);
            free(lines);
            return NULL;
        }
    }
    return lines;
}

static int fail_to_change(const char *path, struct sea_error *error)
{
    return sea_fail(error, "cannot change %s: %s; %s", path, strerror(errno),
                    errno == EACCES || errno == EPERM ? "run this as root, or use --user for your own services"
                                                      : "check its folder");
}

static int tell_of(const char *what, const char *path)
{
    char *shown = sea_text_printable(path);
    printf("%s %s\n", what, shown);
    free(shown);
    return 1;
}

static int write_whole(const char *path, const char *text, struct sea_error *error)
{
    char *copy = sea_strdup(path);
    const char *folder = dirname(copy);
    bool is_ready = sea_make_folders(folder, 0755, error) == 0 && access(folder, W_OK) == 0;
    int rc = is_ready ? 0 : fail_to_change(path, error);
    free(copy);
    struct sea_output output;
    umask(022); /* every service and login has to read it */
    if (rc < 0 || sea_output_open(&output, path, error) < 0)
        return -1;
    fputs(text, output.stream);
    return sea_output_commit(&output, error) < 0 ? -1 : tell_of("wrote", path);
}

static int remove_drop_in(char *path, struct sea_error *error)
{
    if (unlink(path) < 0)
        return errno == ENOENT ? 0 : fail_to_change(path, error);
    tell_of("removed", path);
    rmdir(dirname(path));
    return 1;
}

static int write_drop_in(const char *path, const struct sea_variable *variables, struct sea_error *error)
{
    char *lines = assignments(variables, true, error);
    if (!lines)
        return -1;
    char *text = sea_asprintf("# Written by `seactl enable`, and removed by `seactl disable`.\n[Service]\n%s", lines);
    int rc = write_whole(path, text, error);
    free(text);
    free(lines);
    return rc;
}

int sea_set_drop_in(struct sea_manager manager, const char *service, const struct sea_variable *variables,
                    struct sea_error *error)
{
    char *path = drop_in_path(manager, service);
    int rc = variables ? write_drop_in(path, variables, error) : remove_drop_in(path, error);
    free(path);
    return rc;
}

/* The rest of the file is the administrator's. */
static int replace_block(const char *path, const char *old, const char *lines, struct sea_error *error)
{
    const char *begin = strstr(old, BLOCK_BEGIN), *end = begin ? strstr(begin, BLOCK_END) : NULL;
    if (begin && !end)
        return sea_fail(error, "%s has no '# seatrace: end' after '# seatrace: begin'; remove those lines by hand",
                        path);
    if (!begin && !*lines)
        return 0;
    int before = (int)(begin ? (size_t)(begin - old) : strlen(old));
    char *text =
        sea_asprintf("%.*s%s%s%s%s%s", before, old, before && old[before - 1] != '\n' ? "\n" : "",
                     *lines ? BLOCK_BEGIN : "", lines, *lines ? BLOCK_END : "", end ? end + strlen(BLOCK_END) : "");
    int rc = write_whole(path, text, error);
    free(text);
    return rc;
}

/* PAM reads this file for every kind of login, whatever the shell. */
int sea_set_login_variables(struct sea_manager manager, const struct sea_variable *variables, struct sea_error *error)
{
    char *lines = assignments(variables, false, error);
    if (!lines)
        return -1;
    size_t bytes = 0;
    char *path = sea_asprintf("%s/etc/environment", manager.root), *old = sea_read_file(path, MAX_FILE_BYTES, &bytes);
    int rc;
    if (!old && errno != ENOENT)
        rc = fail_to_change(path, error);
    else if (old && (strlen(old) != bytes || bytes == MAX_FILE_BYTES))
        rc = sea_fail(error, "%s is not a short text file; mend it first", path);
    else
        rc = replace_block(path, old ? old : "", lines, error);
    free(old);
    free(path);
    free(lines);
    return rc;
}

bool sea_manager_is_running(struct sea_manager manager)
{
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    char *sign = manager.is_user ? sea_asprintf("%s/systemd/private", runtime ? runtime : "/run/user")
                                 : sea_strdup("/run/systemd/system");
    bool is_running = !*manager.root && access(sign, F_OK) == 0;
    free(sign);
    return is_running;
}

int sea_ask_manager(struct sea_manager manager, const char *verb, const char *service, struct sea_error *error)
{
    char *output;
    const char *const command[] = { "systemctl", manager.is_user ? "--user" : "--system", verb, "--", service, NULL };
    int status = sea_run_tool(command, &output);
    if (status != 0)
        sea_error_set(error, "'systemctl %s' failed (%.*s); run it yourself to see why", verb,
                      (int)strcspn(output, "\n"), output);
    free(output);
    return status == 0 ? 0 : -1;
}
