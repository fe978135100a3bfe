#include "client/seactl/environment/enabling.h"

const struct sea_command sea_command_disable = {
    "disable",
    SEA_SECTION_SET_UP,
    "UNIT... | --all [OPTIONS]",
    "undo 'seactl enable'",
    "Removes what 'seactl enable' wrote for the same arguments. A service that is running keeps\n"
    "the collector until it is restarted.\n"
    "\n"
    "Example:\n"
    "  sudo seactl disable --now inference.service",
    sea_run_enabling,
};
