/* nesting.h: what ITT's tasks and seatrace.h's regions share. Between enter and leave, unless it says otherwise. */
#pragma once

#include "client/collector/core/mirror.h"
#include "client/collector/core/thread.h"

/* Writes a begin or an end, as a short record if it can be one. */
static inline void sea_write_task(struct sea_thread *thread, const struct sea_record *record, enum sea_tag tag)
{
    uint32_t domain = sea_label_domain(record->label);
    if (record->fields || domain >= SEA_SHORT_DOMAINS || sea_is_spelled(record->label)) {
        sea_ring_write(thread, record);
        return;
    }
    uint64_t delta = sea_ring_reserve(thread, 1, record);
    if (delta == SEA_DROPPED)
        return;
    *thread->cursor = sea_short_record(tag, record->label, delta);
    sea_ring_commit(thread, thread->cursor + 1, delta);
}

static inline void sea_cut_stack(struct sea_thread *thread, uint32_t depth)
{
    sea_shadow_cut(thread, depth);
    if (depth < thread->slot->context.kept)
        thread->slot->context.kept = depth;
}

/* Gives up the tasks beyond that depth, which are then shown as never ended. */
static inline void sea_abandon_tasks(struct sea_thread *thread, uint32_t depth)
{
    if (depth == thread->depth)
        return;
    if (thread->groups)
        sea_ring_open_gap(thread);
    if (thread->always_mirrored)
        sea_mirror_unwind(thread, depth);
    sea_cut_stack(thread, depth);
}

enum { SEA_PREFETCH_WORDS = 32 };

/* For the functions that programs call for a step, whose cost would otherwise vary with where the linker puts them. */
#define SEA_STEP_ENTRY __attribute__((aligned(64)))

/* A task's begin or end. Each instruction from here to the end of sea_try_step() shows in an event's cost. */
struct sea_nesting_step {
    enum sea_tag tag;
    uint64_t label; /* a short one */
    size_t domain;
    size_t place;                     /* on the shadow stack, and within it */
    const struct sea_id *id, *parent; /* both or neither */
};

/* A begin's label goes above the depth, where it means nothing until sea_finish_step(). */
SEA_INLINE struct sea_slot *sea_start_step(struct sea_thread *thread, struct sea_nesting_step step)
{
    struct sea_slot *slot = thread->slot;
    if (step.tag == SEA_TAG_BEGIN)
        slot->context.stack[step.place] = thread->stack[step.place] = step.label;
    return slot;
}

SEA_INLINE void sea_finish_step(struct sea_thread *thread, struct sea_slot *slot, struct sea_nesting_step step)
{
    slot->context.depth = thread->depth = (uint32_t)step.place + (step.tag == SEA_TAG_BEGIN);
}

SEA_INLINE bool sea_try_short_record(struct sea_thread *thread, struct sea_nesting_step step)
{
    if (step.id && sea_unlikely((int)sea_id_is_set(step.id) | sea_id_is_set(step.parent)))
        return false;
    struct sea_slot *slot = sea_start_step(thread, step);
    if (step.tag == SEA_TAG_BEGIN) /* the daemon's core has read this memory last */
        __builtin_prefetch(thread->cursor + SEA_PREFETCH_WORDS, 1);
    uint64_t now = sea_cycles(), delta = now - thread->last_ticks;
    if (sea_unlikely(delta > SEA_MAX_DELTA))
        return false;
    uint64_t *cursor = thread->cursor;
    thread->last_ticks = now;
    *cursor = sea_short_record(step.tag, step.label, delta);
    /* After a jump out of here, a task that the ring has open and the stack has not is shown as unfinished. The other
     * way round it would be made up. */
    if (step.tag == SEA_TAG_END)
        sea_finish_step(thread, slot, step);
    sea_ring_publish_next(thread, slot, cursor + 1, 1);
    if (step.tag == SEA_TAG_BEGIN)
        sea_finish_step(thread, slot, step);
    return true;
}

/* All that the common cases need, recording or idle, and it calls nothing. False means that nothing was done. */
SEA_INLINE bool sea_try_step(struct sea_thread *thread, struct sea_nesting_step step)
{
    if (sea_unlikely(!sea_is_current(thread)))
        return false;
    /* Likely, but not so likely that the idle path is treated as cold code. */
    if (__builtin_expect_with_probability(thread->cursor < thread->task_limit, true, 0.7)) {
        if (sea_likely(!sea_domain_is_off(thread, step.domain)))
            return sea_try_short_record(thread, step);
    } else if (sea_unlikely(step.tag == SEA_TAG_BEGIN ? !thread->begins_quietly : !thread->ends_quietly)) {
        if (!sea_try_drop(thread, SEA_GROUP_TASK, step.domain))
            return false;
        if (step.tag == SEA_TAG_END && step.place < thread->slot->context.kept)
            thread->slot->context.kept = (uint32_t)step.place;
    }
    sea_finish_step(thread, sea_start_step(thread, step), step);
    return true;
}

/* Outside a call. With no daemon there is no gate to watch, only the clock. Begins alone read it, which halves the
 * cost. */
SEA_INLINE bool sea_try_begin_alone(uint64_t label)
{
    struct sea_thread *thread = sea_claim_briefly();
    if (!thread)
        return false;
    bool done =
        thread->mode == SEA_MODE_ALONE && thread->ends_quietly && sea_is_current(thread) && !sea_poll_is_due(thread);
    if (done)
        sea_shadow_push(thread, label);
    sea_leave_briefly(thread);
    return done;
}
