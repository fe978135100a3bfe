/* options.h: a command's options, from which both its parser and its --help are made. */
#pragma once

#include "client/seactl/cli/command.h"
#include "options/spec.h"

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
    const struct sea_option_spec *spec; /* with `target`, the struct that has its field */
    void *target;
    const char *heading; /* starts a group in --help. The options before the first heading are the common ones. */
    const struct sea_option *table; /* a row that stands for all the rows of another table */
    const char *only_on;            /* a SEA_SYSTEM_NAME: other systems hide the option and refuse it */
};

#define SEA_GROUP_NUMBERS_OPTION(target) \
    { \
        "group-numbers", NULL, "treat names that differ only by a number as one, with # in its place", \
            .flag = (target) \
    }

/* As max_operands: they are a command to run, and the first of them ends the options. */
enum { SEA_COMMAND_LINE = -1 };

/* Returns the operands, which end with NULL. Exits after --help and on wrong usage. `options` may be NULL. */
char **sea_parse_options(const struct sea_command *command, int argc, char **argv, const struct sea_option *options,
                         int min_operands, int max_operands);

/* An option's whole number from 1 on, or 0 for NULL. Exits on wrong usage. */
uint32_t sea_parse_count(const struct sea_command *command, const char *option, const char *text);
/* The index of `word` among `choices`, which end with NULL, in any letter case. Exits on wrong usage. */
int sea_choose(const struct sea_command *command, const char *option, const char *word, const char *const *choices);
