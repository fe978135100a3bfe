#include "daemon/producers/ring/definitions.h"

#include "base/binary_search.h"
#include "base/memory.h"
#include "proto/record.h"

#include <errno.h>

enum { MOST_ANCESTORS = 16 };

struct sea_definition_store {
    uint64_t *copies;     /* each definition with a zero after it */
    uint32_t *indexes[2]; /* where each is in `copies`, from the first that is not inherited */
    struct notable {
        uint32_t id;
    } * notables;
    struct sea_definition_store *parent;
    uint32_t inherited[2], ancestors, holders;
    size_t inherited_bytes; /* which count for each heir, as any may be the last to hold them */
};

static struct sea_definition_store *store_of(struct sea_definitions *definitions)
{
    if (!definitions->store) {
        definitions->store = SEA_NEW(struct sea_definition_store);
        definitions->store->holders = 1;
    }
    return definitions->store;
}

bool sea_definitions_inherit(struct sea_definitions *definitions, const struct sea_definitions *parent,
                             const uint32_t counts_untrusted[2])
{
    const uint32_t counts[] = { counts_untrusted[0], counts_untrusted[1] };
    if (!parent->store || parent->store->ancestors == MOST_ANCESTORS || counts[0] > parent->counts[0] ||
        counts[1] > parent->counts[1])
        return false;
    struct sea_definition_store *store = store_of(definitions);
    store->parent = parent->store;
    store->parent->holders++;
    store->ancestors = store->parent->ancestors + 1;
    store->inherited_bytes = sea_definitions_bytes(parent);
    memcpy(store->inherited, counts, sizeof(counts));
    memcpy(definitions->counts, counts, sizeof(counts));
    return true;
}

static void copy_out(void *to, const struct sea_region *region, uint32_t position, uint32_t bytes)
{
    uint32_t capacity = region->layout.definition_capacity, offset = position % capacity;
    uint32_t first = SEA_MIN(bytes, capacity - offset);
    memcpy(to, sea_region_definitions(region) + offset, first);
    memcpy((char *)to + first, sea_region_definitions(region), bytes - first);
    atomic_signal_fence(memory_order_seq_cst); /* so that the copy is checked, and not the original */
}

static bool is_well_sized(struct sea_definition definition)
{
    static const uint32_t smallest[] = {
        [SEA_DEFINE_COUNTER] = sizeof(struct sea_counter_definition),
        [SEA_DEFINE_COUNTER_FACT] = sizeof(struct sea_counter_fact_definition),
        [SEA_DEFINE_TRACK] = sizeof(struct sea_track_definition),
        [SEA_DEFINE_CODE] = sizeof(struct sea_code_definition),
        [SEA_DEFINE_METHOD] = sizeof(struct sea_method_definition),
        [SEA_DEFINE_SITE] = sizeof(struct sea_site_definition),
        [SEA_DEFINE_FACT] = sizeof(struct sea_fact_definition),
        [SEA_DEFINE_MUTED] = sizeof(struct sea_muted_definition),
    };
    return definition.bytes <= (definition.kind <= SEA_DEFINE_STRING ? SEA_MAX_TEXT_BYTES : SEA_MAX_DEFINITION_BYTES) &&
           (definition.kind >= SEA_COUNT(smallest) || definition.bytes >= smallest[definition.kind]);
}

static bool is_notable(struct sea_definition definition)
{
    return definition.flags || (definition.kind != SEA_DEFINE_STRING && definition.kind != SEA_DEFINE_SITE &&
                                definition.kind != SEA_DEFINE_COUNTER && definition.kind != SEA_DEFINE_STACK);
}

int sea_definitions_update(struct sea_definitions *definitions, const struct sea_region *region, size_t max_bytes)
{
    /* Pairs with the release store in publish(), which publishes the bytes. */
    uint32_t end_untrusted = atomic_load_explicit(&region->control->definition_bytes, memory_order_acquire);
    if (end_untrusted < definitions->read_bytes || end_untrusted > SEA_MAX_DEFINED_BYTES ||
        end_untrusted - definitions->freed_bytes > region->layout.definition_capacity)
        return -EBADMSG;
    while (definitions->read_bytes < end_untrusted) {
        uint32_t left = end_untrusted - definitions->read_bytes;
        if (left < sizeof(struct sea_definition))
            return -EBADMSG;
        struct sea_definition definition;
        copy_out(&definition, region, definitions->read_bytes, sizeof(definition));
        if (!is_well_sized(definition) || sea_definition_size(definition.bytes) > left ||
            sea_domain_count(definitions) + sea_definition_count(definitions) >= SEA_MAX_NAMES - 1)
            return -EBADMSG;
        if (sea_definitions_bytes(definitions) > max_bytes)
            return -ENOMEM;

        struct sea_definition_store *store = store_of(definitions);
        bool is_domain = definition.kind == SEA_DEFINE_DOMAIN;
        arrput(store->indexes[is_domain], (uint32_t)arrlenu(store->copies));
        definitions->counts[is_domain]++;
        if (!is_domain && is_notable(definition))
            arrput(store->notables, (struct notable){ definitions->counts[0] });
        size_t words = 2 + definition.bytes / sizeof(uint64_t);
        uint64_t *copy = arraddnptr(store->copies, words);
        copy[words - 1] = 0;
        memcpy(copy, &definition, sizeof(definition));
        copy_out(copy + 1, region, definitions->read_bytes + (uint32_t)sizeof(definition), definition.bytes);
        definitions->read_bytes += sea_definition_size(definition.bytes);
    }
    return 0;
}

size_t sea_definitions_bytes(const struct sea_definitions *definitions)
{
    const struct sea_definition_store *store = definitions->store;
    return !store ? 0
                  : store->inherited_bytes + arrlenu(store->copies) * sizeof(uint64_t) +
                        (arrlenu(store->indexes[0]) + arrlenu(store->indexes[1]) + arrlenu(store->notables)) *
                            sizeof(uint32_t);
}

void sea_definitions_release(struct sea_definitions *definitions)
{
    for (struct sea_definition_store *store = definitions->store, *parent; store && !--store->holders; store = parent) {
        parent = store->parent;
        arrfree(store->copies);
        arrfree(store->indexes[0]);
        arrfree(store->indexes[1]);
        arrfree(store->notables);
        free(store);
    }
    *definitions = (struct sea_definitions){ 0 };
}

uint32_t sea_domain_count(const struct sea_definitions *definitions)
{
    return definitions->counts[1];
}

uint32_t sea_definition_count(const struct sea_definitions *definitions)
{
    return definitions->counts[0];
}

static const struct sea_definition *find(const struct sea_definitions *definitions, bool is_domain, uint32_t id)
{
    if (id - 1 >= definitions->counts[is_domain])
        return NULL;
    const struct sea_definition_store *store = definitions->store;
    while (id <= store->inherited[is_domain])
        store = store->parent;
    return (const void *)(store->copies + store->indexes[is_domain][id - 1 - store->inherited[is_domain]]);
}

const struct sea_definition *sea_domain_at(const struct sea_definitions *definitions, uint32_t id)
{
    return find(definitions, true, id);
}

const struct sea_definition *sea_definition_at(const struct sea_definitions *definitions, uint32_t id)
{
    return find(definitions, false, id);
}

uint32_t sea_notable_definition_after(const struct sea_definitions *definitions, uint32_t id)
{
    uint32_t found = 0, last = definitions->counts[0];
    for (const struct sea_definition_store *store = definitions->store; store && id < last; store = store->parent) {
        size_t place = SEA_COUNT_UNTIL(store->notables, id, id);
        if (place < arrlenu(store->notables) && store->notables[place].id <= last)
            found = store->notables[place].id;
        last = SEA_MIN(last, store->inherited[0]);
    }
    return found;
}

const void *sea_defined(const struct sea_definitions *definitions, enum sea_definition_kind kind, uint32_t id)
{
    const struct sea_definition *definition =
        (kind == SEA_DEFINE_DOMAIN ? sea_domain_at : sea_definition_at)(definitions, id);
    return definition && definition->kind == kind ? definition + 1 : NULL;
}
