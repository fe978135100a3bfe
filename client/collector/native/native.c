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

enum { BUDGET_BYTES = 32 << 20, SPELLING_FROM_BYTES = 24 << 20, TABLE_BYTES = 48 };
static _Atomic size_t spent;

/* A definition is never freed, and a program may make up names for ever. */
static bool can_afford(size_t bytes)
{
    size_t cost = sizeof(struct sea_entry) + TABLE_BYTES + 2 * bytes; /* the daemon gets a copy */
    return spent < BUDGET_BYTES && atomic_fetch_add(&spent, cost) + cost <= BUDGET_BYTES;
}

uint32_t sea_native_name(const char *name)
{
    if (!name)
        return 0;
    size_t length = strnlen(name, SEA_MAX_TEXT_BYTES);
    const struct sea_entry *entry = sea_find_entry(SEA_DEFINE_STRING, name, length);
    return entry ? entry->id : can_afford(length) ? sea_text_id(SEA_DEFINE_STRING, name) : SEA_OVERFLOW_ID;
}

struct sea_record *sea_native_spell(struct sea_record *record, const char *name)
{
    if (name && sea_label_name(record->label) == SEA_OVERFLOW_ID) {
        record->fields |= SEA_FIELD_DATA;
        record->data = name;
        record->data_bytes = (uint32_t)strnlen(name, SEA_MAX_TEXT_BYTES);
    }
    return record;
}

uint64_t sea_native_site(uint32_t domain, struct sea_site_definition site)
{
    const struct sea_entry *entry = sea_find_entry(SEA_DEFINE_SITE, &site, sizeof(site));
    if (!entry && site.name != SEA_OVERFLOW_ID && can_afford(sizeof(site)))
        entry = sea_intern(SEA_DEFINE_SITE, &site, sizeof(site), NULL);
    return sea_label(domain, entry ? entry->id : site.name ? site.name : SEA_OVERFLOW_ID);
}

uint64_t sea_native_label(const char *name)
{
    if (!sea_native_is_ready())
        return 0;
    if (!name) {
        sea_tally(SEA_TALLY_NULL_HANDLE);
        return 0;
    }
    return sea_label(atomic_load_explicit(&default_domain, memory_order_relaxed), sea_native_name(name));
}

uint64_t sea_native_spellable_label(const char *name)
{
    if (!name || spent < SPELLING_FROM_BYTES ||
        sea_find_entry(SEA_DEFINE_STRING, name, strnlen(name, SEA_MAX_TEXT_BYTES)))
        return sea_native_label(name);
    return sea_label(sea_label_domain(sea_native_label("")), SEA_OVERFLOW_ID);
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
