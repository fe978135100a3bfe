/* file.h: a Parquet file of flat, nullable columns. Debian has no Parquet library for C, and Arrow's is a large C++
 * one, so this folder has a small writer of its own: dictionary and delta encodings, zstd, and statistics. */
#pragma once

#include "formats/export/parquet/writer/column.h"

/* Zeroed but for its path, it is empty. It is open only during a call, so there can be any number. */
struct sea_parquet_file {
    char *path;
    char *row_groups; /* as the footer lists them */
    size_t row_group_count;
    int64_t rows, bytes;
};

/* `columns` is an stb_ds array. Both return 0 or a negative errno. */
/* Empties the columns, which hold `rows` rows, into the file. */
int sea_parquet_write_row_group(struct sea_parquet_file *file, struct sea_parquet_column *columns, int64_t rows);
/* Writes the footer, with one key and its value. */
int sea_parquet_finish(struct sea_parquet_file *file, const struct sea_parquet_column *columns, const char *key,
                       const char *value);
void sea_parquet_file_release(struct sea_parquet_file *file);
