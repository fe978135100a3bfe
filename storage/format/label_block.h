/* label_block.h: labels with consecutive ids, stored together. A row for each would be most of the size of a session
 * whose names are used once, and of the time to write and read it. */
#pragma once

#include "storage/format/schema.h"

enum { SEA_BLOCK_LABELS = 1024 }; /* a label's block is its id divided by this */

struct sea_label_info {
    uint32_t id, line;
    char *name, *domain, *kind, *file;
};

/* Empty when zeroed. Its arrays are stb_ds's. */
struct sea_label_block {
    uint32_t id;
    char *pairs; /* of a domain and a kind */
    char *names;
    uint32_t places;               /* while it is written: how many of its ids are behind it */
    struct sea_label_info *labels; /* once it is read, by their ids' remainders; zeros for one that it lacks */
};
void sea_label_block_release(struct sea_label_block *block);

/* For an id of this block that is above its others. False if it has no room. The name is not null. */
bool sea_label_block_add(struct sea_label_block *block, uint32_t id, const char *name, const char *domain,
                         const char *kind);
/* The first gives an stb_ds array, which the second stores in place of the block's row. That returns SQLite's code. */
char *sea_label_block_copy(const struct sea_label_block *block);
int sea_label_block_store(sqlite3 *db, void *copy);

#define SEA_SELECT_LABEL_BLOCKS "SELECT id, pairs, names FROM label_block WHERE id BETWEEN ? AND ?"
/* From such a row. Unless `kind` is NULL, a block without a label of that kind stays empty. False if it is damaged. */
bool sea_label_block_read(struct sea_label_block *block, sqlite3_stmt *row, const char *kind);
