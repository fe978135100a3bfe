/* The kernel's events and instants come in order and are many, so they go straight to the session, and their threads
 * with them. Slices and counters go onto the import buffer. */
#include "formats/import/etl/etl.h"

#include "formats/etw/storing.h"

/* The import buffer knows processes and lines by their ids, with the number of earlier bearers above. */
enum { GENERATION_SHIFT = 32 };

struct process {
    struct sea_buffered_process *buffered;
    uint32_t generation;
    bool is_described;
};

struct sea_etl_thread {
    struct sea_buffered_line *line;
    uint32_t generation;
    bool is_described;
};

static int64_t key_of(uint32_t id, uint32_t generation)
{
    return (int64_t)((uint64_t)(generation & INT32_MAX) << GENERATION_SHIFT | id);
}

static int64_t key_of_process(const struct sea_buffered_process *process)
{
    return *(const int64_t *)sea_map_key(process);
}

static struct process *process_of(struct sea_etl_output *output, uint32_t pid)
{
    struct process *process = sea_map_find_or_add(&output->processes, &pid, sizeof(pid), sizeof(*process));
    if (process->buffered)
        return process;
    struct sea_buffered_process *buffered = process->buffered =
        sea_buffer_process(output->buffer, key_of(pid, process->generation));
    const uint32_t *upid = sea_map_find(&output->joinable, &pid, sizeof(pid));
    buffered->owner =
        (struct sea_owner){ upid ? *upid : sea_writer_add_process(output->buffer->writer, &buffered->facts),
                            .pid = (int32_t)pid };
    buffered->is_joined = true;
    return process;
}

static void take_process(void *context, int64_t ts, const struct sea_etw_process *told)
{
    (void)ts;
    struct sea_etl_output *output = context;
    struct process *process = process_of(output, told->pid);
    if (told->phase == SEA_ETW_STARTS && process->is_described) {
        *process = (struct process){ .generation = process->generation + 1 };
        process = process_of(output, told->pid);
    }
    process->is_described = true;
    sea_kernel_complete_process(output->buffer->writer, process->buffered->owner.upid, told->name, told->cmdline);
}

/* An earlier input's thread with this tid, or NULL. */
static const struct sea_owner *known_thread(const struct sea_etl_output *output, uint32_t tid)
{
    return output->joins ? sea_map_find(&output->buffer->target->owners, &tid, sizeof(tid)) : NULL;
}

static struct sea_buffered_line *add_line(struct sea_etl_output *output, uint32_t pid, uint32_t tid,
                                          uint32_t generation)
{
    struct sea_import_buffer *buffer = output->buffer;
    const struct sea_owner *known = known_thread(output, tid);
    if (known && known->upid && pid == SEA_ETW_NO_ID)
        pid = (uint32_t)known->pid;
    int64_t process = pid == SEA_ETW_NO_ID ? SEA_UNKNOWN_PID : key_of_process(process_of(output, pid)->buffered);
    struct sea_buffered_line *line = sea_buffer_line(buffer, process, key_of(tid, generation));
    if (line->owner.utid)
        return line;
    line->owner.upid = line->process->owner.upid;
    line->owner.pid = line->process->owner.pid;
    bool is_known = known && known->upid == line->owner.upid;
    line->owner.utid = is_known ? known->utid : sea_writer_add_thread(buffer->writer, &line->owner, (int32_t)tid, NULL);
    return line;
}

static struct sea_etl_recent *recent_of(const struct sea_etl_output *output, uint32_t tid)
{
    return &output->recent[tid * UINT32_C(2654435761) >> (32 - SEA_ETL_RECENT_BITS)];
}

static void end_states(struct sea_etl_output *output, uint32_t tid, struct sea_buffered_line *line, int64_t ts)
{
    *recent_of(output, tid) = (struct sea_etl_recent){ 0 };
    if (line->kernel_thread)
        sea_kernel_remove_thread(output->buffer->kernel, line->kernel_thread,
                                 sea_target_time(output->buffer->target, ts));
    line->kernel_thread = NULL;
}

/* A switch names no process, and the events that do may come at the very end. */
static void adopt(struct sea_etl_output *output, struct sea_buffered_line *line, uint32_t pid)
{
    line->process = process_of(output, pid)->buffered;
    line->owner.upid = line->process->owner.upid;
    line->owner.pid = line->process->owner.pid;
    sea_kernel_adopt_thread(output->buffer->writer, &line->owner);
}

static struct sea_etl_thread *thread_of(struct sea_etl_output *output, uint32_t pid, uint32_t tid)
{
    struct sea_etl_thread *thread = sea_map_find_or_add(&output->threads, &tid, sizeof(tid), sizeof(*thread));
    if (!thread->line)
        thread->line = add_line(output, pid, tid, thread->generation);
    else if (!thread->line->owner.upid && pid != SEA_ETW_NO_ID)
        adopt(output, thread->line, pid);
    return thread;
}

/* With another pid, it is a thread whose start was not logged, or a track that a program has made up. */
static struct sea_buffered_line *line_of(struct sea_etl_output *output, uint32_t pid, uint32_t tid)
{
    struct sea_etl_thread *thread = thread_of(output, pid, tid);
    if (pid == SEA_ETW_NO_ID || thread->line->owner.pid == (int32_t)pid)
        return thread->line;
    return add_line(output, pid, tid, thread->generation);
}

static void take_thread(void *context, int64_t ts, const struct sea_etw_thread *told)
{
    struct sea_etl_output *output = context;
    struct sea_etl_thread *thread = thread_of(output, told->pid, told->tid);
    if (thread->line->owner.pid != (int32_t)told->pid || (told->phase == SEA_ETW_STARTS && thread->is_described)) {
        end_states(output, told->tid, thread->line, ts);
        *thread = (struct sea_etl_thread){ .generation = thread->generation + 1 };
        thread = thread_of(output, told->pid, told->tid);
    }
    thread->is_described = true;
    struct sea_buffered_line *line = thread->line;
    if (told->phase == SEA_ETW_STARTS)
        sea_buffer_kernel_thread(output->buffer, line, ts);
    if (!told->name)
        return;
    const struct sea_owner *known = known_thread(output, told->tid);
    sea_buffer_rename(&line->name, told->name);
    if (known && known->utid == line->owner.utid)
        sea_kernel_complete_thread(output->buffer->writer, known->utid, line->name);
    else
        sea_writer_rename_thread(output->buffer->writer, line->owner.utid, line->track ? sea_track_id(line->track) : 0,
                                 line->name);
}

static struct sea_kernel_thread *follow(struct sea_etl_output *output, uint32_t pid, uint32_t tid)
{
    return tid ? sea_buffer_kernel_thread(output->buffer, line_of(output, pid, tid), output->buffer->start_ts) : NULL;
}

static struct sea_kernel_thread *follow_tid(struct sea_etl_output *output, uint32_t tid)
{
    struct sea_etl_recent *recent = recent_of(output, tid);
    if (recent->tid != tid)
        *recent = (struct sea_etl_recent){ tid, follow(output, SEA_ETW_NO_ID, tid) };
    return recent->followed;
}

static void take_switch(void *context, int64_t ts, const struct sea_etw_switch *told)
{
    struct sea_etl_output *output = context;
    struct sea_kernel_switch change = { follow_tid(output, told->previous_tid), follow_tid(output, told->next_tid),
                                        told->previous_state, told->previous_priority, told->next_priority };
    sea_kernel_switch(sea_buffer_kernel(output->buffer), sea_target_time(output->buffer->target, ts), told->cpu,
                      &change);
    if (told->previous_state == SEA_DEAD && told->previous_tid)
        end_states(output, told->previous_tid, line_of(output, SEA_ETW_NO_ID, told->previous_tid), ts);
}

static void take_wake(void *context, int64_t ts, const struct sea_etw_wake *wake)
{
    struct sea_etl_output *output = context;
    struct sea_kernel_thread *woken = follow_tid(output, wake->tid);
    struct sea_kernel_thread *waker = follow_tid(output, wake->waker_tid);
    sea_kernel_wake(sea_buffer_kernel(output->buffer), sea_target_time(output->buffer->target, ts), wake->cpu, woken,
                    waker, wake->cause);
}

static void write_tracepoint(struct sea_etl_output *output, int64_t ts, const struct sea_etw_item *item)
{
    struct sea_kernel *kernel = sea_buffer_kernel(output->buffer);
    struct sea_kernel_thread *thread =
        item->pid == SEA_ETW_NO_ID ? follow_tid(output, item->tid) : follow(output, item->pid, item->tid);
    struct sea_writer *writer = output->buffer->writer;
    sea_kernel_event(kernel, sea_target_time(output->buffer->target, ts), item->cpu, thread,
                     sea_etw_label(writer, item->name, item->kind));
    for (const struct sea_etw_field *field = item->fields; field < item->fields + item->field_count; field++)
        sea_kernel_field(kernel, sea_etw_label(writer, field->key, NULL), field->element, field->value);
}

static void write_instant(struct sea_etl_output *output, int64_t ts, struct sea_buffered_line *line,
                          const struct sea_etw_item *item)
{
    if (!sea_buffer_open_track(output->buffer, line))
        return;
    int64_t id = sea_track_instant(line->track, sea_target_time(output->buffer->target, ts),
                                   sea_etw_label(output->buffer->writer, item->name, item->kind));
    line->process->ledger.stored++;
    sea_etw_store_args(output->buffer->writer, line->track, id, item);
}

static void buffer_item(struct sea_etl_output *output, int64_t ts, struct sea_buffered_line *line,
                        const struct sea_etw_item *told)
{
    struct sea_import_buffer *buffer = output->buffer;
    for (const struct sea_etw_field *field = told->fields; field < told->fields + told->field_count; field++)
        sea_buffer_labelled_arg(buffer, sea_etw_label(buffer->writer, field->key, NULL), field->element, field->value);
    struct sea_item item = { { ts }, .line = line, .label = sea_etw_label(buffer->writer, told->name, told->kind) };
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
        item.track = sea_buffer_track(buffer, line->process, told->kind, told->name->domain, 0);
        item.key = told->key;
        break;
    case SEA_ETW_COUNTER:
        item.type = SEA_ITEM_COUNTER;
        item.track = sea_buffer_track(buffer, line->process, told->kind, told->name->text, item.label);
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
    if (item->type == SEA_ETW_TRACEPOINT) {
        write_tracepoint(output, ts, item);
        return;
    }
    struct sea_buffered_line *line = line_of(output, item->pid, item->tid);
    if (!line->owner.upid) /* viewers need a process */
        line = line_of(output, 0, 0);
    /* The import buffer widens the session for a time that SEAPI has corrected to lie outside the file's. */
    if (item->type == SEA_ETW_INSTANT && ts >= output->buffer->start_ts && ts <= output->buffer->end_ts)
        write_instant(output, ts, line, item);
    else if (item->type == SEA_ETW_END && item->incomplete & SEA_NO_END)
        sea_buffer_give_up(output->buffer, line, ts);
    else
        buffer_item(output, ts, line, item);
}

static void take_loss(void *context, int64_t ts, uint16_t cpu)
{
    struct sea_import_buffer *buffer = ((struct sea_etl_output *)context)->buffer;
    ts = sea_target_time(buffer->target, ts);
    sea_kernel_lose(sea_buffer_kernel(buffer), ts, ts, cpu, SEA_UNKNOWN_COUNT);
}

const struct sea_etw_sink sea_etl_sink = { take_process, take_thread, take_switch, take_wake, take_item, take_loss };

void sea_etl_output_open(struct sea_etl_output *output, struct sea_import_buffer *buffer)
{
    const struct sea_target *target = buffer->target;
    /* Ids from Linux that equal Windows's do so by chance. */
    *output = (struct sea_etl_output){ buffer, .joins = target->shares_machine && !target->clock.knows[SEA_MONOTONIC] };
    for (const struct sea_owner *each = sea_map_first(&target->owners); output->joins && each;
         each = sea_map_next(each))
        if (each->upid)
            *(uint32_t *)sea_map_find_or_add(&output->joinable, &each->pid, sizeof(each->pid), sizeof(uint32_t)) =
                each->upid;
    output->recent = sea_zalloc(sizeof(*output->recent) << SEA_ETL_RECENT_BITS);
    buffer->joins_threads = false;
}

void sea_etl_output_close(struct sea_etl_output *output)
{
    for (const struct sea_etl_thread *each = sea_map_first(&output->threads); each; each = sea_map_next(each))
        sea_target_know_thread(output->buffer->target, &each->line->owner);
    sea_kernel_finish_adoptions(output->buffer->writer);
    sea_map_clear(&output->processes);
    sea_map_clear(&output->threads);
    sea_map_clear(&output->joinable);
    free(output->recent);
}
