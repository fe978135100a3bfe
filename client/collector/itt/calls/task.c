/* Nested tasks: the hot path. */
#include "client/collector/core/nesting.h"
#include "client/collector/itt/calls/bind.h"
#include "client/collector/itt/emit.h"

struct task {
    uint64_t label;
    const struct sea_id *id, *parent;
    struct sea_when when;
    const void *caller;
};

static void begin(const struct task *task)
{
    struct sea_thread *thread = sea_enter();
    if (!thread)
        return;
    if (sea_needs_record(thread, SEA_GROUP_TASK, sea_label_domain(task->label))) {
        struct sea_record record = { SEA_RECORD_TASK_BEGIN, .label = task->label };
        sea_set_ids(&record, task->id, task->parent);
        sea_set_time(thread, &record, task->when);
        sea_set_place(thread, &record, task->caller);
        sea_write_task(thread, &record, SEA_TAG_BEGIN);
    }
    if (!thread->track) /* a track's stack is shared between threads, so the daemon keeps it */
        sea_shadow_push(thread, task->label);
    sea_leave(thread);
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
    sea_abandon_tasks(thread, depth);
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
        if (sea_needs_record(thread, SEA_GROUP_TASK, domain_id)) {
            sea_set_time(thread, &record, when);
            sea_set_place(thread, &record, NULL);
            sea_write_task(thread, &record, SEA_TAG_END);
        }
        if (!thread->track)
            sea_cut_stack(thread, thread->depth - 1);
    }
    sea_leave(thread);
}

/* These two take the ids as task_begin() does, so that the hot path can jump here and needs no frame. */
__attribute__((noinline)) static void begin_labelled(uint64_t label, struct sea_id id, struct sea_id parent,
                                                     const void *caller)
{
    if (!sea_try_begin_alone(label))
        begin(&(struct task){ label, &id, &parent, SEA_NOW, caller });
}

__attribute__((noinline)) static void begin_slowly(struct itt_domain *domain, struct sea_id id, struct sea_id parent,
                                                   struct itt_string *name, const void *caller)
{
    if (sea_domain_is_on(domain))
        begin_labelled(sea_named_label(domain, name), id, parent, caller);
}

/* Where structures are passed by address, making them here spares the hot path a frame. */
__attribute__((noinline)) static void begin_plain(uint64_t label, const void *caller)
{
    begin_labelled(label, (struct sea_id){ 0 }, (struct sea_id){ 0 }, caller);
}

__attribute__((noinline)) static void end_now(struct itt_domain *domain)
{
    end(domain, SEA_NOW);
}

SEA_INLINE bool try_end(struct sea_thread *thread, const struct itt_domain *domain)
{
    uint32_t top = thread->depth - 1;
    if (sea_unlikely(!domain) || sea_unlikely(top >= SEA_SHADOW_DEPTH))
        return false;
    uint32_t domain_id = (uint32_t)atomic_load_explicit(&domain->id, memory_order_acquire);
    uint64_t label = thread->stack[top];
    return sea_likely(sea_label_is_short_in(label, domain_id)) && sea_likely(sea_flags_of(domain)) &&
           sea_try_step(thread, (struct sea_nesting_step){ SEA_TAG_END, label, domain_id, top });
}

SEA_STEP_ENTRY static void task_begin(struct itt_domain *domain, struct sea_id id, struct sea_id parent,
                                      struct itt_string *name)
{
    uint32_t domain_id, name_id;
    /* Having done with the ids' addresses first leaves enough registers, so that none has to be saved. */
    if ((SEA_PASSES_BY_ADDRESS && sea_unlikely((int)sea_id_is_set(&id) | sea_id_is_set(&parent))) ||
        sea_unlikely(!sea_read_quick_ids(domain, name, &domain_id, &name_id))) {
        begin_slowly(domain, id, parent, name, SEA_CALLER);
        return;
    }
    uint64_t label = sea_short_label(domain_id, name_id);
    struct sea_thread *thread = sea_claim_briefly();
    if (sea_likely(thread)) {
        size_t depth = thread->depth;
        bool done = sea_likely(depth < SEA_SHADOW_DEPTH) &&
                    sea_try_step(thread, (struct sea_nesting_step){ SEA_TAG_BEGIN, label, domain_id, depth,
                                                                    SEA_PASSES_BY_ADDRESS ? NULL : &id, &parent });
        sea_leave_briefly(thread);
        if (sea_likely(done))
            return;
    }
    if (SEA_PASSES_BY_ADDRESS)
        begin_plain(label, SEA_CALLER);
    else
        begin_labelled(label, id, parent, SEA_CALLER);
}

SEA_STEP_ENTRY static void task_end(struct itt_domain *domain)
{
    struct sea_thread *thread = sea_claim_briefly();
    if (sea_likely(thread)) {
        bool done = try_end(thread, domain);
        sea_leave_briefly(thread);
        if (sea_likely(done))
            return;
    }
    if (SEA_PASSES_BY_ADDRESS)
        end_now(domain);
    else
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
