#include "daemon/producers/ingest/slices/slices.h"

/* Whether the next record is a begin or an end is hard to predict in real programs, so nothing branches on that. */
void sea_run_write(struct sea_run *run, const uint64_t *end)
{
    const struct sea_segment segment = run->segment;
    const sea_task_name *names = run->names;
    const uint32_t name_count = run->name_count;
    const uint64_t *at = run->at;
    struct sea_track_cursor cursor = run->cursor;
    uint64_t elapsed = run->elapsed;
    for (; at < end; at++) {
        uint64_t word = *at, next = elapsed + (word >> SEA_DELTA_SHIFT);
        uint32_t takes_id = word & SEA_TAG_BEGIN, closes = (word & SEA_TAG_END) / SEA_TAG_END;
        uint32_t other = -(takes_id & closes), name = sea_short_name(word) & ~other;
        if (__builtin_expect(!(word & SEA_TAG_MASK) || next >= segment.span || name >= name_count, 0) ||
            __builtin_expect(((names[name] ^ (word | SEA_TAG_MASK)) & SEA_TASK_NAME_CHECK & ~other) != 0, 0))
            break;
        uint32_t begin = (names[name] >> SEA_TASK_NAME_SHIFT << SEA_OP_BITS | SEA_OP_BEGIN) & (closes - 1);
        uint32_t op = begin | ((uint32_t)word >> SEA_OTHER_OP_SHIFT & other);
        if (!sea_track_cursor_step(&cursor, sea_segment_ns(&segment, next), op, takes_id, (int)(takes_id - closes)))
            break;
        elapsed = next;
    }
    run->at = at;
    run->cursor = cursor;
    run->elapsed = elapsed;
}
