#include "client/seactl/environment/enabling.h"

const struct sea_command sea_command_enable = {
    "enable",
    SEA_SECTION_SET_UP,
    "UNIT... | --all [OPTIONS]",
    "put systemd services under the collector",
    "Writes a drop-in that gives each service the collector from its next start on. Nothing is\n"
    "recorded until a session matches it. --all also adds the variables to /etc/environment.\n"
    "\n"
    "Examples:\n"
    "  sudo seactl enable --now inference.service\n"
    "  seactl start --unit inference.service",
    sea_run_enabling,
};
