#include "client/collector/core/dictionary.h"

#include "client/collector/core/process.h"

enum { IDS_PER_PAGE = 2048, COUNTED_NAMES = 1 << 14, FREQUENT_USES = 8, MOST_LATE_COUNTERS = 4096 };
enum { MAX_TOTAL_BYTES = sizeof(void *) == 8 ? SEA_MAX_DEFINED_BYTES : SEA_MAX_DEFINED_BYTES / 4 };

static _Atomic uint32_t first;
static struct sea_entry *last;
static struct sea_entry *overflow[SEA_DEFINE_STRING + 1];
static uint32_t counts[2]; /* of the other definitions, and of domains */
static size_t total_bytes;
static _Atomic uint32_t defined_names, defined_name_bytes;
static void (*publish)(void);
sea_entry_builder *sea_text_handle_hook;
static uint32_t *places_by_id[SEA_MAX_NAMES / IDS_PER_PAGE];

bool sea_can_define_name(enum sea_name_need need)
{
    static const uint32_t most_names[] = { 1 << 17, 1 << 18 }, most_bytes[] = { 8 << 20, 16 << 20 };
    return need == SEA_NAME_IS_REQUIRED || (defined_names < most_names[need] && defined_name_bytes < most_bytes[need]);
}

enum sea_name_need sea_count_use(uint32_t name)
{
    static _Atomic uint32_t cells[COUNTED_NAMES]; /* a name's hash, with its count in the lowest bits */
    uint32_t hash = name * 0x9e3779b1U, unused = hash * FREQUENT_USES;
    _Atomic uint32_t *cell = &cells[hash / (UINT32_MAX / COUNTED_NAMES + 1)];
    uint32_t uses = atomic_load_explicit(cell, memory_order_relaxed) - unused;
    if (uses == FREQUENT_USES - 1)
        return SEA_NAME_IS_FREQUENT;
    atomic_store_explicit(cell, unused + (uses < FREQUENT_USES ? uses + 1 : 1), memory_order_relaxed);
    return SEA_NAME_IS_NEW;
}

static bool has_room_to_define(size_t size)
{
    return counts[0] + counts[1] < SEA_MAX_NAMES - 2 &&
           total_bytes + sea_definition_size((uint32_t)size) <= MAX_TOTAL_BYTES;
}

/* An id reaches another thread only through the release stores that publish its entry. */
static void index_by_id(uint32_t id, uint32_t place)
{
    uint32_t **page = &places_by_id[id / IDS_PER_PAGE];
    if (*page || (*page = sea_allocate(IDS_PER_PAGE * sizeof(**page))))
        (*page)[id % IDS_PER_PAGE] = place;
}

const struct sea_entry *sea_entry_at(uint32_t id)
{
    if (id >= SEA_MAX_NAMES) {
        const struct sea_entry *entry = sea_entry_in(id - SEA_MAX_NAMES);
        return entry && entry->id == id ? entry : NULL;
    }
    const uint32_t *page = places_by_id[id / IDS_PER_PAGE];
    return page ? sea_entry_in(page[id % IDS_PER_PAGE]) : NULL;
}

const struct sea_entry *sea_definition_after(const struct sea_entry *entry)
{
    return sea_entry_in(entry ? entry->link : first);
}

/* Ids follow from the order of the list, so its end is found again if an append may have been cut short. */
void sea_dictionary_recount(void)
{
    for (struct sea_entry *each = last ? last : sea_entry_in(first); each; last = each, each = sea_entry_in(each->link))
        counts[sea_is_domain(each)] = each->id;
}

static void append(struct sea_entry *entry)
{
    static uint32_t counted_in;
    if (counted_in != sea_process_incarnation()) {
        sea_dictionary_recount();
        counted_in = sea_process_incarnation();
    }
    uint32_t place = entry->id - SEA_MAX_NAMES, size = sea_definition_size(entry->definition.bytes);
    total_bytes += size;
    if (entry->definition.kind == SEA_DEFINE_STRING) {
        defined_names++;
        defined_name_bytes += size;
    }
    entry->id = counts[sea_is_domain(entry)] + 1;
    if (!sea_is_domain(entry))
        index_by_id(entry->id, place);
    *(last ? &last->link : &first) = place;
    last = entry;
    counts[sea_is_domain(entry)] = entry->id;
    publish();
}

static struct sea_entry *add(uint16_t kind, uint16_t flags, const void *bytes, size_t size, sea_entry_builder *build)
{
    bool defines = kind == SEA_DEFINE_STRING ? sea_can_define_name(SEA_NAME_IS_NEW) && has_room_to_define(size)
                                             : kind < SEA_PRIVATE_KINDS;
    if (size > SEA_MAX_DEFINITION_BYTES || (defines && !has_room_to_define(size)))
        return NULL;
    struct sea_entry *entry = sea_new_entry(kind, size);
    if (!entry)
        return NULL;
    uint32_t place = entry->id - SEA_MAX_NAMES;
    entry->definition.flags = flags;
    memcpy(entry->bytes, bytes, size);
    if (defines)
        append(entry);
    if (build)
        build(entry);
    sea_list_entry(place);
    return entry;
}

struct sea_entry *sea_intern_locked(uint16_t kind, const void *bytes, size_t size, sea_entry_builder *build)
{
    struct sea_entry *entry = sea_find_entry(kind, bytes, size);
    return entry ? entry : add(kind, 0, bytes, size, build);
}

__attribute__((noinline)) static struct sea_entry *lock_and_add(uint16_t kind, uint16_t flags, const void *bytes,
                                                                size_t size, sea_entry_builder *build)
{
    struct sea_critical_section section;
    sea_lock(&section);
    struct sea_entry *entry = sea_find_entry(kind, bytes, size);
    if (!entry)
        entry = add(kind, flags, bytes, size, build);
    sea_unlock(&section);
    return entry;
}

struct sea_entry *sea_intern(uint16_t kind, const void *bytes, size_t size, sea_entry_builder *build)
{
    struct sea_entry *entry = sea_find_entry(kind, bytes, size);
    return entry ? entry : lock_and_add(kind, 0, bytes, size, build);
}

struct sea_entry *sea_intern_text(uint16_t kind, const char *text, size_t max_length)
{
    size_t size = strnlen(text, max_length <= SEA_MAX_TEXT_BYTES ? max_length : SEA_MAX_TEXT_BYTES + 1);
    uint16_t flags = size > SEA_MAX_TEXT_BYTES ? SEA_DEFINITION_CUT : 0;
    if (flags)
        size = SEA_MAX_TEXT_BYTES;
    struct sea_entry *entry = sea_find_entry(kind, text, size);
    if (!entry)
        entry = lock_and_add(kind, flags, text, size, sea_text_handle_hook);
    return entry ? entry : overflow[kind];
}

uint32_t sea_name_id(struct sea_entry *string, enum sea_name_need need)
{
    if (string->id < SEA_MAX_NAMES)
        return string->id;
    if (!string->link && sea_can_define_name(need)) {
        struct sea_critical_section section;
        sea_lock(&section);
        if (!string->link)
            string->link = sea_define(SEA_DEFINE_STRING, string->bytes, string->definition.bytes, NULL, 0);
        sea_unlock(&section);
    }
    return string->link ? string->link : need == SEA_NAME_IS_REQUIRED ? SEA_OVERFLOW_ID : string->id;
}

uint32_t sea_text_id(uint16_t kind, const char *text)
{
    return text ? sea_name_id(sea_intern_text(kind, text, SIZE_MAX), SEA_NAME_IS_REQUIRED) : 0;
}

uint32_t sea_lasting_name(const char *text, size_t max_length)
{
    return text ? sea_name_id(sea_intern_text(SEA_DEFINE_STRING, text, max_length), SEA_NAME_IS_FREQUENT) : 0;
}

uint32_t sea_define(uint16_t kind, const void *head, size_t head_size, const void *rest, size_t rest_size)
{
    size_t size = head_size + rest_size;
    struct sea_entry *entry =
        size <= SEA_MAX_DEFINITION_BYTES && has_room_to_define(size) ? sea_new_entry(kind, size) : NULL;
    if (!entry)
        return 0;
    memcpy(entry->bytes, head, head_size);
    if (rest_size)
        memcpy(entry->bytes + head_size, rest, rest_size);
    append(entry);
    return entry->id;
}

uint64_t sea_counter_label(const struct sea_entry *counter)
{
    static uint32_t late_counters;
    struct sea_counter_definition definition = *(const struct sea_counter_definition *)counter->bytes;
    if (definition.name >= SEA_MAX_NAMES) {
        if (late_counters == MOST_LATE_COUNTERS)
            return sea_label(definition.domain, definition.name) | (uint64_t)definition.type << SEA_SITE_KIND_SHIFT;
        late_counters++;
        const struct sea_entry *name = sea_entry_at(definition.name);
        definition.name = sea_define(SEA_DEFINE_STRING, name->bytes, name->definition.bytes, NULL, 0);
    }
    uint32_t id = definition.name ? sea_define(SEA_DEFINE_COUNTER, &definition, sizeof(definition), NULL, 0) : 0;
    return id ? sea_label(definition.domain, id) : 0;
}

bool sea_dictionary_set_up(void (*on_definition)(void))
{
    static const char text[] = "(too many names)";
    publish = on_definition;
    for (unsigned kind = SEA_DEFINE_DOMAIN; kind <= SEA_DEFINE_STRING; kind++)
        overflow[kind] = add((uint16_t)kind, 0, text, strlen(text), sea_text_handle_hook);
    return overflow[SEA_DEFINE_DOMAIN] && overflow[SEA_DEFINE_STRING];
}
