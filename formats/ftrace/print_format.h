/* print_format.h: what the line "print fmt:" of a tracepoint's format file says of its fields. */
#pragma once

#include <stdbool.h>

/* Whether the kernel prints the field as the name of a function, with %ps or its kin. */
bool sea_prints_as_function(const char *format_text, const char *field);
