/* format.h: printf for formats that cannot be trusted. Without a collector such a call does nothing, so a wrong
 * format is harmless in the program as shipped, and has to stay so. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

enum sea_format_result {
    SEA_FORMAT_WHOLE,
    SEA_FORMAT_CUT,
    SEA_FORMAT_REFUSED, /* from the first conversion that is not safe, the format is copied as it is */
};

enum sea_format_result sea_format(char *out, size_t capacity, const char *format, va_list values);

/* The static part's stand-in for a function until we are loaded. It passes on none of the variable arguments. */
void sea_note_variadic_stub(const void *stub);
bool sea_is_in_variadic_stub(const void *address);
