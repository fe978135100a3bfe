#include "daemon/producers/ring/definitions.h"

#include "base/memory.h"
#include "proto/record.h"

#include <errno.h>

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

int sea_definitions_update(struct sea_definitions *definitions, const struct sea_region *region, size_t max_bytes)
{
    /* Pairs with the release store in publish_to(), which publishes the bytes. */
    uint32_t end_untrusted = atomic_load_explicit(&region->control->definition_bytes, memory_order_acquire);
    if (end_untrusted < definitions->read_bytes || end_untrusted > region->layout.definition_capacity)
        return -EBADMSG;
    while (definitions->read_bytes < end_untrusted) {
        const uint8_t *shared = sea_region_definitions(region) + definitions->read_bytes;
        uint32_t left = end_untrusted - definitions->read_bytes;
        if (left < sizeof(struct sea_definition))
            return -EBADMSG;
        struct sea_definition definition = *(const volatile struct sea_definition *)shared;
        if (!is_well_sized(definition) || sea_definition_size(definition.bytes) > left ||
            sea_domain_count(definitions) + sea_definition_count(definitions) >= SEA_MAX_NAMES - 1)
            return -EBADMSG;
        if (sea_definitions_bytes(definitions) > max_bytes)
            return -ENOMEM;

        uint32_t **index = definition.kind == SEA_DEFINE_DOMAIN ? &definitions->domains : &definitions->others;
        arrput(*index, (uint32_t)arrlenu(definitions->copies));
        size_t words = 2 + definition.bytes / sizeof(uint64_t);
        uint64_t *copy = arraddnptr(definitions->copies, words);
        copy[words - 1] = 0;
        memcpy(copy, &definition, sizeof(definition));
        memcpy(copy + 1, shared + sizeof(definition), definition.bytes);
        definitions->read_bytes += sea_definition_size(definition.bytes);
    }
    return 0;
}

size_t sea_definitions_bytes(const struct sea_definitions *definitions)
{
    return arrlenu(definitions->copies) * sizeof(uint64_t) +
           (arrlenu(definitions->domains) + arrlenu(definitions->others)) * sizeof(uint32_t);
}

void sea_definitions_release(struct sea_definitions *definitions)
{
    arrfree(definitions->copies);
    arrfree(definitions->domains);
    arrfree(definitions->others);
    definitions->read_bytes = 0;
}

uint32_t sea_domain_count(const struct sea_definitions *definitions)
{
    return (uint32_t)arrlenu(definitions->domains);
}

uint32_t sea_definition_count(const struct sea_definitions *definitions)
{
    return (uint32_t)arrlenu(definitions->others);
}

static const struct sea_definition *find(const struct sea_definitions *definitions, const uint32_t *index, uint32_t id)
{
    return id - 1 < arrlenu(index) ? (const struct sea_definition *)(definitions->copies + index[id - 1]) : NULL;
}

const struct sea_definition *sea_domain_at(const struct sea_definitions *definitions, uint32_t id)
{
    return find(definitions, definitions->domains, id);
}

const struct sea_definition *sea_definition_at(const struct sea_definitions *definitions, uint32_t id)
{
    return find(definitions, definitions->others, id);
}

const void *sea_defined(const struct sea_definitions *definitions, enum sea_definition_kind kind, uint32_t id)
{
    const struct sea_definition *definition =
        (kind == SEA_DEFINE_DOMAIN ? sea_domain_at : sea_definition_at)(definitions, id);
    return definition && definition->kind == kind ? definition + 1 : NULL;
}
