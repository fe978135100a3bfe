#include "storage/chunk.h"

#include "base/memory.h"

#include <zstd.h>

struct sea_batch_scratch {
    ZSTD_DCtx *context;
    uint8_t *columns[SEA_COLUMN_COUNT];
    uint8_t **late_notes;
    uint32_t *open;       /* indexes of the slices that are open, outermost first */
    uint32_t *last_notes; /* for each event */
    struct sea_forecast forecast;
};

/* Reading past the end gives zeros and sets the flag, so callers check once. */
struct cursor {
    const uint8_t *at, *end;
    bool is_broken;
};

SEA_HOT uint64_t get_varint(struct cursor *in)
{
    if (__builtin_expect(in->at < in->end && *in->at < 0x80, 1))
        return *in->at++;
    uint64_t value = 0;
    for (unsigned shift = 0; in->at < in->end && shift < 64; shift += 7) {
        uint8_t byte = *in->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    in->is_broken = true;
    return 0;
}

static const uint8_t *get_bytes(struct cursor *in, uint64_t size)
{
    if (size > (size_t)(in->end - in->at)) {
        in->is_broken = true;
        return NULL;
    }
    in->at += size;
    return in->at - size;
}

static int64_t unzigzag(uint64_t value)
{
    return (int64_t)(value >> 1 ^ -(value & 1));
}

static int64_t wrapping_minus(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

static bool is_time(int64_t ts)
{
    return ts >= -SEA_MAX_TIME && ts <= SEA_MAX_TIME;
}

static int64_t get_reference(struct cursor *in, int64_t from)
{
    uint64_t value = get_varint(in);
    return value ? wrapping_minus(from, unzigzag(value - 1)) : 0;
}

static struct sea_value get_value(struct cursor *in)
{
    uint64_t type = get_varint(in);
    in->is_broken |= type > SEA_BLOB;
    if (type == SEA_NULL || type > SEA_BLOB)
        return (struct sea_value){ SEA_NULL };
    struct sea_value value = { (enum sea_value_type)type, .bits = get_varint(in) };
    if (type == SEA_INT) {
        value.integer = unzigzag(value.bits);
    } else if (type == SEA_REAL) {
        value.bits = __builtin_bswap64(value.bits);
    } else if (type == SEA_TEXT || type == SEA_BLOB) {
        uint64_t bytes = value.bits;
        value.bytes = (uint32_t)bytes;
        value.text = (const char *)get_bytes(in, bytes);
    }
    return value;
}

/* Reads one note and hangs it on its event, whose id replaces *id. */
static bool add_note(struct sea_batch *batch, struct cursor *in, int64_t *id)
{
    uint64_t head = get_varint(in);
    *id = wrapping_minus(*id, -unzigzag(head >> 3));
    uint64_t index = (uint64_t)wrapping_minus(*id, batch->first_id);
    if (index >= arrlenu(batch->events) || (head & 7) > SEA_NOTE_PARENT)
        return false;
    struct sea_event *event = &batch->events[index];
    struct sea_note note = { .type = (enum sea_note_type)(head & 7) };
    if (note.type == SEA_NOTE_PARENT) {
        event->parent_id = get_reference(in, *id);
        return !in->is_broken;
    }

    note.label = (uint32_t)get_varint(in);
    if (note.type == SEA_NOTE_ARG) {
        note.element = (uint32_t)get_varint(in);
        note.value = get_value(in);
    } else {
        uint64_t flags = get_varint(in);
        note.from = (struct sea_anchor){ get_reference(in, *id), 0, flags & 1 };
        note.to = (struct sea_anchor){ *id, unzigzag(get_varint(in)), flags & 2 };
        note.from.ts = wrapping_minus(note.to.ts, unzigzag(get_varint(in)));
        in->is_broken |= !is_time(note.from.ts) || !is_time(note.to.ts);
    }
    if (in->is_broken)
        return false;

    arrput(batch->notes, note);
    arrsetlen(batch->scratch->last_notes, arrlenu(batch->events));
    uint32_t number = (uint32_t)arrlenu(batch->notes), *last = &batch->scratch->last_notes[index];
    *(event->first_note ? &batch->notes[*last - 1].next : &event->first_note) = number;
    *last = number;
    return true;
}

static bool unpack(struct sea_batch_scratch *scratch, struct sea_bytes data, struct cursor *columns)
{
    if (!data.size || *data.at >> SEA_COLUMN_COUNT)
        return false;
    unsigned present = *data.at;
    const uint8_t *at = data.at + 1, *end = data.at + data.size;
    for (size_t i = 0; i < SEA_COLUMN_COUNT; i++) {
        columns[i] = (struct cursor){ 0 };
        if (!(present & 1U << i))
            continue;
        size_t packed = ZSTD_findFrameCompressedSize(at, (size_t)(end - at));
        unsigned long long size = ZSTD_getFrameContentSize(at, (size_t)(end - at));
        if (ZSTD_isError(packed) || !size || size > SEA_MAX_COLUMN_BYTES)
            return false;
        arrsetlen(scratch->columns[i], size);
        if (ZSTD_decompressDCtx(scratch->context, scratch->columns[i], size, at, packed) != size)
            return false;
        columns[i] = (struct cursor){ scratch->columns[i], scratch->columns[i] + size, false };
        at += packed;
    }
    return at == end;
}

static void read_span(struct sea_batch *batch, struct sea_event *event, int64_t id, struct cursor *columns)
{
    struct cursor *details = &columns[SEA_DETAILS];
    event->track = (uint32_t)get_varint(details);
    event->depth = (uint32_t)get_varint(details);
    event->parent_id = get_reference(details, id);
    uint64_t word = 0;
    const uint8_t *bytes = get_bytes(&columns[SEA_DURATIONS], sizeof(word));
    if (bytes)
        memcpy(&word, bytes, sizeof(word));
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
                       struct cursor *columns)
{
    struct cursor *details = &columns[SEA_DETAILS];
    if (op == SEA_OP_INSTANT) {
        event->type = SEA_INSTANT;
    } else if (op == SEA_OP_COUNTER) {
        event->type = SEA_COUNTER;
        event->track = (uint32_t)get_varint(details);
        struct sea_value value = get_value(details);
        event->value_type = (uint8_t)value.type;
        event->bits = value.bits;
        return value.type >= SEA_INT && value.type <= SEA_REAL;
    } else if (op == SEA_OP_SPAN) {
        read_span(batch, event, id, columns);
    } else if (op == SEA_OP_HEAP) {
        event->type = SEA_HEAP;
        event->change = unzigzag(get_varint(details));
        event->parent_id = get_reference(details, id);
        event->depth = (uint32_t)arrlenu(batch->heap);
        struct sea_heap_detail detail = { .address = get_varint(details) };
        detail.stack = (uint32_t)get_varint(details);
        arrput(batch->heap, detail);
    }
    return op <= SEA_OP_HEAP;
}

static void read_state(struct sea_event *event, struct sea_kernel_detail *detail, uint32_t operand, struct cursor *ops)
{
    uint8_t outcome = operand >> SEA_STATE_OUTCOME_SHIFT & ((1 << SEA_STATE_BITS) - 1);
    detail->state = operand & ((1 << SEA_STATE_BITS) - 1);
    if (detail->state <= SEA_RUNNABLE)
        detail->peer = (uint32_t)get_varint(ops);
    if (detail->state == SEA_RUNNING) {
        detail->priority = (int16_t)unzigzag(get_varint(ops));
        detail->end_state = outcome;
        detail->takes_over = operand & SEA_STATE_TAKES_OVER;
        detail->hands_over = operand & SEA_STATE_HANDS_OVER;
    } else {
        detail->cause = outcome;
    }
    ops->is_broken |= detail->state == SEA_UNKNOWN_STATE || detail->state >= SEA_DEAD || detail->end_state > SEA_DEAD ||
                      detail->cause > SEA_PREEMPTED;
    event->type = detail->state == SEA_RUNNING ? SEA_SCHED : SEA_OFF_CPU;
    event->incomplete = operand >> SEA_STATE_INCOMPLETE_SHIFT & (SEA_NO_BEGIN | SEA_NO_END);
}

/* The event comes with the time of the op before and, as its label, the operand. `elapsed` is from the times column.
 * Returns the cursor past the op. */
static struct cursor read_kernel(struct sea_batch *batch, struct sea_event *event, uint64_t elapsed, struct cursor ops)
{
    uint32_t operand = event->label;
    uint64_t cpu = get_varint(&ops), dur = 0;
    struct sea_kernel_detail detail = { .cpu = (uint16_t)cpu };
    if (!event->ts)
        batch->scratch->forecast = (struct sea_forecast){ 0 };
    event->type = SEA_KERNEL;
    event->label = operand ? 0 : (uint32_t)(get_varint(&ops) >> SEA_OP_BITS);
    if (operand) {
        read_state(event, &detail, operand, &ops);
        if (operand & SEA_STATE_IS_PREDICTED) {
            uint64_t *forecast = sea_forecast_for(&batch->scratch->forecast, &detail);
            elapsed = *forecast + (uint64_t)unzigzag(elapsed);
            *forecast = sea_next_forecast(*forecast, elapsed);
        }
        dur = operand & SEA_STATE_HAS_DURATION ? get_varint(&ops) : elapsed;
    }
    int64_t end_ts = (int64_t)((uint64_t)event->ts + elapsed);
    ops.is_broken |= cpu >= SEA_MAX_CPUS || !is_time(end_ts) || dur > (uint64_t)(end_ts + SEA_MAX_TIME);
    event->dur = ops.is_broken ? 0 : (int64_t)dur;
    event->ts = ops.is_broken ? 0 : end_ts - event->dur;
    event->depth = (uint32_t)arrlenu(batch->kernel);
    arrput(batch->kernel, detail);
    return ops;
}

static bool read_events(const struct sea_chunk_header *header, struct cursor *columns, struct sea_batch *batch)
{
    struct cursor ops = columns[SEA_OPS], times = columns[SEA_TIMES];
    struct sea_event *events = batch->events;
    uint32_t *open = batch->scratch->open, open_count = 0, count = 0, outer_depth = header->depth;
    uint32_t track = sea_track_of(header->first_id);
    int64_t outer_id = header->parent_id, first_id = header->first_id, ts = 0;

    while (ops.at < ops.end) {
        uint64_t word = get_varint(&ops);
        unsigned op = word & ((1 << SEA_OP_BITS) - 1);
        uint64_t elapsed = get_varint(&times);
        if (op == SEA_OP_KERNEL && count < header->events) {
            struct sea_event *event = &events[count++];
            *event = (struct sea_event){ .ts = ts, .label = (uint32_t)(word >> SEA_OP_BITS), .track = track };
            ops = read_kernel(batch, event, elapsed, ops);
            ts = event->ts + event->dur;
            continue;
        }
        ts = (int64_t)((uint64_t)ts + elapsed);
        if (!is_time(ts))
            return false;
        if (op == SEA_OP_END) {
            if (open_count) {
                struct sea_event *slice = &events[open[--open_count]];
                slice->dur = SEA_MAX(ts - slice->ts, 0);
                slice->incomplete |= (uint8_t)(word >> SEA_OP_BITS) & SEA_NO_END;
            } else if (outer_depth--) {
                outer_id = get_reference(&columns[SEA_DETAILS], first_id);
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

static void drop_late_notes(struct sea_batch_scratch *scratch)
{
    SEA_EACH(note, scratch->late_notes)
        free(*note);
    arrfree(scratch->late_notes);
}

int sea_chunk_decode(const struct sea_chunk_header *header_untrusted, struct sea_bytes data_untrusted,
                     struct sea_batch *batch, struct sea_error *error)
{
    if (!batch->scratch) {
        batch->scratch = SEA_NEW(struct sea_batch_scratch);
        batch->scratch->context = ZSTD_createDCtx();
    }
    drop_late_notes(batch->scratch);
    sea_array_clear(batch->notes);
    sea_array_clear(batch->heap);
    sea_array_clear(batch->kernel);
    batch->scratch->forecast = (struct sea_forecast){ 0 };
    sea_array_clear(batch->unended);

    struct cursor columns[SEA_COLUMN_COUNT];
    int64_t id = batch->first_id = header_untrusted->first_id;
    bool whole = header_untrusted->events <= SEA_MAX_CHUNK_EVENTS && id >= 0 &&
                 id <= INT64_MAX - SEA_MAX_CHUNK_EVENTS && batch->scratch->context &&
                 unpack(batch->scratch, data_untrusted, columns);
    if (whole) {
        arrsetlen(batch->events, header_untrusted->events);
        arrsetlen(batch->scratch->open, header_untrusted->events);
        whole = read_events(header_untrusted, columns, batch);
    }
    while (whole && columns[SEA_NOTES].at < columns[SEA_NOTES].end)
        whole = add_note(batch, &columns[SEA_NOTES], &id);
    if (whole)
        return 0;
    sea_array_clear(batch->events);
    return sea_fail(error, "a chunk of events is damaged");
}

int sea_batch_add_late_note(struct sea_batch *batch, int64_t id, struct sea_bytes data_untrusted,
                            struct sea_error *error)
{
    uint8_t *copy = sea_zalloc(data_untrusted.size);
    arrput(batch->scratch->late_notes, copy);
    if (data_untrusted.size)
        memcpy(copy, data_untrusted.at, data_untrusted.size);
    if (!add_note(batch, &(struct cursor){ copy, copy + data_untrusted.size, false }, &id))
        return sea_fail(error, "a note on an event is damaged");
    return 0;
}

void sea_batch_release(struct sea_batch *batch)
{
    struct sea_batch_scratch *scratch = batch->scratch;
    if (scratch) {
        ZSTD_freeDCtx(scratch->context);
        for (size_t i = 0; i < SEA_COLUMN_COUNT; i++)
            arrfree(scratch->columns[i]);
        drop_late_notes(scratch);
        arrfree(scratch->open);
        arrfree(scratch->last_notes);
        free(scratch);
    }
    arrfree(batch->events);
    arrfree(batch->notes);
    arrfree(batch->heap);
    arrfree(batch->kernel);
    arrfree(batch->unended);
    *batch = (struct sea_batch){ 0 };
}
