#include "client/collector/core/thread.h"

#include "client/collector/core/attribute_store.h"
#include "client/collector/core/mirror.h"

/* Asking whether a thread has ended is a system call, so it is done for all of them, and only as their number grows. */
enum { SWEEP_SLACK = 8 };
enum { MAX_INNER_STATES = 8 };

/* Stands for the state of a thread that has none, so that one test catches both a first call and a nested one. */
__attribute__((unused)) static struct sea_thread sea_no_thread = { .claimed_at = 1 };
SEA_DEFINE_TLS;

static struct sea_control no_daemon;
static struct sea_thread *in_use, *unused;
static uint32_t in_use_count, sweep_at = SWEEP_SLACK;
static bool is_paused, has_resumed;

static void sweep(void)
{
    for (struct sea_thread **at = &in_use; *at;) {
        struct sea_thread *thread = *at;
        if (!sea_os_thread_is_gone(thread->tid, thread->birth)) {
            at = &thread->next;
            continue;
        }
        *at = thread->next;
        thread->next = unused;
        unused = thread;
        in_use_count--;
    }
    sweep_at = in_use_count + in_use_count / 4 + SWEEP_SLACK;
}

static void enrol(struct sea_thread *thread)
{
    thread->tid = sea_os_tid();
    thread->birth = sea_os_thread_birth();
    thread->incarnation = sea_process_incarnation();
    thread->last_id = 0;
    thread->next = in_use;
    in_use = thread;
    in_use_count++;
}

static void introduce(struct sea_thread *thread)
{
    struct sea_context *context = &thread->slot->context;
    context->serial++;
    context->tid = thread->tid;
    context->name = thread->name;
    context->flags = (context->flags & SEA_CONTEXT_GAP) | (thread->is_ignored ? SEA_CONTEXT_IGNORED : 0) |
                     (thread->is_inner ? SEA_CONTEXT_NESTED : 0);
    context->dropped_before = context->dropped;
    context->kept = 0;
    context->depth = thread->depth;
    memcpy(context->stack, thread->stack, sea_shadowed(thread->depth) * sizeof(*thread->stack));
    sea_share_open_names(thread);
    sea_os_thread_name(context->os_name);
}

static void move_to(struct sea_thread *thread, struct sea_link *link)
{
    sea_link_release(thread->link);
    thread->link = link;
    thread->slot = &thread->own_slot;
    thread->cursor = thread->block_end = thread->next_block = NULL;
    thread->head_bias = 0;
    thread->is_dropping = thread->has_given_up = false;
    if (!link)
        return;
    link->holders++;
    uint32_t index = link->region.control->slots_used;
    size_t offset = link->region.layout.slots + (size_t)index * SEA_SLOT_BYTES;
    if (index < link->region.layout.slot_count && sea_link_commit(link, offset, SEA_SLOT_BYTES)) {
        thread->slot = sea_os_region_at(&link->region, offset);
        introduce(thread);
        link->region.control->slots_used = index + 1;
    }
}

static void read_settings(struct sea_thread *thread)
{
    struct sea_control *control = thread->link->region.control;
    control->paused = is_paused;
    thread->control = control;
    /* Pairs with the release store of the generation in sea_producer_apply(), which publishes the settings. */
    union sea_gate seen = { .whole = atomic_load_explicit(&control->gate.whole, memory_order_acquire) };
    /* A daemon that died just now must not look like the normal state of things. */
    thread->gate_seen = seen.whole & ~(uint64_t)SEA_OWNER_GONE;
    thread->polls = seen.generation == 0;
    thread->buffer_words = control->buffer_words;
    thread->waits_when_full = control->wait_when_full;
    thread->keeps_every_task = control->keeps_every_task;
    thread->slot->context.generation = seen.generation;
    thread->clock = control->clock == SEA_CLOCK_CYCLES ? SEA_CLOCK_CYCLES : SEA_CLOCK_MONOTONIC;

    if (has_resumed)
        thread->slot->context.flags |= SEA_CONTEXT_RESUMED;
    uint32_t groups = thread->is_ignored || (control->awaits_resume && !has_resumed) ? 0 : control->groups;
    if (thread->is_inner) /* the call that it interrupts may be in the unwinder */
        groups &= ~SEA_GROUP_BIT(SEA_GROUP_STACKS);
    thread->mode = !groups ? SEA_MODE_IDLE : is_paused ? SEA_MODE_PAUSED : SEA_MODE_RECORDING;
    thread->groups = thread->mode == SEA_MODE_RECORDING ? groups : 0;
    if (thread->mode == SEA_MODE_PAUSED)
        sea_ring_open_gap(thread);
    if (groups)
        sea_code_hand_over(thread->link);
}

static void refresh_locked(struct sea_thread *thread)
{
    if (thread->incarnation != sea_process_incarnation()) {
        thread->link = NULL; /* the parent's, and let go of already */
        thread->slot = &thread->own_slot;
        enrol(thread);
    }
    struct sea_link *link = sea_link_maintain();
    if (link != thread->link)
        move_to(thread, link);

    sea_attribute_store_refresh(thread);
    thread->always_mirrored = sea_always_mirrored_groups();
    thread->epoch_seen = sea_process_epoch();
    thread->polled_at_ms = sea_os_coarse_ms();
    if (link) {
        read_settings(thread);
    } else {
        thread->control = &no_daemon;
        thread->gate_seen = 0;
        thread->mode = SEA_MODE_ALONE;
        thread->groups = 0;
        thread->polls = true;
    }
    sea_ring_demand_sync(thread);
}

void sea_thread_refresh(struct sea_thread *thread)
{
    struct sea_critical_section section;
    sea_lock(&section);
    refresh_locked(thread);
    sea_unlock(&section);
}

/* The place in the list of the best unused state: one that has a ring, if any does. */
static struct sea_thread **find_unused(void)
{
    const struct sea_link *link = sea_link_current();
    uint32_t slots = link ? link->region.layout.slot_count : 0;
    /* Far past the limit on rings, asking after every thread for each new one would cost too much. */
    bool needs_old_ring = link && link->region.control->slots_used >= slots && in_use_count < 2 * slots;
    if (needs_old_ring ? !unused || !sea_has_ring(unused) : !unused && in_use_count >= sweep_at)
        sweep();
    for (struct sea_thread **at = &unused; needs_old_ring && *at; at = &(*at)->next)
        if (sea_has_ring(*at))
            return at;
    return &unused;
}

static struct sea_thread *acquire_state(bool is_inner)
{
    struct sea_thread **place = find_unused(), *thread = *place;
    if (thread)
        *place = thread->next;
    else if ((thread = sea_allocate(sizeof(*thread))))
        thread->slot = &thread->own_slot;
    else
        return NULL;

    thread->depth = thread->name = thread->track = 0;
    thread->is_ignored = false;
    thread->is_inner = is_inner;
    thread->inner = NULL;
    if (thread->claimed_at) /* its thread ended in a handler */
        sea_ring_mend(thread);
    thread->claimed_at = 0;
    sea_attribute_store_clear(thread->store);
    enrol(thread);
    if (sea_has_ring(thread))
        introduce(thread);
    refresh_locked(thread);
    return thread;
}

/* Puts a new state in `*place`, unless a signal handler has just done so. */
__attribute__((noinline)) static struct sea_thread *provide(struct sea_thread **place)
{
    struct sea_critical_section section;
    sea_lock(&section);
    bool is_first = place == &sea_tls.owned;
    if (!*place && (*place = acquire_state(!is_first)) && is_first) {
        sea_set_ready(*place);
        sea_os_watch_this_thread();
    }
    sea_unlock(&section);
    return *place;
}

/* Frees the state if a signal handler has jumped out of its call, and likewise those of the calls within that one. */
__attribute__((noinline)) static void free_abandoned(struct sea_thread *outermost, uintptr_t here)
{
    struct sea_critical_section section;
    sea_lock(&section);
    for (struct sea_thread *thread = outermost; thread; thread = thread->inner) {
        if (!thread->claimed_at || sea_os_call_state(thread->claimed_at, here) != SEA_CALL_LEFT)
            continue;
        if (thread->incarnation == sea_process_incarnation()) {
            sea_ring_mend(thread);
            sea_thread_tally(thread, SEA_TALLY_ABANDONED_CALL);
        }
        thread->claimed_at = 0;
    }
    sea_unlock(&section);
}

/* The fast paths test and claim a state in two steps, between which a green thread may be suspended. So a thread that
 * is found to switch stacks in a handler does without them. */
static void meet_other_call(struct sea_thread *thread, uintptr_t frame, uintptr_t here)
{
    enum sea_call_state state = sea_os_call_state(frame, here);
    if (state == SEA_CALL_LEFT)
        free_abandoned(thread, here);
    else if (state == SEA_CALL_SUSPENDED)
        sea_set_ready(&sea_no_thread);
}

static void follow(struct sea_thread *inner, const struct sea_thread *outer)
{
    inner->slot->context.name = inner->name = outer->name;
    inner->track = outer->track;
    if (outer->is_ignored && !inner->is_ignored) {
        inner->is_ignored = true;
        sea_thread_refresh(inner);
    }
}

struct sea_thread *sea_enter_slowly(void)
{
    uintptr_t here;
    sea_os_note_frame(here);
    struct sea_thread **place = &sea_tls.owned;
    for (int level = 0; !sea_tls.holds_lock && level <= (SEA_HAS_SIGNALS ? MAX_INNER_STATES : 0); level++) {
        struct sea_thread *thread = *place ? *place : provide(place);
        if (!thread) {
            sea_link_tally(SEA_TALLY_NO_RING);
            return NULL;
        }
        uintptr_t frame = thread->claimed_at;
        if (frame)
            meet_other_call(thread, frame, here);
        /* The old frame stays if it is near, so that a hook which calls us from within us cannot do so for ever. */
        frame = frame - here <= SEA_FRAME_SLACK ? frame : here;
        /* In one step, as a handler may switch to a green thread that claims the state and is suspended in its turn. */
        if (!__sync_bool_compare_and_swap(&thread->claimed_at, 0, frame)) {
            place = &thread->inner;
            continue;
        }
        sea_claim(thread);
        if (!sea_is_current(thread) || (thread->polls && sea_poll_is_due(thread)))
            sea_thread_refresh(thread);
        if (level)
            follow(thread, sea_tls.owned);
        return thread;
    }
    sea_link_tally(SEA_TALLY_REENTERED);
    return NULL;
}

void sea_tally(enum sea_tally tally)
{
    if (sea_tls.holds_lock || sea_thread_is_in_call()) {
        sea_link_tally(tally);
        return;
    }
    struct sea_thread *thread = sea_enter();
    if (thread) {
        sea_thread_tally(thread, tally);
        sea_leave(thread);
    }
}

/* Only dates the end. The state stays the thread's until it is really gone, so later destructors are traced too. */
static void on_thread_exit(void *unused_value)
{
    (void)unused_value;
    struct sea_thread *thread = sea_tls.owned ? sea_enter() : NULL;
    if (!thread)
        return;
    thread->slot->context.flags |= SEA_CONTEXT_EXITED;
    sea_os_thread_name(thread->slot->context.os_name);
    sea_ring_sync_now(thread);
    sea_leave(thread);
}

void sea_set_paused(bool paused)
{
    is_paused = paused;
    if (sea_link_current())
        sea_link_current()->region.control->paused = paused;
    sea_process_announce_change();
}

void sea_note_resume(void)
{
    if (!has_resumed)
        sea_process_announce_change();
    has_resumed = true;
}

void sea_note_thread_names(void)
{
    for (struct sea_thread *thread = in_use; thread; thread = thread->next) {
        if (thread == sea_tls.owned)
            sea_os_thread_name(thread->slot->context.os_name);
        else if (thread->groups && !(thread->slot->context.flags & SEA_CONTEXT_EXITED))
            sea_os_other_thread_name(thread->tid, thread->slot->context.os_name);
    }
}

void sea_thread_set_up(void)
{
    sea_os_watch_threads(on_thread_exit);
}

void sea_thread_after_fork(void)
{
    in_use = unused = NULL;
    in_use_count = 0;
    sweep_at = SWEEP_SLACK;
}

bool sea_thread_is_in_call(void)
{
    return sea_tls.owned && sea_tls.owned->claimed_at;
}
