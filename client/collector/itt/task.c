/* Nested tasks: the hot path. */
#include "client/collector/itt/bind.h"
#include "client/collector/itt/emit.h"

struct task {
    uint64_t label;
    const struct sea_id *id, *parent;
    struct sea_when when;
    const void *caller;
};

static void write_task(struct sea_thread *thread, struct sea_record *record, enum sea_tag tag)
{
    uint32_t domain = sea_label_domain(record->label);
    if (record->fields || domain >= SEA_SHORT_DOMAINS) {
        sea_ring_write(thread, record);
        return;
    }
    uint64_t delta = sea_ring_reserve(thread, 1);
    if (delta == SEA_DROPPED)
        return;
    *thread->cursor = sea_short_record(tag, domain, sea_label_name(record->label), delta);
    sea_ring_commit(thread, thread->cursor + 1, delta);
}

static void begin(const struct task *task)
{
    struct sea_thread *thread = sea_enter();
    if (!thread)
        return;
    if (sea_wants(thread, SEA_GROUP_TASK, sea_label_domain(task->label))) {
        struct sea_record record = { SEA_RECORD_TASK_BEGIN, .label = task->label };
        sea_set_ids(&record, task->id, task->parent);
        sea_set_time(thread, &record, task->when);
        sea_set_place(thread, &record, task->caller);
        write_task(thread, &record, SEA_TAG_BEGIN);
    }
    if (!thread->track) /* a track's stack is shared between threads, so the daemon keeps it */
        sea_shadow_push(thread, task->label);
    sea_leave(thread);
}

static void cut_stack(struct sea_thread *thread, uint32_t depth)
{
    sea_shadow_cut(thread, depth);
    if (depth < thread->slot->context.kept)
        thread->slot->context.kept = depth;
}

/* An end is for the innermost task of its domain. Any task within that one was never ended, and is shown so. */
static bool unwind_to(struct sea_thread *thread, uint32_t domain, uint64_t *label)
{
    uint32_t depth = thread->depth;
    if (depth > SEA_SHADOW_DEPTH)
        return true;
    while (depth && sea_label_domain(thread->stack[depth - 1]) != domain)
        depth--;
    if (!depth)
        return false;
    if (depth != thread->depth) {
        if (thread->groups)
            sea_ring_open_gap(thread);
        cut_stack(thread, depth);
    }
    *label = thread->stack[depth - 1];
    return true;
}

__attribute__((noinline)) static void end(struct itt_domain *domain, struct sea_when when)
{
    if (!sea_domain_is_on(domain))
        return;
    uint32_t domain_id = sea_domain_id(domain);
    struct sea_thread *thread = sea_enter();
    if (!thread)
        return;
    struct sea_record record = { SEA_RECORD_TASK_END, .label = sea_label(domain_id, 0) };
    if (!thread->track && !unwind_to(thread, domain_id, &record.label)) {
        sea_thread_tally(thread, SEA_TALLY_UNMATCHED_END);
    } else {
        if (sea_wants(thread, SEA_GROUP_TASK, domain_id)) {
            sea_set_time(thread, &record, when);
            sea_set_place(thread, &record, NULL);
            write_task(thread, &record, SEA_TAG_END);
        }
        if (!thread->track)
            cut_stack(thread, thread->depth - 1);
    }
    sea_leave(thread);
}

/* The two functions below do all that the common cases need, and call nothing. False means that nothing was done. */
SEA_INLINE bool try_short_record(struct sea_thread *thread, enum sea_tag tag, uint32_t domain, uint32_t name)
{
    if (sea_unlikely(!sea_is_current(thread)))
        return false;
    uint64_t *cursor = thread->cursor;
    if (cursor >= thread->task_limit)
        return thread->is_quiet;
    if (sea_unlikely(atomic_load_explicit(&thread->domain_off[domain], memory_order_relaxed)))
        return true;
    uint64_t now = sea_cycles(), delta = now - thread->last_ticks;
    if (sea_unlikely(delta > SEA_MAX_DELTA))
        return false;
    *cursor = sea_short_record(tag, domain, name, delta);
    sea_ring_commit(thread, cursor + 1, 0);
    thread->last_ticks = now;
    return true;
}

SEA_INLINE bool is_short_domain(uint32_t id)
{
    return id - 1 < SEA_SHORT_DOMAINS - 1;
}

/* With no daemon there is no gate to watch, only the clock. */
SEA_INLINE struct sea_thread *enter_if_alone(void)
{
    struct sea_thread *thread = sea_tls.ready;
    if (!thread || thread->mode != SEA_MODE_ALONE || thread->track || !sea_is_current(thread) ||
        sea_poll_is_due(thread))
        return NULL;
    sea_claim();
    return thread;
}

__attribute__((noinline)) static void begin_named(struct itt_domain *domain, const struct sea_id *id,
                                                  const struct sea_id *parent, struct itt_string *name,
                                                  const void *caller)
{
    if (!sea_domain_is_on(domain))
        return;
    uint64_t label = sea_named_label(domain, name);
    struct sea_thread *thread = enter_if_alone();
    if (thread) {
        sea_shadow_push(thread, label);
        sea_leave(thread);
    } else {
        begin(&(struct task){ label, id, parent, SEA_NOW, caller });
    }
}

static void task_begin(struct itt_domain *domain, struct sea_id id, struct sea_id parent, struct itt_string *name)
{
    struct sea_thread *thread = sea_tls.ready;
    if (sea_likely(thread && domain && name)) {
        uint32_t domain_id = (uint32_t)atomic_load_explicit(&domain->id, memory_order_acquire);
        uint32_t name_id = (uint32_t)atomic_load_explicit(&name->id, memory_order_acquire);
        if (sea_likely(is_short_domain(domain_id) && name_id && domain->flags &&
                       (thread->is_quiet || !(sea_id_is_set(&id) | sea_id_is_set(&parent))))) {
            sea_claim();
            bool done = try_short_record(thread, SEA_TAG_BEGIN, domain_id, name_id);
            if (sea_likely(done))
                sea_shadow_push(thread, sea_label(domain_id, name_id));
            sea_leave(thread);
            if (sea_likely(done))
                return;
        }
    }
    begin_named(domain, &id, &parent, name, SEA_CALLER);
}

static void task_end(struct itt_domain *domain)
{
    struct sea_thread *thread = sea_tls.ready;
    if (sea_likely(thread && domain && domain->flags)) {
        sea_claim();
        uint32_t domain_id = (uint32_t)atomic_load_explicit(&domain->id, memory_order_acquire);
        uint32_t top = thread->depth - 1;
        bool done = top < SEA_SHADOW_DEPTH && is_short_domain(domain_id) &&
                    sea_label_domain(thread->stack[top]) == domain_id &&
                    try_short_record(thread, SEA_TAG_END, domain_id, sea_label_name(thread->stack[top]));
        if (sea_likely(done))
            sea_shadow_cut(thread, top);
        sea_leave(thread);
        if (sea_likely(done))
            return;
    }
    end(domain, SEA_NOW);
}

static void task_begin_ex(struct itt_domain *domain, struct itt_clock_domain *clock, unsigned long long timestamp,
                          struct sea_id id, struct sea_id parent, struct itt_string *name)
{
    if (sea_domain_is_on(domain))
        begin(&(struct task){ sea_named_label(domain, name), &id, &parent, { clock, timestamp }, SEA_CALLER });
}

static void begin_function(struct itt_domain *domain, const void *function, struct task task)
{
    if (!sea_domain_is_on(domain))
        return;
    if (!function)
        sea_tally(SEA_TALLY_NULL_HANDLE);
    task.label = sea_label(sea_domain_id(domain), function ? sea_code_id((uintptr_t)function) : 0);
    begin(&task);
}

static void task_begin_fn(struct itt_domain *domain, struct sea_id id, struct sea_id parent, void *function)
{
    begin_function(domain, function, (struct task){ 0, &id, &parent, SEA_NOW, SEA_CALLER });
}

static void task_begin_fn_ex(struct itt_domain *domain, struct itt_clock_domain *clock, unsigned long long timestamp,
                             struct sea_id id, struct sea_id parent, void *function)
{
    begin_function(domain, function, (struct task){ 0, &id, &parent, { clock, timestamp }, SEA_CALLER });
}

static void task_end_ex(struct itt_domain *domain, struct itt_clock_domain *clock, unsigned long long timestamp)
{
    end(domain, (struct sea_when){ clock, timestamp });
}

const struct sea_binding sea_task_bindings[] = {
    SEA_BIND(task_begin),
    SEA_BIND(task_end),
    SEA_BIND(task_begin_ex),
    SEA_BIND(task_begin_fn),
    SEA_BIND(task_begin_fn_ex),
    SEA_BIND(task_end_ex),
    { 0 },
};
