/* The machine and its folders. */
#include "daemon/os/os.h"

#include "base/memory.h"
#include "base/os.h"
#include "proto/cycles.h"

#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

void sea_os_trim_heap(void)
{
    malloc_trim(0);
}

enum sea_clock_kind sea_os_best_clock(void)
{
    /* The kernel picks the counter only if it runs evenly and agrees between processors. */
    char *source = sea_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", 64, NULL);
    bool is_trusted = source && strcmp(source, SEA_CYCLES_CLOCKSOURCE "\n") == 0;
    free(source);
    return is_trusted ? SEA_CLOCK_CYCLES : SEA_CLOCK_MONOTONIC;
}

/* The one that systemd names, else a user's own, else the system's. */
static char *default_folder(const char *systemd_variable, const char *xdg_variable, const char *in_home,
                            const char *for_root)
{
    const char *given = getenv(systemd_variable), *base = getenv(xdg_variable), *home = getenv("HOME");
    if (given && *given)
        return sea_strdup(given);
    if (geteuid() != 0 && base && *base)
        return sea_asprintf("%s/seatrace", base);
    if (geteuid() != 0 && home && *home)
        return sea_asprintf("%s/%s/seatrace", home, in_home);
    return sea_strdup(for_root);
}

char *sea_os_default_state_dir(void)
{
    return default_folder("STATE_DIRECTORY", "XDG_STATE_HOME", ".local/state", "/var/lib/seatrace");
}

char *sea_os_default_config_path(void)
{
    char *folder = default_folder("CONFIGURATION_DIRECTORY", "XDG_CONFIG_HOME", ".config", "/etc/seatrace");
    char *path = sea_asprintf("%s/seatraced.conf", folder);
    free(folder);
    return path;
}

uint64_t sea_os_prepare(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead, and its session ends with the reason */
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
    return limit.rlim_max;
}

uint64_t sea_os_file_size_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}
