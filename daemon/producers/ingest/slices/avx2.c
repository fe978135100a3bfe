/* The vector form of scalar.c. */
#include "daemon/producers/ingest/slices/slices.h"

#ifdef __x86_64__

#include "base/memory.h"

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,popcnt")))

enum {
    EIGHT = 8,
    /* With these bounds no sum or product below leaves its lane. */
    DELTA_BITS = 20,
    MOST_TICKS = 1 << 30,
    SLOPE_HALF_BITS = SEA_SLOPE_SHIFT / 2,
    SLOPE_BITS = 32 + SLOPE_HALF_BITS,
    TWO_BYTE_BITS = 14,
};

/* Eight records on their way. Several short loops are quicker than one, whose chain of dependent steps would be too
 * long for the processor to overlap with the next turn. */
struct group {
    _Alignas(32) uint32_t lower_halves[EIGHT], names[EIGHT];
    uint32_t ticks[EIGHT]; /* since the run's start */
    uint32_t times[EIGHT];
    uint32_t ops[EIGHT];
};

/* Indexed by a bit per record: whether its number takes two bytes. */
static _Alignas(16) uint8_t squeezes[1 << EIGHT][2 * EIGHT];
/* Indexed by the lower bits of four tags, and above them the upper bits. */
static struct {
    int8_t net, lowest;
} depth_changes[1 << EIGHT];

static bool set_up(void)
{
    for (unsigned bits = 0; bits < 1 << EIGHT; bits++) {
        uint8_t *from = squeezes[bits];
        int depth = 0, lowest = 0;
        for (int i = 0; i < EIGHT; i++) {
            *from++ = (uint8_t)(2 * i);
            if (bits >> i & 1)
                *from++ = (uint8_t)(2 * i + 1);
        }
        for (int i = 0; i < EIGHT / 2; i++) {
            depth += (int)(bits >> i & 1) - (int)(bits >> (i + EIGHT / 2) & 1);
            lowest = SEA_MIN(lowest, depth);
        }
        depth_changes[bits].net = (int8_t)depth;
        depth_changes[bits].lowest = (int8_t)lowest;
    }
    return __builtin_cpu_supports("avx2");
}

AVX2 static inline __m256i all(int value)
{
    return _mm256_set1_epi32(value);
}

AVX2 static inline __m256i load(const uint32_t from[EIGHT])
{
    return _mm256_loadu_si256((const __m256i *)from);
}

AVX2 static inline void store(uint32_t to[EIGHT], __m256i values)
{
    _mm256_storeu_si256((__m256i *)to, values);
}

AVX2 static inline __m256i has_tag(__m256i lower_halves, int tag)
{
    return _mm256_cmpeq_epi32(_mm256_and_si256(lower_halves, all(SEA_TAG_MASK)), all(tag));
}

/* Of each lane's highest bit. */
AVX2 static inline unsigned signs(__m256i values)
{
    return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(values));
}

AVX2 static inline __m256i running_sums(__m256i values)
{
    values = _mm256_add_epi32(values, _mm256_slli_epi64(values, 32));
    values = _mm256_add_epi32(values, _mm256_slli_si256(_mm256_shuffle_epi32(values, 0x55), 8));
    __m256i halves = _mm256_shuffle_epi32(values, 0xff);
    return _mm256_add_epi32(values, _mm256_permute2x128_si256(halves, halves, 0x08));
}

/* A segment's straight line from ticks to nanoseconds. */
struct line {
    __m256i slope_high, slope_low, fraction;
};

/* Of the lower half of each 64-bit lane: (ticks * slope + fraction) >> SLOPE_HALF_BITS, exactly. */
AVX2 static inline __m256i scale(const struct line *line, __m256i ticks)
{
    __m256i low = _mm256_add_epi64(_mm256_mul_epu32(ticks, line->slope_low), line->fraction);
    return _mm256_add_epi64(_mm256_mul_epu32(ticks, line->slope_high), _mm256_srli_epi64(low, SLOPE_HALF_BITS));
}

AVX2 static inline __m256i to_ns(const struct line *line, __m256i ticks)
{
    return _mm256_blend_epi32(_mm256_srli_epi64(scale(line, ticks), SLOPE_HALF_BITS),
                              _mm256_slli_epi64(scale(line, _mm256_srli_epi64(ticks, 32)), 32 - SLOPE_HALF_BITS), 0xaa);
}

/* Eight loads are quicker than the gather instruction on most processors. */
AVX2 static inline __m256i look_up(const sea_task_name *names, const uint32_t index[EIGHT])
{
#define TWO(i) _mm256_blend_epi32(all((int)names[index[i]]), all((int)names[index[(i) + 1]]), 0xaa)
    return _mm256_blend_epi32(_mm256_blend_epi32(TWO(0), TWO(2), 0xcc), _mm256_blend_epi32(TWO(4), TWO(6), 0xcc), 0xf0);
}

AVX2 static inline uint8_t *put_short_varints(uint8_t *out, __m128i pairs)
{
    __m128i flags = _mm_slli_epi16(pairs, 8);
    size_t long_ones = (uint8_t)_mm_movemask_epi8(_mm_packs_epi16(flags, flags));
    _mm_storeu_si128((__m128i *)out, _mm_shuffle_epi8(pairs, _mm_load_si128((const __m128i *)squeezes[long_ones])));
    return out + EIGHT + __builtin_popcountll(long_ones);
}

/* Each number is below 1 << TWO_BYTE_BITS. */
AVX2 static inline __m256i to_varints(__m256i ops, __m256i times)
{
    __m256i numbers = _mm256_permute4x64_epi64(_mm256_packus_epi32(ops, times), 0xd8);
    __m256i seven = _mm256_set1_epi16(0x7f), upper = _mm256_andnot_si256(seven, numbers);
    return _mm256_or_si256(_mm256_add_epi16(numbers, upper), _mm256_min_epu16(upper, _mm256_set1_epi16(0x80)));
}

AVX2 static inline void put_group(struct sea_track_cursor *cursor, const struct group *group)
{
    __m256i ops = load(group->ops), times = load(group->times);
    if (__builtin_expect(_mm256_testc_si256(all((1 << TWO_BYTE_BITS) - 1), _mm256_or_si256(ops, times)), 1)) {
        __m256i varints = to_varints(ops, times);
        cursor->ops = put_short_varints(cursor->ops, _mm256_castsi256_si128(varints));
        cursor->times = put_short_varints(cursor->times, _mm256_extracti128_si256(varints, 1));
        return;
    }
    for (int i = 0; i < EIGHT; i++) {
        cursor->ops = sea_put_number(cursor->ops, group->ops[i]);
        cursor->times = sea_put_number(cursor->times, group->times[i]);
    }
}

/* The loop keeps no stack. This finds the begins that it left open, going back from its end. Every record is written
 * into the next frame to fill, which saves a branch on whether it belongs there. */
static void fill_frames(const struct sea_run *run, struct sea_frame *lowest)
{
    const uint64_t *at = run->at;
    uint64_t elapsed = run->elapsed;
    int64_t id = run->cursor.next_id, ended = 0;
    for (struct sea_frame *frame = run->cursor.top; frame > lowest; elapsed -= *at >> SEA_DELTA_SHIFT) {
        int64_t takes_id = (int64_t)(*--at & SEA_TAG_BEGIN);
        ended += (int64_t)(*at & SEA_TAG_END) / SEA_TAG_END - takes_id;
        frame[-1] = (struct sea_frame){ id -= takes_id, (int64_t)elapsed, (uint32_t)*at, 0 };
        frame -= ended < 0;
        ended += ended < 0;
    }
    for (struct sea_frame *frame = lowest; frame < run->cursor.top; frame++) {
        frame->ts = sea_segment_ns(&run->segment, (uint64_t)frame->ts);
        frame->label = run->names[sea_short_name(frame->label)] >> SEA_TASK_NAME_SHIFT;
    }
}

/* Returns the first group with a name outside the table or a time outside the segment, or `end`. */
AVX2 static struct group *unpack(const struct sea_run *run, struct group *group, struct group *end)
{
    const __m256i most_ticks = all((int)SEA_MIN(run->segment.span - run->elapsed - 1, (uint64_t)MOST_TICKS));
    const __m256i last_name = all((int)run->name_count - 1), delta_bits = all(((1 << DELTA_BITS) - 1) << 2);
    const __m256i last = all(EIGHT - 1);
    const __m128i *pairs = (const __m128i *)run->at;
    const uint64_t *upcoming = run->upcoming;
    for (__m256i ticks_before = all(0); group < end; group++, pairs += EIGHT / 2, upcoming += EIGHT) {
        __builtin_prefetch(upcoming, 0, 2);
        __m256 first = _mm256_castsi256_ps(_mm256_loadu2_m128i(pairs + 2, pairs));
        __m256 second = _mm256_castsi256_ps(_mm256_loadu2_m128i(pairs + 3, pairs + 1));
        __m256i low = _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0x88));
        __m256i high = _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0xdd));
        __m256i name = _mm256_andnot_si256(has_tag(low, SEA_TAG_OTHER), _mm256_srli_epi32(low, SEA_TASK_NAME_SHIFT));
        __m256i ticks = _mm256_add_epi32(running_sums(_mm256_srli_epi32(high, SEA_DELTA_SHIFT - 32)), ticks_before);
        __m256i wrong = _mm256_or_si256(_mm256_cmpgt_epi32(name, last_name), _mm256_cmpgt_epi32(ticks, most_ticks));
        if (_mm256_movemask_epi8(wrong) || !_mm256_testc_si256(delta_bits, high))
            break;
        store(group->lower_halves, low);
        store(group->names, name);
        store(group->ticks, ticks);
        ticks_before = _mm256_permutevar8x32_epi32(ticks, last);
    }
    return group;
}

AVX2 static void find_times(const struct sea_run *run, struct group *group, const struct group *end)
{
    const uint64_t slope = run->segment.slope;
    const struct line line = {
        _mm256_set1_epi64x((int64_t)(slope >> SLOPE_HALF_BITS)),
        _mm256_set1_epi64x((int64_t)(slope % (1 << SLOPE_HALF_BITS))),
        _mm256_set1_epi64x((int64_t)(run->elapsed * slope % (UINT64_C(1) << SEA_SLOPE_SHIFT))),
    };
    const __m256i turn = _mm256_setr_epi32(7, 0, 1, 2, 3, 4, 5, 6);
    for (__m256i ns_before = all(0); group < end; group++) {
        __m256i ns = to_ns(&line, load(group->ticks)), ns_turned = _mm256_permutevar8x32_epi32(ns, turn);
        store(group->times, _mm256_sub_epi32(ns, _mm256_blend_epi32(ns_turned, ns_before, 1)));
        ns_before = ns_turned;
    }
}

AVX2 static void write_eights(struct sea_run *run, size_t most)
{
    struct group groups[SEA_LONGEST_RUN / EIGHT];
    struct group *group = groups, *end = unpack(run, groups, groups + SEA_MIN(most, SEA_COUNT(groups)));
    find_times(run, groups, end);
    const sea_task_name *names = run->names;
    struct sea_track_cursor cursor = run->cursor;
    ptrdiff_t depth = cursor.top - cursor.floor, lowest = depth;
    for (; group < end; group++) {
        __m256i low = load(group->lower_halves), found = look_up(names, group->names);
        __m256i is_other = has_tag(low, SEA_TAG_OTHER);
        __m256i label = _mm256_slli_epi32(_mm256_srli_epi32(found, SEA_TASK_NAME_SHIFT), SEA_OP_BITS);
        __m256i begin = _mm256_and_si256(has_tag(low, SEA_TAG_BEGIN), _mm256_or_si256(label, all(SEA_OP_BEGIN)));
        __m256i differences = _mm256_xor_si256(found, _mm256_or_si256(low, all(SEA_TAG_MASK)));
        unsigned lower = signs(_mm256_slli_epi32(low, 31)), upper = signs(_mm256_slli_epi32(low, 30));
        unsigned first = (lower & 0x0f) | (upper << 4 & 0xf0), second = lower >> 4 | (upper & 0xf0);
        ptrdiff_t middle = depth + depth_changes[first].net;
        ptrdiff_t dip = SEA_MIN(depth + depth_changes[first].lowest, middle + depth_changes[second].lowest);
        if (!_mm256_testz_si256(_mm256_andnot_si256(is_other, differences), all(SEA_TASK_NAME_CHECK)) ||
            (lower | upper) != 0xff || dip < 0)
            break;
        store(group->ops, _mm256_blendv_epi8(begin, _mm256_srli_epi32(low, SEA_OTHER_OP_SHIFT), is_other));
        lowest = SEA_MIN(lowest, dip);
        depth = middle + depth_changes[second].net;
        cursor.next_id += __builtin_popcount(lower);
    }
    if (group == groups)
        return;
    for (const struct group *each = groups; each < group; each++)
        put_group(&cursor, each);

    cursor.top = cursor.floor + depth;
    run->elapsed += group[-1].ticks[EIGHT - 1];
    cursor.last_ts = sea_segment_ns(&run->segment, run->elapsed);
    run->cursor = cursor;
    run->at += (group - groups) * EIGHT;
    fill_frames(run, cursor.floor + lowest);
}

void sea_run_write_eights(struct sea_run *run, const uint64_t *end)
{
    static bool is_set_up, has_avx2; /* the event loop is the only caller */
    if (!is_set_up) {
        has_avx2 = set_up();
        is_set_up = true;
    }
    if (has_avx2 && end - run->at >= EIGHT && !(run->segment.slope >> SLOPE_BITS))
        write_eights(run, (size_t)(end - run->at) / EIGHT);
}

#else

void sea_run_write_eights(struct sea_run *run, const uint64_t *end)
{
    (void)run;
    (void)end;
}

#endif
