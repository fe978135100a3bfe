/* chunk.h: the encoding of a run of one track's events. docs/internals/session-format.md describes it. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "storage/format/model.h"

enum { SEA_CODEC_COLUMNS = 1, SEA_CODEC_SAMPLES = 2 };

enum sea_column { SEA_OPS, SEA_TIMES, SEA_DETAILS, SEA_DURATIONS, SEA_ANNOTATIONS, SEA_COLUMN_COUNT };

enum sea_op {
    SEA_OP_END, /* the operand is SEA_NO_END or 0; for the others it is a label */
    SEA_OP_BEGIN,
    SEA_OP_BEGIN_UNSEEN,
    SEA_OP_INSTANT,
    SEA_OP_COUNTER,
    SEA_OP_SPAN,
    SEA_OP_HEAP,
    SEA_OP_KERNEL, /* the operand is 0 for a tracepoint, or a thread's state; see sea_put_state() */
    SEA_OP_BITS = 3,
};

enum {
    SEA_MAX_VARINT = 10,
    SEA_MAX_COLUMN_BYTES = 4 << 20,
    SEA_MAX_CHUNK_EVENTS = 1 << 18,
    SEA_MAX_ANNOTATION_BYTES = 8 * SEA_MAX_VARINT, /* text aside */
    SEA_MAX_VALUE_BYTES = 1 << 20,
    SEA_STACK_BLOCK_BYTES = 64 << 10, /* the most in a row of stack_block, before compression */
};

/* In the durations column: the slice outlived its chunk. */
#define SEA_DURATION_ELSEWHERE UINT64_MAX

SEA_HOT uint8_t *sea_put_varint(uint8_t *out, uint64_t value)
{
    while (__builtin_expect(value >= 0x80, 0)) {
        *out++ = (uint8_t)(value | 0x80);
        value >>= 7;
    }
    *out = (uint8_t)value;
    return out + 1;
}

/* A varint with no branch between one byte and two, for numbers that are often either. Always needs room for two. */
SEA_HOT uint8_t *sea_put_varint_evenly(uint8_t *out, uint64_t value)
{
    if (__builtin_expect(value >= 1 << 14, 0))
        return sea_put_varint(out, value);
    uint64_t goes_on = (value + 0x3f80) >> 14;
    uint16_t bytes = (uint16_t)(value + (value & 0x3f80) + (goes_on << 7));
    memcpy(out, &bytes, sizeof(bytes));
    return out + 1 + goes_on;
}

/* The same for up to four bytes, as the length of a program's own numbers is hard to predict. Needs room for four. */
SEA_HOT uint8_t *sea_put_number(uint8_t *out, uint64_t number)
{
    if (number >> 28)
        return sea_put_varint(out, number);
    uint32_t bits = (uint32_t)number;
    bits += (bits & 0xfffc000) * 3;
    bits += bits & 0x3f803f80;
    unsigned more = (31U - (unsigned)__builtin_clz(bits | 1)) / 8;
    bits |= 0x808080U >> (24 - 8 * more);
    memcpy(out, &bits, sizeof(bits));
    return out + 1 + more;
}

SEA_HOT uint64_t sea_zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

/* Another event's id, or none, as seen from event `from`. Near ids take few bytes. */
SEA_HOT uint8_t *sea_put_reference(uint8_t *out, int64_t from, int64_t id)
{
    return sea_put_varint(out, id ? sea_zigzag(from - id) + 1 : 0);
}

/* An annotation's event and type. `previous` is the event of the annotation before it, or the first of the chunk. */
SEA_HOT uint8_t *sea_put_annotation_head(uint8_t *out, int64_t previous, int64_t id, enum sea_annotation_type type)
{
    return sea_put_varint_evenly(out, sea_zigzag(id - previous) << 3 | type);
}

/* All of an argument but its value. */
SEA_HOT uint8_t *sea_put_arg_key(uint8_t *out, int64_t previous, int64_t id, uint32_t label, uint32_t element)
{
    out = sea_put_annotation_head(out, previous, id, SEA_ANNOTATION_ARG);
    return sea_put_varint(sea_put_varint(out, label), element);
}

/* The operand of a state. Its time in the times column is its end. */
enum {
    SEA_STATE_BITS = 3,
    SEA_STATE_OUTCOME_SHIFT = 3, /* the end state, or the cause */
    SEA_STATE_INCOMPLETE_SHIFT = 6,
    SEA_STATE_TAKES_OVER = 1 << 8,
    SEA_STATE_HANDS_OVER = 1 << 9,
    SEA_STATE_HAS_DURATION = 1 << 10, /* without it, the state began at the time of the op before */
    SEA_STATE_IS_PREDICTED = 1 << 11, /* the times column has how far off the forecast was, zigzagged */
    SEA_MAX_KERNEL_OP_BYTES = 25,
};

/* A busy thread's states take about as long each time. Both sides keep this, and zero it where the time of the op
 * before is 0, as at a chunk's start. */
struct sea_forecast {
    uint64_t elapsed[1 << SEA_STATE_BITS];
};

static inline uint64_t *sea_forecast_for(struct sea_forecast *forecast, const struct sea_kernel_detail *detail)
{
    return &forecast->elapsed[detail->cause == SEA_PREEMPTED ? 0 : detail->state];
}

/* It rises slowly, as long ones are mostly outliers. */
static inline uint64_t sea_next_forecast(uint64_t forecast, uint64_t elapsed)
{
    if (!forecast || elapsed < forecast / 2)
        return elapsed;
    uint64_t most = forecast + forecast / 8 + 4;
    return (3 * forecast + (elapsed < most ? elapsed : most) + 2) / 4;
}

/* Each writes a whole op, with all that follows it in the ops column. `flags` say how the times are stored. */
uint8_t *sea_put_state(uint8_t *out, unsigned flags, uint64_t dur, unsigned incomplete,
                       const struct sea_kernel_detail *detail);
uint8_t *sea_put_tracepoint(uint8_t *out, uint32_t label, uint16_t cpu);

uint8_t *sea_put_value(uint8_t *out, const struct sea_value *value);
uint8_t *sea_put_annotation(uint8_t *out, int64_t previous, int64_t id, const struct sea_annotation *annotation);

/* Holds the compressor and the last result. One thread at a time. */
struct sea_packer;
struct sea_packer *sea_packer_new(void);
void sea_packer_free(struct sea_packer *packer);
struct sea_bytes sea_chunk_pack(struct sea_packer *packer, const struct sea_bytes columns[SEA_COLUMN_COUNT]);

/* What a chunk's row says beside its data. */
struct sea_chunk_header {
    int64_t first_id;
    int64_t parent_id; /* the innermost slice open at its start */
    uint32_t depth, events;
};

/* All that a chunk's row has, but for its id, its labels and its data. */
struct sea_chunk_row {
    struct sea_chunk_header header;
    unsigned types, codec;
    int64_t ts, end_ts;
};

static inline unsigned sea_codec_for(unsigned types)
{
    return types & SEA_SAMPLE_TYPES ? SEA_CODEC_SAMPLES : SEA_CODEC_COLUMNS;
}

/* A decoded chunk. The event at index i has the id first_id + i. The arrays are stb_ds arrays, which each decode
 * reuses. */
struct sea_batch {
    int64_t first_id;
    struct sea_event *events;
    struct sea_annotation *annotations;
    struct sea_heap_detail *heap;
    struct sea_kernel_detail *kernel;
    uint32_t *unended; /* slices whose end lies beyond the chunk; they come with SEA_NO_END and no duration */
    struct sea_batch_scratch *scratch;
};

/* Takes any bytes. Text values point into the batch. */
int sea_chunk_decode(const struct sea_chunk_header *header_untrusted, struct sea_bytes data_untrusted,
                     struct sea_batch *batch, struct sea_error *error);
/* Adds an annotation that was written after its event's chunk had closed. */
int sea_batch_add_late_annotation(struct sea_batch *batch, int64_t id, struct sea_bytes data_untrusted,
                                  struct sea_error *error);
void sea_batch_release(struct sea_batch *batch);

static inline const struct sea_annotation *sea_batch_annotation(const struct sea_batch *batch, uint32_t number)
{
    return number ? &batch->annotations[number - 1] : NULL;
}

/* For an event of one of SEA_KERNEL_TYPES. */
static inline const struct sea_kernel_detail *sea_batch_kernel(const struct sea_batch *batch,
                                                               const struct sea_event *event)
{
    return &batch->kernel[event->detail];
}
