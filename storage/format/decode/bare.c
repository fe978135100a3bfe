/* From the columns of ops and times to bare slices. */
#include "storage/format/decode/decode.h"

enum { OP_MASK = (1 << SEA_OP_BITS) - 1, MOST_IN_RUN = SEA_VARINT_BLOCK + SEA_COLUMN_PADDING };

struct decoding {
    struct sea_open_slice *open;
    struct sea_bare_slice *next;
    int64_t ts, level; /* how many of the chunk's own slices are open */
    size_t ordinal;
    uint32_t outer_depth;
};

/* What each op does. An op stops a run if its word has any of the bits in `stops`. */
static const struct {
    int64_t levels[OP_MASK + 1];
    size_t bytes[OP_MASK + 1], events[OP_MASK + 1];
    uint32_t stops[OP_MASK + 1];
} effects = {
    .levels = { [SEA_OP_END] = -1, [SEA_OP_BEGIN] = 1, [SEA_OP_BEGIN_UNSEEN] = 1 },
    .bytes = { [SEA_OP_BEGIN] = sizeof(struct sea_bare_slice), [SEA_OP_BEGIN_UNSEEN] = sizeof(struct sea_bare_slice) },
    .events = { [SEA_OP_BEGIN] = 1,
                [SEA_OP_BEGIN_UNSEEN] = 1,
                [SEA_OP_INSTANT] = 1,
                [SEA_OP_COUNTER] = 1,
                [SEA_OP_HEAP] = 1 },
    .stops = { [SEA_OP_END] = UINT32_MAX, [SEA_OP_SPAN] = UINT32_MAX, [SEA_OP_KERNEL] = UINT32_MAX },
};

/* Takes up to `most` usual ops, and returns how many. Which op comes next cannot be predicted, so each is written both
 * as a begin and as an end, and what was wrong is written over later. */
__attribute__((noinline)) static size_t read_run(struct decoding *decoding, const uint32_t *words,
                                                 const uint32_t *times, size_t most)
{
    struct decoding now = *decoding;
    size_t i = 0;
    for (; i < most; i++) {
        uint32_t word = words[i], op = word & OP_MASK;
        int64_t level = now.level + effects.levels[op];
        if (__builtin_expect(level < 0 || word & effects.stops[op], 0))
            break;
        now.ts += times[i];
        struct sea_open_slice *top = &now.open[now.level];
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the array of slices is never empty */
        top->slice->end_ts = now.next->ts = now.ts;
        now.next->word = word;
        now.next->depth = now.outer_depth + (uint32_t)now.level;
        top[1].slice = now.next;
        top[1].ordinal = now.ordinal;
        now.next = (struct sea_bare_slice *)((char *)now.next + effects.bytes[op]);
        now.ordinal += effects.events[op];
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
            mark_unended(decoding->open[decoding->level].slice);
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
            !sea_is_time(decoding->ts) || decoding->ordinal > events)
            return false;
    }
    return decoding->ordinal == events && !ops.rest.is_broken && !times.rest.is_broken;
}

bool sea_decode_bare(const struct sea_chunk_header *header, const struct sea_cursor *columns,
                     struct sea_batch_scratch *scratch)
{
    size_t room = header->events + MOST_IN_RUN + 1; /* the count is checked after each run */
    arrsetlen(scratch->bare, room);
    arrsetlen(scratch->open_bare, room);
    struct sea_bare_slice outer;
    scratch->open_bare->slice = &outer;
    struct decoding decoding = { scratch->open_bare, scratch->bare, .outer_depth = header->depth };
    bool is_whole = read_ops(&decoding, columns, header->events);
    scratch->open_bare->slice = NULL;
    arrsetlen(scratch->bare, (size_t)(decoding.next - scratch->bare));
    arrsetlen(scratch->open_bare, (size_t)decoding.level + 1);
    for (int64_t level = 1; level <= decoding.level; level++) {
        struct sea_bare_slice *slice = scratch->open_bare[level].slice;
        slice->end_ts = slice->ts;
        mark_unended(slice);
    }
    return is_whole;
}
