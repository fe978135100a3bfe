#include "storage/format/chunk.h"

#include "base/memory.h"
#include "storage/format/binned.h"

#include <assert.h>
#define ZSTD_STATIC_LINKING_ONLY /* for the name of one parameter */
#include <zstd.h>

enum { ZSTD_LEVEL = 1, SHORTEST_REPEAT = 7 };

/* How far the search for repeats skips ahead. In noise, such as times, it would take most of the work and save little:
 * with a long stride it finds only long repeats, and leaves the rest to the entropy coder. */
enum { THOROUGH_STRIDE = 0, NOISE_STRIDE = 32, TIMES_STRIDE = 256 };
enum { PROBE_BYTES = 2048, WORTH_A_PROBE_BYTES = 4 * PROBE_BYTES };

struct sea_packer {
    ZSTD_CCtx *context;
    uint8_t *packed;
    struct sea_binned binned;
};

uint8_t *sea_put_value(uint8_t *out, const struct sea_value *value)
{
    *out++ = (uint8_t)value->type;
    switch (value->type) {
    case SEA_NULL:
        return out;
    case SEA_INT:
        return sea_put_number(out, sea_zigzag(value->integer));
    case SEA_REAL:
        /* Round numbers end in zeros, which this moves to where a varint leaves them out. */
        return sea_put_varint(out, __builtin_bswap64(value->bits));
    case SEA_TEXT:
    case SEA_BLOB:
        out = sea_put_varint(out, value->bytes);
        return (uint8_t *)memcpy(out, value->text, value->bytes) + value->bytes;
    default:
        return sea_put_number(out, value->bits);
    }
}

uint8_t *sea_put_annotation(uint8_t *out, int64_t previous, int64_t id, const struct sea_annotation *annotation)
{
    if (annotation->type == SEA_ANNOTATION_ARG)
        return sea_put_value(sea_put_arg_key(out, previous, id, annotation->label, annotation->element),
                             &annotation->value);
    out = sea_put_annotation_head(out, previous, id, annotation->type);
    if (annotation->type == SEA_ANNOTATION_PARENT)
        return sea_put_reference(out, id, annotation->parent_id);
    out = sea_put_varint(out, annotation->label);
    *out++ = (uint8_t)(annotation->from.is_off_thread | annotation->to.is_off_thread << 1);
    out = sea_put_reference(out, id, annotation->from.id);
    out = sea_put_varint(out, sea_zigzag(annotation->to.ts));
    return sea_put_varint(out, sea_zigzag(annotation->to.ts - annotation->from.ts));
}

uint8_t *sea_put_state(uint8_t *out, unsigned flags, uint64_t dur, unsigned incomplete,
                       const struct sea_kernel_detail *detail)
{
    unsigned outcome = detail->state == SEA_RUNNING ? detail->end_state : detail->cause;
    unsigned operand = detail->state | outcome << SEA_STATE_OUTCOME_SHIFT | incomplete << SEA_STATE_INCOMPLETE_SHIFT |
                       (detail->takes_over ? SEA_STATE_TAKES_OVER : 0) |
                       (detail->hands_over ? SEA_STATE_HANDS_OVER : 0) | flags;
    out = sea_put_varint(out, operand << SEA_OP_BITS | SEA_OP_KERNEL);
    out = sea_put_varint(out, detail->cpu);
    if (detail->state <= SEA_RUNNABLE)
        out = sea_put_varint(out, detail->peer);
    if (detail->state == SEA_RUNNING)
        out = sea_put_varint(out, sea_zigzag(detail->priority));
    return flags & SEA_STATE_HAS_DURATION ? sea_put_varint(out, dur) : out;
}

uint8_t *sea_put_tracepoint(uint8_t *out, uint32_t label, uint16_t cpu)
{
    /* The label is spelled as an op, which is how a chunk's index of labels finds it. */
    out = sea_put_varint(sea_put_varint(out, SEA_OP_KERNEL), cpu);
    return sea_put_varint(out, (uint64_t)label << SEA_OP_BITS | SEA_OP_KERNEL);
}

struct sea_packer *sea_packer_new(void)
{
    struct sea_packer *packer = SEA_NEW(struct sea_packer);
    packer->context = ZSTD_createCCtx();
    assert(packer->context);
    ZSTD_CCtx_setParameter(packer->context, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(packer->context, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(packer->context, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
    ZSTD_CCtx_setParameter(packer->context, ZSTD_c_minMatch, SHORTEST_REPEAT);
    return packer;
}

void sea_packer_free(struct sea_packer *packer)
{
    ZSTD_freeCCtx(packer->context);
    arrfree(packer->packed);
    arrfree(packer->binned.bytes);
    arrfree(packer->binned.part_ends);
    free(packer);
}

/* Whether repeats save less than an eighth of a piece from its middle. */
static bool is_noise(ZSTD_CCtx *context, struct sea_bytes bytes)
{
    uint8_t packed[ZSTD_COMPRESSBOUND(PROBE_BYTES)];
    ZSTD_CCtx_setParameter(context, ZSTD_c_targetLength, THOROUGH_STRIDE);
    ZSTD_CCtx_setParameter(context, ZSTD_c_literalCompressionMode, ZSTD_ps_disable);
    size_t size = ZSTD_compress2(context, packed, sizeof(packed), bytes.at + bytes.size / 2, PROBE_BYTES);
    ZSTD_CCtx_setParameter(context, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
    return size > PROBE_BYTES - PROBE_BYTES / 8;
}

/* A frame each, so that each column gets statistics of its own. */
static size_t pack_column(struct sea_packer *packer, enum sea_column column, struct sea_bytes bytes, size_t used)
{
    int stride = column == SEA_TIMES ? TIMES_STRIDE : THOROUGH_STRIDE;
    if (column != SEA_TIMES && bytes.size >= WORTH_A_PROBE_BYTES && is_noise(packer->context, bytes))
        stride = NOISE_STRIDE;
    ZSTD_CCtx_setParameter(packer->context, ZSTD_c_targetLength, stride);
    size_t size =
        ZSTD_compress2(packer->context, packer->packed + used, arrlenu(packer->packed) - used, bytes.at, bytes.size);
    assert(!ZSTD_isError(size));
    return size;
}

/* Returns their size. `ends` gets where each column's frame ends. */
static size_t pack_columns(struct sea_packer *packer, const struct sea_bytes columns[SEA_COLUMN_COUNT],
                           size_t ends[SEA_COLUMN_COUNT])
{
    size_t bound = 1;
    for (size_t i = 0; i < SEA_COLUMN_COUNT; i++)
        bound += ZSTD_compressBound(columns[i].size);
    arrsetlen(packer->packed, bound);

    size_t used = 1;
    packer->packed[0] = 0;
    for (enum sea_column i = 0; i < SEA_COLUMN_COUNT; ends[i++] = used) {
        if (!columns[i].size)
            continue;
        packer->packed[0] |= (uint8_t)(1 << i);
        used += pack_column(packer, i, columns[i], used);
    }
    return used;
}

/* One frame, with a block for each part. False if it does not fit. */
static bool pack_parts(struct sea_packer *packer, ZSTD_outBuffer *out)
{
    const struct sea_binned *binned = &packer->binned;
    ZSTD_inBuffer in = { binned->bytes };
    size_t unwritten = 0;
    ZSTD_CCtx_setParameter(packer->context, ZSTD_c_targetLength, THOROUGH_STRIDE);
    ZSTD_CCtx_setPledgedSrcSize(packer->context, arrlenu(binned->bytes));
    for (size_t i = 0; !unwritten && i < arrlenu(binned->part_ends); i++) {
        in.size = binned->part_ends[i];
        unwritten = ZSTD_compressStream2(packer->context, out, &in,
                                         in.size == arrlenu(binned->bytes) ? ZSTD_e_end : ZSTD_e_flush);
    }
    ZSTD_CCtx_reset(packer->context, ZSTD_reset_session_only);
    return !unwritten;
}

struct sea_bytes sea_chunk_pack(struct sea_packer *packer, const struct sea_bytes columns[SEA_COLUMN_COUNT])
{
    size_t ends[SEA_COLUMN_COUNT], size = pack_columns(packer, columns, ends);
    if (!sea_may_be_binned(columns))
        return (struct sea_bytes){ packer->packed, size };

    /* Bins lose where times are long and regular, which the forecast follows. So the smaller form stays. */
    size_t replaced = ends[SEA_TIMES] - 1, rest = size - ends[SEA_TIMES];
    arrsetlen(packer->packed, 2 * size);
    uint8_t *chunk = packer->packed + size;
    ZSTD_outBuffer frame = { chunk + 1, replaced };
    if (!sea_bin_columns(columns[SEA_OPS], columns[SEA_TIMES], &packer->binned) || !pack_parts(packer, &frame))
        return (struct sea_bytes){ packer->packed, size };
    *chunk = (uint8_t)((*packer->packed & ~(1 << SEA_TIMES)) | SEA_CHUNK_IS_BINNED);
    memcpy(chunk + 1 + frame.pos, packer->packed + ends[SEA_TIMES], rest);
    return (struct sea_bytes){ chunk, 1 + frame.pos + rest };
}
