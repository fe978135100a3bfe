#include "daemon/producers/ring/reader.h"

enum { WINDOW_WORDS = 64 };

bool sea_ring_reader_begin(struct sea_ring_reader *reader, const struct sea_region *region, uint32_t slot_index)
{
    const struct sea_slot *slot = sea_region_slot(region, slot_index);
    /* Pairs with the release store in sea_ring_publish(), which publishes the records. */
    uint32_t head_untrusted = atomic_load_explicit(&slot->head, memory_order_acquire);
    if (head_untrusted - reader->tail > region->layout.block_count * SEA_BLOCK_WORDS)
        return false;
    if (head_untrusted != reader->tail && !reader->has_block) {
        uint32_t block_untrusted = *(const volatile uint32_t *)&slot->first_block;
        if (block_untrusted >= region->layout.block_count)
            return false;
        reader->block = block_untrusted;
        reader->has_block = true;
    }
    reader->head = head_untrusted;
    return true;
}

static void sea_block_pool_return(struct sea_block_pool *pool, const struct sea_region *region, uint32_t block)
{
    atomic_store_explicit(sea_region_free_entry(region, pool->returned), block, memory_order_relaxed);
    /* Says that our copy is done. Pairs with the acquire load in take_returned(). */
    atomic_store_explicit(&region->control->blocks_returned, ++pool->returned, memory_order_release);
}

/* Adding 1 to a word sets the upper bit of its tag only if it is a short record. */
typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));

/* Skips short records, eight at a time: this loop sees every event. */
static uint32_t skip_short(const uint64_t *words, uint32_t at, uint32_t end)
{
    for (; end - at >= 8; at += 8) {
        const pair *pairs = (const pair *)&words[at];
        pair all = (pairs[0] + 1) & (pairs[1] + 1) & (pairs[2] + 1) & (pairs[3] + 1);
        if (!(all[0] & all[1] & 2))
            break;
    }
    return at;
}

/* A bit for each word that is no short record. Going from bit to bit saves a mispredicted branch for each long one. */
static uint64_t find_others(const uint64_t *words, uint32_t count)
{
    pair shorts = { 0 };
#pragma GCC unroll 8
    for (uint32_t i = (count + 1) / 2; i--;)
        shorts = shorts << 2 | ((((const pair *)words)[i] + 1) & 2);
    return ~(shorts[0] >> 1 | shorts[1]) & UINT64_MAX >> (WINDOW_WORDS - count);
}

/* 0 if the record is malformed. Most have no field but a value, and need not be unpacked. */
static uint32_t long_words_at(const uint64_t *at, uint32_t available)
{
    const uint64_t unusual = sea_long_header(0, 0x7f & ~SEA_FIELD_VALUE, 0) | SEA_TAG_MASK;
    if (sea_long_words(*at) == 3 && available >= 3 && !(*at & unusual))
        return 3;
    struct sea_record record;
    return sea_record_decode(at, available, &record);
}

/* Sets the batch's count to its whole records before any link. Returns the link's words, 0 if there is none, or -1 if
 * what follows is malformed. */
static int check(struct sea_ring_batch *batch, uint32_t copied)
{
    memset(batch->long_starts, 0, sizeof(batch->long_starts));
    for (uint32_t first = 0; (first = skip_short(batch->words, first, copied)) < copied;) {
        uint32_t window = copied - first < WINDOW_WORDS ? copied - first : WINDOW_WORDS, checked = 0;
        for (uint64_t others = find_others(batch->words + first, window); others;) {
            uint32_t place = (uint32_t)__builtin_ctzll(others), at = first + place;
            uint32_t words = long_words_at(batch->words + at, copied - at);
            if (!words || sea_long_kind(batch->words[at]) == SEA_RECORD_LINK) {
                batch->count = at;
                return words ? (int)words : -1;
            }
            batch->long_starts[at / 64] |= UINT64_C(1) << at % 64;
            checked = place + words;
            others = checked < WINDOW_WORDS ? others >> checked << checked : 0;
        }
        first += checked > window ? checked : window;
    }
    batch->count = copied;
    return 0;
}

bool sea_ring_read(struct sea_ring_reader *reader, const struct sea_region *region, uint32_t slot,
                   struct sea_block_pool *pool, struct sea_ring_batch *batch)
{
    uint32_t pending = sea_ring_pending(reader), room = SEA_BLOCK_WORDS - reader->position;
    uint32_t copied = pending < room ? pending : room;
    memcpy(batch->words, sea_region_block(region, reader->block) + reader->position, copied * sizeof(uint64_t));
    batch->upcoming = batch->words;
    int link_words = check(batch, copied);
    if (link_words < 0)
        return false;

    reader->tail += batch->count;
    reader->position += batch->count;
    if (link_words) {
        uint64_t next_block = batch->words[batch->count + 1];
        if (next_block >= region->layout.block_count)
            return false;
        sea_block_pool_return(pool, region, reader->block);
        reader->tail += (uint32_t)link_words;
        reader->block = (uint32_t)next_block;
        reader->position = 0;
        if (sea_ring_pending(reader) >= SEA_BLOCK_WORDS) /* or we would take lines from the thread that writes them */
            batch->upcoming = sea_region_block(region, reader->block);
    }
    atomic_store_explicit(&sea_region_slot(region, slot)->tail, reader->tail, memory_order_relaxed);
    return reader->position < SEA_BLOCK_WORDS; /* a full block ends with a link */
}
