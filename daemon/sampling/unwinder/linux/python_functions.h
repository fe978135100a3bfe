/* python_functions.h: the numbers that Python's functions have in samples. A program may make up functions without end,
 * so numbers are given anew. */
#pragma once

#include "formats/elf/frame.h"

#include <stdbool.h>
#include <stddef.h>

/* The daemon must be told of a new one. */
uint32_t sea_python_function_number(const void *key, size_t bytes, bool *is_new);

/* Between batches: frees the numbers if there are many. Before that it calls `keep_all`, unless that is NULL, which
 * passes each stack that is yet to be sent to the second. */
void sea_python_functions_trim(void (*keep_all)(void));
void sea_python_functions_keep(const struct sea_code_frame *frames, size_t count);
