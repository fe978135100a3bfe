#include "client/adapters/mpi/table.h"

#include <stdlib.h>

static size_t home_of(const struct sea_table *table, uint64_t key)
{
    return (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (table->capacity - 1);
}

static struct sea_table_entry *place_of(const struct sea_table *table, uint64_t key)
{
    size_t place = home_of(table, key);
    while (table->entries[place].key && table->entries[place].key != key)
        place = (place + 1) & (table->capacity - 1);
    return &table->entries[place];
}

struct sea_table_entry *sea_table_find(const struct sea_table *table, uint64_t key)
{
    struct sea_table_entry *entry = table->count ? place_of(table, key) : NULL;
    return entry && entry->key ? entry : NULL;
}

struct sea_table_entry *sea_table_add(struct sea_table *table, uint64_t key)
{
    if (!key)
        return NULL;
    if (2 * table->count >= table->capacity) {
        struct sea_table grown = { NULL, table->count, table->capacity ? 2 * table->capacity : 64 };
        if (!(grown.entries = calloc(grown.capacity, sizeof(*grown.entries))))
            return NULL;
        for (size_t i = 0; i < table->capacity; i++)
            if (table->entries[i].key)
                *place_of(&grown, table->entries[i].key) = table->entries[i];
        free(table->entries);
        *table = grown;
    }
    struct sea_table_entry *entry = place_of(table, key);
    table->count += !entry->key;
    entry->key = key;
    return entry;
}

/* Moves back each later entry that the gap would cut off from its home. */
void sea_table_remove(struct sea_table *table, struct sea_table_entry *entry)
{
    size_t mask = table->capacity - 1, gap = (size_t)(entry - table->entries);
    for (size_t next = (gap + 1) & mask; table->entries[next].key; next = (next + 1) & mask) {
        if (((next - home_of(table, table->entries[next].key)) & mask) >= ((next - gap) & mask)) {
            table->entries[gap] = table->entries[next];
            gap = next;
        }
    }
    table->entries[gap] = (struct sea_table_entry){ 0 };
    table->count--;
}
