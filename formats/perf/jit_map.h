/* jit_map.h: the functions that one process has generated, by address and time. They come from a perf map, the text
 * file that Node.js and Java write, or from ITT's JIT calls. */
#pragma once

#include "base/map.h"

#include <stdint.h>

struct sea_jit_function {
    uint64_t address, size;
    int64_t ts; /* when it was generated, or some time before */
    char *name, *file, *module;
    uint32_t symbol; /* for the map's user; 0 at first */
};

/* Empty when zeroed. */
struct sea_jit_map {
    struct sea_jit_function *functions;
    struct sea_map pages; /* for each page of code, an stb_ds array of its functions' indices */
    size_t bytes;
    uint64_t refused; /* functions that did not fit the map's limit of memory */
};

void sea_jit_map_release(struct sea_jit_map *map);

/* Copies the texts. */
void sea_jit_map_add(struct sea_jit_map *map, const struct sea_jit_function *function);
/* Adds the whole lines of a perf map, each `ADDRESS SIZE NAME`. Returns how many bytes they take. */
size_t sea_jit_map_parse(struct sea_jit_map *map, const char *text, size_t bytes, int64_t ts);

/* The latest function to hold the address by `ts`, or else the first to hold it, or NULL. Valid until the next add. */
struct sea_jit_function *sea_jit_map_find(const struct sea_jit_map *map, uint64_t address, int64_t ts);
