/* The field numbers and constants are those of parquet.thrift, in Apache's parquet-format. */
#include "formats/export/parquet/writer/chunk.h"

#include "formats/export/parquet/writer/encodings.h"
#include "formats/export/parquet/writer/thrift.h"

#include <zlib.h>

enum { INT64 = 2, DOUBLE = 5, BYTE_ARRAY = 6 };
enum { PLAIN = 0, RLE = 3, DELTA_BINARY_PACKED = 5, RLE_DICTIONARY = 8 };
enum { DATA_PAGE = 0, DICTIONARY_PAGE = 2 };
enum { OPTIONAL_FIELD = 1, CODEC_ZSTD = 6, CONVERTED_UTF8 = 0, CONVERTED_TIMESTAMP_MICROS = 10 };

enum {
    ZSTD_LEVEL = 1,
    TRIAL_VALUES = 4096,
    BITS_WORTH_PLAIN = 3,
    LONGEST_BOUND = 256, /* of a text in the statistics */
};

static const struct {
    int32_t physical, encoding;
} layouts[] = {
    [SEA_PARQUET_INTEGER] = { INT64, DELTA_BINARY_PACKED },
    [SEA_PARQUET_TIME] = { INT64, DELTA_BINARY_PACKED },
    [SEA_PARQUET_REAL] = { DOUBLE, PLAIN },
    [SEA_PARQUET_TEXT] = { BYTE_ARRAY, RLE_DICTIONARY },
    [SEA_PARQUET_BLOB] = { BYTE_ARRAY, RLE_DICTIONARY },
};

void sea_parquet_scratch_release(struct sea_parquet_scratch *scratch)
{
    ZSTD_freeCCtx(scratch->zstd);
    arrfree(scratch->raw);
    arrfree(scratch->packed);
}

/* Into `packed`. Returns the size. */
static size_t compress_page(struct sea_parquet_scratch *scratch, const void *raw, size_t raw_size)
{
    if (!scratch->zstd && !(scratch->zstd = ZSTD_createCCtx()))
        abort();
    arrsetlen(scratch->packed, ZSTD_compressBound(raw_size));
    size_t size =
        ZSTD_compressCCtx(scratch->zstd, scratch->packed, arrlenu(scratch->packed), raw, raw_size, ZSTD_LEVEL);
    if (ZSTD_isError(size)) /* only for want of memory */
        abort();
    return size;
}

static int32_t encoding_of(const struct sea_parquet_chunk *chunk)
{
    return chunk->is_plain ? PLAIN : layouts[chunk->type].encoding;
}

/* Integers that jump about, as durations do, are smaller as they are than as deltas, though zstd takes longer. */
static void choose_encoding(struct sea_parquet_chunk *chunk, const int64_t *values, struct sea_parquet_scratch *scratch)
{
    int64_t trial[TRIAL_VALUES + SEA_PARQUET_PADDING];
    memcpy(trial, values, TRIAL_VALUES * sizeof(*trial));
    size_t plain_size = compress_page(scratch, trial, TRIAL_VALUES * sizeof(*trial));
    char *deltas = NULL;
    sea_parquet_put_deltas(&deltas, *trial, trial, TRIAL_VALUES);
    chunk->is_plain =
        plain_size + TRIAL_VALUES * BITS_WORTH_PLAIN / 8 < compress_page(scratch, deltas, arrlenu(deltas));
    chunk->has_chosen = true;
    arrfree(deltas);
}

/* Appends a PageHeader and the compressed page. */
static void put_page(struct sea_parquet_chunk *chunk, char **out, int32_t type, const char *raw, size_t count,
                     struct sea_parquet_scratch *scratch)
{
    size_t start = arrlenu(*out), size = compress_page(scratch, raw, arrlenu(raw));
    sea_thrift_i32(out, 1, type);
    sea_thrift_i32(out, 2, (int32_t)arrlen(raw));
    sea_thrift_i32(out, 3, (int32_t)size);
    sea_thrift_i32(out, 4, (int32_t)crc32(0, (const Bytef *)scratch->packed, (uInt)size));
    sea_thrift_begin(out, type == DATA_PAGE ? 5 : 7);
    sea_thrift_i32(out, 1, (int32_t)count);
    sea_thrift_i32(out, 2, type == DATA_PAGE ? encoding_of(chunk) : PLAIN);
    if (type == DATA_PAGE) {
        sea_thrift_i32(out, 3, RLE);
        sea_thrift_i32(out, 4, RLE);
    }
    sea_thrift_end(out, 2);
    chunk->raw_bytes += (int64_t)(arrlenu(*out) - start + arrlenu(raw));
    sea_append(out, scratch->packed, size);
}

static void put_definition_levels(char **out, uint8_t *is_present, size_t rows, size_t present)
{
    sea_array_clear(*out);
    sea_append_begin(out, sizeof(uint32_t));
    if (!present || present == rows) {
        sea_parquet_put_repeated(out, present != 0, rows, 1);
    } else {
        size_t bytes = (rows + 7) / 8;
        sea_thrift_varint(out, bytes << 1 | 1);
        memset(is_present + rows, 0, 8 * bytes - rows);
        uint8_t *bits = sea_append_begin(out, bytes);
        for (size_t i = 0; i < bytes; i++) {
            uint64_t flags;
            memcpy(&flags, is_present + 8 * i, sizeof(flags));
            bits[i] = (uint8_t)(flags * 0x0102040810204080U >> 56); /* gathers the low bit of each byte */
        }
    }
    uint32_t length = (uint32_t)(stbds_header(*out)->length - sizeof(length));
    memcpy(*out, &length, sizeof(length));
}

/* With NULL for the values, all are `first`. */
static void put_values(const struct sea_parquet_chunk *chunk, char **out, int64_t first, int64_t *values, size_t count,
                       size_t dictionary_size)
{
    if (encoding_of(chunk) == DELTA_BINARY_PACKED) {
        sea_parquet_put_deltas(out, first, values, count);
    } else if (encoding_of(chunk) == PLAIN && values) {
        sea_append(out, values, count * sizeof(*values));
    } else if (encoding_of(chunk) == PLAIN) {
        for (size_t i = 0; i < count; i++)
            sea_append(out, &first, sizeof(first));
    } else {
        unsigned width = sea_parquet_width(dictionary_size | 1);
        arrput(*out, (char)width);
        if (values)
            sea_parquet_put_packed(out, values, count, width);
        else if (count)
            sea_parquet_put_repeated(out, (uint32_t)first, count, width);
    }
}

/* Turns the bits of a real into an integer that sorts as the real does, and back. */
static int64_t flip_negative(int64_t bits)
{
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

/* Returns whether the values differ. */
static bool widen_bounds(struct sea_parquet_chunk *chunk, const int64_t *values, size_t count)
{
    bool differ = count > 1 && memcmp(values, values + 1, (count - 1) * sizeof(*values)) != 0;
    int64_t least = chunk->present ? chunk->least : INT64_MAX, most = chunk->present ? chunk->most : INT64_MIN;
    bool is_real = chunk->type == SEA_PARQUET_REAL, has_dictionary = encoding_of(chunk) == RLE_DICTIONARY;
    for (size_t i = 0, end = has_dictionary ? 0 : differ ? count : count != 0; i < end; i++) {
        int64_t value = is_real ? flip_negative(values[i]) : values[i];
        least = SEA_MIN(least, value);
        most = SEA_MAX(most, value);
    }
    chunk->least = least;
    chunk->most = most;
    return differ;
}

void sea_parquet_chunk_add(struct sea_parquet_chunk *chunk, struct sea_parquet_page *page,
                           struct sea_parquet_scratch *scratch)
{
    size_t rows = page->rows + page->repeats, count = page->count + (page->repeated.is_null ? 0 : page->repeats);
    int64_t *values = page->repeats ? &page->repeated.value : page->values, first = count ? *values : 0;
    bool differ = widen_bounds(chunk, values, page->repeats ? count != 0 : count);
    if (differ && count >= TRIAL_VALUES && chunk->type == SEA_PARQUET_INTEGER && !chunk->has_chosen)
        choose_encoding(chunk, values, scratch);
    put_definition_levels(&scratch->raw, page->is_present, rows, count);
    put_values(chunk, &scratch->raw, first, differ ? values : NULL, count, page->dictionary_size);
    put_page(chunk, &chunk->pages, DATA_PAGE, scratch->raw, rows, scratch);
    chunk->present += (int64_t)count;
    chunk->nulls += (int64_t)(rows - count);
    chunk->bytes = arrlenu(chunk->pages);
}

static int compare(struct sea_bytes a, struct sea_bytes b)
{
    int order = memcmp(a.at, b.at, SEA_MIN(a.size, b.size));
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static void put_text_bounds(const char *dictionary, char **out)
{
    struct sea_bytes least = { 0 }, most = { 0 };
    for (size_t at = 0; at < arrlenu(dictionary);) {
        uint32_t length;
        memcpy(&length, dictionary + at, sizeof(length));
        struct sea_bytes text = { (const uint8_t *)dictionary + at + sizeof(length), length };
        least = !at || compare(text, least) < 0 ? text : least;
        most = !at || compare(text, most) > 0 ? text : most;
        at += sizeof(length) + length;
    }
    if (least.size <= LONGEST_BOUND && most.size <= LONGEST_BOUND) {
        sea_thrift_binary(out, 5, most.at, most.size);
        sea_thrift_binary(out, 6, least.at, least.size);
    }
}

static void put_statistics(const struct sea_parquet_chunk *chunk, const char *dictionary, char **out)
{
    int64_t least = chunk->least, most = chunk->most;
    if (chunk->type == SEA_PARQUET_REAL) { /* a bound of zero has to take in both of its signs */
        least = flip_negative(least ? least : -1);
        most = flip_negative(most != -1 ? most : 0);
    }
    sea_thrift_i64(out, 3, chunk->nulls);
    if (chunk->present && layouts[chunk->type].physical == BYTE_ARRAY) {
        put_text_bounds(dictionary, out);
    } else if (chunk->present) {
        sea_thrift_binary(out, 5, &most, sizeof(most));
        sea_thrift_binary(out, 6, &least, sizeof(least));
    }
}

void sea_parquet_chunk_write(struct sea_parquet_chunk *chunk, const char *name, const char *dictionary,
                             size_t dictionary_size, struct sea_parquet_output *output)
{
    char *dictionary_page = NULL, **footer = output->footer;
    bool has_dictionary = layouts[chunk->type].encoding == RLE_DICTIONARY;
    if (has_dictionary) {
        put_page(chunk, &dictionary_page, DICTIONARY_PAGE, dictionary, dictionary_size, output->scratch);
        fwrite(dictionary_page, 1, arrlenu(dictionary_page), output->stream);
    }
    fwrite(chunk->pages, 1, arrlenu(chunk->pages), output->stream);
    int64_t offset = output->offset, bytes = arrlen(dictionary_page) + arrlen(chunk->pages);

    sea_thrift_i64(footer, 2, 0);
    sea_thrift_begin(footer, 3);
    sea_thrift_i32(footer, 1, layouts[chunk->type].physical);
    sea_thrift_list(footer, 2, SEA_THRIFT_I32, has_dictionary || chunk->is_plain ? 3 : 2);
    sea_thrift_varint(footer, sea_zigzag(RLE));
    sea_thrift_varint(footer, sea_zigzag(layouts[chunk->type].encoding));
    if (has_dictionary || chunk->is_plain)
        sea_thrift_varint(footer, sea_zigzag(PLAIN));
    sea_thrift_list(footer, 3, SEA_THRIFT_BINARY, 1);
    sea_thrift_bytes(footer, name, strlen(name));
    sea_thrift_i32(footer, 4, CODEC_ZSTD);
    sea_thrift_i64(footer, 5, chunk->present + chunk->nulls);
    sea_thrift_i64(footer, 6, chunk->raw_bytes);
    sea_thrift_i64(footer, 7, bytes);
    sea_thrift_i64(footer, 9, offset + arrlen(dictionary_page));
    if (has_dictionary)
        sea_thrift_i64(footer, 11, offset);
    sea_thrift_begin(footer, 12);
    put_statistics(chunk, dictionary, footer);
    sea_thrift_end(footer, 3);

    output->offset += bytes;
    output->raw_bytes += chunk->raw_bytes;
    arrfree(dictionary_page);
    arrfree(chunk->pages);
    *chunk = (struct sea_parquet_chunk){ chunk->type };
}

void sea_parquet_describe(char **footer, const char *name, enum sea_parquet_type type)
{
    sea_thrift_i32(footer, 1, layouts[type].physical);
    sea_thrift_i32(footer, 3, OPTIONAL_FIELD);
    sea_thrift_text(footer, 4, name);
    if (type == SEA_PARQUET_TEXT) {
        sea_thrift_i32(footer, 6, CONVERTED_UTF8);
        sea_thrift_begin(footer, 10);
        sea_thrift_begin(footer, 1); /* STRING */
        sea_thrift_end(footer, 2);
    } else if (type == SEA_PARQUET_TIME) {
        sea_thrift_i32(footer, 6, CONVERTED_TIMESTAMP_MICROS);
        sea_thrift_begin(footer, 10);
        sea_thrift_begin(footer, 8);                  /* TIMESTAMP */
        sea_thrift_field(footer, 1, SEA_THRIFT_TRUE); /* in UTC */
        sea_thrift_begin(footer, 2);
        sea_thrift_begin(footer, 2); /* MICROS, as Spark reads no finer unit */
        sea_thrift_end(footer, 4);
    }
    sea_thrift_end(footer, 1);
}
