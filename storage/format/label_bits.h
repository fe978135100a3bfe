/* label_bits.h: the column chunk.labels, by which a query for a name skips chunks. */
#pragma once

#include "storage/format/chunk.h"
#include "storage/format/schema.h"

/* Sets the bit of each label in a column of ops that this writer has made, or all bits if that is most of them. Returns
 * the size without trailing zeros. */
int sea_find_labels(struct sea_bytes ops, uint8_t bits[SEA_CHUNK_LABEL_BITS / 8]);
