/* The kernel's events and instants come in order and are many, so they go straight to the session, and their threads
 * with them. Slices and counters go onto the import buffer. */
#include "formats/import/etl/etl.h"

#include "formats/etw/storing.h"

static struct sea_buffered_process *buffered_process(struct sea_import_buffer *buffer,
                                                     const struct sea_known_process *process)
{
    struct sea_buffered_process *buffered = sea_buffer_process(buffer, process->upid);
    buffered->owner = (struct sea_owner){ process->upid, .pid = process->facts.pid };
    buffered->is_joined = true;
    return buffered;
}

static struct sea_known_process *add_process(struct sea_etl_output *output, uint32_t pid)
{
    struct sea_import_buffer *buffer = output->buffer;
    struct sea_known_process *process = sea_registry_add_process(&buffer->threads, (int32_t)pid, 0, false);
    if (pid == SEA_ETW_NO_ID)
        return process;
    const struct sea_known_process *earlier =
        output->joins ? sea_registry_find_process(&buffer->target->threads, (int32_t)pid) : NULL;
    process->facts.ns_pid = 0;
    process->upid = earlier && earlier->upid ? earlier->upid : sea_writer_add_process(buffer->writer, &process->facts);
    buffered_process(buffer, process); /* so that it has a ledger */
    return process;
}

static struct sea_known_process *process_of(struct sea_etl_output *output, uint32_t pid)
{
    struct sea_known_process *process = sea_registry_find_process(&output->buffer->threads, (int32_t)pid);
    return process ? process : add_process(output, pid);
}

static void take_process(void *context, int64_t ts, const struct sea_etw_process *told)
{
    (void)ts;
    struct sea_etl_output *output = context;
    sea_etl_output_flush(output);
    struct sea_known_process *process = process_of(output, told->pid);
    if (told->phase == SEA_ETW_STARTS && process->life.is_described)
        process = add_process(output, told->pid);
    process->life.is_described = true;
    sea_kernel_complete_process(output->buffer->writer, process->upid, told->name, told->cmdline);
}

/* An earlier input's thread with this tid, or NULL. */
static const struct sea_known_thread *earlier_thread(const struct sea_etl_output *output, uint32_t tid)
{
    return output->joins ? sea_registry_find_thread(&output->buffer->target->threads, (int32_t)tid) : NULL;
}

static struct sea_owner join_or_add_row(struct sea_etl_output *output, const struct sea_known_process *process,
                                        uint32_t tid)
{
    const struct sea_known_thread *earlier = earlier_thread(output, tid);
    struct sea_owner owner = { process->upid, .pid = process->upid ? process->facts.pid : 0, (int32_t)tid };
    owner.utid = earlier && earlier->owner.upid == owner.upid
                     ? earlier->owner.utid
                     : sea_writer_add_thread(output->buffer->writer, &owner, owner.tid, NULL);
    return owner;
}

static struct sea_known_thread *add_thread(struct sea_etl_output *output, uint32_t pid, uint32_t tid, int64_t ts)
{
    const struct sea_known_thread *earlier = earlier_thread(output, tid);
    if (earlier && earlier->owner.upid && pid == SEA_ETW_NO_ID)
        pid = (uint32_t)earlier->owner.pid;
    struct sea_known_thread *thread =
        sea_registry_add_thread(&output->buffer->threads, process_of(output, pid), (int32_t)tid, ts, false);
    thread->owner = join_or_add_row(output, thread->process, tid);
    return thread;
}

static struct sea_known_thread *thread_of(struct sea_etl_output *output, uint32_t pid, uint32_t tid)
{
    struct sea_known_thread *thread = sea_registry_find_thread(&output->buffer->threads, (int32_t)tid);
    if (!thread)
        return add_thread(output, pid, tid, 0);
    /* A switch names no process, and the events that do may come at the very end. */
    if (!thread->owner.upid && pid != SEA_ETW_NO_ID)
        sea_registry_adopt_thread(&output->buffer->threads, thread, process_of(output, pid));
    return thread;
}

/* With another pid, it is a thread whose start was not logged, or a track that a program has made up. */
static bool is_in_other_process(const struct sea_known_thread *thread, uint32_t pid)
{
    return pid != SEA_ETW_NO_ID && thread->owner.pid != (int32_t)pid;
}

static struct sea_buffered_stack *stack_of(struct sea_etl_output *output, const struct sea_known_thread *thread,
                                           uint32_t pid)
{
    bool is_other = is_in_other_process(thread, pid);
    const struct sea_known_process *process = is_other ? process_of(output, pid) : thread->process;
    struct sea_buffered_stack *stack = sea_buffer_stack(output->buffer, process->upid, thread->owner.utid);
    if (!stack->owner.utid) {
        stack->process = buffered_process(output->buffer, process);
        stack->owner = is_other ? join_or_add_row(output, process, (uint32_t)thread->owner.tid) : thread->owner;
    }
    return stack;
}

int32_t sea_etl_pid_of(struct sea_etl_output *output, struct sea_buffered_stack *stack)
{
    const struct sea_known_thread *thread = sea_registry_find_thread(&output->buffer->threads, stack->owner.tid);
    if (!stack->owner.upid && thread && thread->owner.utid == stack->owner.utid)
        stack->owner = thread->owner;
    return stack->owner.pid;
}

static struct sea_kernel_thread *follow(struct sea_import_buffer *buffer, struct sea_known_thread *thread, int64_t ts)
{
    if (!thread->states)
        sea_kernel_follow(sea_registry_kernel_thread(&buffer->threads, thread), sea_target_time(buffer->target, ts),
                          SEA_UNKNOWN_STATE, 0);
    return thread->states;
}

static struct sea_kernel_thread *follow_tid(struct sea_etl_output *output, uint32_t tid)
{
    return tid ? follow(output->buffer, thread_of(output, SEA_ETW_NO_ID, tid), output->buffer->start_ts) : NULL;
}

static void take_thread(void *context, int64_t ts, const struct sea_etw_thread *told)
{
    struct sea_etl_output *output = context;
    struct sea_import_buffer *buffer = output->buffer;
    sea_etl_output_flush(output);
    struct sea_known_thread *thread = thread_of(output, told->pid, told->tid);
    if (thread->owner.pid != (int32_t)told->pid || (told->phase == SEA_ETW_STARTS && thread->life.is_described))
        thread = add_thread(output, told->pid, told->tid, sea_target_time(buffer->target, ts));
    thread->life.is_described = true;
    if (told->phase == SEA_ETW_STARTS)
        follow(buffer, thread, ts);
    if (!told->name)
        return;
    const struct sea_known_thread *earlier = earlier_thread(output, told->tid);
    struct sea_buffered_stack *stack = stack_of(output, thread, SEA_ETW_NO_ID);
    sea_buffer_rename(&stack->name, told->name);
    if (earlier && earlier->owner.utid == thread->owner.utid)
        sea_kernel_complete_thread(buffer->writer, thread->owner.utid, stack->name);
    else
        sea_writer_rename_thread(buffer->writer, thread->owner.utid, stack->track ? sea_track_id(stack->track) : 0,
                                 stack->name);
}

static uint32_t tid_in(const struct sea_etl_held *held, size_t side)
{
    return held->is_switch ? (side ? held->change.next_tid : held->change.previous_tid)
                           : (side ? held->wake.waker_tid : held->wake.tid);
}

/* The memory of thousands of threads does not fit the processor's cache. So each step on the way to it is taken for
 * several events at once, whose waits then overlap. */
void sea_etl_output_flush(struct sea_etl_output *output)
{
    struct sea_thread_registry *registry = &output->buffer->threads;
    struct sea_kernel_thread *threads[2 * SEA_ETL_HELD];
    uint32_t tids[2 * SEA_ETL_HELD];
    size_t count = 2 * output->held_count;
    if (!count)
        return;
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(*sea_registry_recent(registry, (int32_t)(tids[i] = tid_in(&output->held[i / 2], i % 2))));
    for (size_t i = 0; i < count; i++)
        threads[i] = follow_tid(output, tids[i]);
    sea_kernel_prefetch(threads, count);
    struct sea_kernel *kernel = sea_registry_kernel(registry);
    for (size_t i = 0; i < count; i += 2) {
        const struct sea_etl_held *held = &output->held[i / 2];
        const struct sea_etw_switch *told = &held->change;
        if (held->is_switch)
            sea_kernel_switch(kernel, held->ts, told->cpu,
                              &(struct sea_kernel_switch){ threads[i], threads[i + 1], told->previous_state,
                                                           told->previous_priority, told->next_priority });
        else
            sea_kernel_wake(kernel, held->ts, held->wake.cpu, threads[i], threads[i + 1], held->wake.cause);
    }
    output->held_count = 0;
}

static struct sea_etl_held *hold(struct sea_etl_output *output, int64_t ts, bool is_switch)
{
    if (output->held_count == SEA_ETL_HELD)
        sea_etl_output_flush(output);
    struct sea_etl_held *held = &output->held[output->held_count++];
    held->ts = sea_target_time(output->buffer->target, ts);
    held->is_switch = is_switch;
    return held;
}

static void take_switch(void *context, int64_t ts, const struct sea_etw_switch *told)
{
    struct sea_etl_output *output = context;
    hold(output, ts, true)->change = *told;
    if (told->previous_state != SEA_DEAD || !told->previous_tid)
        return;
    sea_etl_output_flush(output);
    sea_registry_end_thread(&output->buffer->threads, thread_of(output, SEA_ETW_NO_ID, told->previous_tid),
                            sea_target_time(output->buffer->target, ts));
}

static void take_wake(void *context, int64_t ts, const struct sea_etw_wake *wake)
{
    hold(context, ts, false)->wake = *wake;
}

static void write_tracepoint(struct sea_etl_output *output, int64_t ts, const struct sea_etw_item *item)
{
    struct sea_import_buffer *buffer = output->buffer;
    const struct sea_known_thread *thread = item->tid ? thread_of(output, item->pid, item->tid) : NULL;
    struct sea_kernel_thread *states =
        thread && is_in_other_process(thread, item->pid)
            ? sea_buffer_kernel_thread(buffer, stack_of(output, thread, item->pid), buffer->start_ts)
            : follow_tid(output, item->tid);
    sea_etw_store_tracepoint(buffer->writer, sea_registry_kernel(&buffer->threads), sea_target_time(buffer->target, ts),
                             states, item);
    if (thread && strcmp(item->name->text, "SampleProfile") == 0)
        sea_etl_take_sample(output, ts, item, stack_of(output, thread, item->pid));
    else
        sea_etl_note_for_samples(output, ts, item);
}

static void write_instant(struct sea_etl_output *output, int64_t ts, struct sea_buffered_stack *stack,
                          const struct sea_etw_item *item)
{
    if (!sea_buffer_open_track(output->buffer, stack))
        return;
    int64_t id = sea_track_instant(stack->track, sea_target_time(output->buffer->target, ts),
                                   sea_etw_label(output->buffer->writer, item->name, item->kind));
    stack->process->ledger.stored++;
    sea_etw_store_args(output->buffer->writer, stack->track, id, item);
}

static void buffer_item(struct sea_etl_output *output, int64_t ts, struct sea_buffered_stack *stack,
                        const struct sea_etw_item *told)
{
    struct sea_import_buffer *buffer = output->buffer;
    for (const struct sea_etw_field *field = told->fields; field < told->fields + told->field_count; field++)
        sea_buffer_labelled_arg(buffer, sea_etw_label(buffer->writer, field->key, NULL), field->element, field->value);
    struct sea_item item = { { ts }, .stack = stack, .label = sea_etw_label(buffer->writer, told->name, told->kind) };
    struct sea_etw_track track = sea_etw_track_of(told, item.label);
    switch (told->type) {
    case SEA_ETW_BEGIN:
        sea_buffer_begin(buffer, &item);
        return;
    case SEA_ETW_END:
        sea_buffer_end(buffer, &item);
        return;
    case SEA_ETW_SPAN_BEGIN:
    case SEA_ETW_SPAN_END:
        item.type = told->type == SEA_ETW_SPAN_BEGIN ? SEA_ITEM_SPAN_BEGIN : SEA_ITEM_SPAN_END;
        item.track = sea_buffer_track(buffer, stack->process, track.kind, track.name, track.variant);
        item.key = told->key;
        break;
    case SEA_ETW_COUNTER:
        item.type = SEA_ITEM_COUNTER;
        item.track = sea_buffer_track(buffer, stack->process, track.kind, track.name, track.variant);
        item.value_type = (uint8_t)told->value.type;
        item.bits = told->value.bits;
        break;
    case SEA_ETW_TASK:
        item.type = SEA_ITEM_SLICE;
        item.end_ts = told->end_ts;
        break;
    default:
        item.type = SEA_ITEM_INSTANT;
    }
    sea_buffer_put(buffer, &item);
}

static void take_item(void *context, int64_t ts, const struct sea_etw_item *item)
{
    struct sea_etl_output *output = context;
    sea_etl_output_flush(output);
    if (item->type == SEA_ETW_TRACEPOINT) {
        write_tracepoint(output, ts, item);
        return;
    }
    const struct sea_known_thread *thread = thread_of(output, item->pid, item->tid);
    /* Viewers need a process. */
    struct sea_buffered_stack *stack =
        thread->owner.upid ? stack_of(output, thread, item->pid) : stack_of(output, thread_of(output, 0, 0), 0);
    /* The import buffer widens the session for a time that SEAPI has corrected to lie outside the file's. */
    if (item->type == SEA_ETW_INSTANT && ts >= output->buffer->start_ts && ts <= output->buffer->end_ts)
        write_instant(output, ts, stack, item);
    else if (item->type == SEA_ETW_END && item->incomplete & SEA_NO_END)
        sea_buffer_give_up(output->buffer, stack, ts);
    else
        buffer_item(output, ts, stack, item);
}

static void take_loss(void *context, int64_t ts, uint16_t cpu)
{
    struct sea_import_buffer *buffer = ((struct sea_etl_output *)context)->buffer;
    sea_etl_output_flush(context);
    ts = sea_target_time(buffer->target, ts);
    sea_kernel_lose(sea_registry_kernel(&buffer->threads), ts, ts, cpu, SEA_UNKNOWN_COUNT);
}

const struct sea_etw_sink sea_etl_sink = { .process = take_process,
                                           .thread = take_thread,
                                           .change = take_switch,
                                           .wake = take_wake,
                                           .item = take_item,
                                           .lose = take_loss };

void sea_etl_output_open(struct sea_etl_output *output, struct sea_import_buffer *buffer, struct sea_etw_clock clock)
{
    const struct sea_target *target = buffer->target;
    /* Ids from Linux that equal Windows's do so by chance. */
    *output = (struct sea_etl_output){ buffer, clock,
                                       .joins = target->shares_machine && !target->clock.knows[SEA_MONOTONIC] };
    buffer->joins_threads = false;
}

void sea_etl_output_close(struct sea_etl_output *output)
{
    struct sea_import_buffer *buffer = output->buffer;
    for (const struct sea_known_thread *each = sea_map_first(&buffer->threads.threads); each; each = sea_map_next(each))
        sea_registry_add_owner(&buffer->target->threads, &each->owner);
    sea_kernel_finish_adoptions(buffer->writer);
}
