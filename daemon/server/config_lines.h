/* config_lines.h: an INI file as people save it, line by line. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* A heading has only `section`. A setting has `key`, and `value` unless nothing follows its sign. */
struct sea_config_line {
    int number;
    const char *section, *key, *value;
};

/* Stops at the first failure, whose text gains the file and the line. */
int sea_config_read_lines(const char *path, bool may_be_absent,
                          int (*take)(void *context, const struct sea_config_line *line, struct sea_error *error),
                          void *context, struct sea_error *error);
