/* ring.h: writing records into the calling thread's ring, and keeping its shadow stack. Between enter and leave. */
#pragma once

#include "client/collector/core/spelling.h"
#include "proto/cycles.h"

#define SEA_DROPPED UINT64_MAX

uint64_t sea_ring_reserve_slowly(struct sea_thread *thread, uint32_t words, const struct sea_record *record);
/* Counts a call that is not recorded as it was made. */
void sea_thread_tally(struct sea_thread *thread, enum sea_tally tally);
/* Tells the daemon of a changed context without waiting for the next event. */
void sea_ring_sync_now(struct sea_thread *thread);
/* Has the next event preceded by a sync record. */
void sea_ring_demand_sync(struct sea_thread *thread);
/* From here to the next sync record, the ring misses some of what the thread does. */
void sea_ring_open_gap(struct sea_thread *thread);

/* Makes the ring whole after a call that was left at any point. What that had not published is forgotten. */
void sea_ring_mend(struct sea_thread *thread);

/* Changes whenever the daemon reads from this ring or frees a block of any. */
SEA_INLINE uint32_t sea_ring_progress(const struct sea_thread *thread)
{
    return atomic_load_explicit(&thread->slot->tail, memory_order_relaxed) +
           atomic_load_explicit(&thread->control->blocks_returned, memory_order_relaxed);
}

/* For a wanted record of the dropped groups: counts it as lost, unless there may be room again. */
SEA_INLINE bool sea_ring_try_drop(struct sea_thread *thread)
{
    if (sea_ring_progress(thread) != thread->full_at)
        return false;
    thread->slot->context.gap_end = sea_cycles();
    thread->slot->context.dropped++;
    return true;
}

/* The same for any record of a current thread. */
SEA_INLINE bool sea_try_drop(struct sea_thread *thread, uint32_t group, size_t short_domain)
{
    return (thread->dropped_groups & SEA_GROUP_BIT(group)) && !thread->track &&
           !sea_domain_is_off(thread, short_domain) && sea_ring_try_drop(thread);
}

SEA_INLINE bool sea_ring_has_room(const struct sea_thread *thread, uint32_t words)
{
    return (uintptr_t)thread->cursor + words * sizeof(uint64_t) <= (uintptr_t)thread->fast_limit;
}

/* Such an argument is stored without a time. Where a session leaves its task out, it is an event of its own. */
SEA_INLINE bool sea_is_arg_of_open_task(const struct sea_thread *thread, const struct sea_record *record)
{
    return record->kind == SEA_RECORD_ARG && sea_arg_scope(record->variant) == SEA_SCOPE_TASK &&
           !(record->fields & (SEA_FIELD_ID | SEA_FIELD_PLACE)) && sea_likely(thread->depth) &&
           sea_likely(thread->keeps_every_task);
}

/* Reads the clock, if the record needs it. `record` may be NULL. */
SEA_INLINE uint64_t sea_ring_delta(const struct sea_thread *thread, const struct sea_record *record)
{
    return record && sea_is_arg_of_open_task(thread, record) ? 0 : sea_cycles() - thread->last_ticks;
}

/* Reads the clock and makes room at the cursor. Returns the record's delta, or SEA_DROPPED, which is counted if a
 * session wanted the record. The mirrors get `record`, unless it is NULL. */
SEA_INLINE uint64_t sea_ring_reserve(struct sea_thread *thread, uint32_t words, const struct sea_record *record)
{
    if (sea_likely(sea_ring_has_room(thread, words))) {
        uint64_t delta = sea_ring_delta(thread, record);
        if (sea_likely(delta <= SEA_MAX_DELTA))
            return delta;
    }
    if (!record)
        return sea_ring_reserve_slowly(thread, words, NULL);
    const struct sea_record copy = *record; /* so that the caller's can stay in registers, with its constants known */
    return sea_ring_reserve_slowly(thread, words, &copy);
}

SEA_INLINE uint32_t sea_ring_head_at(const struct sea_thread *thread, const uint64_t *cursor)
{
    return (uint32_t)((uintptr_t)cursor / sizeof(uint64_t)) + thread->head_bias;
}

SEA_INLINE void sea_ring_publish(struct sea_thread *thread, struct sea_slot *slot, uint64_t *end)
{
    thread->cursor = end;
    /* Publishes the record's words. Pairs with the acquire load of head in sea_ring_reader_begin(). */
    atomic_store_explicit(&slot->head, sea_ring_head_at(thread, end), memory_order_release);
}

/* sea_ring_publish() for a record that directly follows the last that was published. */
SEA_INLINE void sea_ring_publish_next(struct sea_thread *thread, struct sea_slot *slot, uint64_t *end, uint32_t words)
{
#if (defined(__x86_64__) || defined(__i386__)) && !defined(__SANITIZE_THREAD__)
    thread->cursor = end;
    __asm__ volatile("addl %1, %0" : "+m"(*(uint32_t *)&slot->head) : "ir"(words) : "memory"); /* any store releases */
#else
    (void)words;
    sea_ring_publish(thread, slot, end);
#endif
}

/* For the fast paths, which have room and the time. */
SEA_INLINE void sea_ring_append(struct sea_thread *thread, const struct sea_record *record, uint64_t delta)
{
    thread->last_ticks += delta;
    uint64_t *end = sea_record_encode(thread->cursor, record, delta);
    sea_ring_publish_next(thread, thread->slot, end, sea_record_words(record));
}

SEA_INLINE void sea_ring_commit(struct sea_thread *thread, uint64_t *end, uint64_t delta)
{
    thread->last_ticks += delta;
    sea_ring_publish(thread, thread->slot, end);
}

SEA_INLINE void sea_set_ids(struct sea_record *record, const struct sea_id *id, const struct sea_id *other)
{
    if (id && sea_id_is_set(id)) {
        record->id = *id;
        record->fields |= SEA_FIELD_ID;
    }
    if (other && sea_id_is_set(other)) {
        record->other = *other;
        record->fields |= SEA_FIELD_OTHER;
    }
}

SEA_INLINE void sea_ring_write_as_is(struct sea_thread *thread, const struct sea_record *record)
{
    uint64_t delta = sea_ring_reserve(thread, sea_record_words(record), record);
    if (sea_likely(delta != SEA_DROPPED))
        sea_ring_commit(thread, sea_record_encode(thread->cursor, record, delta), delta);
}

void sea_ring_write_spelled(struct sea_thread *thread, struct sea_record record);

SEA_INLINE void sea_ring_write(struct sea_thread *thread, const struct sea_record *record)
{
    if (sea_unlikely(sea_is_spelled(record->label)))
        sea_ring_write_spelled(thread, *record);
    else
        sea_ring_write_as_is(thread, record);
}

SEA_INLINE uint32_t sea_shadowed(uint32_t depth)
{
    return depth < SEA_SHADOW_DEPTH ? depth : SEA_SHADOW_DEPTH;
}

SEA_INLINE void sea_shadow_push(struct sea_thread *thread, uint64_t label)
{
    if (sea_unlikely(sea_is_spelled(label)))
        sea_keep_open_name(thread, label);
    uint32_t depth = thread->depth;
    if (sea_likely(depth < SEA_SHADOW_DEPTH))
        thread->slot->context.stack[depth] = thread->stack[depth] = label;
    thread->slot->context.depth = thread->depth = depth + 1;
}

SEA_INLINE void sea_shadow_cut(struct sea_thread *thread, uint32_t depth)
{
    thread->slot->context.depth = thread->depth = depth;
}
