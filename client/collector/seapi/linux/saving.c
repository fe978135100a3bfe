/* INTEL_SEA_SAVE_TO and its kin, which give the process a recorder of its own. */
#include "client/collector/core/link.h"
#include "client/collector/core/process.h"
#include "client/collector/seapi/linux/seapi.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct sea_seapi_settings settings;
static struct sea_endpoint own_daemon;
static int32_t recorded_pid; /* a recorder has been started for it, whether or not that worked */

static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value ? value : "";
}

__attribute__((constructor)) static void read_variables(void)
{
    struct sea_critical_section section;
    sea_os_enter_critical(&section);
    const char *prefix = variable("INTEL_SEA_SAVE_TO");
    sea_os_absolute_path(settings.prefix, sizeof(settings.prefix), prefix, strlen(prefix));
    snprintf(settings.ring_seconds, sizeof(settings.ring_seconds), "%s", variable("INTEL_SEA_RING"));
    sea_os_keep_recorder_environment();
    sea_os_leave_critical(&section);
}

static bool has_recorder(void)
{
    return recorded_pid == sea_os_pid() && *own_daemon.path;
}

bool sea_seapi_saves(void)
{
    return *settings.prefix || has_recorder();
}

const struct sea_endpoint *sea_seapi_daemon(void)
{
    return has_recorder() ? &own_daemon : NULL;
}

int sea_seapi_connect(void)
{
    if (recorded_pid != sea_os_pid()) {
        recorded_pid = sea_os_pid();
        int rc = sea_os_start_recorder(&settings, &own_daemon);
        if (rc < 0) {
            *own_daemon.path = '\0';
            sea_os_debug("cannot start the recorder for INTEL_SEA_SAVE_TO", -rc);
            sea_os_leave_note(&settings,
                              rc == -ECHILD   ? "not recorded: this is the first process of its container, and its "
                                                "recorder would end with it; run it with 'seactl record --'\n"
                              : rc == -ENOENT ? "not recorded: seactl is not installed beside the collector; link to "
                                                "libseatrace.so instead of copying it\n"
                                              : "not recorded: the recorder did not start; set INTEL_SEA_VERBOSE=1 to "
                                                "see why\n");
        }
    }
    return has_recorder() ? sea_endpoint_connect(&own_daemon) : -ENOENT;
}

void sea_seapi_change_settings(bool is_folder, const char *text, size_t length)
{
    struct sea_critical_section section;
    sea_lock(&section);
    if (sea_link_current() && !has_recorder()) {
        sea_os_debug("__sea_set_folder and __sea_set_ring do nothing while a daemon's sessions decide", 0);
    } else {
        if (is_folder)
            sea_os_absolute_path(settings.prefix, sizeof(settings.prefix), text, length);
        else
            snprintf(settings.ring_seconds, sizeof(settings.ring_seconds), "%.*s", (int)length, text);
        int rc = has_recorder() ? sea_os_tell_recorder(&settings, &own_daemon) : 0;
        if (rc < 0)
            sea_os_debug("the recorder has not taken the new settings", -rc);
        sea_link_connect_now();
    }
    sea_unlock(&section);
}
