#include "daemon/kernel/ftrace/linux/path_probe.h"

#include "daemon/sampling/access/linux/open.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ATTEMPTS = 3 }; /* another daemon may remove it before it is enabled here */

static bool ask(enum sea_open_kind kind)
{
    const char *setting = getenv("SEATRACE_KPROBE");
    int fd = setting && strcmp(setting, "0") == 0
                 ? -1
                 : sea_open(&(struct sea_open_request){ .kind = kind, .uid = SEA_ANY_USER });
    return fd >= 0 && close(fd) == 0;
}

char *sea_enable_path_probe(struct tracefs_instance *instance)
{
    for (int i = 0; i < ATTEMPTS && ask(SEA_ADD_PATH_PROBE); i++)
        if (tracefs_instance_file_write(instance, "events/" SEA_PATH_PROBE "/enable", "1") >= 0)
            return tracefs_instance_file_read(instance, "events/" SEA_PATH_PROBE "/format", NULL);
    return NULL;
}

void sea_drop_path_probe(void)
{
    if (faccessat(AT_FDCWD, "/sys/kernel/tracing/events/" SEA_PATH_PROBE, F_OK, AT_EACCESS) == 0)
        ask(SEA_REMOVE_PATH_PROBE);
}
