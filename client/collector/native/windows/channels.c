/* No channel can be made, so a program that uses them on Linux builds here and is told why. */
#include "client/include/seatrace.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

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
