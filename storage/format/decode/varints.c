/* Expanding a block of short varints. The padding behind a column ends a block as a long varint would. */
#include "storage/format/decode/varints.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

void sea_varints_expand_plainly(struct sea_varints *varints)
{
    const uint8_t *at = varints->rest.at;
    uint32_t count = 0, value = 0, length = 0;
    while (at && count < SEA_VARINT_BLOCK && length < SEA_SHORT_VARINT_BYTES) {
        uint32_t byte = at[length];
        value |= (byte & 0x7f) << 7 * length++;
        if (byte < 0x80) {
            varints->block[count++] = value;
            at += length;
            value = length = 0;
        }
    }
    varints->rest.at = at;
    varints->taken = 0;
    varints->count = count;
}

#ifdef __x86_64__

#define VECTOR_CODE __attribute__((target("avx2,popcnt")))

enum { STRIDE = 32, QUAD = 4 };

/* By which of four bytes start a varint: the shuffle that puts four bytes from each of those into a lane. */
#define FROM(byte) (0x03020100 + (byte)*0x01010101)
static const _Alignas(16) uint32_t gatherings[1 << QUAD][QUAD] = {
    { 0 },
    { FROM(0) },
    { FROM(1) },
    { FROM(0), FROM(1) },
    { FROM(2) },
    { FROM(0), FROM(2) },
    { FROM(1), FROM(2) },
    { FROM(0), FROM(1), FROM(2) },
    { FROM(3) },
    { FROM(0), FROM(3) },
    { FROM(1), FROM(3) },
    { FROM(0), FROM(1), FROM(3) },
    { FROM(2), FROM(3) },
    { FROM(0), FROM(2), FROM(3) },
    { FROM(1), FROM(2), FROM(3) },
    { FROM(0), FROM(1), FROM(2), FROM(3) },
};

/* For the varints that start in eight bytes. Writes up to eight lanes, and returns the end of those that count. */
VECTOR_CODE static inline uint32_t *expand_two_quads(const uint8_t *at, uint64_t starts, uint32_t *out)
{
    unsigned first = starts % (1 << QUAD), second = (starts >> QUAD) % (1 << QUAD);
    __m256i lanes = _mm256_shuffle_epi8(
        _mm256_loadu2_m128i((const __m128i *)(at + QUAD), (const __m128i *)at),
        _mm256_loadu2_m128i((const __m128i *)gatherings[second], (const __m128i *)gatherings[first]));
    __m256i last_bytes = _mm256_andnot_si256(lanes, _mm256_set1_epi8((char)0x80));
    __m256i own = _mm256_add_epi32(last_bytes, _mm256_set1_epi32(-1)); /* has the septets up to the first of them */
    __m256i septets = _mm256_and_si256(_mm256_and_si256(lanes, _mm256_set1_epi8(0x7f)), own);
    __m256i pairs = _mm256_maddubs_epi16(_mm256_set1_epi16((short)(1 << 7 << 8 | 1)), septets);
    __m256i values = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 14 << 16 | 1));
    _mm_storeu_si128((__m128i *)out, _mm256_castsi256_si128(values));
    out += __builtin_popcount(first);
    _mm_storeu_si128((__m128i *)out, _mm256_extracti128_si256(values, 1));
    return out + __builtin_popcount(second);
}

/* A bit for each of STRIDE bytes that its varint goes on after. */
VECTOR_CODE static inline uint64_t continuing(const uint8_t *at)
{
    return (uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256((const __m256i *)at));
}

VECTOR_CODE static void expand_with_vectors(struct sea_varints *varints)
{
    const uint8_t *at = varints->rest.at;
    uint32_t *out = varints->block;
    for (uint64_t starts = 1;; at += STRIDE, starts >>= STRIDE) {
        uint64_t go_on = continuing(at) | continuing(at + STRIDE) << STRIDE, twice = go_on & go_on >> 1;
        starts |= (~go_on & UINT32_MAX) << 1;
        uint64_t stops = starts & (out < varints->block + SEA_VARINT_BLOCK ? twice & twice >> 2 : UINT64_MAX);
        if (__builtin_expect(stops != 0, 0))
            starts &= (stops & -stops) - 1;
        if (starts == (UINT64_C(2) << STRIDE) - 1) {
#pragma GCC unroll 4
            for (size_t i = 0; i < STRIDE; i += 2 * QUAD, out += 2 * QUAD)
                _mm256_storeu_si256((__m256i *)out, _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(at + i))));
        } else {
#pragma GCC unroll 4
            for (size_t i = 0; i < STRIDE; i += 2 * QUAD)
                out = expand_two_quads(at + i, starts >> i, out);
        }
        if (__builtin_expect(stops != 0, 0)) {
            at += __builtin_ctzll(stops);
            break;
        }
    }
    varints->rest.at = at;
    varints->taken = 0;
    varints->count = (uint32_t)(out - varints->block);
}

#endif

void sea_varints_expand(struct sea_varints *varints)
{
#ifdef __x86_64__
    if (varints->rest.at && __builtin_cpu_supports("avx2")) {
        expand_with_vectors(varints);
        return;
    }
#endif
    sea_varints_expand_plainly(varints);
}
