/* thread_state.h: each thread's state, and the tests on it that events make. */
#pragma once

#include "client/collector/core/link.h"
#include "client/collector/core/process.h"
#include "proto/etw.h"
#include "proto/record.h"

#define sea_likely(condition) __builtin_expect(!!(condition), 1)
#define sea_unlikely(condition) __builtin_expect(!!(condition), 0)

enum sea_mode {
    SEA_MODE_IDLE,      /* no session wants this thread */
    SEA_MODE_ALONE,     /* no daemon */
    SEA_MODE_PAUSED,    /* the program has paused a recording */
    SEA_MODE_RECORDING, /* whether or not there is room */
};

/* Passed on to a new thread, ring and all, once its own has ended. */
struct sea_thread {
    uintptr_t claimed_at; /* where on the stack a call is using this state, or 0 */
    uint64_t *cursor;
    uint64_t *fast_limit; /* records that end here or before need no other check; NULL sends all to the slow path */
    uint64_t *task_limit; /* the limit for short records, which have no room for a track or a stack */
    uint64_t last_ticks;
    const struct sea_control *control; /* a stand-in while there is no daemon */
    uint64_t gate_seen;
    uint32_t epoch_seen;
    uint32_t head_bias; /* the ring's head, less the cursor's address in words */
    struct sea_slot *slot;
    uint32_t depth;
    enum sea_mode mode;
    uint32_t groups;                   /* 0 unless recording */
    uint32_t track;                    /* a track definition that takes this thread's events, or 0 */
    bool begins_quietly, ends_quietly; /* a task needs only its place on the shadow stack */
    bool polls;                        /* nothing will change the gate, so the clock says when to look again */
    bool measures_cpu;                 /* of seatrace.h's regions */
    bool keeps_every_task;             /* as in the control block */
    uint32_t dropped_groups;           /* these find no room for as long as the daemon's progress stays at full_at */
    uint32_t full_at;
    uint32_t polled_at_ms;
    struct sea_attribute_store *store; /* NULL until seatrace.h needs one */

    struct sea_link *link;
    uint64_t *block_end;
    uint64_t *next_block; /* while the ring moves on to it, which takes effect once its head is at next_head */
    uint32_t next_head;
    struct sea_thread *inner; /* the state for a signal handler that interrupts a call */
    bool is_inner;
    uint32_t clock, buffer_words;
    bool waits_when_full, needs_sync, is_dropping, is_ignored;
    bool has_given_up; /* on waiting, for as long as the daemon's progress stays at given_up_at */
    uint32_t given_up_at;
    uint32_t always_mirrored; /* the groups that a mirror takes whatever the sessions want */
    uint32_t name, incarnation;
    int32_t tid;
    uint64_t birth;
    struct sea_thread *next;
    struct sea_spelling *spelling; /* NULL until it has used a spelled name */
    uint64_t last_id;              /* of seatrace.h's messages and shared regions; 0 until the first */

    /* The slot has a copy for the daemon. This one is private, so that it survives a fork or a new daemon. */
    uint64_t stack[SEA_SHADOW_DEPTH];
    struct sea_slot own_slot; /* stands in while there is no shared one */
};

/* Claims the caller's state for code that calls nothing, which only a signal handler could enter a second time. NULL if
 * there is no state yet, or it is in a call. */
SEA_INLINE struct sea_thread *sea_claim_briefly(void)
{
    struct sea_thread *thread = sea_os_ready();
    if (!SEA_HAS_SIGNALS)
        return thread;
    if (!thread)
        __builtin_unreachable();
    if (sea_unlikely(thread->claimed_at)) /* two steps, as even an unlocked cmpxchg is much slower */
        return NULL;
    sea_os_note_frame(thread->claimed_at);
    atomic_signal_fence(memory_order_seq_cst);
    return thread;
}

/* Extends a brief claim to any code. */
SEA_INLINE void sea_claim(struct sea_thread *thread)
{
    if (SEA_HAS_SIGNALS)
        return;
    sea_os_note_frame(thread->claimed_at);
    sea_set_ready(NULL);
}

SEA_INLINE void sea_leave(struct sea_thread *thread)
{
    atomic_signal_fence(memory_order_seq_cst);
    thread->claimed_at = 0;
    if (!SEA_HAS_SIGNALS)
        sea_set_ready(thread);
}

SEA_INLINE void sea_leave_briefly(struct sea_thread *thread)
{
    if (SEA_HAS_SIGNALS)
        sea_leave(thread);
}

SEA_INLINE bool sea_gate_is_as_seen(const struct sea_thread *thread)
{
    const union sea_gate *gate = &thread->control->gate;
    if (sizeof(void *) == 8)
        return atomic_load_explicit(&gate->whole, memory_order_relaxed) == thread->gate_seen;
    /* A 32-bit processor would load the whole by way of the stack. */
    return atomic_load_explicit(&gate->owner, memory_order_relaxed) == (uint32_t)thread->gate_seen &&
           atomic_load_explicit(&gate->generation, memory_order_relaxed) == thread->gate_seen >> 32;
}

SEA_INLINE bool sea_is_current(const struct sea_thread *thread)
{
    return sea_likely(sea_process_epoch() == thread->epoch_seen) && sea_likely(sea_os_alarm_is_quiet()) &&
           sea_likely(sea_gate_is_as_seen(thread));
}

SEA_INLINE bool sea_poll_is_due(const struct sea_thread *thread)
{
    return sea_os_coarse_ms() - thread->polled_at_ms >= SEA_RETRY_MS;
}

/* To be called after any change to what it reads. */
SEA_INLINE void sea_thread_choose_paths(struct sea_thread *thread)
{
    uint32_t groups = thread->groups & (SEA_GROUP_BIT(SEA_GROUP_TASK) | SEA_GROUP_BIT(SEA_GROUP_STACKS));
    thread->task_limit = groups == SEA_GROUP_BIT(SEA_GROUP_TASK) && !thread->track ? thread->fast_limit : NULL;
    bool is_plain = !thread->track && !thread->always_mirrored;
    thread->begins_quietly = is_plain && thread->mode == SEA_MODE_IDLE && !thread->polls;
    thread->ends_quietly = thread->begins_quietly || (is_plain && thread->mode == SEA_MODE_ALONE);
}

SEA_INLINE bool sea_domain_is_off(const struct sea_thread *thread, size_t short_domain)
{
    return ((const uint8_t *)thread->control->domain_off)[short_domain]; /* an atomic load takes an instruction more */
}

SEA_INLINE bool sea_wants(const struct sea_thread *thread, uint32_t group, uint32_t domain)
{
    return (thread->groups & SEA_GROUP_BIT(group)) &&
           (domain >= SEA_SHORT_DOMAINS || !sea_domain_is_off(thread, domain));
}

/* Whether a session or a mirror wants such a record. */
SEA_INLINE bool sea_needs_record(const struct sea_thread *thread, uint32_t group, uint32_t domain)
{
    return sea_wants(thread, group, domain) || sea_unlikely(thread->always_mirrored & SEA_GROUP_BIT(group));
}

SEA_INLINE bool sea_is_mirrored(const struct sea_thread *thread)
{
    return sea_unlikely(thread->always_mirrored | (thread->groups & SEA_GROUPS_MIRRORED));
}

SEA_INLINE bool sea_has_ring(const struct sea_thread *thread)
{
    return thread->slot != &thread->own_slot;
}
