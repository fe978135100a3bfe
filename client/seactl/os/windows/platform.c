#include "client/seactl/os/platform.h"

bool sea_needs_musl_collector(const char *command)
{
    (void)command;
    return false;
}

bool sea_starts_old_kokkos(char *const *command)
{
    (void)command;
    return false;
}
