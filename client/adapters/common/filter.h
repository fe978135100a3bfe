/* filter.h: --include and --exclude, which reach the process as globs with a ';' between them. */
#pragma once

#include <stdbool.h>

#define SEA_INCLUDE_VARIABLE "SEATRACE_INCLUDE"
#define SEA_EXCLUDE_VARIABLE "SEATRACE_EXCLUDE"

/* Reads the environment. False if there is no glob, so that everything passes. */
bool sea_call_filter_set_up(void);
/* A path also matches by its last part, and a C++ name without its parameters. Any of the three may be NULL. */
bool sea_call_filter_passes(const char *name, const char *file, const char *module);
