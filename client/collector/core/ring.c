#include "client/collector/core/ring.h"

#include "client/collector/core/attribute_store.h"
#include "client/collector/core/mirror.h"
#include "client/collector/core/pool.h"

enum {
    TIME_WORDS = 3,
    STALL_WORDS = 3,
    NAME_BESIDE_DATA_BYTES = 1024, /* with the most data, so that a sync record and the record fit in one block */
    NAP_US = 100,
    LONGEST_NAP_US = 20000, /* many threads that poll fast would starve the daemon */
    PATIENCE_MS = 2000,     /* for a daemon that reads nothing */
};

static uint64_t read_clock(const struct sea_thread *thread)
{
    return thread->clock == SEA_CLOCK_CYCLES ? sea_cycles() : sea_os_monotonic_ns();
}

static uint32_t tail_of(const struct sea_thread *thread)
{
    return atomic_load_explicit(&thread->slot->tail, memory_order_relaxed);
}

static uint32_t pending_words(const struct sea_thread *thread)
{
    return sea_ring_head_at(thread, thread->cursor) - tail_of(thread);
}

static void wake_daemon(const struct sea_thread *thread)
{
    _Atomic uint32_t *wanted = &thread->link->region.control->wake_wanted;
    if (!atomic_load_explicit(wanted, memory_order_relaxed) || !atomic_exchange(wanted, 0))
        return;
    struct sea_critical_section section;
    sea_lock(&section);
    sea_os_channel_send(&thread->link->channel, &(struct sea_notice){ .kind = SEA_NOTICE_WAKE },
                        sizeof(struct sea_notice), -1);
    sea_unlock(&section);
}

static void enter_next_block(struct sea_thread *thread)
{
    thread->cursor = thread->next_block;
    thread->block_end = thread->cursor + SEA_BLOCK_WORDS - SEA_LINK_WORDS;
    thread->head_bias += thread->next_head - sea_ring_head_at(thread, thread->cursor);
    atomic_signal_fence(memory_order_seq_cst);
    thread->next_block = NULL;
}

/* A signal handler may jump out at any point, so each step leaves enough for sea_ring_mend(). */
static bool move_to_next_block(struct sea_thread *thread)
{
    uint32_t block = sea_pool_take(thread->link);
    if (block == SEA_NO_BLOCK)
        return false;
    uint64_t *end = thread->cursor;
    if (end)
        end = sea_record_encode(end, &(struct sea_record){ SEA_RECORD_LINK, .label = block }, 0);
    else
        thread->slot->first_block = block;
    thread->next_head = sea_ring_head_at(thread, end);
    atomic_signal_fence(memory_order_seq_cst);
    thread->next_block = sea_pool_block(thread->link, block);
    atomic_signal_fence(memory_order_seq_cst);
    sea_ring_publish(thread, thread->slot, end);
    atomic_signal_fence(memory_order_seq_cst);
    enter_next_block(thread);
    if (sea_pool_has_backlog(thread->link))
        wake_daemon(thread);
    return true;
}

void sea_ring_mend(struct sea_thread *thread)
{
    uint32_t head = atomic_load_explicit(&thread->slot->head, memory_order_relaxed);
    if (thread->next_block && head == thread->next_head)
        enter_next_block(thread);
    else if (thread->cursor)
        thread->cursor += (int32_t)(head - sea_ring_head_at(thread, thread->cursor));
    thread->next_block = NULL;
    sea_shadow_cut(thread, thread->depth);
    thread->slot->context.flags |= SEA_CONTEXT_JUMPED;
    sea_ring_demand_sync(thread);
}

static bool find_block(struct sea_thread *thread, uint32_t words)
{
    return (thread->cursor && thread->block_end - thread->cursor >= (ptrdiff_t)words) || move_to_next_block(thread);
}

static bool find_room(struct sea_thread *thread, uint32_t words)
{
    /* After a drop, wait for half the buffer, or sync records would take most of what comes free. */
    if (pending_words(thread) >= (thread->is_dropping ? thread->buffer_words / 2 : thread->buffer_words))
        return false;
    return find_block(thread, words);
}

/* Whether the daemon is alive and the sessions still ask for waiting. */
static bool is_worth_waiting(const struct sea_thread *thread)
{
    const struct sea_control *control = thread->link->region.control;
    if (!sea_os_alarm_is_quiet())
        sea_link_start(); /* which marks the gate if the daemon has died */
    return sea_process_epoch() && !(control->gate.owner & SEA_OWNER_GONE) && control->groups && control->wait_when_full;
}

static bool wait_for_room(struct sea_thread *thread, uint32_t words)
{
    if (thread->has_given_up && sea_ring_progress(thread) == thread->given_up_at)
        return false;
    thread->has_given_up = false;
    uint32_t progress = sea_ring_progress(thread), moved_at_ms = sea_os_coarse_ms();
    for (uint32_t nap_us = NAP_US; is_worth_waiting(thread) && sea_os_coarse_ms() - moved_at_ms < PATIENCE_MS;
         nap_us = nap_us < LONGEST_NAP_US ? nap_us * 2 : nap_us) {
        wake_daemon(thread);
        sea_os_wait(&thread->slot->tail, tail_of(thread), nap_us);
        if (find_room(thread, words))
            return true;
        if (sea_ring_progress(thread) != progress) {
            progress = sea_ring_progress(thread);
            moved_at_ms = sea_os_coarse_ms();
        }
    }
    thread->has_given_up = true;
    thread->given_up_at = progress;
    return false;
}

void sea_ring_demand_sync(struct sea_thread *thread)
{
    thread->needs_sync = true;
    thread->fast_limit = NULL;
    thread->dropped_groups = 0;
    sea_thread_choose_paths(thread);
}

static void open_gap_at(struct sea_thread *thread, uint64_t ticks)
{
    struct sea_context *context = &thread->slot->context;
    if (!(context->flags & SEA_CONTEXT_GAP) || context->clock != thread->clock) {
        if (!(context->flags & SEA_CONTEXT_GAP))
            context->kept = thread->depth;
        context->clock = thread->clock;
        context->gap_begin = ticks;
        context->flags |= SEA_CONTEXT_GAP;
    }
    context->gap_end = ticks;
    sea_ring_demand_sync(thread);
}

void sea_ring_open_gap(struct sea_thread *thread)
{
    open_gap_at(thread, read_clock(thread));
}

static void put(struct sea_thread *thread, const struct sea_record *record)
{
    thread->cursor = sea_record_encode(thread->cursor, record, 0);
}

static struct sea_record sync_record(const struct sea_thread *thread, uint64_t ticks)
{
    return (struct sea_record){
        .kind = SEA_RECORD_SYNC,
        .fields = SEA_FIELD_VALUE | SEA_FIELD_DATA,
        .value = ticks,
        .data = &thread->slot->context,
        .data_bytes = (uint32_t)(offsetof(struct sea_context, stack) + sea_shadowed(thread->depth) * sizeof(uint64_t)),
    };
}

static void put_sync(struct sea_thread *thread, const struct sea_record *record)
{
    struct sea_context *context = &thread->slot->context;
    if (context->clock != thread->clock) /* the times of a gap were read from the other clock */
        context->gap_begin = context->gap_end = record->value;
    context->clock = thread->clock;
    put(thread, record);
    context->flags &= ~(uint32_t)(SEA_CONTEXT_GAP | SEA_CONTEXT_JUMPED);
    thread->needs_sync = thread->is_dropping = false;
}

/* The attributes may overfill the buffer, or a small one could never take them. Leaves room for `words` more. */
static bool restate(struct sea_thread *thread, uint32_t words)
{
    struct sea_cell cell;
    struct sea_record record;
    for (uint32_t next = 0; sea_attribute_store_restate(thread, &next, &cell, &record);) {
        if (!find_block(thread, sea_record_words(&record) + words)) {
            sea_ring_commit(thread, thread->cursor, 0);
            thread->needs_sync = true;
            return false;
        }
        put(thread, &record);
    }
    return true;
}

static void set_fast_limit(struct sea_thread *thread)
{
    if (thread->clock != SEA_CLOCK_CYCLES || sea_is_mirrored(thread))
        return;
    /* Coming back by half way, even in a small buffer, gives a sleeping daemon time to wake. */
    uint32_t pending = pending_words(thread), half = thread->buffer_words / 2;
    uint32_t goal = pending < half ? half : thread->buffer_words;
    ptrdiff_t allowed = pending < goal ? (ptrdiff_t)(goal - pending) : 0;
    thread->fast_limit = thread->block_end - thread->cursor < allowed ? thread->block_end : thread->cursor + allowed;
    sea_thread_choose_paths(thread);
}

/* Writes whatever must precede a record of `words` words stamped `now`, and leaves last_ticks within reach of it. */
static bool prepare(struct sea_thread *thread, uint32_t words, uint64_t now, bool may_wait)
{
    struct sea_record sync = sync_record(thread, now);
    if (thread->needs_sync)
        sea_add_open_names(thread, &sync);
    const uint32_t own_words = words + STALL_WORDS;
    words = own_words + (thread->needs_sync ? sea_record_words(&sync) : TIME_WORDS);
    bool stalled = !find_room(thread, words);
    if (stalled && !(may_wait && wait_for_room(thread, words))) {
        wake_daemon(thread);
        return false;
    }

    bool syncs = thread->needs_sync;
    if (syncs || stalled || now - thread->last_ticks > SEA_MAX_DELTA) {
        if (syncs)
            put_sync(thread, &sync);
        else
            put(thread, &(struct sea_record){ SEA_RECORD_TIME, .fields = SEA_FIELD_VALUE, .value = now });
        thread->last_ticks = now;
    }
    if (syncs && !restate(thread, own_words))
        return false;
    if (stalled)
        put(thread, &(struct sea_record){ SEA_RECORD_STALL, .fields = SEA_FIELD_VALUE, .value = read_clock(thread) });
    sea_ring_commit(thread, thread->cursor, 0);

    if (pending_words(thread) >= sea_wake_words(thread->buffer_words))
        wake_daemon(thread);
    set_fast_limit(thread);
    return true;
}

void sea_thread_tally(struct sea_thread *thread, enum sea_tally tally)
{
    if (!thread->groups)
        return;
    if (!sea_has_ring(thread)) {
        sea_link_tally(tally);
        return;
    }
    _Atomic uint64_t *count = &thread->slot->tallies[tally];
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + 1, memory_order_relaxed);
}

void sea_ring_write_spelled(struct sea_thread *thread, struct sea_record record)
{
    if (record.kind != SEA_RECORD_TASK_END && (record.name = sea_text_of(sea_label_name(record.label)))) {
        size_t length = strlen(record.name), room = SEA_MAX_TEXT_BYTES + NAME_BESIDE_DATA_BYTES - record.data_bytes;
        if (length > room)
            sea_thread_tally(thread, SEA_TALLY_CUT_VALUE);
        record.fields |= SEA_FIELD_NAME;
        record.name_bytes = (uint32_t)(length < room ? length : room) + 1;
    }
    sea_ring_write_as_is(thread, &record);
}

uint64_t sea_ring_reserve_slowly(struct sea_thread *thread, uint32_t words, const struct sea_record *record)
{
    sea_mirror_notice_change(thread);
    if (sea_is_mirrored(thread) && record && !sea_mirror_record(thread, record))
        return SEA_DROPPED;
    if (!sea_has_ring(thread)) {
        sea_thread_tally(thread, SEA_TALLY_NO_RING);
        return SEA_DROPPED;
    }
    if (thread->dropped_groups && sea_ring_try_drop(thread))
        return SEA_DROPPED;
    thread->dropped_groups = 0;
    uint32_t progress = sea_ring_progress(thread);
    uint64_t now = read_clock(thread);
    if (prepare(thread, words, now, thread->waits_when_full))
        return now - thread->last_ticks;
    open_gap_at(thread, now);
    thread->is_dropping = true;
    thread->slot->context.dropped++;
    thread->full_at = progress;
    if (thread->clock == SEA_CLOCK_CYCLES && !sea_is_mirrored(thread))
        thread->dropped_groups = thread->groups;
    return SEA_DROPPED;
}

void sea_ring_sync_now(struct sea_thread *thread)
{
    sea_ring_demand_sync(thread);
    if (thread->groups && sea_has_ring(thread))
        prepare(thread, 0, read_clock(thread), false);
}
