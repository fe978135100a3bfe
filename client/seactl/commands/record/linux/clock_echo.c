#include "base/os.h"
#include "client/seactl/cli/options.h"

#include <stdio.h>

static int run(const struct sea_command *command, int argc, char **argv)
{
    sea_parse_options(command, argc, argv, NULL, 0, 0);
    for (int letter; (letter = getchar()) != EOF;) {
        if (letter == '\n') {
            printf("clock=%lld\n", (long long)sea_now_ns());
            fflush(stdout);
        }
    }
    return SEA_EXIT_OK;
}

/* In no section, and so not listed. */
const struct sea_command sea_command_clock_echo = {
    "clock-echo", SEA_SECTION_COUNT, "", "", "Answers each line with the session clock, for 'seactl record --ssh'.",
    run,
};
