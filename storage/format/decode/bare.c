/* From the columns of ops and times to bare slices. */
#include "storage/format/decode/decode.h"

enum { OP_MASK = (1 << SEA_OP_BITS) - 1, MOST_IN_RUN = SEA_VARINT_BLOCK + SEA_COLUMN_PADDING };

struct decoding {
    uint64_t *open, next; /* places */
    struct sea_bare_slice *slices;
    int64_t ts, level; /* how many of the chunk's own slices are open */
    uint32_t outer_depth;
};

#ifdef __x86_64__
#define PREFETCHES_TO_WRITE __attribute__((target("prfchw"))) /* older processors ignore that instruction */
#else
#define PREFETCHES_TO_WRITE
#endif

#define PAST_EVENT (UINT64_C(1) << 32)
#define PAST_SLICE (PAST_EVENT + sizeof(struct sea_bare_slice))

/* What each op does. An op stops a run if its word has any of the bits in `stops`. */
static const struct {
    int64_t levels[OP_MASK + 1];
    uint64_t steps[OP_MASK + 1];
    uint32_t stops[OP_MASK + 1];
} effects = {
    .levels = { [SEA_OP_END] = -1, [SEA_OP_BEGIN] = 1, [SEA_OP_BEGIN_UNSEEN] = 1 },
    .steps = { [SEA_OP_BEGIN] = PAST_SLICE,
               [SEA_OP_BEGIN_UNSEEN] = PAST_SLICE,
               [SEA_OP_INSTANT] = PAST_EVENT,
               [SEA_OP_COUNTER] = PAST_EVENT,
               [SEA_OP_HEAP] = PAST_EVENT },
    .stops = { [SEA_OP_END] = UINT32_MAX, [SEA_OP_SPAN] = UINT32_MAX, [SEA_OP_KERNEL] = UINT32_MAX },
};

/* Takes up to `most` usual ops, and returns how many. Which op comes next cannot be predicted, so each is written both
 * as a begin and as an end, and what was wrong is written over later. */
PREFETCHES_TO_WRITE __attribute__((noinline)) static size_t read_run(struct decoding *decoding, const uint32_t *words,
                                                                     const uint32_t *times, size_t most)
{
    struct decoding now = *decoding;
    size_t i = 0;
#pragma GCC unroll 4
    for (; i < most; i++) {
        uint32_t word = words[i];
        size_t op = word & OP_MASK;
        int64_t level = now.level + effects.levels[op];
        if (__builtin_expect(level < 0, 0) || __builtin_expect((word & effects.stops[op]) != 0, 0))
            break;
        now.ts += times[i];
        struct sea_bare_slice *next = sea_bare_at(now.slices, now.next);
        __builtin_prefetch(next + SEA_BARE_AHEAD, 1);
        sea_bare_at(now.slices, now.open[now.level])->end_ts = next->ts = now.ts;
        next->word = word;
        next->depth = now.outer_depth + (uint32_t)now.level;
        now.open[now.level + 1] = now.next;
        now.next += effects.steps[op];
        now.level = level;
    }
    *decoding = now;
    return i;
}

static void mark_unended(struct sea_bare_slice *slice)
{
    slice->word |= SEA_NO_END << SEA_BARE_INCOMPLETE_SHIFT;
}

/* An op that stopped a run, or that has a varint too long for a block. */
static bool read_rare_op(struct decoding *decoding, uint64_t word, uint64_t elapsed)
{
    decoding->ts = (int64_t)((uint64_t)decoding->ts + elapsed);
    if ((word & OP_MASK) == SEA_OP_END) {
        if (!decoding->level)
            return decoding->outer_depth--;
        if (word >> SEA_OP_BITS & SEA_NO_END)
            mark_unended(sea_bare_at(decoding->slices, decoding->open[decoding->level]));
        word = SEA_OP_END;
    }
    return word <= UINT32_MAX && read_run(decoding, &(uint32_t){ (uint32_t)word }, &(uint32_t){ 0 }, 1);
}

static bool read_ops(struct decoding *decoding, const struct sea_cursor *columns, uint32_t events)
{
    struct sea_varints ops = { columns[SEA_OPS] }, times = { columns[SEA_TIMES] };
    while (ops.taken < ops.count || ops.rest.at < ops.rest.end) {
        uint32_t ops_ready = sea_varints_ready(&ops), times_ready = sea_varints_ready(&times);
        uint32_t taken = (uint32_t)read_run(decoding, ops.block + ops.taken, times.block + times.taken,
                                            SEA_MIN(ops_ready, times_ready));
        ops.taken += taken;
        times.taken += taken;
        if ((!taken && !read_rare_op(decoding, sea_varints_next(&ops), sea_varints_next(&times))) ||
            !sea_is_time(decoding->ts) || sea_ordinal_at(decoding->next) > events)
            return false;
    }
    return sea_ordinal_at(decoding->next) == events && !ops.rest.is_broken && !times.rest.is_broken;
}

bool sea_decode_bare(const struct sea_chunk_header *header, const struct sea_cursor *columns,
                     struct sea_batch_scratch *scratch)
{
    if (header->depth > INT32_MAX) /* a slice's depth must not wrap round */
        return false;
    size_t room = header->events + MOST_IN_RUN + SEA_BARE_AHEAD; /* the count is checked after each run */
    arrsetlen(scratch->bare, room);
    arrsetlen(scratch->open_bare, room);
    *scratch->open_bare = (room - 1) * sizeof(*scratch->bare); /* beyond the real ones */
    struct decoding decoding = { scratch->open_bare, .slices = scratch->bare, .outer_depth = header->depth };
    bool is_whole = read_ops(&decoding, columns, header->events);
    arrsetlen(scratch->bare, (size_t)(sea_bare_at(scratch->bare, decoding.next) - scratch->bare));
    arrsetlen(scratch->open_bare, (size_t)decoding.level + 1);
    for (int64_t level = 1; level <= decoding.level; level++) {
        struct sea_bare_slice *slice = sea_bare_at(scratch->bare, scratch->open_bare[level]);
        slice->end_ts = slice->ts;
        mark_unended(slice);
    }
    return is_whole;
}
