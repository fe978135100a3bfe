#include "base/packed_map.h"

#include "base/memory.h"
#include "base/number_map.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_CAPACITY = 64 };

/* The value and the key follow, each padded. */
struct entry {
    uint32_t hash, key_bytes, value_bytes;
};

struct sea_packed_place {
    uint32_t hash, value_at; /* in `entries`; 0 in a free place */
};

static size_t size_of(const struct entry *entry)
{
    return sizeof(*entry) + entry->value_bytes + SEA_ROUND_UP(entry->key_bytes, 4);
}

static uint32_t hash_of(const void *key, size_t key_bytes)
{
    return (uint32_t)XXH3_64bits_withSeed(key, key_bytes, sea_hash_seed);
}

const void *sea_packed_map_key(const void *value)
{
    return (const char *)value + ((const struct entry *)value)[-1].value_bytes;
}

void *sea_packed_map_find(const struct sea_packed_map *map, const void *key, size_t key_bytes)
{
    if (!map->count)
        return NULL;
    for (uint32_t hash = hash_of(key, key_bytes), at = hash;; at++) {
        const struct sea_packed_place *place = &map->places[at & (map->capacity - 1)];
        if (!place->value_at)
            return NULL;
        void *value = map->entries + place->value_at;
        if (place->hash == hash && ((const struct entry *)value)[-1].key_bytes == key_bytes &&
            memcmp(sea_packed_map_key(value), key, key_bytes) == 0)
            return value;
    }
}

static void give_place(struct sea_packed_map *map, const struct entry *entry)
{
    uint32_t at = entry->hash;
    while (map->places[at & (map->capacity - 1)].value_at)
        at++;
    map->places[at & (map->capacity - 1)] =
        (struct sea_packed_place){ entry->hash, (uint32_t)((const char *)(entry + 1) - map->entries) };
    map->count++;
}

static void give_places(struct sea_packed_map *map)
{
    map->count = 0;
    memset(map->places, 0, map->capacity * sizeof(*map->places));
    for (size_t at = 0; at < arrlenu(map->entries); at += size_of((const struct entry *)(map->entries + at)))
        give_place(map, (const struct entry *)(map->entries + at));
}

void *sea_packed_map_add(struct sea_packed_map *map, const void *key, size_t key_bytes, size_t value_bytes)
{
    if (map->count == map->capacity / 4 * 3) {
        map->capacity = SEA_MAX(2 * map->capacity, FIRST_CAPACITY);
        map->places = sea_realloc(map->places, map->capacity * sizeof(*map->places));
        give_places(map);
    }
    const struct entry head = { hash_of(key, key_bytes), (uint32_t)key_bytes, (uint32_t)SEA_ROUND_UP(value_bytes, 4) };
    struct entry *entry = (struct entry *)arraddnptr(map->entries, size_of(&head));
    *entry = head;
    char *value = memset(entry + 1, 0, head.value_bytes);
    memcpy(value + head.value_bytes, key, key_bytes);
    give_place(map, entry);
    return value;
}

void sea_packed_map_filter(struct sea_packed_map *map, bool (*keeps)(void *context, void *value), void *context)
{
    if (!map->count)
        return;
    size_t kept_bytes = 0;
    for (size_t at = 0, bytes; at < arrlenu(map->entries); at += bytes) {
        struct entry *entry = (struct entry *)(map->entries + at);
        bytes = size_of(entry);
        if (keeps(context, entry + 1)) {
            memmove(map->entries + kept_bytes, entry, bytes);
            kept_bytes += bytes;
        }
    }
    arrsetlen(map->entries, kept_bytes);
    give_places(map);
}

void sea_packed_map_clear(struct sea_packed_map *map)
{
    arrfree(map->entries);
    free(map->places);
    *map = (struct sea_packed_map){ 0 };
}
