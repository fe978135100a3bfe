#include "formats/export/parquet/writer/encodings.h"

#include "formats/export/parquet/writer/thrift.h"

enum { BLOCK_VALUES = SEA_PARQUET_PADDING, MINIBLOCKS = 4, MINIBLOCK_VALUES = BLOCK_VALUES / MINIBLOCKS };

/* zstd codes whole bytes by how frequent they are, which gains more than the spare bits cost, but only if no value
 * straddles two bytes. */
unsigned sea_parquet_width(uint64_t largest)
{
    unsigned bits = largest ? 64 - (unsigned)__builtin_clzll(largest) : 0;
    return bits <= 2 || bits > 8 ? bits : bits <= 4 ? 4 : 8;
}

/* `count` is a multiple of 8. Writes up to 8 bytes past the end that it returns. */
static uint8_t *pack(uint8_t *out, const int64_t *values, size_t count, uint64_t base, unsigned width)
{
    uint64_t word = 0;
    unsigned used = 0;
    for (size_t i = 0; width && i < count; i++) {
        uint64_t value = (uint64_t)values[i] - base;
        word |= value << used;
        if ((used += width) >= 64) {
            memcpy(out, &word, sizeof(word));
            out += sizeof(word);
            used -= 64;
            word = used ? value >> (width - used) : 0;
        }
    }
    memcpy(out, &word, sizeof(word));
    return out + used / 8;
}

void sea_parquet_put_repeated(char **out, uint32_t value, size_t count, unsigned width)
{
    sea_thrift_varint(out, count << 1);
    sea_append(out, &value, (width + 7) / 8);
}

void sea_parquet_put_packed(char **out, int64_t *values, size_t count, unsigned width)
{
    size_t groups = (count + 7) / 8;
    memset(values + count, 0, 8 * sizeof(*values));
    sea_thrift_varint(out, groups << 1 | 1);
    sea_append_end(out, pack(sea_append_begin(out, groups * width + sizeof(uint64_t)), values, 8 * groups, 0, width));
}

static int64_t least_of(const int64_t *values, size_t count)
{
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        least = SEA_MIN(least, values[i]);
    return least;
}

static uint8_t *put_block(uint8_t *out, int64_t *deltas, size_t count)
{
    int64_t least = least_of(deltas, count);
    for (size_t i = count; i < BLOCK_VALUES; i++)
        deltas[i] = least;
    uint8_t *widths = sea_put_varint(out, sea_zigzag(least));
    out = widths + MINIBLOCKS;
    for (size_t i = 0; i < MINIBLOCKS; i++, deltas += MINIBLOCK_VALUES) {
        uint64_t bits = 0;
        for (size_t j = 0; j < MINIBLOCK_VALUES; j++)
            bits |= (uint64_t)deltas[j] - (uint64_t)least;
        widths[i] = (uint8_t)sea_parquet_width(bits);
        out = pack(out, deltas, MINIBLOCK_VALUES, (uint64_t)least, widths[i]);
    }
    return out;
}

void sea_parquet_put_deltas(char **out, int64_t first, int64_t *values, size_t count)
{
    const uint64_t header[] = { BLOCK_VALUES, MINIBLOCKS, count, sea_zigzag(first) };
    for (size_t i = 0; i < SEA_COUNT(header); i++)
        sea_thrift_varint(out, header[i]);
    size_t deltas = count ? count - 1 : 0, blocks = (deltas + BLOCK_VALUES - 1) / BLOCK_VALUES;
    if (!values) {
        size_t zeros = blocks * (1 + MINIBLOCKS); /* the least delta, and the widths */
        memset(sea_append_begin(out, zeros), 0, zeros);
        return;
    }
    for (size_t i = 0; i < deltas; i++)
        values[i] = (int64_t)((uint64_t)values[i + 1] - (uint64_t)values[i]);
    uint8_t *at = sea_append_begin(out, blocks * (SEA_MAX_VARINT + MINIBLOCKS + BLOCK_VALUES * 8) + sizeof(uint64_t));
    for (size_t i = 0; i < deltas; i += BLOCK_VALUES)
        at = put_block(at, values + i, SEA_MIN(deltas - i, (size_t)BLOCK_VALUES));
    sea_append_end(out, at);
}
