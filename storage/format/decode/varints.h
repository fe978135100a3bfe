/* varints.h: reading many varints at once. */
#pragma once

#include "storage/format/chunk_cursor.h"

enum {
    SEA_VARINT_BLOCK = 512,
    SEA_SHORT_VARINT_BYTES = 4,
    /* A column that is expanded is followed by so many bytes of this value, which read as one overlong varint. */
    SEA_COLUMN_PADDING = 64,
    SEA_PADDING_BYTE = 0x80,
};

/* A column of nothing but varints. Their lengths cannot be predicted, so they are expanded a block at a time, without a
 * branch for each. A block ends before a varint that is not short. */
struct sea_varints {
    struct sea_cursor rest;
    uint32_t taken, count;
    uint32_t block[SEA_VARINT_BLOCK + SEA_COLUMN_PADDING];
};

/* Both replace the block. The plain one serves processors that have no vector code here. */
void sea_varints_expand(struct sea_varints *varints);
void sea_varints_expand_plainly(struct sea_varints *varints);

/* How many can be taken from the block. */
SEA_HOT uint32_t sea_varints_ready(struct sea_varints *varints)
{
    if (varints->taken == varints->count)
        sea_varints_expand(varints);
    return varints->count - varints->taken;
}

SEA_HOT uint64_t sea_varints_next(struct sea_varints *varints)
{
    return sea_varints_ready(varints) ? varints->block[varints->taken++] : sea_get_varint(&varints->rest);
}
