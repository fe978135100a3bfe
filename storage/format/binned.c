#include "storage/format/binned.h"

#include "base/buffer.h"
#include "base/map.h"
#include "base/number_map.h"
#include "storage/format/kernel_op.h"

enum {
    LEAST_GROUP_EVENTS = 128, /* smaller groups share the first one's bins */
    LEAST_FREQUENT = 3,       /* a time that is rarer would not pay for a bin of its own */
    MOST_SLOT_BITS = 12,
};

struct distinct_op {
    struct sea_kernel_op op;
    struct sea_bytes bytes;
    uint32_t successor; /* the op that followed it last time */
    uint32_t events, group;
};

struct group {
    uint32_t events;
    uint64_t *end; /* of its times so far */
};

/* Counts a time that hashes here. Two times wear each other's count down, so that the more frequent one stays. */
struct slot {
    uint64_t time;
    uint32_t count, bin;
};

struct binning {
    struct distinct_op *ops; /* the first is a placeholder */
    struct event {
        uint64_t elapsed;
        uint32_t op;
    } * events;
    size_t event_count;
    struct group *groups;
    struct slot *slots;
    char *tables, *order, *durations, *offsets;
};

static void put_number(char **out, uint64_t number)
{
    sea_append_end(out, sea_put_varint(sea_append_begin(out, SEA_MAX_VARINT), number));
}

static uint32_t take_unexpected_op(struct binning *binning, struct sea_map *known, struct sea_cursor *ops)
{
    const uint8_t *start = ops->at;
    struct distinct_op fresh = { sea_get_only_kernel_op(ops) };
    fresh.bytes = (struct sea_bytes){ start, (size_t)(ops->at - start) };
    uint32_t *number = sea_map_find_or_add(known, start, fresh.bytes.size, sizeof(*number));
    put_number(&binning->order, *number);
    if (!*number) {
        *number = (uint32_t)arrlenu(binning->ops);
        arrput(binning->ops, fresh);
    }
    return *number;
}

SEA_HOT bool starts_with(const struct sea_cursor *in, struct sea_bytes bytes)
{
    if (bytes.size - 1 < sizeof(uint64_t) && sea_cursor_left(in) >= sizeof(uint64_t)) /* `bytes` lie before `in` */
        return !((sea_number_at(in->at, sizeof(uint64_t)) ^ sea_number_at(bytes.at, sizeof(uint64_t)))
                 << (64 - 8 * bytes.size));
    return bytes.size && bytes.size <= sea_cursor_left(in) && memcmp(in->at, bytes.at, bytes.size) == 0;
}

/* A varint with no branch between one byte and two, which a time has about equally often. */
SEA_HOT uint64_t get_time(struct sea_cursor *in)
{
    if (sea_cursor_left(in) < 2 || in->at[0] & in->at[1] & 0x80)
        return sea_get_varint(in);
    unsigned goes_on = in->at[0] >> 7, time = (in->at[0] & 0x7fU) | ((unsigned)in->at[1] << 7 & -goes_on);
    in->at += 1 + goes_on;
    return time;
}

static bool read_events(struct binning *binning, struct sea_cursor ops, struct sea_cursor times, size_t most_ops)
{
    struct sea_map known = { 0 };
    struct sea_forecast forecast;
    uint64_t ts = 0, state_end_ts = 0, expected_in_a_row = 0;
    struct event *event = binning->events = sea_realloc(NULL, (sea_cursor_left(&times) + 1) * sizeof(*event));
    arrput(binning->ops, (struct distinct_op){ 0 });
    for (uint32_t previous = 0; sea_cursor_left(&ops) && sea_cursor_left(&times) && !ops.is_broken; event++) {
        uint32_t number = binning->ops[previous].successor;
        if (starts_with(&ops, binning->ops[number].bytes)) {
            ops.at += binning->ops[number].bytes.size;
            expected_in_a_row++;
        } else {
            struct sea_cursor rest = ops; /* so that `ops` stays in registers */
            put_number(&binning->order, expected_in_a_row);
            number = take_unexpected_op(binning, &known, &rest);
            binning->ops[previous].successor = number;
            expected_in_a_row = 0;
            ops = rest;
            ops.is_broken |= number > most_ops;
        }
        struct distinct_op *distinct = &binning->ops[previous = number];
        const struct sea_kernel_op *op = &distinct->op;
        distinct->events++;
        *event = (struct event){ sea_kernel_op_elapsed(op, &forecast, (int64_t)ts, get_time(&times)), number };
        ts += event->elapsed;
        if (op->operand & SEA_STATE_HAS_DURATION)
            put_number(&binning->durations, sea_zigzag((int64_t)(sea_get_varint(&ops) - (ts - state_end_ts))));
        state_end_ts = op->operand ? ts : state_end_ts;
    }
    put_number(&binning->order, expected_in_a_row);
    binning->event_count = (size_t)(event - binning->events);
    sea_map_clear(&known);
    return !ops.is_broken && !times.is_broken && !sea_cursor_left(&ops) && binning->event_count;
}

/* Ops that differ only in the CPU, the peer or the priority take about as long. */
static void group_ops(struct binning *binning)
{
    struct sea_number_map kinds = { 0 };
    struct kind {
        uint32_t events, group;
    } *list = sea_zalloc(arrlenu(binning->ops) * sizeof(*list));
    struct distinct_op *first = binning->ops + 1, *end = binning->ops + arrlen(binning->ops);
    for (struct distinct_op *each = first; each < end; each++) {
        uint64_t key = (uint64_t)each->op.label << 32 | each->op.operand, kind = sea_number_map_find(&kinds, key);
        each->group = (uint32_t)(kind ? kind : sea_number_map_add(&kinds, key, kinds.count + 1));
        list[each->group].events += each->events;
    }
    arrput(binning->groups, (struct group){ 0 });
    put_number(&binning->tables, (uint64_t)(end - first));
    for (struct distinct_op *each = first; each < end; each++) {
        struct kind *kind = &list[each->group];
        if (!kind->group && kind->events >= LEAST_GROUP_EVENTS) {
            kind->group = (uint32_t)arrlenu(binning->groups);
            arrput(binning->groups, (struct group){ 0 });
        }
        binning->groups[each->group = kind->group].events += each->events;
        sea_append(&binning->tables, each->bytes.at, each->bytes.size);
        put_number(&binning->tables, each->group);
    }
    sea_number_map_clear(&kinds);
    free(list);
}

SEA_HOT struct slot *slot_of(struct slot *slots, unsigned slot_bits, uint64_t time)
{
    return &slots[time * UINT64_C(0x9e3779b97f4a7c15) >> (64 - slot_bits)];
}

static int compare_times(const void *a, const void *b)
{
    const uint64_t *first = a, *second = b;
    return (*first > *second) - (*first < *second);
}

/* Gives the first bins to the most frequent times, at most `room` of them. Returns how many. */
static unsigned put_frequent_times(struct binning *binning, unsigned slot_bits, unsigned room)
{
    struct slot *slots = binning->slots, *end = slots + ((size_t)1 << slot_bits);
    unsigned with_count[UINT8_MAX + 1] = { 0 }, least = UINT8_MAX, count = 0;
    for (const struct slot *slot = slots; slot < end; slot++)
        if (slot->count >= LEAST_FREQUENT)
            with_count[SEA_MIN(slot->count, UINT8_MAX)]++;
    for (unsigned taken = with_count[least]; least > LEAST_FREQUENT && (taken += with_count[least - 1]) <= room;)
        least--;
    uint64_t frequent[SEA_MAX_BINS];
    for (const struct slot *slot = slots; slot < end && count < room; slot++)
        if (slot->count >= least)
            frequent[count++] = slot->time;
    qsort(frequent, count, sizeof(*frequent), compare_times);
    put_number(&binning->tables, count);
    for (unsigned i = 0; i < count; i++) {
        put_number(&binning->tables, frequent[i] - (i ? frequent[i - 1] : 0));
        slot_of(slots, slot_bits, frequent[i])->bin = i + 1;
    }
    return count;
}

struct bit_writer {
    uint8_t *at;
    uint64_t held;
    unsigned held_bits; /* under 8 between calls */
};

/* At most 32 of them. Needs room for 8 bytes. */
SEA_HOT void put_bits(struct bit_writer *out, uint64_t value, unsigned bits)
{
    out->held |= (value & ((UINT64_C(1) << bits) - 1)) << out->held_bits;
    out->held_bits += bits;
    memcpy(out->at, &out->held, sizeof(out->held));
    out->at += out->held_bits / 8;
    out->held >>= out->held_bits & ~7U;
    out->held_bits %= 8;
}

static void put_group(struct binning *binning, const uint64_t *times, uint32_t events, uint8_t *bins)
{
    unsigned slot_bits = SEA_MIN(MOST_SLOT_BITS, 33U - (unsigned)__builtin_clz(events | 1)), room = SEA_MAX_BINS;
    struct slot *slots = memset(binning->slots, 0, sizeof(*slots) << slot_bits);
    bool has_range[SEA_RANGES] = { 0 };
    for (uint32_t i = 0; i < events; i++) {
        struct slot *slot = slot_of(slots, slot_bits, times[i]);
        slot->time = slot->count ? slot->time : times[i];
        slot->count += slot->time == times[i] ? 1 : UINT32_MAX;
        has_range[sea_range_of(times[i])] = true;
    }
    for (unsigned range = 0; range < SEA_RANGES; range++)
        room -= has_range[range];

    put_number(&binning->tables, events);
    unsigned next_bin = put_frequent_times(binning, slot_bits, room);
    uint8_t bin_of_range[SEA_RANGES];
    put_number(&binning->tables, SEA_MAX_BINS - room);
    for (unsigned range = 0; range < SEA_RANGES; range++) {
        bin_of_range[range] = (uint8_t)next_bin;
        next_bin += has_range[range];
        if (has_range[range])
            arrput(binning->tables, (char)range);
    }

    uint8_t *start = sea_append_begin(&binning->offsets, (events + (size_t)1) * sizeof(*times));
    struct bit_writer offsets = { start };
    for (uint32_t i = 0; i < events; i++) {
        const struct slot *slot = slot_of(slots, slot_bits, times[i]);
        unsigned range = sea_range_of(times[i]), is_frequent = -(unsigned)((slot->time == times[i]) & (slot->bin != 0));
        unsigned bits = sea_range_offset_bits(range) & ~is_frequent;
        bins[i] = (uint8_t)(((slot->bin - 1) & is_frequent) | (bin_of_range[range] & ~is_frequent));
        put_bits(&offsets, times[i], SEA_MIN(bits, 32));
        if (bits > 32)
            put_bits(&offsets, times[i] >> 32, bits - 32);
    }
    offsets.at += offsets.held_bits != 0;
    sea_append_end(&binning->offsets, offsets.at);
    put_number(&binning->tables, (uint64_t)(offsets.at - start));
}

static void add_part(struct sea_binned *out, const void *bytes, size_t size)
{
    sea_append(&out->bytes, bytes, size);
    if (size)
        arrput(out->part_ends, arrlenu(out->bytes));
}

static void put_parts(struct binning *binning, struct sea_binned *out)
{
    uint64_t *times = sea_realloc(NULL, binning->event_count * sizeof(*times));
    uint8_t *bins = sea_realloc(NULL, binning->event_count);
    size_t before = 0;
    SEA_EACH(group, binning->groups) {
        group->end = times + before;
        before += group->events;
    }
    for (const struct event *event = binning->events, *end = event + binning->event_count; event < end; event++)
        *binning->groups[binning->ops[event->op].group].end++ = event->elapsed;

    binning->slots = sea_realloc(NULL, sizeof(*binning->slots) << MOST_SLOT_BITS);
    put_number(&binning->tables, arrlenu(binning->groups));
    SEA_EACH(group, binning->groups)
        put_group(binning, group->end - group->events, group->events, bins + (group->end - times) - group->events);
    put_number(&binning->tables, arrlenu(binning->order));
    put_number(&binning->tables, arrlenu(binning->durations));

    const char *parts[] = { binning->tables, binning->order, binning->durations, binning->offsets };
    for (size_t i = 0; i < SEA_COUNT(parts); i++)
        add_part(out, parts[i], arrlenu(parts[i]));
    SEA_EACH(group, binning->groups)
        add_part(out, bins + (group->end - times) - group->events, group->events);
    free(binning->slots);
    free(bins);
    free(times);
}

bool sea_bin_columns(struct sea_bytes ops, struct sea_bytes times, size_t most_ops, struct sea_binned *out)
{
    struct binning binning = { 0 };
    sea_array_clear(out->bytes);
    sea_array_clear(out->part_ends);
    bool is_sound = read_events(&binning, sea_cursor_of(ops), sea_cursor_of(times), most_ops);
    if (is_sound) {
        group_ops(&binning);
        put_parts(&binning, out);
    }
    free(binning.events);
    arrfree(binning.ops);
    arrfree(binning.groups);
    arrfree(binning.tables);
    arrfree(binning.order);
    arrfree(binning.durations);
    arrfree(binning.offsets);
    return is_sound && arrlenu(out->bytes) <= SEA_MAX_COLUMN_BYTES;
}
