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

void sea_os_region_disown(const struct sea_region *region, bool control_only)
{
}

// NOLINTEND(misc-unused-parameters)
