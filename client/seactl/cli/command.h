/* command.h: what each file in commands/ defines. Results go to standard output and messages to standard error. */
#pragma once

#include "base/error.h"

enum { SEA_EXIT_OK, SEA_EXIT_FAILURE, SEA_EXIT_USAGE };

enum sea_section { SEA_SECTION_RECORD, SEA_SECTION_SESSIONS, SEA_SECTION_READ, SEA_SECTION_SET_UP, SEA_SECTION_COUNT };

struct sea_command {
    const char *name;
    enum sea_section section;
    const char *operands; /* the usage line, after the name */
    const char *summary;
    const char *details; /* with examples */
    /* argv[0] is the name. Returns the exit status. */
    int (*run)(const struct sea_command *command, int argc, char **argv);
};

/* Reports the error and gives the exit status, for a command to return. */
static inline int sea_exit_with(const struct sea_error *error)
{
    sea_log("%s", error->text);
    return SEA_EXIT_FAILURE;
}

_Noreturn void sea_usage_error(const struct sea_command *command, const char *format, ...) SEA_PRINTF(2);
