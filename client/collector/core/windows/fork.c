/* A process never forks on Windows. */
#include "client/collector/core/os.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

void sea_os_on_fork(void (*in_child)(void))
{
}

void sea_os_wipe_on_fork(void *pages, size_t bytes)
{
}

void sea_os_region_disown(const struct sea_own_region *region, bool control_only)
{
}

int sea_os_socket_pair(int *other) // NOLINT(readability-non-const-parameter)
{
    return -1;
}

uint32_t sea_os_image(void)
{
    return 0;
}

// NOLINTEND(misc-unused-parameters)
