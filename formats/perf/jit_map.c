#include "formats/perf/jit_map.h"

#include "base/memory.h"
#include "base/text.h"

enum { PAGE_BITS = 12, MAX_BYTES = 64 << 20, BYTES_PER_PAGE = 128, MAX_LINE_BYTES = 4096 };

void sea_jit_map_release(struct sea_jit_map *map)
{
    SEA_EACH(function, map->functions) {
        free(function->name);
        free(function->file);
        free(function->module);
    }
    arrfree(map->functions);
    for (uint32_t **page = sea_map_first(&map->pages); page; page = sea_map_next(page))
        arrfree(*page);
    sea_map_clear(&map->pages);
}

static size_t bytes_of(const char *text)
{
    return text ? strlen(text) : 0;
}

void sea_jit_map_add(struct sea_jit_map *map, const struct sea_jit_function *function)
{
    if (!function->size || function->address + function->size < function->address)
        return;
    uint64_t first = function->address >> PAGE_BITS, last = (function->address + function->size - 1) >> PAGE_BITS;
    uint64_t bytes = sizeof(*function) + bytes_of(function->name) + bytes_of(function->file) +
                     bytes_of(function->module) + (last - first) * BYTES_PER_PAGE;
    if (bytes > MAX_BYTES - map->bytes) {
        map->refused++;
        return;
    }
    map->bytes += bytes;
    for (uint64_t page = first; page <= last; page++) {
        uint32_t **indices = sea_map_find_or_add(&map->pages, &page, sizeof(page), sizeof(*indices));
        arrput(*indices, (uint32_t)arrlenu(map->functions));
    }
    arrput(map->functions,
           ((struct sea_jit_function){ function->address, function->size, function->ts, sea_strdup(function->name),
                                       sea_strdup(function->file), sea_strdup(function->module) }));
}

size_t sea_jit_map_parse(struct sea_jit_map *map, const char *text, size_t bytes, int64_t ts)
{
    size_t used = 0;
    for (const char *end; (end = memchr(text + used, '\n', bytes - used)); used = (size_t)(end - text) + 1) {
        char line[MAX_LINE_BYTES], *rest;
        snprintf(line, sizeof(line), "%.*s", (int)SEA_MIN(end - text - (ptrdiff_t)used, MAX_LINE_BYTES), text + used);
        struct sea_jit_function function = { .address = strtoull(line, &rest, 16), .ts = ts };
        function.size = strtoull(rest, &rest, 16);
        function.name = sea_trim(rest);
        if (*function.name)
            sea_jit_map_add(map, &function);
    }
    return used;
}

struct sea_jit_function *sea_jit_map_find(const struct sea_jit_map *map, uint64_t address, int64_t ts)
{
    uint32_t *const *indices = sea_map_find(&map->pages, &(uint64_t){ address >> PAGE_BITS }, sizeof(uint64_t));
    struct sea_jit_function *found = NULL;
    for (size_t i = indices ? arrlenu(*indices) : 0; i-- && !(found && found->ts <= ts);) {
        struct sea_jit_function *function = &map->functions[(*indices)[i]];
        if (address - function->address < function->size)
            found = function;
    }
    return found;
}
