#include "client/seactl/doctor/doctor.h"

#include "base/memory.h"
#include "base/os.h"
#include "client/seactl/environment/variables.h"
#include "client/seactl/os/os.h"
#include "client/seactl/os/platform.h"
#include "client/seactl/os/system.h"
#include "client/seactl/output/file.h"

#include <string.h>
#include <unistd.h>

#define CHECK "environment"
#define FOR_A_SHELL "launch programs with 'seactl run -- COMMAND', or run: " SEA_SET_UP_SHELL

enum { MAX_ENVIRONMENT_BYTES = 4 << 20, MAX_CGROUP_BYTES = 16 << 10 };

/* As the process was started. */
struct environment {
    int pid;
    char *text;
    size_t bytes;
};

static const char *value_of(const struct environment *environment, const char *name)
{
    size_t length = strlen(name);
    for (const char *each = environment->text; each < environment->text + environment->bytes; each += strlen(each) + 1)
        if (strncmp(each, name, length) == 0 && each[length] == '=' && each[length + 1])
            return each + length + 1;
    return NULL;
}

/* The process may have mounts and a folder of its own. */
static char *as_seen_by(int pid, const char *path)
{
    return sea_asprintf("/proc/%d/%s%s", pid, *path == '/' ? "root" : "cwd/", path);
}

static char *how_to_restart(int pid)
{
    char *path = sea_asprintf("/proc/%d/cgroup", pid), *lines = sea_read_file(path, MAX_CGROUP_BYTES, NULL),
         *fix = NULL;
    char *end = lines ? strstr(lines, ".service\n") : NULL;
    if (end) {
        end[strlen(".service")] = '\0';
        bool is_users = strstr(lines, "/user@");
        fix = sea_asprintf("%sseactl enable%s --now %s", is_users ? "" : "sudo ", is_users ? " --user" : "",
                           strrchr(lines, '/') + 1);
    }
    free(lines);
    free(path);
    return fix ? fix
               : sea_strdup("start it again with 'seactl run -- COMMAND', or for a container with the options "
                            "from 'seactl env --container'");
}

static bool fits(struct sea_platform collector, struct sea_platform program)
{
    return !collector.machine || !program.machine ||
           (collector.machine == program.machine && collector.is_musl == program.is_musl);
}

static void report_misfit(struct sea_doctor *doctor, const char *path, const char *installed,
                          struct sea_platform program)
{
    char *has = sea_platform_name(sea_platform_of(path)), *needs = sea_platform_name(program);
    char *fix = fits(sea_platform_of(installed), program)
                    ? sea_asprintf("use %s, as 'seactl run -- PROGRAM' does", installed)
                    : sea_asprintf("use the " SEA_COLLECTOR_FILE " of a Seatrace that was built for %s", needs);
    sea_doctor_fail(doctor, CHECK, fix, "%s is for %s, and the program for %s", sea_file_name(path), has, needs);
    free(fix);
    free(has);
    free(needs);
}

/* The loader takes the collector that lies beside it. */
static char *collector_behind(const char *named, const char *file)
{
    const char *name = sea_file_name(named);
    return strcmp(name, SEA_LOADER_FILE) == 0 ? sea_asprintf("%.*s%s", (int)(name - named), named, file)
                                              : sea_strdup(named);
}

static void check_collector(struct sea_doctor *doctor, const struct environment *environment,
                            struct sea_platform program)
{
    bool is_32_bit = program.is_32_bit, is_for_musl = program.is_musl && !sea_platform_of("/proc/self/exe").is_musl;
    const char *variable = is_32_bit ? "INTEL_LIBITTNOTIFY32" : "INTEL_LIBITTNOTIFY64";
    const char *ours = is_32_bit ? SEA_COLLECTOR_FILE_32 : is_for_musl ? SEA_COLLECTOR_FILE_MUSL : SEA_COLLECTOR_FILE;
    const char *named = value_of(environment, variable);
    char *value = named ? collector_behind(named, ours) : NULL;
    bool is_own = environment->pid == getpid();
    char *installed = sea_find_library(ours), *path = value ? as_seen_by(environment->pid, value) : NULL;
    char *fix = is_own ? sea_strdup(FOR_A_SHELL) : how_to_restart(environment->pid);
    const char *slash = value ? strrchr(value, '/') : NULL;
    if (!installed)
        sea_doctor_fail(doctor, CHECK,
                        is_32_bit     ? "build Seatrace where 'gcc -m32' works"
                        : is_for_musl ? "build Seatrace where musl-gcc is installed"
                                      : "install Seatrace again",
                        "%s is not installed beside seactl", ours);
    else if (!fits(sea_platform_of(value ? path : installed), program))
        report_misfit(doctor, value ? path : installed, installed, program);
    else if (!value)
        sea_doctor_add(doctor, CHECK, is_own ? SEA_VERDICT_WARNING : SEA_VERDICT_FAILURE, fix, "%s is not set %s",
                       variable, is_own ? "in this shell" : "for the process");
    else if (slash && access(path, R_OK) < 0)
        sea_doctor_fail(doctor, CHECK,
                        is_own || access(value, R_OK) < 0
                            ? fix
                            : "its sandbox hides the file: add BindReadOnlyPaths= for it, or install Seatrace in /usr",
                        "%s leads to %s, which is not there", variable, value);
    else if (strcmp(slash ? slash + 1 : value, ours) != 0 && !sea_is_same_file(path, installed))
        sea_doctor_fail(doctor, CHECK, fix, "%s names another collector, %s", variable, value);
    else
        sea_doctor_pass(doctor, CHECK, "%s leads to %s", variable, value);
    free(value);
    free(installed);
    free(path);
    free(fix);
}

static void check_others(struct sea_doctor *doctor, const struct environment *environment)
{
    const char *folder = value_of(environment, SEA_DIVERTING_VARIABLE);
    const char *socket_path = value_of(environment, "SEATRACE_SOCKET");
    sea_check_groups(doctor, value_of(environment, "INTEL_ITTNOTIFY_GROUPS"));
    if (folder)
        sea_doctor_warn(doctor, CHECK, "unset " SEA_DIVERTING_VARIABLE,
                        SEA_DIVERTING_VARIABLE " sends the events to %s and not to the daemon", folder);
    if (!socket_path || !doctor->status || environment->pid == getpid())
        return;
    char *path = as_seen_by(environment->pid, socket_path);
    if (!sea_is_same_file(path, sea_socket_in_use()))
        sea_doctor_fail(doctor, CHECK, "give the process and seactl the same SEATRACE_SOCKET",
                        "the process looks for its daemon at %s, which is not this one", socket_path);
    free(path);
}

static void check_environment(struct sea_doctor *doctor, int pid, struct sea_platform program, bool is_linked)
{
    struct environment environment = { pid ? pid : getpid() };
    char *path = sea_asprintf("/proc/%d/environ", environment.pid);
    environment.text = sea_read_file(path, MAX_ENVIRONMENT_BYTES, &environment.bytes);
    free(path);
    if (!environment.text) {
        sea_doctor_warn(doctor, CHECK, "run this as root", "it cannot be read");
        return;
    }
    if (is_linked)
        sea_doctor_pass(doctor, CHECK, "the program has the collector and no ITT, so it needs no variable");
    else
        check_collector(doctor, &environment, program);
    check_others(doctor, &environment);
    free(environment.text);
}

void sea_check_environment(struct sea_doctor *doctor, int pid, bool is_32_bit)
{
    check_environment(doctor, pid, (struct sea_platform){ .is_32_bit = is_32_bit }, false);
}

void sea_check_environment_for(struct sea_doctor *doctor, int pid, const char *program, const struct sea_loaded *loaded)
{
    check_environment(doctor, pid, sea_platform_of(program), loaded->collector && !loaded->carrier);
}
