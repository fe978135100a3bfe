#include "base/map.h"

#include "base/memory.h"
#include "base/number_map.h"

#include <uv.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t sea_hash_seed;
#define uthash_malloc(bytes) sea_zalloc(bytes)
#include <uthash.h>
#undef HASH_BKT_CAPACITY_THRESH
/* A table doubles at a chain of this length. Each link is a cache miss, but short chains take 40 bytes more an item. */
#define HASH_BKT_CAPACITY_THRESH (arena ? 6U : 10U)
#undef HASH_INITIAL_NUM_BUCKETS
#undef HASH_INITIAL_NUM_BUCKETS_LOG2
#define HASH_INITIAL_NUM_BUCKETS (1U << HASH_INITIAL_NUM_BUCKETS_LOG2)
#define HASH_INITIAL_NUM_BUCKETS_LOG2 (arena ? 10U : 5U)

enum { BLOCK_BYTES = 64 << 10 };

struct sea_map_item {
    UT_hash_handle hh;
    _Alignas(8) char value[]; /* and then the key */
};

__attribute__((constructor)) static void choose_seed(void)
{
    uv_random(NULL, NULL, &sea_hash_seed, sizeof(sea_hash_seed), 0, NULL);
}

static struct sea_map_item *item_of(const void *value)
{
    return (struct sea_map_item *)((const char *)value - offsetof(struct sea_map_item, value));
}

static void *value_of(struct sea_map_item *item)
{
    return item ? item->value : NULL;
}

static void *find(const struct sea_map *map, const void *key, size_t key_bytes, unsigned hash)
{
    struct sea_map_item *item;
    HASH_FIND_BYHASHVALUE(hh, map->items, key, (unsigned)key_bytes, hash, item);
    return value_of(item);
}

/* Zeroed. */
static void *allocate(struct sea_map_arena *arena, size_t bytes)
{
    bytes = SEA_ROUND_UP(bytes, 16);
    if (!arena->free || bytes > (size_t)(arena->end - arena->free)) {
        arena->free = sea_zalloc(SEA_MAX(bytes, BLOCK_BYTES));
        arena->end = arena->free + SEA_MAX(bytes, BLOCK_BYTES);
        arrput(arena->blocks, arena->free);
    }
    return (arena->free += bytes) - bytes;
}

static void *add(struct sea_map_arena *arena, struct sea_map *map, const void *key, size_t key_bytes, unsigned hash,
                 size_t value_bytes)
{
    value_bytes = SEA_ROUND_UP(value_bytes, 8);
    size_t bytes = sizeof(struct sea_map_item) + value_bytes + key_bytes;
    struct sea_map_item *item = arena ? allocate(arena, bytes) : sea_zalloc(bytes);
    char *own_key = memcpy(item->value + value_bytes, key, key_bytes);
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, map->items, own_key, (unsigned)key_bytes, hash, item);
    return item->value;
}

static unsigned hash_of(const void *key, size_t key_bytes)
{
    return (unsigned)XXH3_64bits_withSeed(key, key_bytes, sea_hash_seed);
}

void *sea_map_find(const struct sea_map *map, const void *key, size_t key_bytes)
{
    return map->items ? find(map, key, key_bytes, hash_of(key, key_bytes)) : NULL;
}

void *sea_map_add(struct sea_map *map, const void *key, size_t key_bytes, size_t value_bytes)
{
    return add(NULL, map, key, key_bytes, hash_of(key, key_bytes), value_bytes);
}

void *sea_map_find_or_add_in(struct sea_map_arena *arena, struct sea_map *map, const void *key, size_t key_bytes,
                             size_t value_bytes)
{
    unsigned hash = hash_of(key, key_bytes);
    void *value = find(map, key, key_bytes, hash);
    return value ? value : add(arena, map, key, key_bytes, hash, value_bytes);
}

void *sea_map_find_or_add(struct sea_map *map, const void *key, size_t key_bytes, size_t value_bytes)
{
    return sea_map_find_or_add_in(NULL, map, key, key_bytes, value_bytes);
}

void sea_map_remove(struct sea_map *map, void *value)
{
    struct sea_map_item *item = item_of(value);
    HASH_DEL(map->items, item);
    free(item);
}

void sea_map_clear(struct sea_map *map)
{
    struct sea_map_item *item = map->items;
    HASH_CLEAR(hh, map->items);
    while (item) {
        struct sea_map_item *next = item->hh.next;
        free(item);
        item = next;
    }
}

void sea_map_forget(struct sea_map *map)
{
    HASH_CLEAR(hh, map->items);
}

void sea_map_arena_release(struct sea_map_arena *arena)
{
    sea_free_texts(arena->blocks);
    *arena = (struct sea_map_arena){ 0 };
}

size_t sea_map_count(const struct sea_map *map)
{
    return HASH_COUNT(map->items);
}

void *sea_map_first(const struct sea_map *map)
{
    return value_of(map->items);
}

void *sea_map_next(const void *value)
{
    return value_of(item_of(value)->hh.next);
}

const void *sea_map_key(const void *value)
{
    return item_of(value)->hh.key;
}
