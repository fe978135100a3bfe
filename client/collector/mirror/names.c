#include "client/collector/mirror/names.h"

#include "client/collector/core/dictionary.h"
#include "client/collector/core/spelling.h"

#include <inttypes.h>
#include <stdio.h>

enum { CACHED_DOMAINS = 1024 };

const char *sea_domain_name(uint64_t label)
{
    uint32_t id = sea_label_domain(label);
    static const struct sea_entry *_Atomic cache[CACHED_DOMAINS];
    const struct sea_entry *entry = cache[id % CACHED_DOMAINS];
    if (id && (!entry || entry->id != id)) {
        for (entry = NULL; (entry = sea_definition_after(entry));)
            if (entry->id == id && entry->definition.kind == SEA_DEFINE_DOMAIN)
                break;
        cache[id % CACHED_DOMAINS] = entry;
    }
    return id && entry ? entry->bytes : "";
}

const char *sea_name_text(uint64_t label, char address[SEA_ADDRESS_BYTES])
{
    if (sea_is_spelled(label)) {
        const char *text = sea_text_of(sea_label_name(label));
        return text ? text : "";
    }
    const struct sea_entry *entry = sea_entry_at(sea_label_name(label));
    if (entry && entry->definition.kind == SEA_DEFINE_CODE) {
        snprintf(address, SEA_ADDRESS_BYTES, "0x%" PRIx64, ((const struct sea_code_definition *)entry->bytes)->address);
        return address;
    }
    if (entry && entry->definition.kind == SEA_DEFINE_SITE)
        entry = sea_entry_at(((const struct sea_site_definition *)entry->bytes)->name);
    else if (entry && entry->definition.kind == SEA_DEFINE_COUNTER)
        entry = sea_entry_at(((const struct sea_counter_definition *)entry->bytes)->name);
    return entry && entry->definition.kind == SEA_DEFINE_STRING ? entry->bytes : "";
}

enum sea_wire_type sea_counter_type(uint64_t label)
{
    if (sea_is_spelled(label))
        return (enum sea_wire_type)sea_label_site_kind(label);
    const struct sea_entry *entry = sea_entry_at(sea_label_name(label));
    return entry ? ((const struct sea_counter_definition *)entry->bytes)->type : SEA_WIRE_UINT;
}
