/* What has no counterpart on Windows, where a process never forks and takes no signals. */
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

enum sea_call_state sea_os_call_state(uintptr_t frame, uintptr_t here)
{
    return SEA_CALL_INTERRUPTED;
}

/* The other threads are gone before the library learns that the process ends. */
void sea_os_other_thread_name(int32_t tid, char name[16]) // NOLINT(readability-non-const-parameter)
{
}

// NOLINTEND(misc-unused-parameters)
