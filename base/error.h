/* error.h: a failure's cause and remedy, carried up to the one place that reports it. */
#pragma once

#include "base/system.h"

#include <stdarg.h>
#include <stdio.h>

struct sea_error {
    char text[1024];
};

void sea_error_set(struct sea_error *error, const char *format, ...) SEA_PRINTF(2);

/* Within a function whose last parameters are `format, ...`: their text, as a struct sea_error. */
#define SEA_FORMATTED(format) \
    ({ \
        struct sea_error formatted; \
        va_list format_values; \
        va_start(format_values, format); \
        vsnprintf(formatted.text, sizeof(formatted.text), format, format_values); \
        va_end(format_values); \
        formatted; \
    })

/* Sets the error and gives -1, for the caller to return. */
#define sea_fail(...) (sea_error_set(__VA_ARGS__), -1)

/* One line on standard error, after the program's name, and safe for a terminal whatever the arguments hold. */
void sea_log(const char *format, ...) SEA_PRINTF(1);
void sea_log_as(const char *program);
