/* A chunk's way from its compressed columns to a batch. */
#include "storage/format/decode/decode.h"

#include "storage/format/binned.h"
#include "storage/format/chunk_cursor.h"
#include "storage/format/decode/binned.h"

#include <zstd.h>

static bool inflate_column(struct sea_batch_scratch *scratch, enum sea_column index, struct sea_bytes frame,
                           struct sea_cursor *column)
{
    unsigned long long size = ZSTD_getFrameContentSize(frame.at, frame.size);
    if (!size || size > SEA_MAX_COLUMN_BYTES)
        return false;
    arrsetlen(scratch->columns[index], size + SEA_COLUMN_PADDING);
    uint8_t *bytes = scratch->columns[index];
    *column = (struct sea_cursor){ bytes, bytes + size };
    memset(bytes + size, SEA_PADDING_BYTE, SEA_COLUMN_PADDING);
    return ZSTD_decompressDCtx(scratch->context, bytes, size, frame.at, frame.size) == size;
}

/* `wanted` has a bit for each column, and SEA_CHUNK_IS_BINNED if the caller takes that form. Other columns stay empty.
 */
static bool unpack(struct sea_batch_scratch *scratch, struct sea_bytes data, unsigned wanted,
                   struct sea_cursor *columns)
{
    if (!data.size || (*data.at & ~(wanted & SEA_CHUNK_IS_BINNED)) >> SEA_COLUMN_COUNT)
        return false;
    unsigned present = *data.at;
    const uint8_t *at = data.at + 1, *end = data.at + data.size;
    for (enum sea_column i = 0; i < SEA_COLUMN_COUNT; i++) {
        columns[i] = (struct sea_cursor){ 0 };
        if (!(present & 1U << i))
            continue;
        struct sea_bytes frame = { at, ZSTD_findFrameCompressedSize(at, (size_t)(end - at)) };
        if (ZSTD_isError(frame.size) || (wanted & 1U << i && !inflate_column(scratch, i, frame, &columns[i])))
            return false;
        at += frame.size;
    }
    return at == end;
}

static void drop_late_annotations(struct sea_batch_scratch *scratch)
{
    SEA_EACH(annotation, scratch->late_annotations)
        free(*annotation);
    arrfree(scratch->late_annotations);
}

/* Empties the batch, and says whether the header makes sense. */
static bool start_batch(struct sea_batch *batch, const struct sea_chunk_header *header_untrusted)
{
    if (!batch->scratch) {
        batch->scratch = SEA_NEW(struct sea_batch_scratch);
        batch->scratch->context = ZSTD_createDCtx();
    }
    drop_late_annotations(batch->scratch);
    sea_array_clear(batch->annotations);
    sea_array_clear(batch->heap);
    sea_array_clear(batch->kernel);
    batch->scratch->forecast = (struct sea_forecast){ 0 };
    sea_array_clear(batch->unended);
    sea_array_clear(batch->events);
    sea_array_clear(batch->scratch->bare);
    int64_t id = batch->first_id = header_untrusted->first_id;
    return header_untrusted->events <= SEA_MAX_CHUNK_EVENTS && id >= 0 && id <= INT64_MAX - SEA_MAX_CHUNK_EVENTS &&
           batch->scratch->context;
}

int sea_chunk_decode(const struct sea_chunk_header *header_untrusted, struct sea_bytes data_untrusted,
                     struct sea_batch *batch, struct sea_error *error)
{
    struct sea_cursor columns[SEA_COLUMN_COUNT];
    if (start_batch(batch, header_untrusted) && unpack(batch->scratch, data_untrusted, ~0U, columns) &&
        (*data_untrusted.at & SEA_CHUNK_IS_BINNED ? sea_decode_binned(header_untrusted, columns[SEA_OPS], batch)
                                                  : sea_decode_events(header_untrusted, columns, batch)) &&
        sea_decode_annotations(columns[SEA_ANNOTATIONS], batch))
        return 0;
    sea_array_clear(batch->events);
    return sea_fail(error, "a chunk of events is damaged");
}

static bool decode_samples(const struct sea_chunk_header *header, struct sea_cursor *columns, struct sea_batch *batch)
{
    uint64_t ts = 0, weight = 0, stack = 0;
    for (uint32_t i = 0; i < header->events; i++) {
        uint64_t detail = sea_get_varint(&columns[SEA_DETAILS]);
        stack += (uint64_t)sea_unzigzag(detail >> 1);
        ts += weight + (uint64_t)sea_unzigzag(sea_get_varint(&columns[SEA_TIMES]));
        weight += (uint64_t)sea_unzigzag(sea_get_varint(&columns[SEA_DURATIONS]));
        if (stack > UINT32_MAX || weight > SEA_MAX_TIME || !sea_is_time((int64_t)ts))
            return false;
        arrput(batch->events, ((struct sea_event){ .ts = (int64_t)ts,
                                                   .weight = (int64_t)weight,
                                                   .track = sea_track_of(header->first_id),
                                                   .stack = (uint32_t)stack,
                                                   .type = detail & 1 ? SEA_BLOCKED_SAMPLE : SEA_SAMPLE }));
    }
    for (size_t i = 0; i < SEA_COLUMN_COUNT; i++)
        if (columns[i].is_broken || sea_cursor_left(&columns[i]))
            return false;
    return true;
}

int sea_chunk_decode_samples(const struct sea_chunk_header *header_untrusted, struct sea_bytes data_untrusted,
                             struct sea_batch *batch, struct sea_error *error)
{
    struct sea_cursor columns[SEA_COLUMN_COUNT];
    if (start_batch(batch, header_untrusted) &&
        unpack(batch->scratch, data_untrusted, SEA_CHUNK_IS_BINNED - 1, columns) &&
        decode_samples(header_untrusted, columns, batch))
        return 0;
    sea_array_clear(batch->events);
    return sea_fail(error, "a chunk of samples is damaged");
}

int sea_chunk_decode_bare(const struct sea_chunk_header *header_untrusted, struct sea_bytes data_untrusted,
                          struct sea_batch *batch, struct sea_error *error)
{
    struct sea_cursor columns[SEA_COLUMN_COUNT];
    bool has_spans = data_untrusted.size && *data_untrusted.at & 1U << SEA_DURATIONS;
    if (!has_spans && start_batch(batch, header_untrusted) &&
        unpack(batch->scratch, data_untrusted, 1U << SEA_OPS | 1U << SEA_TIMES, columns) &&
        sea_decode_bare(header_untrusted, columns, batch->scratch))
        return 0;
    return sea_chunk_decode(header_untrusted, data_untrusted, batch, error);
}

const struct sea_bare_slice *sea_batch_bare(const struct sea_batch *batch)
{
    return batch->scratch->bare;
}

void sea_batch_release(struct sea_batch *batch)
{
    struct sea_batch_scratch *scratch = batch->scratch;
    if (scratch) {
        ZSTD_freeDCtx(scratch->context);
        for (size_t i = 0; i < SEA_COLUMN_COUNT; i++)
            arrfree(scratch->columns[i]);
        drop_late_annotations(scratch);
        arrfree(scratch->open);
        arrfree(scratch->bare);
        arrfree(scratch->open_bare);
        arrfree(scratch->last_annotations);
        free(scratch);
    }
    arrfree(batch->events);
    arrfree(batch->annotations);
    arrfree(batch->heap);
    arrfree(batch->kernel);
    arrfree(batch->unended);
    *batch = (struct sea_batch){ 0 };
}
