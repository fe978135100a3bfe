#include "base/number_map.h"

#include "base/memory.h"

enum { FIRST_CAPACITY = 16 };

/* The key's slot, or the free one that it would take. */
static struct sea_number_slot *slot_of(const struct sea_number_map *map, uint64_t key)
{
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15), mixed = (key ^ sea_hash_seed) * golden;
    for (uint64_t at = (mixed ^ mixed >> 32) * golden >> 32;; at++) {
        struct sea_number_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->value || slot->key == key)
            return slot;
    }
}

uint64_t sea_number_map_find(const struct sea_number_map *map, uint64_t key)
{
    return map->count ? slot_of(map, key)->value : 0;
}

uint64_t sea_number_map_add(struct sea_number_map *map, uint64_t key, uint64_t value)
{
    if (map->count++ == map->capacity / 4 * 3) {
        const struct sea_number_map old = *map;
        map->capacity = SEA_MAX(2 * old.capacity, FIRST_CAPACITY);
        map->slots = sea_zalloc(map->capacity * sizeof(*map->slots));
        for (size_t i = 0; i < old.capacity; i++)
            if (old.slots[i].value)
                *slot_of(map, old.slots[i].key) = old.slots[i];
        free(old.slots);
    }
    *slot_of(map, key) = (struct sea_number_slot){ key, value };
    return value;
}

void sea_number_map_replace(struct sea_number_map *map, uint64_t key, uint64_t value)
{
    slot_of(map, key)->value = value;
}

void sea_number_map_clear(struct sea_number_map *map)
{
    free(map->slots);
    *map = (struct sea_number_map){ 0 };
}
