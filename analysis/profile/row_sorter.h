/* row_sorter.h: sorts any number of a flat profile's rows in bounded memory. What does not fit waits in TMPDIR. */
#pragma once

#include "analysis/profile/profile.h"
#include "base/sorter.h"

/* A row that has come out of a sorter. Empty when zeroed. */
struct sea_sorted_row {
    struct sea_sort_key order;
    struct sea_key key;
    struct sea_node nodes[2]; /* without a parent or children */
    double extra;
    uint8_t *bytes; /* with the key's texts */
};
void sea_sorted_row_release(struct sea_sorted_row *row);

struct sea_row_sorter;
/* Only the first `limit` of the ranked rows are wanted. */
struct sea_row_sorter *sea_row_sorter_new(size_t limit);
void sea_row_sorter_free(struct sea_row_sorter *sorter); /* accepts NULL */

/* Rows that differ only in their process's and thread's numbers, or in being off threads, get the same `ts` and `tie`
 * in any sorter. Rows with equal keys get the same `order` too. Returns that `ts`, which is a hash. */
uint64_t sea_row_sorter_add_by_key(struct sea_row_sorter *sorter, const struct sea_node *node);

/* Rows go by the highest `first`, then the highest `second`, then their names and indexes. Neither is negative. */
struct sea_rank {
    double first, second;
};
/* For one or two nodes with the key of the first, and a number that is kept with them. */
void sea_row_sorter_add_ranked(struct sea_row_sorter *sorter, struct sea_rank rank, const struct sea_node *nodes,
                               size_t count, double extra);
/* Of the rows that it was given. */
size_t sea_row_sorter_count(const struct sea_row_sorter *sorter);

/* After the last row is added. False at the end, or after a failure. */
bool sea_row_sorter_next(struct sea_row_sorter *sorter, struct sea_sorted_row *row);
int sea_row_sorter_check(const struct sea_row_sorter *sorter, struct sea_error *error);
