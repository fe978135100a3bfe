/* Marks as differences in varints. They come back only from memory or past the cache's checksum, so reading checks
 * nothing. */
#include "analysis/timeline/mark.h"

#include <math.h>

enum {
    SHAPE_MASK = 15,
    INCOMPLETE_SHIFT = 4,
    IS_MERGED = 1 << 6,
    CHANGES_TRACK = 1 << 7,
    MAX_MARK_BYTES = 1 + 8 * SEA_MAX_VARINT + 3 * sizeof(double),
};
_Static_assert(SEA_SHAPE_COUNT <= SHAPE_MASK + 1, "a shape has four bits");

static uint8_t *put_real(uint8_t *out, double real)
{
    return (uint8_t *)memcpy(out, &real, sizeof(real)) + sizeof(real);
}

void sea_marks_pack(void *packed, const struct sea_mark *mark)
{
    struct sea_packed_marks *marks = packed;
    bool is_merged = mark->count > 1, changes_track = mark->track != marks->last_track;
    uint8_t *out = arraddnptr(marks->bytes, MAX_MARK_BYTES);
    *out++ = (uint8_t)(mark->shape | mark->incomplete << INCOMPLETE_SHIFT | (is_merged ? IS_MERGED : 0) |
                       (changes_track ? CHANGES_TRACK : 0));
    if (changes_track)
        out = sea_put_varint(out, mark->track);
    out = sea_put_varint(out, mark->row);
    out = sea_put_varint(out, sea_zigzag(mark->ts - marks->last_ts));
    out = sea_put_varint(out, (uint64_t)(mark->end_ts - mark->ts));
    out = sea_put_varint(out, sea_zigzag(mark->id - marks->last_id));
    out = sea_put_varint(out, mark->label);
    if (is_merged)
        out = sea_put_varint(sea_put_varint(out, mark->count), (uint64_t)mark->longest);
    if (mark->shape == SEA_SHAPE_COUNTER)
        out = put_real(out, mark->last);
    if (mark->shape == SEA_SHAPE_COUNTER && is_merged)
        out = put_real(put_real(out, mark->low), mark->high);
    stbds_header(marks->bytes)->length = (size_t)(out - marks->bytes);
    marks->last_ts = mark->ts;
    marks->last_id = mark->id;
    marks->last_track = mark->track;
}

SEA_HOT uint64_t take(const uint8_t **at)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}

SEA_HOT int64_t take_signed(const uint8_t **at)
{
    uint64_t value = take(at);
    return (int64_t)(value >> 1 ^ -(value & 1));
}

static double take_real(const uint8_t **at)
{
    double real;
    memcpy(&real, *at, sizeof(real));
    *at += sizeof(real);
    return real;
}

void sea_marks_unpack(struct sea_bytes bytes, sea_mark_sink *sink, void *context)
{
    struct sea_mark mark = { 0 };
    for (const uint8_t *at = bytes.at; (size_t)(at - bytes.at) < bytes.size;) {
        unsigned head = *at++;
        mark.shape = head & SHAPE_MASK;
        mark.incomplete = head >> INCOMPLETE_SHIFT & (SEA_NO_BEGIN | SEA_NO_END);
        if (head & CHANGES_TRACK)
            mark.track = (uint32_t)take(&at);
        mark.row = (uint16_t)take(&at);
        mark.ts += take_signed(&at);
        mark.end_ts = mark.ts + (int64_t)take(&at);
        mark.id += take_signed(&at);
        mark.label = (uint32_t)take(&at);
        mark.count = head & IS_MERGED ? take(&at) : 1;
        mark.longest = head & IS_MERGED ? (int64_t)take(&at) : mark.end_ts - mark.ts;
        if (mark.shape == SEA_SHAPE_COUNTER) {
            mark.last = take_real(&at);
            mark.low = head & IS_MERGED ? take_real(&at) : mark.incomplete ? NAN : mark.last;
            mark.high = head & IS_MERGED ? take_real(&at) : mark.low;
        }
        sink(context, &mark);
    }
}
