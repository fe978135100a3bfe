/* enabling.h: what `enable` and `disable` share. */
#pragma once

#include "client/seactl/cli/command.h"

/* All of either command, as its name says. Returns the exit status. */
int sea_run_enabling(const struct sea_command *command, int argc, char **argv);
