#include "client/collector/native/native.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static _Atomic uint32_t default_domain;

bool sea_native_is_ready(void)
{
    if (sea_likely(atomic_load_explicit(&default_domain, memory_order_acquire)))
        return true;
    if (!sea_link_start())
        return false;
    atomic_store_explicit(&default_domain, sea_text_id(SEA_DEFINE_DOMAIN, SEATRACE_DOMAIN), memory_order_release);
    return true;
}

static bool has_own_state(void)
{
    struct sea_thread *thread = sea_tls.owned ? NULL : sea_enter();
    if (thread)
        sea_leave(thread);
    return sea_tls.owned;
}

/* A definition is never freed, and a program may make up names for ever. */
__attribute__((noinline)) static uint32_t undefined_name(const char *name, size_t length)
{
    uint32_t id = sea_passing_id(name, length);
    bool passes = !sea_can_define_name(sea_count_use(id)) && has_own_state() && sea_keep_passing_name(id, name, length);
    return passes ? id : sea_lasting_name(name, SIZE_MAX);
}

uint32_t sea_native_name(const char *name)
{
    if (!name)
        return 0;
    size_t length = strnlen(name, SEA_MAX_TEXT_BYTES);
    struct sea_entry *entry = sea_find_entry(SEA_DEFINE_STRING, name, length);
    return !entry                      ? undefined_name(name, length)
           : entry->id < SEA_MAX_NAMES ? entry->id
           : entry->link               ? entry->link
                                       : sea_name_id(entry, sea_count_use(entry->id));
}

/* 0 for a null name. */
static uint32_t domain_for(const char *name)
{
    if (!sea_native_is_ready())
        return 0;
    if (!name)
        sea_tally(SEA_TALLY_NULL_HANDLE);
    return name ? atomic_load_explicit(&default_domain, memory_order_relaxed) : 0;
}

uint64_t sea_native_label(const char *name)
{
    uint32_t domain = domain_for(name);
    return domain ? sea_label(domain, sea_native_name(name)) : 0;
}

uint64_t sea_native_defined_label(const char *name)
{
    uint32_t domain = domain_for(name);
    return domain ? sea_label(domain, sea_text_id(SEA_DEFINE_STRING, name)) : 0;
}

uint64_t sea_native_entry_label(const char *name)
{
    uint32_t domain = domain_for(name);
    return domain ? sea_label(domain, sea_intern_text(SEA_DEFINE_STRING, name, SIZE_MAX)->id) : 0;
}

uint64_t sea_native_site(uint32_t domain, struct sea_site_definition site)
{
    if (site.name >= SEA_MAX_NAMES)
        return sea_label(domain, site.name) | (uint64_t)site.kind << SEA_SITE_KIND_SHIFT;
    if (site.name && site.kind == SEA_SITE_TASK && !site.file)
        return sea_label(domain, site.name);
    const struct sea_entry *entry =
        site.name != SEA_OVERFLOW_ID ? sea_intern(SEA_DEFINE_SITE, &site, sizeof(site), NULL) : NULL;
    return sea_label(domain, entry ? entry->id : site.name ? site.name : SEA_OVERFLOW_ID);
}

sea_status sea_native_refuse(sea_status status)
{
    if (sea_native_is_ready())
        sea_tally(status == SEA_ERROR_TYPE         ? SEA_TALLY_BAD_TYPE
                  : status == SEA_ERROR_UNBALANCED ? SEA_TALLY_UNMATCHED_END
                  : status == SEA_ERROR_LIMIT      ? SEA_TALLY_CUT_VALUE
                                                   : SEA_TALLY_NULL_HANDLE);
    return status;
}

sea_status sea_native_check(sea_variant *value, uint32_t max_bytes)
{
    if (value->type == SEA_TYPE_NONE || value->type > SEA_TYPE_BLOB)
        return sea_native_refuse(SEA_ERROR_TYPE);
    if (!sea_type_has_bytes(value->type)) {
        value->size = 0;
    } else if (!value->as.blob) {
        return sea_native_refuse(SEA_ERROR_NULL);
    } else if (value->size > max_bytes) {
        value->size = max_bytes;
        sea_tally(SEA_TALLY_CUT_VALUE);
    }
    return SEA_OK;
}

void sea_native_write(struct sea_thread *thread, const struct sea_record *record)
{
    if (sea_needs_record(thread, sea_record_group(record->kind, record->variant), sea_label_domain(record->label)))
        sea_ring_write(thread, record);
}

sea_status sea_native_emit(const struct sea_record *record)
{
    struct sea_thread *thread = sea_enter();
    if (!thread)
        return SEA_ERROR_BUSY;
    sea_native_write(thread, record);
    sea_leave(thread);
    return SEA_OK;
}

void sea_native_write_arg(struct sea_thread *thread, uint64_t key, enum sea_scope scope, sea_variant value)
{
    struct sea_record record = { SEA_RECORD_ARG, SEA_ARG_VARIANT(0, scope), .label = key };
    sea_put_value(&record, value);
    sea_native_write(thread, &record);
}

uint64_t sea_native_new_id(struct sea_thread *thread)
{
    if (!thread->last_id) {
        const uint64_t seed[] = { sea_cycles(), sea_os_monotonic_ns(), (uint64_t)thread->tid, (uintptr_t)thread };
        thread->last_id = XXH3_64bits(seed, sizeof(seed)) >> 2;
    }
    return ++thread->last_id;
}
