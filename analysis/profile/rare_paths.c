/* Weights are summed by a hash of the path. A collision only keeps a path that could have gone. */
#include "analysis/profile/rare_paths.h"

#include "storage/read/stacks.h"

enum { CELL_BITS = 22, CACHED_NAMES = 1 << 14 };

struct sea_path_weights {
    struct sea_reader *reader;
    float least;
    struct name {
        uint32_t symbol;
        uint64_t hash; /* or 0 */
    } names[CACHED_NAMES];
    float cells[1 << CELL_BITS];
};

struct sea_path_weights *sea_path_weights_new(struct sea_reader *reader)
{
    struct sea_path_weights *weights = SEA_NEW(struct sea_path_weights);
    weights->reader = reader;
    return weights;
}

void sea_path_weights_free(struct sea_path_weights *weights)
{
    free(weights);
}

/* Extends the hash of a path by a frame, and gives the new path's cell. */
static float *enter(struct sea_path_weights *weights, uint64_t *path, uint32_t symbol)
{
    struct name *name = &weights->names[symbol % CACHED_NAMES];
    if (name->symbol != symbol || !name->hash)
        *name = (struct name){ symbol, stbds_hash_string(sea_reader_symbol(weights->reader, symbol)->name, 0) };
    *path = ((*path ^ *path >> 29) + name->hash) * UINT64_C(0x9e3779b97f4a7c15);
    return &weights->cells[*path >> (64 - CELL_BITS)];
}

void sea_path_weights_add(struct sea_path_weights *weights, const uint32_t *symbols, int64_t ns)
{
    uint64_t path = 0;
    for (size_t left = arrlenu(symbols); left; left--)
        *enter(weights, &path, symbols[left - 1]) += (float)ns;
}

void sea_path_weights_limit(struct sea_path_weights *weights, size_t paths)
{
    /* The top bits of a float are its logarithm, in steps of a quarter here. */
    enum { SHIFT = 21 };
    uint32_t counts[1 << (32 - SHIFT)] = { 0 }, bits;
    for (size_t i = 0; i < SEA_COUNT(weights->cells); i++) {
        memcpy(&bits, &weights->cells[i], sizeof(bits));
        counts[bits >> SHIFT]++;
    }
    uint32_t step = SEA_COUNT(counts) - 1;
    for (size_t kept = 0; step && (kept += counts[step]) <= paths;)
        step--;
    bits = step ? (step + 1) << SHIFT : 0;
    memcpy(&weights->least, &bits, sizeof(bits));
}

size_t sea_common_frames(struct sea_path_weights *weights, const uint32_t *symbols)
{
    uint64_t path = 0;
    size_t left = arrlenu(symbols);
    while (left && *enter(weights, &path, symbols[left - 1]) >= weights->least)
        left--;
    return arrlenu(symbols) - left;
}
