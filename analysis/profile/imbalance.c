#include "analysis/profile/imbalance.h"

#include "base/map.h"
#include "base/memory.h"

static int worst_first(const void *left, const void *right)
{
    const struct sea_imbalance *a = left, *b = right;
    double excess_a = (double)a->most->total - a->mean, excess_b = (double)b->most->total - b->mean;
    return (excess_a < excess_b) - (excess_a > excess_b);
}

struct sea_imbalance *sea_find_imbalance(const struct sea_profile *profile)
{
    struct sea_map names = { 0 };
    SEA_EACH(node, profile->nodes[0]->children) {
        struct sea_imbalance *row = sea_map_find_or_add(&names, &(*node)->key->name, sizeof(char *), sizeof(*row));
        row->most = row->most ? row->most : *node;
        row->least = *node;
        row->members++;
        row->mean += (double)(*node)->total;
    }
    struct sea_imbalance *rows = NULL;
    for (struct sea_imbalance *row = sea_map_first(&names); row; row = sea_map_next(row)) {
        row->mean /= row->members;
        if (row->members > 1)
            arrput(rows, *row);
    }
    sea_map_clear(&names);
    if (rows)
        qsort(rows, arrlenu(rows), sizeof(*rows), worst_first);
    return rows;
}
