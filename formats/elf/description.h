/* description.h: the functions, files and lines at one code address. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { SEA_MAX_INLINE_DEPTH = 32 };

struct sea_source_place {
    const char *function, *file; /* demangled; each NULL if it is not known */
    uint32_t line;
};

struct sea_code_description {
    uint64_t function_offset; /* where the function starts, which may be known when its name is not */
    size_t count;             /* at least 1 */
    struct sea_source_place places[SEA_MAX_INLINE_DEPTH]; /* inlined functions first, from the innermost */
};
