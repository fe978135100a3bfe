/* Counters. Each keeps its total here, even while idle, so every record holds the whole value. */
#include "client/collector/core/mirror.h"
#include "client/collector/core/spelling.h"
#include "client/collector/native/native.h"

/* The object of a SEA_PRIVATE_COUNTER entry. */
struct counter {
    _Alignas(8) _Atomic uint64_t total;
    uint64_t label;
};

static void build(struct sea_entry *entry)
{
    ((struct counter *)sea_object_of(entry))->label = sea_counter_label(entry);
}

static uint64_t sum(uint64_t total, sea_variant amount)
{
    sea_variant result = { .as.u = total };
    if (amount.type == SEA_TYPE_DOUBLE)
        result.as.d += amount.as.d;
    else
        result.as.u += amount.as.u;
    return result.as.u;
}

/* The clock is read between loading the total and replacing it, so totals and times come in the same order. */
static void write_change(struct sea_thread *thread, struct counter *counter, uint32_t domain, sea_variant value,
                         bool adds)
{
    struct sea_record record = { SEA_RECORD_COUNTER, 0, SEA_FIELD_VALUE, .label = counter->label };
    sea_add_spelled_name(&record);
    bool records = thread && sea_wants(thread, SEA_GROUP_COUNTER, domain);
    uint64_t total = atomic_load_explicit(&counter->total, memory_order_acquire), delta = 0;
    do {
        record.value = adds ? sum(total, value) : value.as.u;
        if (records) {
            sea_cycles_fence();
            records = (delta = sea_ring_reserve(thread, sea_record_words(&record), NULL)) != SEA_DROPPED;
        }
    } while (!atomic_compare_exchange_strong(&counter->total, &total, record.value));
    if (thread && sea_is_mirrored(thread))
        sea_mirror_record(thread, &record);
    if (records)
        sea_ring_commit(thread, sea_record_encode(thread->cursor, &record, delta), delta);
}

static sea_status change(const char *name, sea_variant value, bool adds)
{
    if (value.type < SEA_TYPE_BOOL || value.type > SEA_TYPE_DOUBLE)
        return sea_native_refuse(SEA_ERROR_TYPE);
    uint64_t label = sea_native_entry_label(name);
    if (!label)
        return SEA_ERROR_NULL;
    const struct sea_counter_definition definition = { sea_label_name(label), sea_label_domain(label),
                                                       sea_wire_variant(value.type) };
    struct sea_entry *entry = definition.name != SEA_OVERFLOW_ID
                                  ? sea_intern(SEA_PRIVATE_COUNTER, &definition, sizeof(definition), build)
                                  : NULL;
    if (!entry || !((struct counter *)sea_object_of(entry))->label)
        return sea_native_refuse(SEA_ERROR_LIMIT);
    struct sea_thread *thread = sea_enter();
    write_change(thread, sea_object_of(entry), definition.domain, value, adds);
    if (!thread)
        return SEA_ERROR_BUSY;
    sea_leave(thread);
    return SEA_OK;
}

sea_status sea_counter_set(const char *name, sea_variant value)
{
    return change(name, value, false);
}

sea_status sea_counter_add(const char *name, sea_variant amount)
{
    return change(name, amount, true);
}

sea_status sea_memory_usage(uint64_t bytes)
{
    if (!bytes && !sea_is_recording())
        return SEA_OK;
    return change("memory usage", sea_of_uint(bytes ? bytes : sea_os_resident_bytes()), false);
}
