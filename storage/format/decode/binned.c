#include "storage/format/decode/binned.h"

#include "storage/format/binned.h"
#include "storage/format/kernel_op.h"

struct bin {
    uint64_t start, offset_mask;
    unsigned offset_bits;
};

struct group {
    size_t first_bin, bin_count, events, offset_bytes;
    struct sea_cursor bins;
    const uint8_t *offsets;
    size_t used_bits;
};

struct tables {
    struct distinct_op {
        struct sea_kernel_op op;
        size_t group, successor;
    } * ops; /* the first is a placeholder */
    struct group *groups;
    struct bin *bins;
    struct sea_cursor order, durations;
};

/* A count that is too large breaks the cursor. */
static size_t get_count(struct sea_cursor *in, size_t most)
{
    uint64_t count = sea_get_varint(in);
    in->is_broken |= count > most;
    return in->is_broken ? 0 : count;
}

static struct group get_group(struct sea_cursor *in, size_t most_events, struct bin **bins)
{
    struct group group = { arrlenu(*bins), .events = get_count(in, most_events) };
    uint64_t time = 0;
    for (size_t left = get_count(in, group.events); left; left--)
        arrput(*bins, ((struct bin){ time += sea_get_varint(in) }));
    for (size_t left = get_count(in, group.events); left; left--) {
        unsigned range = sea_get_u8(in) % SEA_RANGES, bits = sea_range_offset_bits(range);
        arrput(*bins, ((struct bin){ sea_range_start(range), (UINT64_C(1) << bits) - 1, bits }));
    }
    group.bin_count = arrlenu(*bins) - group.first_bin;
    group.offset_bytes = get_count(in, SEA_MAX_COLUMN_BYTES);
    return group;
}

static bool read_tables(struct tables *tables, struct sea_cursor in, size_t events)
{
    size_t needed_groups = 0, ungrouped = events;
    arrput(tables->ops, (struct distinct_op){ 0 });
    for (size_t left = get_count(&in, events); left; left--) {
        struct distinct_op distinct = { sea_get_only_kernel_op(&in) };
        distinct.group = get_count(&in, events);
        needed_groups = SEA_MAX(needed_groups, distinct.group + 1);
        arrput(tables->ops, distinct);
    }
    for (size_t left = get_count(&in, events); left; left--) {
        struct group group = get_group(&in, ungrouped, &tables->bins);
        ungrouped -= group.events;
        arrput(tables->groups, group);
    }
    uint64_t order_bytes = sea_get_varint(&in), duration_bytes = sea_get_varint(&in);
    tables->order = sea_cursor_of(sea_get_bytes(&in, order_bytes));
    tables->durations = sea_cursor_of(sea_get_bytes(&in, duration_bytes));
    SEA_EACH(group, tables->groups) {
        group->offsets = in.at;
        sea_get_bytes(&in, group->offset_bytes);
    }
    SEA_EACH(group, tables->groups)
        group->bins = sea_cursor_of(sea_get_bytes(&in, group->events));
    return !in.is_broken && !sea_cursor_left(&in) && !ungrouped && needed_groups <= arrlenu(tables->groups);
}

SEA_HOT bool take_time(struct group *group, const struct bin *bins, uint64_t *time)
{
    if (!sea_cursor_left(&group->bins) || *group->bins.at >= group->bin_count)
        return false;
    const struct bin *bin = &bins[group->first_bin + *group->bins.at++];
    const uint8_t *at = group->offsets + group->used_bits / 8;
    unsigned skipped = group->used_bits % 8;
    uint64_t bits = sea_number_at(at, sizeof(bits)) >> skipped | (uint64_t)at[sizeof(bits)] << 1 << (63 - skipped);
    *time = bin->start + (bits & bin->offset_mask);
    return (group->used_bits += bin->offset_bits) <= 8 * group->offset_bytes;
}

static bool read_events(const struct sea_chunk_header *header, struct tables *tables, struct sea_batch *batch)
{
    arrsetlen(batch->events, header->events);
    arrsetlen(batch->kernel, header->events);
    uint64_t ts = 0, state_end_ts = 0, expected_in_a_row = sea_get_varint(&tables->order);
    size_t previous = 0, newest = 0;
    for (uint32_t i = 0; i < header->events; i++) {
        size_t number = tables->ops[previous].successor;
        if (!expected_in_a_row--) {
            number = get_count(&tables->order, newest);
            tables->ops[previous].successor = number = number ? number : ++newest;
            expected_in_a_row = sea_get_varint(&tables->order);
        }
        uint64_t elapsed;
        if (!number || number >= arrlenu(tables->ops) ||
            !take_time(&tables->groups[tables->ops[number].group], tables->bins, &elapsed))
            return false;
        const struct sea_kernel_op *op = &tables->ops[previous = number].op;
        uint64_t dur = op->operand ? elapsed : 0;
        ts += elapsed;
        if (op->operand & SEA_STATE_HAS_DURATION)
            dur = ts - state_end_ts + (uint64_t)sea_unzigzag(sea_get_varint(&tables->durations));
        state_end_ts = op->operand ? ts : state_end_ts;
        batch->kernel[i] = op->detail;
        batch->events[i] = (struct sea_event){ .track = sea_track_of(header->first_id), .detail = i };
        if (!sea_fill_kernel_event(&batch->events[i], op, (int64_t)ts, dur))
            return false;
    }
    return !tables->order.is_broken && !tables->durations.is_broken;
}

bool sea_decode_binned(const struct sea_chunk_header *header, struct sea_cursor column, struct sea_batch *batch)
{
    struct tables tables = { 0 };
    bool is_sound = read_tables(&tables, column, header->events) && read_events(header, &tables, batch);
    arrfree(tables.ops);
    arrfree(tables.groups);
    arrfree(tables.bins);
    return is_sound;
}
