#include "client/seactl/environment/variables.h"

#include "base/memory.h"
#include "base/os.h"
#include "client/seactl/os/os.h"
#include "client/seactl/os/platform.h"
#include "client/seactl/os/system.h"
#include "proto/timer.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <uv.h>

char *sea_find_library(const char *name)
{
    char *relative = sea_asprintf(SEA_LIBRARY_DIR "/%s", name), *path = sea_installed_path(relative);
    free(relative);
    if (stat(path, &(struct stat){ 0 }) == 0)
        return path;
    free(path);
    return NULL;
}

static void add(struct sea_variable **variables, const char *name, const char *value)
{
    if (value)
        arrput(*variables, ((struct sea_variable){ name, sea_strdup(value) }));
}

struct setting {
    struct sea_variable *variables;
    bool inherits, is_container;
};

static const char *value_of(const struct setting *setting, const char *name)
{
    SEA_EACH(variable, setting->variables)
        if (strcmp(variable->name, name) == 0)
            return variable->value;
    const char *inherited = setting->inherits ? getenv(name) : NULL;
    return inherited ? inherited : "";
}

/* Takes the value. */
static void set(struct setting *setting, const char *name, char *value)
{
    SEA_EACH(variable, setting->variables) {
        if (strcmp(variable->name, name) == 0) {
            free(variable->value);
            variable->value = value;
            return;
        }
    }
    arrput(setting->variables, ((struct sea_variable){ name, value }));
}

static void put_first(struct setting *setting, const char *name, const char *item)
{
    const char *others = value_of(setting, name);
    char *list = sea_asprintf(":%s:", others), *wanted = sea_asprintf(":%s:", item);
    set(setting, name,
        strstr(list, wanted) ? sea_strdup(others) : sea_asprintf("%s%s%s", item, *others ? ":" : "", others));
    free(list);
    free(wanted);
}

/* LD_PRELOAD is split at spaces too, so such a library goes by its name, and is found in `folder`. */
static int add_to_list(struct setting *setting, const char *name, const char *path, const char *folder,
                       struct sea_error *error)
{
    if (strchr(path, ':'))
        return sea_fail(error, "%s cannot go into %s, as its path has a colon; move it", path, name);
    bool is_preload = strcmp(name, "LD_PRELOAD") == 0;
    if (is_preload && strchr(path, ' ') && !setting->is_container) {
        if (!folder || strchr(sea_file_name(path), ' ') || strchr(folder, ';'))
            return sea_fail(error, "%s cannot be preloaded, as its path has a space; move it", path);
        put_first(setting, "LD_LIBRARY_PATH", folder);
        path = sea_file_name(path);
    }
    put_first(setting, name, path);
    if (is_preload) /* or a program with GCC's AddressSanitizer refuses to start */
        put_first(setting, "ASAN_OPTIONS", "verify_asan_link_order=0");
    return 0;
}

static int add_adapter(struct setting *setting, const struct sea_adapter *adapter, bool is_chosen,
                       struct sea_error *error)
{
    if (!is_chosen && (!adapter->is_default || *value_of(setting, adapter->variable) ||
                       (adapter->alias && *value_of(setting, adapter->alias))))
        return 0;
    char *path = sea_find_library(adapter->file), *links = sea_find_library("seatrace");
    char *filter = adapter->filter ? sea_find_library(adapter->filter) : NULL;
    int rc = 0;
    if (!path && is_chosen)
        rc = sea_fail(error, "%s is missing; install a Seatrace that was built with the adapter '%s'", adapter->file,
                      adapter->name);
    else if (path && adapter->is_list)
        rc = add_to_list(setting, adapter->variable, filter ? filter : path, links, error);
    else if (path)
        set(setting, adapter->variable, sea_strdup(path));
    free(path);
    free(filter);
    free(links);
    return rc;
}

static int add_own_adapter(struct setting *setting, const char *typed, struct sea_error *error)
{
    char *path = realpath(typed, NULL);
    if (!path)
        return sea_fail(error, "--with: cannot find %s: %s; give the path of a shared library", typed, strerror(errno));
    char *folder = sea_asprintf("%.*s", (int)(sea_file_name(path) - path), path);
    int rc = add_to_list(setting, "LD_PRELOAD", path, folder, error);
    free(folder);
    free(path);
    return rc;
}

static void add_globs(struct setting *setting, const char *name, char **globs)
{
    SEA_EACH(glob, globs)
        set(setting, name, glob == globs ? sea_strdup(*glob) : sea_asprintf("%s;%s", value_of(setting, name), *glob));
}

static int add_adapters(struct setting *setting, const struct sea_adapter_choice *choice, struct sea_error *error)
{
    int rc = 0;
    for (const struct sea_adapter *adapter = sea_adapters; rc == 0 && adapter->name; adapter++)
        rc = add_adapter(setting, adapter, sea_adapter_is_chosen(choice, adapter), error);
    char **paths = sea_own_adapters(choice);
    SEA_EACH(path, paths)
        rc = rc < 0 ? rc : add_own_adapter(setting, *path, error);
    sea_free_texts(paths);
    add_globs(setting, "SEATRACE_INCLUDE", choice->includes);
    add_globs(setting, "SEATRACE_EXCLUDE", choice->excludes);
    add(&setting->variables, "SEATRACE_NO_MUTE", choice->keeps_all_calls ? "1" : NULL);
    return rc;
}

static struct sea_variable *make_variables(struct setting setting, const char *socket_path,
                                           const struct sea_adapter_choice *adapters, struct sea_error *error)
{
    char *library = sea_find_library(SEA_COLLECTOR_FILE), *loader = library ? sea_find_library(SEA_LOADER_FILE) : NULL;
    if (loader)
        free(library);
    char *collector = sea_os_path_for_itt(loader ? loader : library);
    if (!collector) {
        sea_error_set(error,
                      SEA_COLLECTOR_FILE " is not in " SEA_LIBRARY_DIR ", as seen from seactl; install Seatrace again");
        return NULL;
    }
    char *collector_32 = sea_os_path_for_itt(sea_find_library(SEA_COLLECTOR_FILE_32)),
         *socket = *socket_path ? sea_os_absolute_socket(socket_path) : NULL;
    add(&setting.variables, "INTEL_LIBITTNOTIFY64", collector);
    add(&setting.variables, "INTEL_JIT_PROFILER64", collector);
    add(&setting.variables, "INTEL_LIBITTNOTIFY32", collector_32);
    add(&setting.variables, "INTEL_JIT_PROFILER32", collector_32);
    add(&setting.variables, "SEATRACE_SOCKET", socket);
    free(collector);
    free(collector_32);
    free(socket);
    if (!adapters || add_adapters(&setting, adapters, error) == 0)
        return setting.variables;
    sea_variables_free(setting.variables);
    return NULL;
}

struct sea_variable *sea_collector_variables(const char *socket_path, const struct sea_adapter_choice *adapters,
                                             struct sea_error *error)
{
    return make_variables((struct setting){ .inherits = true }, socket_path, adapters, error);
}

void sea_variables_free(struct sea_variable *variables)
{
    SEA_EACH(variable, variables)
        free(variable->value);
    arrfree(variables);
}

struct sea_variable *sea_variables_for_others(const char *socket_path, bool is_container,
                                              const struct sea_adapter_choice *adapters, struct sea_error *error)
{
    return make_variables((struct setting){ .is_container = is_container }, socket_path, adapters, error);
}

int sea_set_collector_variables(const char *socket_path, const char *command, const struct sea_adapter_choice *adapters,
                                struct sea_error *error)
{
    if (sea_needs_musl_collector(command)) {
        if (adapters->heap || arrlenu(adapters->lists))
            return sea_fail(error,
                            "the adapters are built for glibc, and the program uses musl; leave out --with and --heap");
        char *for_musl = sea_find_library(SEA_COLLECTOR_FILE_MUSL);
        if (!for_musl) /* it can still be sampled */
            sea_log("%s uses musl, so its ITT calls are not recorded; build Seatrace where musl-gcc is installed",
                    command);
        free(for_musl);
    }
    struct sea_variable *variables = sea_collector_variables(socket_path, adapters, error);
    if (!variables)
        return -1;
    uv_os_unsetenv(SEA_DIVERTING_VARIABLE);
    SEA_EACH(variable, variables)
        uv_os_setenv(variable->name, variable->value);
    sea_variables_free(variables);
    return 0;
}

void sea_set_kokkos_variable(char *const *command)
{
    char *ours = sea_find_library("libseatrace-kokkos.so");
    const char *tool = getenv(SEA_KOKKOS_VARIABLE), *old = getenv(SEA_OLD_KOKKOS_VARIABLE);
    if (ours && tool && strcmp(tool, ours) == 0 && !(old && *old) && sea_starts_old_kokkos(command))
        uv_os_setenv(SEA_OLD_KOKKOS_VARIABLE, ours);
    free(ours);
}

bool sea_is_collector(const char *path)
{
    const char *name = sea_file_name(path);
    return strncmp(name, SEA_COLLECTOR_FILE, strlen(SEA_COLLECTOR_FILE)) == 0 ||
           strncmp(name, SEA_COLLECTOR_FILE_MUSL, strlen(SEA_COLLECTOR_FILE_MUSL)) == 0 ||
           strncmp(name, SEA_COLLECTOR_FILE_32, strlen(SEA_COLLECTOR_FILE_32)) == 0;
}

int sea_set_timer_variables(const char *timer_setting, struct sea_error *error)
{
    static const struct sea_adapter timer = {
        .name = "timer", .file = SEA_TIMER_LIBRARY, .variable = "LD_PRELOAD", .is_list = true
    };
    struct setting setting = { .inherits = true };
    int rc = add_adapter(&setting, &timer, true, error);
    add(&setting.variables, SEA_TIMER_VARIABLE, timer_setting);
    SEA_EACH(variable, setting.variables)
        uv_os_setenv(variable->name, variable->value);
    sea_variables_free(setting.variables);
    return rc;
}
