/* What portable code asks about, and Windows does not have. */
#include "client/collector/seapi/seapi.h"
#include "client/include/seatrace.h"

#include <errno.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

/* A process never forks. */

void sea_os_on_fork(void (*in_child)(void))
{
}

void sea_os_wipe_on_fork(void *pages, size_t bytes)
{
}

void sea_os_region_disown(const struct sea_region *region, bool control_only)
{
}

/* It has no recorder of its own, and there is no ftrace. */

bool sea_seapi_saves(void)
{
    return false;
}

int sea_seapi_connect(void)
{
    return -ENOTSUP;
}

const struct sea_endpoint *sea_seapi_daemon(void)
{
    return NULL;
}

void sea_seapi_change_settings(bool is_folder, const char *text, size_t length)
{
    sea_os_debug("__sea_set_folder and __sea_set_ring do nothing on Windows", 0);
}

void *sea_mirror_interpose(const char *name, void *function)
{
    return function;
}

void sea_mirror_clock(void)
{
}

/* No channel can be made, so a program that uses them on Linux builds here and is told why. */

sea_channel *sea_channel_create(const char *name)
{
    return NULL;
}

const char *sea_channel_error(void)
{
    return "there are no channels on Windows; record with 'seactl start' or 'seactl record'";
}

bool sea_channel_is_active(const sea_channel *channel)
{
    return false;
}

#define NO_SUCH_CHANNEL(call, parameters) \
    sea_status sea_channel_##call parameters \
    { \
        return SEA_ERROR_NULL; \
    }
NO_SUCH_CHANNEL(preset, (sea_channel * channel, const char *key, const char *value))
NO_SUCH_CHANNEL(set, (sea_channel * channel, const char *key, const char *value))
NO_SUCH_CHANNEL(activate, (sea_channel * channel))
NO_SUCH_CHANNEL(deactivate, (sea_channel * channel))
NO_SUCH_CHANNEL(flush, (sea_channel * channel))
NO_SUCH_CHANNEL(report, (sea_channel * channel, const char *options, int fd))
NO_SUCH_CHANNEL(delete, (sea_channel * channel))

// NOLINTEND(misc-unused-parameters)
