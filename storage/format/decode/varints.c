/* Expanding a block of short varints. The padding behind a column ends a block as a long varint would. */
#include "storage/format/decode/varints.h"

#ifdef __x86_64__
#include <tmmintrin.h>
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

#define VECTOR_CODE __attribute__((target("ssse3,popcnt")))

enum { STRIDE = 8, QUAD = 4 };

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

/* Writes four lanes, and returns the end of those that count. */
VECTOR_CODE static inline uint32_t *expand_quad(__m128i bytes, unsigned starts, uint32_t *out)
{
    __m128i lanes = _mm_shuffle_epi8(bytes, _mm_load_si128((const __m128i *)gatherings[starts]));
    __m128i last_bytes = _mm_andnot_si128(lanes, _mm_set1_epi8((char)0x80));
    __m128i own =
        _mm_xor_si128(last_bytes, _mm_add_epi32(last_bytes, _mm_set1_epi32(-1))); /* up to the first of them */
    __m128i septets = _mm_and_si128(_mm_and_si128(lanes, _mm_set1_epi8(0x7f)), own);
    __m128i pairs = _mm_maddubs_epi16(_mm_set1_epi16((short)(1 << 7 << 8 | 1)), septets);
    _mm_storeu_si128((__m128i *)out, _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 14 << 16 | 1)));
    return out + __builtin_popcount(starts);
}

VECTOR_CODE static inline uint32_t *widen_bytes(__m128i bytes, uint32_t *out)
{
    __m128i zero = _mm_setzero_si128(), low = _mm_unpacklo_epi8(bytes, zero), high = _mm_unpackhi_epi8(bytes, zero);
    __m128i *quads = (__m128i *)out;
    _mm_storeu_si128(quads, _mm_unpacklo_epi16(low, zero));
    _mm_storeu_si128(quads + 1, _mm_unpackhi_epi16(low, zero));
    _mm_storeu_si128(quads + 2, _mm_unpacklo_epi16(high, zero));
    _mm_storeu_si128(quads + 3, _mm_unpackhi_epi16(high, zero));
    return out + sizeof(bytes);
}

VECTOR_CODE static void expand_with_vectors(struct sea_varints *varints)
{
    const uint8_t *at = varints->rest.at;
    uint32_t *out = varints->block;
    for (unsigned starts = 1;; at += STRIDE, starts >>= STRIDE) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)at);
        unsigned go_on = (unsigned)_mm_movemask_epi8(bytes), twice = go_on & go_on >> 1;
        if (!go_on && starts && out < varints->block + SEA_VARINT_BLOCK) {
            out = widen_bytes(bytes, out);
            at += sizeof(bytes) - STRIDE;
            starts <<= STRIDE;
            continue;
        }
        starts |= (~go_on & ((1 << STRIDE) - 1)) << 1;
        unsigned stops = starts & twice & twice >> 2;
        if (__builtin_expect(out >= varints->block + SEA_VARINT_BLOCK, 0))
            stops = starts;
        if (__builtin_expect(stops != 0, 0))
            starts &= (stops & -stops) - 1;
        out = expand_quad(bytes, starts % (1 << QUAD), out);
        out = expand_quad(_mm_srli_si128(bytes, QUAD), (starts >> QUAD) % (1 << QUAD), out);
        if (__builtin_expect(stops != 0, 0)) {
            at += __builtin_ctz(stops);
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
    if (varints->rest.at && __builtin_cpu_supports("ssse3") && __builtin_cpu_supports("popcnt")) {
        expand_with_vectors(varints);
        return;
    }
#endif
    sea_varints_expand_plainly(varints);
}
