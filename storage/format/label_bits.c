#include "storage/format/label_bits.h"

#include <endian.h>

enum { WORDS = SEA_CHUNK_LABEL_BITS << SEA_OP_BITS, CACHE_BITS = 9, RUNS_BETWEEN_COUNTS = 256 };

/* Marking a byte for each word is quicker than setting a bit, and going by bytes saves a branch on each word's length.
 * A word's first two bytes hold all that matters of it. The bytes that start none mark the word 0, an end. */
static void mark(const uint8_t *at, const uint8_t *end, uint8_t seen[WORDS])
{
    for (unsigned starts = WORDS - 1; at < end; at++) {
        unsigned goes_on = *at >> 7;
        seen[((*at & 0x7f) | ((unsigned)at[goes_on] << 7 & -goes_on)) & starts] = 1;
        starts = (goes_on - 1) % WORDS;
    }
}

static bool has_label(const uint8_t seen[WORDS], int label)
{
    uint64_t by_op;
    memcpy(&by_op, &seen[label << SEA_OP_BITS], sizeof(by_op));
    return le64toh(by_op) >> 8; /* all but SEA_OP_END, which has no label */
}

/* With so many labels, the rest of the chunk would leave few queries that can skip it. */
static bool is_mostly_marked(const uint8_t seen[WORDS])
{
    int count = 0;
    for (int label = 0; label < SEA_CHUNK_LABEL_BITS; label++)
        count += has_label(seen, label);
    return count > SEA_CHUNK_LABEL_BITS * 3 / 4;
}

/* Programs repeat themselves, so most runs of eight bytes have been marked before. Only a state's duration can be
 * longer than such a run. */
static void mark_all(struct sea_bytes ops, uint8_t seen[WORDS])
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15), high_bits = UINT64_C(0x8080808080808080);
    uint64_t marked[1 << CACHE_BITS] = { 0 };
    size_t done = 0, new_runs = 0;
    for (uint64_t run; ops.size - done >= sizeof(run);) {
        memcpy(&run, ops.at + done, sizeof(run));
        run = le64toh(run);
        size_t whole = sizeof(run);
        if (__builtin_expect(run >> 63 != 0, 0)) /* it ends within an op */
            whole -= (size_t)__builtin_clzll((~run & high_bits) | 1) / 8;
        uint64_t *cached = &marked[run * golden_ratio >> (64 - CACHE_BITS)];
        if (*cached != run) {
            mark(ops.at + done, ops.at + done + whole, seen);
            if (++new_runs % RUNS_BETWEEN_COUNTS == 0 && is_mostly_marked(seen)) {
                memset(seen, 1, WORDS);
                return;
            }
        }
        *cached = run;
        done += whole;
    }
    if (done < ops.size)
        mark(ops.at + done, ops.at + ops.size, seen);
}

int sea_find_labels(struct sea_bytes ops, uint8_t bits[SEA_CHUNK_LABEL_BITS / 8])
{
    uint8_t seen[WORDS] = { 0 };
    mark_all(ops, seen);
    int size = 0;
    for (int label = 0; label < SEA_CHUNK_LABEL_BITS; label++) {
        if (has_label(seen, label)) {
            bits[label / 8] |= (uint8_t)(1 << label % 8);
            size = label / 8 + 1;
        }
    }
    return size;
}
