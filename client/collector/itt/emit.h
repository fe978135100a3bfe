/* emit.h: the common way from an ITT call to a long record. */
#pragma once

#include "client/collector/itt/clock.h"
#include "client/collector/itt/handles.h"

SEA_INLINE void sea_set_time(struct sea_thread *thread, struct sea_record *record, struct sea_when when)
{
    uint64_t at;
    if ((when.clock || when.timestamp) && sea_resolve_time(thread, when, &at)) {
        record->at = at;
        record->fields |= SEA_FIELD_AT;
    }
}

/* `caller` is the program's return address, or NULL for a record that takes no call stack. */
SEA_INLINE void sea_set_place(const struct sea_thread *thread, struct sea_record *record, const void *caller)
{
    record->track = thread->track;
    if (caller && (thread->groups & SEA_GROUP_BIT(SEA_GROUP_STACKS)))
        record->stack = sea_code_stack(caller);
    if (record->track | record->stack)
        record->fields |= SEA_FIELD_PLACE;
}

/* ITT's C macros test the flags themselves, but other bindings do not. A null domain is counted. */
SEA_INLINE bool sea_domain_is_on(const struct itt_domain *domain)
{
    if (sea_unlikely(!domain))
        sea_tally(SEA_TALLY_NULL_HANDLE);
    return domain && domain->flags;
}

/* Writes the record if a session wants it. */
void sea_emit(struct sea_record *record, struct sea_when when, const void *caller);

/* Not read as volatile, which takes an instruction more. */
SEA_INLINE int sea_flags_of(const struct itt_domain *domain)
{
    return *(const int *)domain;
}

/* False for handles that need a second look, or whose label is not short. */
SEA_INLINE bool sea_read_quick_ids(const struct itt_domain *domain, const struct itt_string *name, uint32_t *domain_id,
                                   uint32_t *name_id)
{
    if (sea_unlikely(!domain) || sea_unlikely(!sea_flags_of(domain)) || sea_unlikely(!name))
        return false;
    *domain_id = (uint32_t)atomic_load_explicit(&domain->id, memory_order_acquire);
    *name_id = (uint32_t)atomic_load_explicit(&name->id, memory_order_acquire);
    return sea_likely(*domain_id - 1 < SEA_SHORT_DOMAINS - 1) && sea_likely(*name_id);
}

/* Their label, or 0. */
SEA_INLINE uint64_t sea_quick_label(const struct itt_domain *domain, const struct itt_string *name)
{
    uint32_t domain_id, name_id;
    return sea_read_quick_ids(domain, name, &domain_id, &name_id) ? sea_short_label(domain_id, name_id) : 0;
}

/* For a current thread: whether a record with a short label is wanted, and has its room with nothing to go before it.
 */
SEA_INLINE bool sea_is_clear_for(const struct sea_thread *thread, const struct sea_record *record)
{
    return sea_likely(sea_ring_has_room(thread, sea_record_words(record))) && sea_likely(!thread->track) &&
           sea_likely(thread->groups & SEA_GROUP_BIT(sea_record_group(record->kind, record->variant))) &&
           sea_likely(!sea_domain_is_off(thread, sea_short_domain(record->label)));
}

/* The common case of sea_emit(), for the frequent calls: it calls nothing. False means that nothing was done. */
SEA_INLINE bool sea_try_emit(const struct sea_record *record)
{
    struct sea_thread *thread = sea_claim_briefly();
    if (sea_unlikely(!thread))
        return false;
    bool done = sea_is_current(thread);
    if (done && sea_is_clear_for(thread, record)) {
        uint64_t delta = sea_ring_delta(thread, record);
        done = sea_likely(delta <= SEA_MAX_DELTA);
        if (done)
            sea_ring_append(thread, record, delta);
    } else if (done && !thread->begins_quietly) {
        done = sea_try_drop(thread, sea_record_group(record->kind, record->variant), sea_short_domain(record->label));
    }
    sea_leave_briefly(thread);
    return done;
}

/* The label for a call that should have had a name. A null one is counted. */
SEA_INLINE uint64_t sea_named_label(struct itt_domain *domain, struct itt_string *name)
{
    if (sea_unlikely(!name))
        sea_tally(SEA_TALLY_NULL_HANDLE);
    return sea_label(sea_domain_id(domain), sea_string_id(name));
}

SEA_INLINE bool sea_type_is_known(int type)
{
    return type >= ITT_U64 && type <= ITT_DOUBLE;
}

SEA_INLINE uint64_t sea_real_bits(double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof(bits));
    return bits;
}

SEA_INLINE enum sea_wire_type sea_wire_type_of(int type)
{
    return type >= ITT_FLOAT ? SEA_WIRE_REAL : type == ITT_U64 ? SEA_WIRE_UINT : SEA_WIRE_INT;
}

#define SEA_ELEMENT(type, array, index) \
    (((const struct __attribute__((packed, may_alias)) { type value; } *)(array))[index].value)

SEA_INLINE uint64_t sea_widen(int type, const void *array, size_t index)
{
    if (sea_likely(type == ITT_U64 || type == ITT_S64 || type == ITT_DOUBLE))
        return SEA_ELEMENT(uint64_t, array, index);
    switch (type) {
    case ITT_U32:
        return SEA_ELEMENT(uint32_t, array, index);
    case ITT_S32:
        return (uint64_t)(int64_t)SEA_ELEMENT(int32_t, array, index);
    case ITT_U16:
        return SEA_ELEMENT(uint16_t, array, index);
    case ITT_S16:
        return (uint64_t)(int64_t)SEA_ELEMENT(int16_t, array, index);
    default:
        return sea_real_bits(SEA_ELEMENT(float, array, index));
    }
}
