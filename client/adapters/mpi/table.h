/* table.h: a hash table from words to words, which allocates only to grow. Empty when zeroed. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* No key is 0. */
struct sea_table {
    struct sea_table_entry {
        uint64_t key;
        union {
            uint64_t number;
            void *pointer;
        };
    } * entries;
    size_t count, capacity;
};

/* An entry lasts until the table next changes. Both may return NULL; a new entry's value is 0. */
struct sea_table_entry *sea_table_find(const struct sea_table *table, uint64_t key);
struct sea_table_entry *sea_table_add(struct sea_table *table, uint64_t key);
void sea_table_remove(struct sea_table *table, struct sea_table_entry *entry);
