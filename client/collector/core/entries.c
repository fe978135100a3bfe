#include "client/collector/core/entries.h"

#include "client/collector/core/process.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Entries lie in chunks. A place is a chunk's index and an offset in words, so that four bytes can refer to one. */
enum {
    WORD_BYTES = 8,
    CHUNK_WORDS = SEA_HUGE_PAGE_BYTES / WORD_BYTES,
    FIRST_CHUNK_BYTES = 32 << 10, /* Windows commits a chunk whole, and most programs have few names */
    SMALL_CHUNKS = 5,
    SMALL_CHUNK_BYTES = 256 << 10
};
enum { MAX_CHUNKS = sizeof(void *) == 8 ? (INT32_MAX - SEA_MAX_NAMES) / CHUNK_WORDS : 128 };

static char *chunks[MAX_CHUNKS];
static _Atomic uint32_t next_place;

/* A table of our own, as no library's can be read without a lock, grown without malloc and survive a fork. A bucket is
 * one cache line. It fills in order, and what finds it full goes to the next. */
enum { WAYS = 12, MEAN_WAYS_USED = 9, FIRST_BUCKETS = 64, BUCKETS_MOVED = 2 };
struct bucket {
    _Atomic uint32_t tags[WAYS / 4]; /* a byte of each entry's hash, or 0 */
    uint32_t zeros;
    _Atomic uint32_t places[WAYS];
};

/* Entries move to a larger table a few with each new one, as moving millions at once would hold the program up. */
struct table {
    struct bucket *buckets;
    uint32_t mask, moved;
    struct table *_Atomic smaller; /* until all of its buckets are moved */
};

/* The first entry with each remainder of its hash. Most programs have few, and find them here with fewer loads. */
enum { SHORTCUTS = 1024 };
static struct shortcut {
    _Atomic uint32_t hash;
    struct sea_entry *_Atomic entry;
} shortcuts[SHORTCUTS];

static struct table *_Atomic table;
static _Atomic uint32_t discarded_tables;
static uint32_t listed;

static size_t chunk_bytes(uint32_t chunk)
{
    return !chunk ? FIRST_CHUNK_BYTES : chunk < SMALL_CHUNKS ? SMALL_CHUNK_BYTES : SEA_HUGE_PAGE_BYTES;
}

/* Huge pages keep fork() quick, which copies an entry of the page table for each page. */
static void *allocate(size_t bytes)
{
    return bytes < SEA_HUGE_PAGE_BYTES ? sea_allocate(bytes) : sea_os_allocate_huge(bytes);
}

SEA_INLINE struct sea_entry *entry_in(uint32_t place)
{
    return (struct sea_entry *)(chunks[place / CHUNK_WORDS] + (size_t)(place % CHUNK_WORDS) * WORD_BYTES);
}

struct sea_entry *sea_entry_in(uint32_t place)
{
    bool is_in_chunk = (place % CHUNK_WORDS) * WORD_BYTES + sizeof(struct sea_entry) < chunk_bytes(place / CHUNK_WORDS);
    return place && place < atomic_load_explicit(&next_place, memory_order_acquire) && is_in_chunk ? entry_in(place)
                                                                                                   : NULL;
}

SEA_INLINE uint64_t hash_of(uint16_t kind, const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size) + kind;
}

SEA_INLINE uint32_t tag_of(uint64_t hash)
{
    return (uint32_t)(hash >> 57) | 0x80;
}

/* A bit for each way whose tag matches, and rarely for another. The fewer instructions wait for the bucket, the sooner
 * the processor can start on the misses of the next lookup. */
SEA_INLINE uint32_t matching_tags(const struct bucket *bucket, uint32_t tag)
{
#if defined(__SSE2__) && !defined(__SANITIZE_THREAD__) /* C has no atomic load of a vector */
    atomic_signal_fence(memory_order_seq_cst);         /* loads keep their order here, and each tag is one byte */
    return (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128((const void *)bucket), _mm_set1_epi8((char)tag)));
#else
    const uint32_t ones = 0x01010101;
    uint32_t matches = 0;
#pragma GCC unroll 3
    for (unsigned word = 0; word < WAYS / 4; word++) {
        uint32_t difference = atomic_load_explicit(&bucket->tags[word], memory_order_acquire) ^ tag * ones;
        uint32_t highest_bits = (difference - ones) & ~difference & ones << 7;
        matches |= highest_bits * 0x00204081 >> 28 << 4 * word; /* which gathers them */
    }
    return matches;
#endif
}

SEA_INLINE bool holds(const struct sea_entry *entry, uint16_t kind, const void *bytes, size_t size)
{
    return entry->definition.bytes == size && entry->definition.kind == kind && memcmp(entry->bytes, bytes, size) == 0;
}

SEA_INLINE struct sea_entry *find_in(const struct table *in, uint64_t hash, uint16_t kind, const void *bytes,
                                     size_t size)
{
    for (uint32_t index = (uint32_t)hash;; index++) {
        const struct bucket *bucket = &in->buckets[index & in->mask];
        for (uint32_t matches = matching_tags(bucket, tag_of(hash)); matches; matches &= matches - 1) {
            /* Pairs with the release store in put(), which publishes a whole entry. */
            uint32_t place = atomic_load_explicit(&bucket->places[__builtin_ctz(matches)], memory_order_acquire);
            struct sea_entry *entry = entry_in(place);
            if (place && holds(entry, kind, bytes, size))
                return entry;
        }
        if (!atomic_load_explicit(&bucket->places[WAYS - 1], memory_order_relaxed))
            return NULL;
    }
}

__attribute__((noinline)) static struct sea_entry *find_anywhere(uint64_t hash, uint16_t kind, const void *bytes,
                                                                 size_t size)
{
    for (;;) {
        uint32_t discarded = discarded_tables;
        const struct table *current = table, *smaller = current->smaller;
        struct sea_entry *entry = find_in(current, hash, kind, bytes, size);
        if (!entry && smaller)
            entry = find_in(smaller, hash, kind, bytes, size);
        if (entry || discarded == discarded_tables) /* a discarded table reads as empty */
            return entry;
    }
}

__attribute__((flatten)) struct sea_entry *sea_find_entry(uint16_t kind, const void *bytes, size_t size)
{
    uint64_t hash = hash_of(kind, bytes, size);
    const struct shortcut *shortcut = &shortcuts[hash % SHORTCUTS];
    struct sea_entry *entry = shortcut->hash == hash >> 32 ? shortcut->entry : NULL;
    if (entry && holds(entry, kind, bytes, size))
        return entry;
    entry = find_in(atomic_load_explicit(&table, memory_order_acquire), hash, kind, bytes, size);
    return entry ? entry : find_anywhere(hash, kind, bytes, size);
}

static void put(struct table *into, uint32_t place)
{
    struct sea_entry *entry = entry_in(place);
    uint64_t hash = hash_of(entry->definition.kind, entry->bytes, entry->definition.bytes);
    struct shortcut *shortcut = &shortcuts[hash % SHORTCUTS];
    if (!shortcut->entry) {
        shortcut->hash = (uint32_t)(hash >> 32);
        shortcut->entry = entry;
    }
    uint32_t index = (uint32_t)hash, way = 0;
    while (into->buckets[index & into->mask].places[WAYS - 1])
        index++;
    struct bucket *bucket = &into->buckets[index & into->mask];
    while (bucket->places[way])
        way++;
    atomic_store_explicit(&bucket->places[way], place, memory_order_release);
    atomic_store_explicit(&bucket->tags[way / 4], bucket->tags[way / 4] | tag_of(hash) << way % 4 * 8,
                          memory_order_release);
}

/* A fork may copy the tables between any two stores, which at worst lists an entry twice. */
static void move_bucket(struct table *into)
{
    struct table *from = into->smaller;
    if (into->moved <= from->mask) {
        const _Atomic uint32_t *places = from->buckets[into->moved].places;
        for (size_t way = 0; way < WAYS && places[way]; way++)
            __builtin_prefetch(entry_in(places[way])->bytes);
        for (size_t way = 0; way < WAYS && places[way]; way++)
            put(into, places[way]);
        atomic_signal_fence(memory_order_seq_cst);
        into->moved++;
        return;
    }
    into->smaller = NULL;
    discarded_tables++;
    size_t bytes = (from->mask + (size_t)1) * sizeof(struct bucket);
    if (bytes >= SMALL_CHUNK_BYTES) /* it stays mapped, as a reader may be in it */
        sea_os_discard(from->buckets, bytes);
}

void sea_list_entry(uint32_t place)
{
    listed++;
    put(table, place);
    for (int i = 0; i < BUCKETS_MOVED && table->smaller; i++)
        move_bucket(table);
}

static bool make_room(void)
{
    struct table *old = table;
    if (old && listed < (old->mask + 1) * MEAN_WAYS_USED)
        return true;
    uint32_t count = old ? (old->mask + 1) * 2 : FIRST_BUCKETS;
    struct bucket *buckets = allocate(count * sizeof(*buckets));
    struct table *grown = buckets ? sea_allocate(sizeof(*grown)) : NULL;
    if (!grown)
        return false;
    *grown = (struct table){ buckets, count - 1, .smaller = old };
    table = grown;
    return true;
}

struct sea_entry *sea_new_entry(uint16_t kind, size_t size)
{
    uint32_t object_words = (uint32_t)sea_object_bytes(kind) / WORD_BYTES;
    uint32_t words = object_words + (uint32_t)(sizeof(struct sea_entry) + size) / WORD_BYTES + 1;
    uint32_t start = next_place, chunk = start / CHUNK_WORDS;
    if (start % CHUNK_WORDS + words >= chunk_bytes(chunk) / WORD_BYTES)
        start = ++chunk * CHUNK_WORDS;
    if (chunk == MAX_CHUNKS || !make_room() || (!chunks[chunk] && !(chunks[chunk] = allocate(chunk_bytes(chunk)))))
        return NULL;
    atomic_store_explicit(&next_place, start + words, memory_order_release);
    struct sea_entry *entry = entry_in(start + object_words);
    entry->id = SEA_MAX_NAMES + start + object_words;
    entry->definition = (struct sea_definition){ .kind = kind, .bytes = (uint32_t)size };
    return entry;
}
