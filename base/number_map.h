/* number_map.h: from numbers to numbers other than 0, for what is looked up at every frame of every sample. With open
 * addressing a lookup misses the cache once, where a sea_map's misses it three times, and takes a third of the room. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Keys come from traced programs. A secret seed, here and in map.c, keeps them from choosing ones that collide. */
extern uint64_t sea_hash_seed;

struct sea_number_slot {
    uint64_t key, value; /* the value is 0 in a free slot */
};

/* Empty when zeroed. */
struct sea_number_map {
    struct sea_number_slot *slots;
    size_t capacity, count;
};

/* 0 if the key is not in the map. */
uint64_t sea_number_map_find(const struct sea_number_map *map, uint64_t key);
/* For a key that is not in the map yet. Returns the value. */
uint64_t sea_number_map_add(struct sea_number_map *map, uint64_t key, uint64_t value);
/* For a key that is in the map. */
void sea_number_map_replace(struct sea_number_map *map, uint64_t key, uint64_t value);
void sea_number_map_clear(struct sea_number_map *map);
