#include "client/seactl/environment/enabling.h"

const struct sea_command sea_command_disable = {
    "disable",
    SEA_SECTION_SET_UP,
    "SERVICE... | --all [--user]",
    "undo 'seactl enable'",
    "Removes the variables that name Seatrace's collector. A program that is running keeps the\n"
    "collector until it is restarted.\n"
    "\n"
    "Example:\n"
    "  seactl disable Inference",
    sea_run_enabling,
};
