#include "daemon/producers/ingest/split.h"

#include "daemon/producers/ingest/context/annotations.h"
#include "daemon/producers/ingest/context/labels.h"

#define DELTA_BITS (~UINT64_C(0) << SEA_DELTA_SHIFT)

bool sea_split_takes(uint64_t header)
{
    uint32_t shape = (uint32_t)header % (1U << SEA_VARIANT_SHIFT), variant = sea_long_variant(header);
    if (shape == sea_long_header(SEA_RECORD_ARG, SEA_FIELD_VALUE, 3))
        return variant >> 2 == SEA_SCOPE_TASK && variant % 4 != SEA_WIRE_TEXT;
    return shape == sea_long_header(SEA_RECORD_COUNTER, SEA_FIELD_VALUE, 3) ||
           shape == sea_long_header(SEA_RECORD_MARKER, 0, 2);
}

/* False if the record needs the slow path, as one does whose definitions may yet come. */
__attribute__((noinline)) static bool learn(struct sea_ingest_ctx *ctx, struct sea_known_record *known,
                                            const uint64_t *record)
{
    uint32_t kind = sea_long_kind(*record), variant = sea_long_variant(*record);
    if (!sea_split_takes(*record) || !sea_ingest_is_defined(ctx, record[1]) ||
        !sea_ingest_wants(ctx, sea_record_group(kind, variant), sea_label_domain(record[1])))
        return false;
    bool is_arg = kind == SEA_RECORD_ARG, is_counter = kind == SEA_RECORD_COUNTER;
    const struct sea_label_entry *entry = sea_ingest_label_entry(ctx, record[1],
                                                                 is_arg       ? SEA_KIND_KEY
                                                                 : is_counter ? SEA_KIND_COUNTER
                                                                              : sea_kind_of_scope(variant));
    if ((is_counter && !entry->track) || entry->label > SEA_MAX_OTHER_LABEL)
        return false;
    *known = (struct sea_known_record){
        .header = *record & ~DELTA_BITS,
        .label = record[1],
        .key = is_arg ? entry->label : entry->track,
        .type = is_arg ? sea_wire_value(variant, 0, NULL, 0).type : entry->type,
        .event = (uint32_t)sea_other_record(is_counter ? SEA_OP_COUNTER : SEA_OP_INSTANT, entry->label, 0),
        .arg_mask = is_arg ? -1 : 0,
    };
    return true;
}

struct progress {
    const uint64_t *from; /* the first word that is not yet copied */
    uint64_t *out;
    uint64_t carried; /* the deltas of arguments, which the next event takes */
    struct sea_number *counter, *arg;
};

/* Copies the short records before the long one too. False, with no progress, if that needs the slow path. */
SEA_HOT bool take(struct sea_split *split, struct sea_ingest_ctx *ctx, struct progress *progress,
                  const uint64_t *record)
{
    struct sea_known_record *known =
        &ctx->known_records[(sea_label_name(record[1]) ^ (uint32_t)*record) % SEA_KNOWN_RECORDS];
    if (__builtin_expect(known->header != (*record & ~DELTA_BITS) || known->label != record[1], 0) &&
        !learn(ctx, known, record))
        return false;

    size_t shorts = (size_t)(record - progress->from);
    memcpy(progress->out, progress->from, SEA_BATCH_SLACK * sizeof(*record));
    if (__builtin_expect(shorts >= SEA_BATCH_SLACK, 0))
        memcpy(progress->out, progress->from, (shorts + 1) * sizeof(*record));
    *progress->out = *progress->from + progress->carried;
    uint64_t *out = progress->out + shorts, delta = (*record + (progress->carried & -(uint64_t)!shorts)) & DELTA_BITS;
    uint64_t if_arg = (uint64_t)(int64_t)known->arg_mask, carried = delta & if_arg;
    if (__builtin_expect((out[-1] ^ SEA_TAG_BEGIN) & SEA_TAG_MASK & if_arg || record[3] + carried < carried, 0))
        return false;

    /* Both lists get the number, and one keeps it. */
    *out = delta | known->event;
    *progress->counter = *progress->arg =
        (struct sea_number){ out - (split->words + 1), known->key, known->type, record[2] };
    progress->counter += 1 + known->arg_mask;
    progress->arg -= known->arg_mask;
    progress->out = out + 1 + known->arg_mask;
    progress->from = record + sea_long_words(*record);
    progress->carried = carried;
    return true;
}

/* Returns where it stopped. */
SEA_HOT const uint64_t *take_all(struct sea_split *split, struct sea_ingest_ctx *ctx, struct progress *progress,
                                 const struct sea_ring_batch *batch, const uint64_t *end, enum sea_split_mode mode)
{
    size_t start = (size_t)(progress->from - batch->words);
    uint64_t ahead = ~UINT64_C(0) << start % 64;
    for (size_t i = start / 64; batch->words + 64 * i < end; i++, ahead = ~UINT64_C(0)) {
        for (uint64_t starts = batch->long_starts[i] & ahead; starts; starts &= starts - 1) {
            const uint64_t *record = batch->words + 64 * i + __builtin_ctzll(starts);
            if (record >= end || mode == SEA_SPLIT_NOTHING || !take(split, ctx, progress, record))
                return SEA_MIN(record, end);
        }
    }
    return end;
}

void sea_split(struct sea_split *split, struct sea_ingest_ctx *ctx, const struct sea_ring_batch *batch,
               const uint64_t *at, const uint64_t *end, enum sea_split_mode mode)
{
    split->words[0] = mode == SEA_SPLIT_IN_TASK ? SEA_TAG_BEGIN : SEA_TAG_END;
    split->first = split->words + 1;
    struct progress progress = { at, split->words + 1, 0, split->counters.items, split->args.items };
    end = take_all(split, ctx, &progress, batch, end, mode);
    split->counters.count = (size_t)(progress.counter - split->counters.items);
    split->args.count = (size_t)(progress.arg - split->args.items);
    split->trailing_ticks = 0;
    if (progress.from == at) { /* short records alone need no copy */
        split->first = at;
        split->end = end;
    } else if (progress.from < end) {
        memcpy(progress.out, progress.from, (size_t)(end - progress.from) * sizeof(*end));
        *progress.out += progress.carried;
        split->end = progress.out + (end - progress.from);
    } else {
        split->trailing_ticks = progress.carried >> SEA_DELTA_SHIFT;
        split->end = progress.out;
    }
}
