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
enum { BYTES_PER_DISTINCT_OP = 64 }; /* ops that repeat less gain nothing from bins */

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

/* Appends a frame for each column, so that each gets statistics of its own. Returns the bits of those that are present.
 */
static uint8_t pack_columns(struct sea_packer *packer, const struct sea_bytes *columns, enum sea_column first,
                            enum sea_column last)
{
    uint8_t present = 0;
    for (enum sea_column i = first; i <= last; i++) {
        if (!columns[i].size)
            continue;
        present |= (uint8_t)(1 << i);
        size_t used = arrlenu(packer->packed), room = ZSTD_compressBound(columns[i].size);
        int stride = i == SEA_TIMES ? TIMES_STRIDE : THOROUGH_STRIDE;
        if (i != SEA_TIMES && columns[i].size >= WORTH_A_PROBE_BYTES && is_noise(packer->context, columns[i]))
            stride = NOISE_STRIDE;
        ZSTD_CCtx_setParameter(packer->context, ZSTD_c_targetLength, stride);
        size_t size =
            ZSTD_compress2(packer->context, arraddnptr(packer->packed, room), room, columns[i].at, columns[i].size);
        assert(!ZSTD_isError(size));
        arrsetlen(packer->packed, used + size);
    }
    return present;
}

/* Appends one frame, with a block for each part. False if the columns have no such form. */
static bool pack_binned(struct sea_packer *packer, const struct sea_bytes *columns)
{
    const struct sea_binned *binned = &packer->binned;
    size_t most_ops = columns[SEA_OPS].size / BYTES_PER_DISTINCT_OP;
    if (!sea_may_be_binned(columns) ||
        !sea_bin_columns(columns[SEA_OPS], columns[SEA_TIMES], most_ops, &packer->binned))
        return false;
    size_t used = arrlenu(packer->packed), size = arrlenu(binned->bytes), room = 2 * ZSTD_compressBound(size);
    ZSTD_inBuffer in = { binned->bytes };
    ZSTD_outBuffer out = { arraddnptr(packer->packed, room), room };
    ZSTD_CCtx_setParameter(packer->context, ZSTD_c_targetLength, THOROUGH_STRIDE);
    ZSTD_CCtx_setPledgedSrcSize(packer->context, size);
    SEA_EACH(end, binned->part_ends) {
        in.size = *end;
        size_t unwritten = ZSTD_compressStream2(packer->context, &out, &in, *end == size ? ZSTD_e_end : ZSTD_e_flush);
        assert(!unwritten);
        (void)unwritten;
    }
    arrsetlen(packer->packed, used + out.pos);
    return true;
}

/* Bins lose where times are long and regular, which the forecast follows. Mostly they beat the plain times alone, and
 * the ops need not be tried. */
static bool is_binned_smaller(struct sea_packer *packer, const struct sea_bytes *columns)
{
    size_t end = arrlenu(packer->packed), binned_bytes = end - 1;
    pack_columns(packer, columns, SEA_TIMES, SEA_TIMES);
    if (arrlenu(packer->packed) - end <= binned_bytes)
        pack_columns(packer, columns, SEA_OPS, SEA_OPS);
    bool is_smaller = binned_bytes < arrlenu(packer->packed) - end;
    arrsetlen(packer->packed, is_smaller ? end : 1);
    return is_smaller;
}

struct sea_bytes sea_chunk_pack(struct sea_packer *packer, const struct sea_bytes columns[SEA_COLUMN_COUNT])
{
    arrsetlen(packer->packed, 1);
    bool is_binned = pack_binned(packer, columns) && is_binned_smaller(packer, columns);
    uint8_t present = pack_columns(packer, columns, is_binned ? SEA_DETAILS : SEA_OPS, SEA_ANNOTATIONS);
    packer->packed[0] = present | (is_binned ? 1 << SEA_OPS | SEA_CHUNK_IS_BINNED : 0);
    return (struct sea_bytes){ packer->packed, arrlenu(packer->packed) };
}
