/* enabling.h: what `enable` and `disable` share. */
#pragma once

#include "client/seactl/command.h"

#include <stdbool.h>

/* All of either command. Returns the exit status. */
int sea_run_enabling(const struct sea_command *command, int argc, char **argv, bool enables);
