/* encodings.h: Parquet's encodings of numbers, appended to an stb_ds array. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The encoders may overwrite their input, and this many values after its end. */
enum { SEA_PARQUET_PADDING = 128 };

/* One run of the RLE/bit-packing hybrid, of a repeated value or of values that fit in `width` bits. */
void sea_parquet_put_repeated(char **out, uint32_t value, size_t count, unsigned width);
void sea_parquet_put_packed(char **out, int64_t *values, size_t count, unsigned width);
/* The width at which values up to `largest` are smallest after zstd. */
unsigned sea_parquet_width(uint64_t largest);

/* DELTA_BINARY_PACKED. With NULL for the values, all are `first`. */
void sea_parquet_put_deltas(char **out, int64_t first, int64_t *values, size_t count);
