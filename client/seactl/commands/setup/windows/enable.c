#include "client/seactl/environment/enabling.h"

const struct sea_command sea_command_enable = {
    "enable",
    SEA_SECTION_SET_UP,
    "SERVICE... | --all [--user]",
    "put services or all programs under the collector",
    "Writes the collector's variables to the registry, where each service finds them at its next\n"
    "start. Nothing is recorded until a session matches it. All but --user needs an administrator.\n"
    "\n"
    "Examples:\n"
    "  seactl enable Inference\n"
    "  seactl enable --all --user",
    sea_run_enabling,
};
