#include "client/seactl/os/platform.h"

bool sea_needs_musl_collector(const char *command)
{
    (void)command;
    return false;
}
