/* The fast path of a flat profile, for the slices of rows that already have a histogram. */
#include "analysis/profile/profile_private.h"

#include "base/memory.h"

#define RARELY(condition) __builtin_expect(!!(condition), 0)

enum { TABLE_ROWS = 1 << 15, BLOCK = 64 };

/* The key is a complete slice's word plus its context's salt, so one comparison checks all three. */
struct sea_frequent_row {
    uint64_t key;
    struct sea_node *node;
};

/* Salts differ in their upper halves, and are never used again. */
static uint64_t salt_of(struct sea_frequent_rows *frequent, const struct sea_open_stack *stack)
{
    const uint64_t step = (UINT64_C(2) << 32) + (UINT64_C(20251) << SEA_OP_BITS); /* far apart in the table, too */
    uint64_t *salt = sea_map_find_or_add(&frequent->salts, &stack->frames->context, sizeof(void *), sizeof(*salt));
    return *salt ? *salt : (*salt = frequent->last_salt += step);
}

SEA_HOT struct sea_frequent_row *row_at(struct sea_frequent_row *table, uint64_t key)
{
    return &table[(key >> SEA_OP_BITS) % TABLE_ROWS];
}

/* Does all but count in the buckets, which it sends for. Returns how many slices it has taken. The stack has room. */
__attribute__((noinline)) static size_t add_times(struct sea_frequent_row *table, uint64_t salt,
                                                  struct sea_open_frame *bottom, const struct sea_bare_slice *slice,
                                                  uint8_t **buckets, size_t count)
{
    uint8_t **bucket = buckets;
    for (; bucket < buckets + count; bucket++, slice++) {
        __builtin_prefetch(slice + SEA_BARE_AHEAD);
        const struct sea_frequent_row *row = row_at(table, slice->word + salt);
        if (RARELY(row->key != slice->word + salt))
            break;
        struct sea_node *node = row->node;
        struct sea_distribution *durations = &node->durations;
        size_t depth = slice->depth;
        struct sea_open_frame *outer = &bottom[depth];
        int64_t ns = slice->end_ts - slice->ts;
        if (RARELY(ns < durations->min) || RARELY(ns > durations->max) || RARELY(outer->end_ts < slice->ts))
            break;
        outer[1].end_ts = slice->end_ts;
        outer[1].level = depth + 1;
        outer[1].nodes[0] = node;
        __builtin_prefetch(*bucket = &durations->buckets[sea_bucket_of(ns) - durations->first_bucket]);
        durations->squares += (double)ns * (double)ns;
        node->held_count++;
        sea_accumulate(&outer->nodes[0]->self, -ns);
        size_t open_at = SEA_MIN(node->open_at, depth);
        __asm__("" : "+r"(open_at)); /* or the compiler makes a branch of that, which could not be predicted */
        if (RARELY(bottom[open_at].nodes[0] == node)) {
            sea_accumulate(&node->self, ns);
            sea_accumulate(&durations->sum, ns);
        } else {
            node->open_at = (uint32_t)depth + 1;
            sea_accumulate(&node->held_ns, ns);
        }
    }
    return (size_t)(bucket - buckets);
}

/* Within a batch, a slice is at most one level deeper than the one before. So only the first must fit the stack. */
const struct sea_bare_slice *sea_frequent_add(struct sea_frequent_rows *frequent, struct sea_open_stack *stack,
                                              const struct sea_bare_slice *slice, const struct sea_bare_slice *end)
{
    if (!frequent->table || slice == end || slice->depth >= stack->count ||
        stack->frames[slice->depth].level != slice->depth)
        return slice;
    uint64_t salt = salt_of(frequent, stack);
    for (size_t count = BLOCK; count == BLOCK; slice += count) {
        if (stack->capacity < stack->count + BLOCK) {
            stack->capacity = 2 * stack->count + BLOCK;
            stack->frames = sea_realloc(stack->frames, stack->capacity * sizeof(*stack->frames));
        }
        uint8_t *buckets[BLOCK];
        count = add_times(frequent->table, salt, stack->frames, slice, buckets, (size_t)SEA_MIN(end - slice, BLOCK));
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            if (RARELY(!++*buckets[i]))
                sea_distribution_carry(&row_at(frequent->table, slice[i].word + salt)->node->durations, buckets[i]);
        stack->count = count ? slice[count - 1].depth + 2 : stack->count;
    }
    return slice;
}

void sea_frequent_learn(struct sea_frequent_rows *frequent, struct sea_rows *rows, const struct sea_open_stack *stack,
                        const struct sea_bare_slice *slice, const struct sea_bare_slice *end)
{
    uint64_t salt = salt_of(frequent, stack);
    const struct sea_open_frame *track = stack->frames;
    for (; slice < end; slice++) {
        uint32_t label = slice->word >> SEA_OP_BITS;
        const struct sea_cached_row *row = sea_rows_slot(rows, track->shown, track->context, label);
        if (row->context != track->context || row->label != label || !row->node || !row->node->durations.buckets ||
            sea_bare_incomplete(slice))
            continue;
        if (!frequent->table)
            frequent->table = sea_zalloc(TABLE_ROWS * sizeof(*frequent->table));
        *row_at(frequent->table, slice->word + salt) = (struct sea_frequent_row){ slice->word + salt, row->node };
    }
}

void sea_frequent_flush(struct sea_frequent_rows *frequent, const struct sea_rows *rows)
{
    sea_map_clear(&frequent->salts);
    for (size_t i = 1; frequent->table && i < arrlenu(rows->profile.nodes); i++) {
        struct sea_node *node = rows->profile.nodes[i];
        sea_accumulate(&node->total, node->held_ns);
        sea_accumulate(&node->self, node->held_ns);
        sea_accumulate(&node->durations.sum, node->held_ns);
        node->count += node->held_count;
        node->durations.count += node->held_count;
        node->held_ns = 0;
        node->held_count = 0;
    }
}
