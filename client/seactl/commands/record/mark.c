#include "base/memory.h"
#include "base/os.h"
#include "client/include/seatrace.h"
#include "client/seactl/cli/options.h"
#include "client/seactl/os/system.h"

#include <string.h>
#include <uv.h>

static int run(const struct sea_command *command, int argc, char **argv)
{
    const char *name = *sea_parse_options(command, argc, argv, NULL, 1, 1);
    if (!*name)
        sea_usage_error(command, "the mark's name is empty");
    /* Loaded only here, as no other command is to be traced. */
    char *path = sea_installed_path(SEA_LIBRARY_DIR "/" SEA_COLLECTOR_FILE);
    static uv_lib_t collector;
    __typeof__(sea_mark) *mark = NULL;
    if (uv_dlopen(path, &collector) == 0 && uv_dlsym(&collector, "sea_mark", (void **)&mark) == 0)
        mark(name);
    else
        sea_log("cannot load %s: %.*s; install Seatrace again", path, (int)strcspn(uv_dlerror(&collector), "\r"),
                uv_dlerror(&collector));
    free(path);
    return mark ? SEA_EXIT_OK : SEA_EXIT_FAILURE;
}

const struct sea_command sea_command_mark = {
    "mark",
    SEA_SECTION_RECORD,
    "NAME",
    "put a mark in the sessions that are recording",
    "Emits one global marker, in the domain 'seatrace', as a traced program would: it reaches the\n"
    "sessions whose filters take this process. With no daemon it does nothing, and succeeds.\n"
    "\n"
    "Example:\n"
    "  seactl mark 'load test begins'",
    run,
};
