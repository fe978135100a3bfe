/* memory.h: allocation that ends the program when it fails, and growing arrays. Not for the collector. */
#pragma once

#include "base/system.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *sea_zalloc(size_t bytes) __attribute__((returns_nonnull, malloc));
void *sea_realloc(void *memory, size_t bytes) __attribute__((returns_nonnull));
/* Null gives null. */
char *sea_strdup(const char *text);
char *sea_asprintf(const char *format, ...) SEA_PRINTF(1) __attribute__((returns_nonnull));
/* Frees an stb_ds array and each text in it. */
void sea_free_texts(char **texts);

#define SEA_HOT static inline __attribute__((always_inline))
#define SEA_NEW(type) ((type *)sea_zalloc(sizeof(type)))
#define SEA_COUNT(array) (sizeof(array) / sizeof(*(array)))
#define SEA_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SEA_MAX(a, b) ((a) > (b) ? (a) : (b))
#define SEA_ROUND_UP(bytes, step) (((size_t)(bytes) + (step)-1) / (step) * (step))

/* stb_ds arrays: a plain pointer, NULL when empty, with arrput(), arrlenu(), arrfree() and so on. */
#define STBDS_REALLOC(context, memory, bytes) sea_realloc(memory, bytes)
#define STBDS_FREE(context, memory) free(memory)
#include <stb/stb_ds.h>

#define SEA_EACH(item, array) for (__typeof__(*(array)) *item = (array); item && item < (array) + arrlen(array); item++)

#define sea_array_clear(array) ((array) ? (void)(stbds_header(array)->length = 0) : (void)0)

SEA_HOT void sea_append(char **array, const void *bytes, size_t size)
{
    if (size)
        memcpy(arraddnptr(*array, size), bytes, size);
}
