/* decode.h: what the parts of the decoder share. */
#pragma once

#include "base/memory.h"
#include "storage/format/bare_slice.h"
#include "storage/format/decode/varints.h"

struct sea_batch_scratch {
    struct ZSTD_DCtx_s *context;
    uint8_t *columns[SEA_COLUMN_COUNT];
    uint8_t **late_annotations;
    uint32_t *open;             /* indexes of the slices that are open, outermost first */
    uint32_t *last_annotations; /* for each event */
    struct sea_forecast forecast;
    struct sea_bare_slice *bare;
    /* The places of the bare slices that are open, outermost first, after one that stands for all from before the
     * chunk. Those that the chunk leaves open stay here. */
    uint64_t *open_bare;
};

/* A place has a bare slice's offset in bytes and, in its upper half, its id less the chunk's first. */
SEA_HOT struct sea_bare_slice *sea_bare_at(struct sea_bare_slice *slices, uint64_t place)
{
    return (struct sea_bare_slice *)((char *)slices + (uint32_t)place);
}

SEA_HOT uint32_t sea_ordinal_at(uint64_t place)
{
    return (uint32_t)(place >> 32);
}

/* As sea_chunk_decode(), but gives bare slices in place of events if the chunk lends itself to it. */
int sea_chunk_decode_bare(const struct sea_chunk_header *header_untrusted, struct sea_bytes data_untrusted,
                          struct sea_batch *batch, struct sea_error *error);

/* As sea_chunk_decode(), for SEA_CODEC_SAMPLES. */
int sea_chunk_decode_samples(const struct sea_chunk_header *header_untrusted, struct sea_bytes data_untrusted,
                             struct sea_batch *batch, struct sea_error *error);

/* Each returns false for damage, and sea_decode_bare() also for an op that it has no place for. */
bool sea_decode_events(const struct sea_chunk_header *header, struct sea_cursor *columns, struct sea_batch *batch);
bool sea_decode_annotations(struct sea_cursor annotations, struct sea_batch *batch);
bool sea_decode_bare(const struct sea_chunk_header *header, const struct sea_cursor *columns,
                     struct sea_batch_scratch *scratch);

/* The event comes with the time of the op before and, as its label, the operand. `elapsed` is from the times column.
 * Returns the cursor past the op. */
struct sea_cursor sea_decode_kernel_op(struct sea_batch *batch, struct sea_event *event, uint64_t elapsed,
                                       struct sea_cursor ops);
