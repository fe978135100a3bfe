/* packed_map.h: a map whose entries lie in one block, for a cache that fills and empties for as long as the daemon
 * runs. An allocation for each entry would leave more and more holes between those of the heap that last. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Empty when zeroed. It holds less than 4 GiB. A value is aligned for 32 bits, and lasts until the map changes. */
struct sea_packed_map {
    char *entries;
    struct sea_packed_place *places;
    size_t count, capacity;
};

/* NULL if the key is not in the map. */
void *sea_packed_map_find(const struct sea_packed_map *map, const void *key, size_t key_bytes);
/* For a key that is not in the map yet. Returns its value, zeroed. */
void *sea_packed_map_add(struct sea_packed_map *map, const void *key, size_t key_bytes, size_t value_bytes);
const void *sea_packed_map_key(const void *value);
/* Asks of each value, from the oldest on, and removes the others. The map keeps its memory. */
void sea_packed_map_filter(struct sea_packed_map *map, bool (*keeps)(void *context, void *value), void *context);
void sea_packed_map_clear(struct sea_packed_map *map);
