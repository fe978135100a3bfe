/* map.h: uthash, from bytes to values that stay where they are. It keeps the order of insertion. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Empty when zeroed. */
struct sea_map {
    struct sea_map_item *items;
};

void *sea_map_find(const struct sea_map *map, const void *key, size_t key_bytes);
/* A zeroed value for a key that is not in the map yet. */
void *sea_map_add(struct sea_map *map, const void *key, size_t key_bytes, size_t value_bytes)
    __attribute__((returns_nonnull));
void *sea_map_find_or_add(struct sea_map *map, const void *key, size_t key_bytes, size_t value_bytes)
    __attribute__((returns_nonnull));
void sea_map_remove(struct sea_map *map, void *value);
void sea_map_clear(struct sea_map *map);
size_t sea_map_count(const struct sea_map *map);

/* Memory for the items of maps that fill and go together, which spares a malloc() for each. Empty when zeroed. */
struct sea_map_arena {
    char **blocks, *free, *end;
};
/* Such a map takes no other additions and no removal, and is emptied with the second, before its arena is. */
void *sea_map_find_or_add_in(struct sea_map_arena *arena, struct sea_map *map, const void *key, size_t key_bytes,
                             size_t value_bytes) __attribute__((returns_nonnull));
void sea_map_forget(struct sea_map *map);
void sea_map_arena_release(struct sea_map_arena *arena);

/* Values from the oldest on; NULL at the end. */
void *sea_map_first(const struct sea_map *map);
void *sea_map_next(const void *value);
const void *sea_map_key(const void *value);
