/* binned.h: from the binned form of a thread's states and tracepoints to events. */
#pragma once

#include "storage/format/chunk.h"

/* The column is padded, as an inflated one is. Returns false for damage. */
bool sea_decode_binned(const struct sea_chunk_header *header, struct sea_cursor column, struct sea_batch *batch);
