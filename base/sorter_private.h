/* sorter_private.h: the sorter's records, and how those in memory are sorted. */
#pragma once

#include "base/memory.h"
#include "base/sorter.h"

#include <stdbool.h>

struct sea_sort_record {
    uint64_t bytes; /* with this header */
    struct sea_sort_key key;
    char rest[];
};

/* The time is repeated here so that most comparisons touch nothing else. */
struct sea_sort_place {
    int64_t ts;
    const struct sea_sort_record *record;
};

/* For two with the same time. */
SEA_HOT bool sea_breaks_tie(const struct sea_sort_record *a, const struct sea_sort_record *b, bool uses_text)
{
    if (a->key.tie != b->key.tie)
        return a->key.tie < b->key.tie;
    int by_text = uses_text ? strcmp(a->rest, b->rest) : 0;
    return by_text ? by_text < 0 : a->key.order < b->key.order;
}

/* Sorts the first of two stb_ds arrays, and may swap them. Equal records keep their order, and `ts` is spent. */
void sea_sort_places(struct sea_sort_place **places, struct sea_sort_place **spare, bool uses_text);
