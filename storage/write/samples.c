#include "storage/write/samples.h"

#include "storage/format/schema.h"
#include "storage/write/track_private.h"

#include <assert.h>
#include <zstd.h>

enum {
    /* Past this many the writer forgets its stacks, and stores those that recur a second time. They fill 0.75 MiB. */
    MOST_KNOWN_STACKS = 3 << 14,
    MOST_AGGREGATED_STACKS = 1 << 19,
    LEAST_KNOWN_STACKS = 1 << 10,
    ZSTD_LEVEL = 7,  /* blocks are small and few, and recursion repeats itself at length */
    STACK_BYTES = 4, /* in a block that does not compress */
};

struct sea_sample_writer {
    /* Open addressing, as a sea_map's cache misses would be half of what a sample costs the daemon. */
    struct known_stack {
        struct sea_stack_node node;
        uint32_t id; /* 0 in a free place */
    } * known;
    size_t known_count, capacity;
    uint32_t first_known_id, last_known_id;
    uint64_t earlier_symbol_bytes; /* that were stored before that stack */
    uint32_t block_first_id;
    uint8_t *block; /* the stacks that are not stored yet */
    struct frame {
        uint32_t symbol, id;
    } * recent;             /* the last stack, outermost first, as the next mostly begins like it */
    struct sea_map weights; /* of an aggregate since the last commit, by weight_key */
    uint64_t shortened;     /* an aggregate's stacks for which there was no room */
};

struct weight_key {
    uint32_t track, stack, is_blocked;
};

struct weight {
    int64_t count, ns;
};

static int add_tables(sqlite3 *db, void *is_aggregate)
{
    int rc = sea_schema_add_samples(db);
    if (rc != SQLITE_OK || !*(bool *)is_aggregate)
        return rc;
    return sqlite3_exec(db,
                        "CREATE TABLE stack_weight(upid INTEGER, stack_id INTEGER, blocked INTEGER, count INTEGER,"
                        " weight INTEGER, PRIMARY KEY(upid, stack_id, blocked)) WITHOUT ROWID",
                        NULL, NULL, NULL);
}

static struct sea_sample_writer *samples_of(struct sea_writer *writer)
{
    if (!writer->samples) {
        writer->samples = SEA_NEW(struct sea_sample_writer);
        sea_write_queue_call(writer->write_queue, add_tables, &writer->discards_events, sizeof(bool));
    }
    return writer->samples;
}

struct sea_track *sea_sample_track_open(struct sea_writer *writer, const struct sea_owner *owner)
{
    samples_of(writer);
    uint32_t id = sea_writer_add_track(writer, owner, SEA_SAMPLE_TRACK, NULL, NULL);
    return id ? sea_track_open(writer, id) : NULL;
}

static void write_block(struct sea_writer *writer)
{
    struct sea_sample_writer *samples = writer->samples;
    if (!arrlen(samples->block))
        return;
    size_t room = ZSTD_compressBound(arrlenu(samples->block));
    char *packed = sea_zalloc(room);
    size_t size = ZSTD_compress(packed, room, samples->block, arrlenu(samples->block), ZSTD_LEVEL);
    assert(!ZSTD_isError(size));
    struct sea_value data = { SEA_BLOB, (uint32_t)size, .text = packed };
    SEA_QUEUE_SQL(writer->write_queue, "INSERT INTO stack_block VALUES(?, ?)", sea_int(samples->block_first_id), data);
    sea_array_clear(samples->block);
    free(packed);
}

static size_t first_place_of(const struct sea_sample_writer *samples, struct sea_stack_node node)
{
    uint64_t hash = ((uint64_t)node.caller << 32 | node.symbol) * UINT64_C(0x9e3779b97f4a7c15);
    return hash >> (64 - __builtin_ctzll(samples->capacity));
}

/* The node's place, or the free one that it would take. */
static struct known_stack *place_of(const struct sea_sample_writer *samples, struct sea_stack_node node)
{
    for (size_t at = first_place_of(samples, node);; at++) {
        struct known_stack *place = &samples->known[at & (samples->capacity - 1)];
        if (!place->id || (place->node.caller == node.caller && place->node.symbol == node.symbol))
            return place;
    }
}

static void make_room(struct sea_sample_writer *samples)
{
    struct known_stack *old = samples->known;
    size_t old_capacity = samples->capacity;
    samples->capacity = SEA_MAX(2 * old_capacity, LEAST_KNOWN_STACKS);
    samples->known = sea_zalloc(samples->capacity * sizeof(*old));
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].id)
            *place_of(samples, old[i].node) = old[i];
    free(old);
}

static uint32_t stack_of(struct sea_writer *writer, struct sea_stack_node node)
{
    struct sea_sample_writer *samples = writer->samples;
    if (samples->known_count >= samples->capacity / 4 * 3)
        make_room(samples);
    struct known_stack *place = place_of(samples, node);
    uint32_t *id = &place->id;
    if (*id)
        return *id;
    place->node = node;
    if (!(*id = sea_id_pool_next(&writer->sample_stack_ids)))
        return 0;
    if (!samples->known_count++)
        samples->first_known_id = *id;
    samples->last_known_id = *id;
    sea_writer_use_symbol(writer, node.symbol);
    if (!arrlen(samples->block))
        samples->block_first_id = *id;
    uint8_t *at = arraddnptr(samples->block, 2 * SEA_MAX_VARINT);
    at = sea_put_varint(sea_put_varint(at, node.caller ? *id - node.caller : 0), node.symbol);
    stbds_header(samples->block)->length = (size_t)(at - samples->block);
    if (arrlenu(samples->block) > SEA_STACK_BLOCK_BYTES - 2 * SEA_MAX_VARINT)
        write_block(writer);
    return *id;
}

/* What a new stack calls is new too, and gets the next ids, so all those cache misses can be had at once. GCC
 * drops a call that only prefetches, unless it is inlined. */
SEA_HOT void prefetch_callees(const struct sea_sample_writer *samples, uint32_t caller, const uint32_t *symbols,
                              size_t count)
{
    for (; count--; caller++)
        __builtin_prefetch(&samples->known[first_place_of(samples, (struct sea_stack_node){ caller, symbols[count] })]);
}

void sea_writer_forget_sample_stacks(struct sea_writer *writer)
{
    struct sea_sample_writer *samples = writer->samples;
    if (!samples || !samples->known_count || writer->discards_events)
        return;
    write_block(writer); /* a ring evicts whole blocks */
    samples->earlier_symbol_bytes = writer->symbols.stored_bytes;
    memset(samples->known, 0, samples->capacity * sizeof(*samples->known));
    samples->known_count = 0;
    sea_array_clear(samples->recent);
    if (writer->policy)
        writer->policy->forget_stacks(writer, samples->first_known_id, samples->last_known_id);
}

uint32_t sea_writer_sample_stack(struct sea_writer *writer, const uint32_t *symbols, size_t count)
{
    struct sea_sample_writer *samples = samples_of(writer);
    if (samples->known_count + count >= MOST_KNOWN_STACKS)
        sea_writer_forget_sample_stacks(writer);
    /* An aggregate must not grow with time, so once it is full a new stack keeps only its innermost frame. */
    bool is_full = writer->discards_events && samples->known_count >= MOST_AGGREGATED_STACKS;
    size_t depth = 0;
    while (depth < SEA_MIN(count, arrlenu(samples->recent)) &&
           samples->recent[depth].symbol == symbols[count - 1 - depth])
        depth++;
    arrsetlen(samples->recent, depth);
    uint32_t id = depth ? samples->recent[depth - 1].id : 0;
    for (uint32_t first_new = writer->sample_stack_ids.last + 1; depth < count; depth++) {
        struct sea_stack_node node = { id, symbols[count - 1 - depth] };
        if (is_full && !place_of(samples, node)->id) {
            samples->shortened++;
            return stack_of(writer, (struct sea_stack_node){ 0, *symbols });
        }
        if ((id = stack_of(writer, node)) == first_new)
            prefetch_callees(samples, id, symbols, count - 1 - depth);
        arrput(samples->recent, ((struct frame){ node.symbol, id }));
    }
    return id;
}

static void put_number(struct sea_track *track, enum sea_column index, uint64_t number)
{
    struct sea_growing_column *column = &track->columns[index];
    sea_column_advance(column, sea_put_varint(sea_column_reserve(column, SEA_MAX_VARINT), number));
}

void sea_track_sample(struct sea_track *track, const struct sea_sample *sample)
{
    struct sea_sample_writer *samples = samples_of(track->writer);
    int64_t ts = sea_clamp_time(sample->ts), weight = SEA_MAX(sea_clamp_time(sample->weight), 0);
    if (track->writer->discards_events) {
        struct weight_key key = { track->id, sample->stack, sample->is_blocked };
        struct weight *sum = sea_map_find_or_add(&samples->weights, &key, sizeof(key), sizeof(*sum));
        *sum = (struct weight){ sum->count + 1, sea_clamp_time(sum->ns + weight) };
        return;
    }
    sea_track_make_room(track, 1, (size_t)3 * SEA_MAX_VARINT);
    if (track->next_id++ == track->header.first_id)
        track->last_weight = track->last_stack = 0;
    put_number(track, SEA_TIMES, sea_zigzag(ts - track->last_ts - track->last_weight));
    put_number(track, SEA_DETAILS, sea_zigzag(sample->stack - track->last_stack) << 1 | sample->is_blocked);
    put_number(track, SEA_DURATIONS, sea_zigzag(weight - track->last_weight));
    track->last_ts = ts;
    track->last_weight = weight;
    track->last_stack = sample->stack;
    track->min_ts = SEA_MIN(track->min_ts, ts);
    track->max_ts = SEA_MAX(track->max_ts, sample->is_blocked ? sea_clamp_time(ts + weight) : ts);
    track->types |= SEA_TYPE_BIT(sample->is_blocked ? SEA_BLOCKED_SAMPLE : SEA_SAMPLE);
}

static void write_weights(struct sea_writer *writer)
{
    struct sea_sample_writer *samples = writer->samples;
    for (const struct weight *sum = sea_map_first(&samples->weights); sum; sum = sea_map_next(sum)) {
        const struct weight_key *key = sea_map_key(sum);
        SEA_QUEUE_SQL(writer->write_queue,
                      "INSERT INTO stack_weight SELECT coalesce(upid, 0), ?, ?, ?, ? FROM track WHERE id = ?"
                      " ON CONFLICT DO UPDATE SET count = count + excluded.count, weight = weight + excluded.weight",
                      sea_int(key->stack), sea_int(key->is_blocked), sea_int(sum->count), sea_int(sum->ns),
                      sea_int(key->track));
    }
    sea_map_clear(&samples->weights);
    if (samples->shortened)
        sea_writer_add_diagnostic(writer, 0, "too_many_paths", samples->shortened);
    samples->shortened = 0;
}

/* A ring can evict only the stacks that the writer has forgotten, so those in use get a small part of it, with their
 * symbols. */
static bool knows_enough(const struct sea_writer *writer)
{
    const struct sea_sample_writer *samples = writer->samples;
    uint64_t bytes = samples->known_count * STACK_BYTES + writer->symbols.stored_bytes - samples->earlier_symbol_bytes;
    return writer->most_stack_bytes && bytes >= writer->most_stack_bytes;
}

void sea_samples_commit(struct sea_writer *writer)
{
    write_block(writer);
    write_weights(writer);
    bool turns =
        writer->reuses_ids &&
        sea_id_pool_turn(&writer->sample_stack_ids, writer->write_queue,
                         "SELECT first_id FROM stack_block WHERE first_id BETWEEN ? AND ?", 0) == SEA_POOL_TURNS;
    if (turns || knows_enough(writer))
        sea_writer_forget_sample_stacks(writer);
}

void sea_samples_free(struct sea_sample_writer *samples)
{
    if (!samples)
        return;
    free(samples->known);
    sea_map_clear(&samples->weights);
    arrfree(samples->block);
    arrfree(samples->recent);
    free(samples);
}

void sea_writer_set_sample_ledger(struct sea_writer *writer, const struct sea_ledger *ledger)
{
    writer->sample_ledger = *ledger;
    sea_writer_set_ledger(writer, 0, &writer->kernel_ledger);
}
