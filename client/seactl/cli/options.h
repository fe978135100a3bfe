/* options.h: a command's options, from which both its parser and its --help are made. */
#pragma once

#include "client/seactl/cli/command.h"

#include <stdbool.h>
#include <stdint.h>

/* One of the targets is set. A table ends with a row of zeros. */
struct sea_option {
    const char *name, *value_name, *help;
    char letter;
    const char *implied; /* makes the value optional: it is this unless given with '=' */
    bool *flag;
    const char **text;
    char ***list; /* an stb_ds array; the option may be repeated */
    uint64_t *size;
    int64_t *duration_ns;
    const struct sea_option *table; /* a row that stands for all the rows of another table */
    const char *only_on;            /* a SEA_SYSTEM_NAME: other systems hide the option and refuse it */
};

/* As max_operands: they are a command to run, and the first of them ends the options. */
enum { SEA_COMMAND_LINE = -1 };

/* Returns the operands, which end with NULL. Exits after --help and on wrong usage. `options` may be NULL. */
char **sea_parse_options(const struct sea_command *command, int argc, char **argv, const struct sea_option *options,
                         int min_operands, int max_operands);
