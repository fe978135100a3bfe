#include "client/collector/itt/handles.h"

#include "client/collector/core/process.h"
#include "client/collector/core/wide_text.h"

static void build_text_handle(struct sea_entry *entry)
{
    if (entry->definition.kind == SEA_DEFINE_DOMAIN)
        *(struct itt_domain *)entry->object = (struct itt_domain){ 1, entry->bytes, .id = (int)entry->id };
    else
        *(struct itt_string *)entry->object = (struct itt_string){ entry->bytes, .id = (int)entry->id };
}

SEA_REGISTERS_HOOKS static void register_hook(void)
{
    sea_text_handle_hook = build_text_handle;
}

const char *sea_own_wide_text(const void *wide)
{
    struct sea_narrow_text narrow;
    return sea_own_string(sea_narrow(&narrow, wide, 0))->text;
}

static uint32_t adopt(_Atomic int *id, uint16_t kind, const char *text)
{
    uint32_t found = sea_text_id(kind, text);
    if (found)
        atomic_store_explicit(id, (int)found, memory_order_release);
    return found;
}

uint32_t sea_adopt_domain(struct itt_domain *domain)
{
    return domain ? adopt(&domain->id, SEA_DEFINE_DOMAIN, sea_domain_text(domain)) : 0;
}

uint32_t sea_adopt_string(struct itt_string *string)
{
    return string ? adopt(&string->id, SEA_DEFINE_STRING, sea_string_text(string)) : 0;
}

void *sea_handle_for(struct sea_handle_key key)
{
    struct sea_entry *entry = sea_intern(SEA_PRIVATE_HANDLE, &key, sizeof(key), NULL);
    return entry ? entry->object : NULL;
}

struct itt_domain *sea_own_domain(const char *name)
{
    return (struct itt_domain *)sea_intern_text(SEA_DEFINE_DOMAIN, name ? name : "", SIZE_MAX)->object;
}

struct itt_string *sea_own_string(const char *text)
{
    return (struct itt_string *)sea_intern_text(SEA_DEFINE_STRING, text ? text : "", SIZE_MAX)->object;
}
