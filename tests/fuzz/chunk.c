/* The input is a chunk's columns, which are compressed here so that the fuzzer need not; or else the blob itself. */
#include "base/memory.h"
#include "storage/format/binned.h"
#include "storage/format/decode/decode.h"

enum { HEADER_BYTES = 3 + SEA_COLUMN_COUNT };

static volatile uint64_t sink;

/* Touches all that a reader may. */
static void visit(const struct sea_batch *batch)
{
    SEA_EACH(event, batch->events) {
        if (event->type == SEA_HEAP)
            sink += batch->heap[event->detail].address;
        if (SEA_TYPE_BIT(event->type) & SEA_KERNEL_TYPES)
            sink += *(const uint8_t *)sea_batch_kernel(batch, event);
        if (event->type == SEA_SLICE)
            sink += (uint64_t)(event->ts + event->dur);
        for (const struct sea_annotation *annotation = sea_batch_annotation(batch, event->first_annotation); annotation;
             annotation = sea_batch_annotation(batch, annotation->next))
            for (uint32_t i = 0; annotation->type == SEA_ANNOTATION_ARG && annotation->value.type == SEA_TEXT &&
                                 i < annotation->value.bytes;
                 i++)
                sink += (uint8_t)annotation->value.text[i];
    }
    SEA_EACH(index, batch->unended)
        sink += batch->events[*index].label;
}

static bool is_same_slice(const struct sea_event *a, const struct sea_event *b)
{
    return a->ts == b->ts && a->dur == b->dur && a->label == b->label && a->depth == b->depth &&
           a->incomplete == b->incomplete;
}

/* The quick decoder gives the slices of the full one, or else falls back on it and gives all events. */
static void compare(const struct sea_batch *whole, const struct sea_batch *quick)
{
    const struct sea_bare_slice *bare = sea_batch_bare(quick);
    if (arrlen(quick->events)) {
        if (arrlen(bare) || arrlen(quick->events) != arrlen(whole->events))
            abort();
        return;
    }
    size_t count = 0;
    SEA_EACH(event, whole->events) {
        if (event->type != SEA_SLICE)
            continue;
        if (count == arrlenu(bare))
            abort();
        struct sea_event slice = sea_bare_event(&bare[count++], event->track);
        if (!is_same_slice(&slice, event))
            abort();
    }
    if (count != arrlenu(bare))
        abort();
}

/* The blob is the packer's own, so its first byte can be changed. */
static bool decode_as_binned(struct sea_packer *packer, const struct sea_chunk_header *header, struct sea_bytes column,
                             struct sea_batch *batch)
{
    struct sea_bytes blob = sea_chunk_pack(packer, (struct sea_bytes[SEA_COLUMN_COUNT]){ column });
    *(uint8_t *)blob.at |= SEA_CHUNK_IS_BINNED;
    return sea_chunk_decode(header, blob, batch, &(struct sea_error){ 0 }) == 0;
}

/* Binned columns give the same events. With the input's last bytes written over them, they give sound ones or none. */
static void try_bins(struct sea_packer *packer, const struct sea_chunk_header *header, const struct sea_bytes *columns,
                     struct sea_bytes damage, const struct sea_batch *whole)
{
    static struct sea_binned binned;
    static struct sea_batch batch;
    if (!sea_bin_columns(columns[SEA_OPS], columns[SEA_TIMES], SIZE_MAX, &binned))
        return;
    struct sea_bytes column = { (const uint8_t *)binned.bytes, arrlenu(binned.bytes) };
    if (!decode_as_binned(packer, header, column, &batch))
        abort();
    for (size_t i = 0; i < arrlenu(whole->events); i++) {
        const struct sea_kernel_detail *a = &whole->kernel[i], *b = &batch.kernel[i];
        if (!is_same_slice(&whole->events[i], &batch.events[i]) || a->state != b->state || a->cpu != b->cpu ||
            a->peer != b->peer)
            abort();
    }
    for (size_t i = 0; column.size && i + 1 < damage.size; i += 2)
        binned.bytes[damage.at[i] % column.size] = (char)damage.at[i + 1];
    if (decode_as_binned(packer, header, column, &batch))
        visit(&batch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct sea_packer *packer;
    static struct sea_batch batch, quick;
    if (size < HEADER_BYTES)
        return 0;
    if (!packer)
        packer = sea_packer_new();
    struct sea_bytes rest = { data + HEADER_BYTES, size - HEADER_BYTES }, blob = rest, columns[SEA_COLUMN_COUNT];
    for (size_t i = 0; i < SEA_COLUMN_COUNT; i++) {
        columns[i] = (struct sea_bytes){ rest.at, SEA_MIN(rest.size, data[3 + i]) };
        rest = (struct sea_bytes){ rest.at + columns[i].size, rest.size - columns[i].size };
    }
    if (data[0])
        blob = sea_chunk_pack(packer, columns);

    struct sea_error error;
    struct sea_chunk_header header = { sea_first_id_of(1) + 1000, data[1] ? sea_first_id_of(1) : 0, data[1], data[2] };
    if (sea_chunk_decode_samples(&header, blob, &batch, &error) == 0)
        SEA_EACH(sample, batch.events)
            sink += (uint64_t)sea_event_end(sample);
    /* The quick decoder reads two columns only, so it may accept a chunk that has damage in the others. */
    bool quick_accepts = sea_chunk_decode_bare(&header, blob, &quick, &error) == 0;
    if (quick_accepts)
        SEA_EACH(slice, sea_batch_bare(&quick))
            sink += (uint64_t)sea_bare_event(slice, 1).dur;
    if (sea_chunk_decode(&header, blob, &batch, &error) < 0)
        return 0;
    if (!quick_accepts)
        abort();
    compare(&batch, &quick);
    visit(&batch);
    if (sea_batch_add_late_annotation(&batch, header.first_id + data[0] - 2, rest, &error) == 0)
        visit(&batch);
    if (data[0])
        try_bins(packer, &header, columns, rest, &batch);
    return 0;
}
