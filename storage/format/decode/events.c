/* From the columns of ops and times to events, with the begins and ends of nested slices paired. */
#include "storage/format/decode/decode.h"

static void read_span(struct sea_batch *batch, struct sea_event *event, int64_t id, struct sea_cursor *columns)
{
    struct sea_cursor *details = &columns[SEA_DETAILS];
    event->track = (uint32_t)sea_get_varint(details);
    event->depth = (uint32_t)sea_get_varint(details);
    event->parent_id = sea_get_reference(details, id);
    uint64_t word = sea_get_u64(&columns[SEA_DURATIONS]);
    if (word == SEA_DURATION_ELSEWHERE) {
        event->incomplete = SEA_NO_END;
        arrput(batch->unended, (uint32_t)(id - batch->first_id));
    } else {
        event->dur = (int64_t)(word >> 2);
        event->incomplete = word & 3;
    }
}

/* Fills in whatever is not a nested slice. */
static bool read_other(struct sea_batch *batch, struct sea_event *event, int64_t id, unsigned op,
                       struct sea_cursor *columns)
{
    struct sea_cursor *details = &columns[SEA_DETAILS];
    if (op == SEA_OP_INSTANT) {
        event->type = SEA_INSTANT;
    } else if (op == SEA_OP_COUNTER) {
        event->type = SEA_COUNTER;
        event->track = (uint32_t)sea_get_varint(details);
        struct sea_value value = sea_get_value(details);
        event->value_type = (uint8_t)value.type;
        event->bits = value.bits;
        return value.type >= SEA_INT && value.type <= SEA_REAL;
    } else if (op == SEA_OP_SPAN) {
        read_span(batch, event, id, columns);
    } else if (op == SEA_OP_HEAP) {
        event->type = SEA_HEAP;
        event->change = sea_unzigzag(sea_get_varint(details));
        event->parent_id = sea_get_reference(details, id);
        event->detail = (uint32_t)arrlenu(batch->heap);
        struct sea_heap_detail detail = { .address = sea_get_varint(details) };
        detail.stack = (uint32_t)sea_get_varint(details);
        arrput(batch->heap, detail);
    }
    return op <= SEA_OP_HEAP;
}

bool sea_decode_events(const struct sea_chunk_header *header, struct sea_cursor *columns, struct sea_batch *batch)
{
    arrsetlen(batch->events, header->events);
    arrsetlen(batch->scratch->open, header->events);
    struct sea_cursor ops = columns[SEA_OPS], times = columns[SEA_TIMES];
    struct sea_event *events = batch->events;
    uint32_t *open = batch->scratch->open, open_count = 0, count = 0, outer_depth = header->depth;
    uint32_t track = sea_track_of(header->first_id);
    int64_t outer_id = header->parent_id, first_id = header->first_id, ts = 0;

    while (ops.at < ops.end) {
        uint64_t word = sea_get_varint(&ops);
        unsigned op = word & ((1 << SEA_OP_BITS) - 1);
        uint64_t elapsed = sea_get_varint(&times);
        if (op == SEA_OP_KERNEL && count < header->events) {
            struct sea_event *event = &events[count++];
            *event = (struct sea_event){ .ts = ts, .label = (uint32_t)(word >> SEA_OP_BITS), .track = track };
            ops = sea_decode_kernel_op(batch, event, elapsed, ops);
            ts = event->ts + event->dur;
            continue;
        }
        ts = (int64_t)((uint64_t)ts + elapsed);
        if (!sea_is_time(ts))
            return false;
        if (op == SEA_OP_END) {
            if (open_count) {
                struct sea_event *slice = &events[open[--open_count]];
                slice->dur = SEA_MAX(ts - slice->ts, 0);
                slice->incomplete |= (uint8_t)(word >> SEA_OP_BITS) & SEA_NO_END;
            } else if (outer_depth--) {
                outer_id = sea_get_reference(&columns[SEA_DETAILS], first_id);
            } else {
                return false;
            }
            continue;
        }
        if (count == header->events)
            return false;
        struct sea_event *event = &events[count];
        *event = (struct sea_event){
            .ts = ts,
            .parent_id = open_count ? first_id + open[open_count - 1] : outer_id,
            .label = (uint32_t)(word >> SEA_OP_BITS),
            .track = track,
            .depth = outer_depth + open_count,
            .incomplete = op == SEA_OP_BEGIN_UNSEEN ? SEA_NO_BEGIN : 0,
        };
        if (op <= SEA_OP_BEGIN_UNSEEN)
            open[open_count++] = count;
        else if (!read_other(batch, event, first_id + count, op, columns))
            return false;
        count++;
    }
    for (uint32_t i = 0; i < open_count; i++) {
        events[open[i]].incomplete |= SEA_NO_END;
        arrput(batch->unended, open[i]);
    }
    return count == header->events && !ops.is_broken && !times.is_broken && !columns[SEA_DETAILS].is_broken &&
           !columns[SEA_DURATIONS].is_broken;
}
