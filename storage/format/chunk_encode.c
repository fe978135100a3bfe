#include "storage/format/chunk.h"

#include "base/memory.h"

#include <assert.h>
#define ZSTD_STATIC_LINKING_ONLY /* for the name of one parameter */
#include <zstd.h>

enum { ZSTD_LEVEL = 1, SHORTEST_REPEAT = 7 };

/* How far the search for repeats skips ahead. In noise, such as times, it would take most of the work and save little:
 * with a long stride it finds only long repeats, and leaves the rest to the entropy coder. */
static const int strides[SEA_COLUMN_COUNT] = { [SEA_TIMES] = 256, [SEA_DETAILS] = 8, [SEA_ANNOTATIONS] = 8 };

struct sea_packer {
    ZSTD_CCtx *context;
    uint8_t *packed;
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
    free(packer);
}

struct sea_bytes sea_chunk_pack(struct sea_packer *packer, const struct sea_bytes columns[SEA_COLUMN_COUNT])
{
    size_t bound = 1;
    for (size_t i = 0; i < SEA_COLUMN_COUNT; i++)
        bound += ZSTD_compressBound(columns[i].size);
    arrsetlen(packer->packed, bound);

    /* A frame each, so that each column gets statistics of its own. */
    size_t used = 1;
    packer->packed[0] = 0;
    for (size_t i = 0; i < SEA_COLUMN_COUNT; i++) {
        if (!columns[i].size)
            continue;
        packer->packed[0] |= (uint8_t)(1 << i);
        ZSTD_CCtx_setParameter(packer->context, ZSTD_c_targetLength, strides[i]);
        size_t size =
            ZSTD_compress2(packer->context, packer->packed + used, bound - used, columns[i].at, columns[i].size);
        assert(!ZSTD_isError(size));
        used += size;
    }
    return (struct sea_bytes){ packer->packed, used };
}
