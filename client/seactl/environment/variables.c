#include "client/seactl/environment/variables.h"

#include "base/memory.h"
#include "base/os.h"
#include "client/seactl/os/os.h"
#include "client/seactl/os/system.h"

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

static int add_preload(struct sea_variable **variables, struct sea_error *error)
{
    char *library = sea_find_library("libseatrace-heap.so");
    const char *others = getenv("LD_PRELOAD");
    int rc = 0;
    if (!library)
        rc = sea_fail(error, "libseatrace-heap.so is missing; install Seatrace again");
    else if (strpbrk(library, " :"))
        rc = sea_fail(error, "%s cannot be preloaded, as its path has a space or a colon; install Seatrace elsewhere",
                      library);
    else if (others && strstr(others, library))
        add(variables, "LD_PRELOAD", others);
    else
        arrput(*variables, ((struct sea_variable){ "LD_PRELOAD", sea_asprintf("%s%s%s", library, others ? ":" : "",
                                                                              others ? others : "") }));
    free(library);
    return rc;
}

struct sea_variable *sea_collector_variables(const char *socket_path, bool heap, struct sea_error *error)
{
    char *collector = sea_os_path_for_itt(sea_find_library(SEA_COLLECTOR_FILE));
    if (!collector) {
        sea_error_set(error,
                      SEA_COLLECTOR_FILE " is not in " SEA_LIBRARY_DIR ", as seen from seactl; install Seatrace again");
        return NULL;
    }
    char *collector_32 = sea_os_path_for_itt(sea_find_library(SEA_COLLECTOR_FILE_32)),
         *socket = *socket_path ? sea_os_absolute_socket(socket_path) : NULL;
    struct sea_variable *variables = NULL;
    add(&variables, "INTEL_LIBITTNOTIFY64", collector);
    add(&variables, "INTEL_JIT_PROFILER64", collector);
    add(&variables, "INTEL_LIBITTNOTIFY32", collector_32);
    add(&variables, "INTEL_JIT_PROFILER32", collector_32);
    add(&variables, "SEATRACE_SOCKET", socket);
    free(collector);
    free(collector_32);
    free(socket);
    if (!heap || add_preload(&variables, error) == 0)
        return variables;
    sea_variables_free(variables);
    return NULL;
}

void sea_variables_free(struct sea_variable *variables)
{
    SEA_EACH(variable, variables)
        free(variable->value);
    arrfree(variables);
}

struct sea_variable *sea_variables_for_others(const char *socket_path, bool heap, struct sea_error *error)
{
    uv_os_unsetenv("LD_PRELOAD");
    return sea_collector_variables(socket_path, heap, error);
}

int sea_set_collector_variables(const char *socket_path, bool heap, struct sea_error *error)
{
    struct sea_variable *variables = sea_collector_variables(socket_path, heap, error);
    if (!variables)
        return -1;
    uv_os_unsetenv(SEA_DIVERTING_VARIABLE);
    SEA_EACH(variable, variables)
        uv_os_setenv(variable->name, variable->value);
    sea_variables_free(variables);
    return 0;
}

bool sea_is_collector(const char *path)
{
    const char *name = sea_file_name(path);
    return strncmp(name, SEA_COLLECTOR_FILE, strlen(SEA_COLLECTOR_FILE)) == 0 ||
           strncmp(name, SEA_COLLECTOR_FILE_32, strlen(SEA_COLLECTOR_FILE_32)) == 0;
}
