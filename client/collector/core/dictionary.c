#include "client/collector/core/dictionary.h"

#include "client/collector/core/process.h"
#include "proto/record.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_CELLS = 1024, IDS_PER_PAGE = 2048 };
enum { MAX_TOTAL_BYTES = sizeof(void *) == 8 ? SEA_MAX_DEFINED_BYTES : SEA_MAX_DEFINED_BYTES / 4 };

/* A table of our own, as no library's can be read without a lock, grown without malloc and survive a fork. A cell has
 * the top of a hash above an entry's number, in four bytes, so that 100,000 names fit a second-level cache. */
struct table {
    uint32_t mask, used;
    struct sea_entry **entries; /* numbered from 1 */
    _Atomic uint32_t cells[];
};

static struct table *_Atomic table;
static struct sea_entry *first, *last;
static struct sea_entry *overflow[SEA_DEFINE_STRING + 1];
static uint32_t counts[2]; /* of the other definitions, and of domains */
static size_t total_bytes;
static void (*publish)(void);
sea_entry_builder *sea_text_handle_hook;
static const struct sea_entry **pages_by_id[SEA_MAX_NAMES / IDS_PER_PAGE];

static uint32_t hash_of(uint16_t kind, const void *bytes, size_t size)
{
    return (uint32_t)XXH3_64bits(bytes, size) + kind;
}

SEA_INLINE struct sea_entry *find(uint32_t hash, uint16_t kind, const void *bytes, size_t size)
{
    /* Both loads pair with the release stores in place() and make_room(), which publish whole entries. */
    const struct table *current = atomic_load_explicit(&table, memory_order_acquire);
    for (uint32_t index = hash;; index++) {
        uint32_t cell = atomic_load_explicit(&current->cells[index & current->mask], memory_order_acquire);
        if (!cell)
            return NULL;
        if ((cell ^ hash) >= SEA_MAX_NAMES)
            continue;
        struct sea_entry *entry = current->entries[cell % SEA_MAX_NAMES];
        if (entry->definition.bytes == size && entry->definition.kind == kind && memcmp(entry->bytes, bytes, size) == 0)
            return entry;
    }
}

static void place(struct table *into, struct sea_entry *entry)
{
    uint32_t hash = hash_of(entry->definition.kind, entry->bytes, entry->definition.bytes), index = hash;
    while (atomic_load_explicit(&into->cells[index & into->mask], memory_order_relaxed))
        index++;
    into->entries[into->used + 1] = entry;
    atomic_signal_fence(memory_order_seq_cst); /* a fork may copy the table between any two stores */
    into->used++;
    atomic_store_explicit(&into->cells[index & into->mask], hash - hash % SEA_MAX_NAMES + into->used,
                          memory_order_release);
}

static bool make_room(void)
{
    struct table *old = table;
    if (old && old->used < old->mask / 2)
        return true;
    uint32_t cells = old ? (old->mask + 1) * 2 : FIRST_CELLS;
    struct table *grown = sea_allocate(sizeof(*grown) + cells * sizeof(*grown->cells) + cells / 2 * sizeof(void *));
    if (!grown)
        return false;
    grown->mask = cells - 1;
    grown->entries = (struct sea_entry **)(grown->cells + cells);
    for (uint32_t number = 1; old && number <= old->used; number++)
        place(grown, old->entries[number]);
    /* The old table stays, as a reader may be in it. */
    atomic_store_explicit(&table, grown, memory_order_release);
    return true;
}

static struct sea_entry *new_entry(uint16_t kind, size_t size)
{
    static uint32_t entries;
    if (entries >= SEA_MAX_NAMES - 1 || size > SEA_MAX_DEFINITION_BYTES ||
        total_bytes + sea_definition_size((uint32_t)size) > MAX_TOTAL_BYTES)
        return NULL;
    struct sea_entry *entry = sea_allocate(sizeof(*entry) + size + 4);
    if (!entry)
        return NULL;
    entries++;
    total_bytes += sea_definition_size((uint32_t)size);
    entry->definition = (struct sea_definition){ .kind = kind, .bytes = (uint32_t)size };
    return entry;
}

/* An id reaches another thread only through the release stores that publish its entry. */
static void index_by_id(const struct sea_entry *entry)
{
    const struct sea_entry ***page = &pages_by_id[entry->id / IDS_PER_PAGE];
    if (*page || (*page = sea_allocate(IDS_PER_PAGE * sizeof(**page))))
        (*page)[entry->id % IDS_PER_PAGE] = entry;
}

const struct sea_entry *sea_entry_at(uint32_t id)
{
    const struct sea_entry **page = pages_by_id[id % SEA_MAX_NAMES / IDS_PER_PAGE];
    return page ? page[id % IDS_PER_PAGE] : NULL;
}

/* Ids follow from the order of the list, so its end is found again if an append may have been cut short. */
void sea_dictionary_recount(void)
{
    for (struct sea_entry *each = last ? last : first; each; last = each, each = each->next)
        counts[sea_is_domain(each)] = each->id;
}

static void append(struct sea_entry *entry)
{
    static uint32_t counted_in;
    if (counted_in != sea_process_incarnation()) {
        sea_dictionary_recount();
        counted_in = sea_process_incarnation();
    }
    entry->id = counts[sea_is_domain(entry)] + 1;
    if (!sea_is_domain(entry))
        index_by_id(entry);
    if (last)
        last->next = entry;
    else
        first = entry;
    last = entry;
    counts[sea_is_domain(entry)] = entry->id;
    publish();
}

static struct sea_entry *insert(uint16_t kind, uint16_t flags, const void *bytes, size_t size, sea_entry_builder *build)
{
    struct sea_entry *entry = find(hash_of(kind, bytes, size), kind, bytes, size);
    if (entry || !make_room() || !(entry = new_entry(kind, size)))
        return entry;
    entry->definition.flags = flags;
    memcpy(entry->bytes, bytes, size);
    if (kind < SEA_PRIVATE_KINDS)
        append(entry);
    if (build)
        build(entry);
    place(table, entry);
    return entry;
}

struct sea_entry *sea_intern_locked(uint16_t kind, const void *bytes, size_t size, sea_entry_builder *build)
{
    return insert(kind, 0, bytes, size, build);
}

__attribute__((noinline)) static struct sea_entry *lock_and_insert(uint16_t kind, uint16_t flags, const void *bytes,
                                                                   size_t size, sea_entry_builder *build)
{
    struct sea_critical_section section;
    sea_lock(&section);
    struct sea_entry *entry = insert(kind, flags, bytes, size, build);
    sea_unlock(&section);
    return entry;
}

struct sea_entry *sea_find_entry(uint16_t kind, const void *bytes, size_t size)
{
    return find(hash_of(kind, bytes, size), kind, bytes, size);
}

struct sea_entry *sea_intern(uint16_t kind, const void *bytes, size_t size, sea_entry_builder *build)
{
    struct sea_entry *entry = find(hash_of(kind, bytes, size), kind, bytes, size);
    return entry ? entry : lock_and_insert(kind, 0, bytes, size, build);
}

struct sea_entry *sea_intern_text(uint16_t kind, const char *text, size_t max_length)
{
    size_t size = strnlen(text, max_length <= SEA_MAX_TEXT_BYTES ? max_length : SEA_MAX_TEXT_BYTES + 1);
    uint16_t flags = size > SEA_MAX_TEXT_BYTES ? SEA_DEFINITION_CUT : 0;
    if (flags)
        size = SEA_MAX_TEXT_BYTES;
    struct sea_entry *entry = find(hash_of(kind, text, size), kind, text, size);
    if (!entry)
        entry = lock_and_insert(kind, flags, text, size, sea_text_handle_hook);
    return entry ? entry : overflow[kind];
}

uint32_t sea_text_id(uint16_t kind, const char *text)
{
    return text ? sea_intern_text(kind, text, SIZE_MAX)->id : 0;
}

uint32_t sea_define(uint16_t kind, const void *head, size_t head_size, const void *rest, size_t rest_size)
{
    struct sea_entry *entry = new_entry(kind, head_size + rest_size);
    if (!entry)
        return 0;
    memcpy(entry->bytes, head, head_size);
    if (rest_size)
        memcpy(entry->bytes + head_size, rest, rest_size);
    append(entry);
    return entry->id;
}

const struct sea_entry *sea_first_definition(void)
{
    return first;
}

bool sea_dictionary_set_up(void (*on_definition)(void))
{
    static const char text[] = "(too many names)";
    publish = on_definition;
    if (!make_room())
        return false;
    for (unsigned kind = SEA_DEFINE_DOMAIN; kind <= SEA_DEFINE_STRING; kind++)
        overflow[kind] = insert((uint16_t)kind, 0, text, strlen(text), sea_text_handle_hook);
    return overflow[SEA_DEFINE_DOMAIN] && overflow[SEA_DEFINE_STRING];
}
