/* chunk.h: a column chunk, which is one column of a row group, as compressed pages in memory. */
#pragma once

#include "base/memory.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <zstd.h>

enum sea_parquet_type { SEA_PARQUET_INTEGER, SEA_PARQUET_TIME, SEA_PARQUET_REAL, SEA_PARQUET_TEXT, SEA_PARQUET_BLOB };

enum { SEA_PARQUET_PAGE_ROWS = 32768 };

/* An integer, microseconds since 1970, the bits of a real, or an index into the dictionary. */
struct sea_cell {
    int64_t value;
    bool is_null;
};
#define SEA_NULL_CELL ((struct sea_cell){ 0, true })

/* Either `rows` rows, of which `count` are not null and have a value, or `repeats` times one cell. */
struct sea_parquet_page {
    int64_t *values;
    uint8_t *is_present;
    size_t rows, count, repeats;
    struct sea_cell repeated;
    size_t dictionary_size;
};

/* Zeroed but for its type, it is empty. */
struct sea_parquet_chunk {
    enum sea_parquet_type type;
    char *pages;
    atomic_size_t bytes;       /* of the pages, for another thread to read */
    bool has_chosen, is_plain; /* for integers, in place of deltas */
    int64_t least, most, nulls, present, raw_bytes;
};

/* One thread's working memory. Empty when zeroed. */
struct sea_parquet_scratch {
    ZSTD_CCtx *zstd;
    char *raw, *packed;
};
void sea_parquet_scratch_release(struct sea_parquet_scratch *scratch);

/* Overwrites the page's values. */
void sea_parquet_chunk_add(struct sea_parquet_chunk *chunk, struct sea_parquet_page *page,
                           struct sea_parquet_scratch *scratch);

/* A file that is being written. */
struct sea_parquet_output {
    FILE *stream;
    int64_t offset, raw_bytes; /* what has been written, and what the chunks were before compression */
    char **footer;
    struct sea_parquet_scratch *scratch;
};

/* Empties the chunk into the file, and appends its ColumnChunk to the footer. `dictionary` is an stb_ds array in the
 * encoding PLAIN. */
void sea_parquet_chunk_write(struct sea_parquet_chunk *chunk, const char *name, const char *dictionary,
                             size_t dictionary_size, struct sea_parquet_output *output);
/* Appends a SchemaElement. */
void sea_parquet_describe(char **footer, const char *name, enum sea_parquet_type type);
