/* The kernel's events and instants come in order and are many, so they go straight to the session, and their threads
 * with them. Slices and counters go onto the stage. */
#include "formats/import/etl/etl.h"

#include "formats/etw/storing.h"

/* The stage knows processes and lines by their ids, with the number of earlier bearers above. */
enum { GENERATION_SHIFT = 32 };

struct process {
    struct sea_staged_process *staged;
    uint32_t generation;
    bool is_described;
};

struct sea_etl_thread {
    struct sea_staged_line *line;
    uint32_t generation;
    bool is_described;
};

static int64_t key_of(uint32_t id, uint32_t generation)
{
    return (int64_t)((uint64_t)(generation & INT32_MAX) << GENERATION_SHIFT | id);
}

static int64_t key_of_process(const struct sea_staged_process *process)
{
    return *(const int64_t *)sea_map_key(process);
}

static struct process *process_of(struct sea_etl_output *output, uint32_t pid)
{
    struct process *process = sea_map_find_or_add(&output->processes, &pid, sizeof(pid), sizeof(*process));
    if (process->staged)
        return process;
    struct sea_staged_process *staged = process->staged =
        sea_stage_process(output->stage, key_of(pid, process->generation));
    const uint32_t *upid = sea_map_find(&output->joinable, &pid, sizeof(pid));
    staged->owner = (struct sea_owner){ upid ? *upid : sea_writer_add_process(output->stage->writer, &staged->facts),
                                        .pid = (int32_t)pid };
    staged->is_joined = true;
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
    sea_kernel_complete_process(output->stage->writer, process->staged->owner.upid, told->name, told->cmdline);
}

/* An earlier input's thread with this tid, or NULL. */
static const struct sea_owner *known_thread(const struct sea_etl_output *output, uint32_t tid)
{
    return output->joins ? sea_map_find(&output->stage->target->owners, &tid, sizeof(tid)) : NULL;
}

static struct sea_staged_line *add_line(struct sea_etl_output *output, uint32_t pid, uint32_t tid, uint32_t generation)
{
    struct sea_stage *stage = output->stage;
    const struct sea_owner *known = known_thread(output, tid);
    if (known && known->upid && pid == SEA_ETW_NO_ID)
        pid = (uint32_t)known->pid;
    int64_t process = pid == SEA_ETW_NO_ID ? SEA_UNKNOWN_PID : key_of_process(process_of(output, pid)->staged);
    struct sea_staged_line *line = sea_stage_line(stage, process, key_of(tid, generation));
    if (line->owner.utid)
        return line;
    line->owner.upid = line->process->owner.upid;
    line->owner.pid = line->process->owner.pid;
    bool is_known = known && known->upid == line->owner.upid;
    line->owner.utid = is_known ? known->utid : sea_writer_add_thread(stage->writer, &line->owner, (int32_t)tid, NULL);
    return line;
}

static struct sea_etl_recent *recent_of(const struct sea_etl_output *output, uint32_t tid)
{
    return &output->recent[tid * UINT32_C(2654435761) >> (32 - SEA_ETL_RECENT_BITS)];
}

static void end_states(struct sea_etl_output *output, uint32_t tid, struct sea_staged_line *line, int64_t ts)
{
    *recent_of(output, tid) = (struct sea_etl_recent){ 0 };
    if (line->kernel_thread)
        sea_kernel_remove_thread(output->stage->kernel, line->kernel_thread,
                                 sea_target_time(output->stage->target, ts));
    line->kernel_thread = NULL;
}

/* A switch names no process, and the events that do may come at the very end. */
static void adopt(struct sea_etl_output *output, struct sea_staged_line *line, uint32_t pid)
{
    line->process = process_of(output, pid)->staged;
    line->owner.upid = line->process->owner.upid;
    line->owner.pid = line->process->owner.pid;
    sea_kernel_adopt_thread(output->stage->writer, &line->owner);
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
static struct sea_staged_line *line_of(struct sea_etl_output *output, uint32_t pid, uint32_t tid)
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
    struct sea_staged_line *line = thread->line;
    if (told->phase == SEA_ETW_STARTS)
        sea_stage_kernel_thread(output->stage, line, ts);
    if (!told->name)
        return;
    const struct sea_owner *known = known_thread(output, told->tid);
    sea_stage_rename(&line->name, told->name);
    if (known && known->utid == line->owner.utid)
        sea_kernel_complete_thread(output->stage->writer, known->utid, line->name);
    else
        sea_writer_rename_thread(output->stage->writer, line->owner.utid, line->track ? sea_track_id(line->track) : 0,
                                 line->name);
}

static struct sea_kernel_thread *follow(struct sea_etl_output *output, uint32_t pid, uint32_t tid)
{
    return tid ? sea_stage_kernel_thread(output->stage, line_of(output, pid, tid), output->stage->start_ts) : NULL;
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
    sea_kernel_switch(sea_stage_kernel(output->stage), sea_target_time(output->stage->target, ts), told->cpu, &change);
    if (told->previous_state == SEA_DEAD && told->previous_tid)
        end_states(output, told->previous_tid, line_of(output, SEA_ETW_NO_ID, told->previous_tid), ts);
}

static void take_wake(void *context, int64_t ts, const struct sea_etw_wake *wake)
{
    struct sea_etl_output *output = context;
    struct sea_kernel_thread *woken = follow_tid(output, wake->tid);
    struct sea_kernel_thread *waker = follow_tid(output, wake->waker_tid);
    sea_kernel_wake(sea_stage_kernel(output->stage), sea_target_time(output->stage->target, ts), wake->cpu, woken,
                    waker, wake->cause);
}

static void write_tracepoint(struct sea_etl_output *output, int64_t ts, const struct sea_etw_item *item)
{
    struct sea_kernel *kernel = sea_stage_kernel(output->stage);
    struct sea_kernel_thread *thread =
        item->pid == SEA_ETW_NO_ID ? follow_tid(output, item->tid) : follow(output, item->pid, item->tid);
    struct sea_writer *writer = output->stage->writer;
    sea_kernel_event(kernel, sea_target_time(output->stage->target, ts), item->cpu, thread,
                     sea_etw_label(writer, item->name, item->kind));
    for (const struct sea_etw_field *field = item->fields; field < item->fields + item->field_count; field++)
        sea_kernel_field(kernel, sea_etw_label(writer, field->key, NULL), field->element, field->value);
}

static void write_instant(struct sea_etl_output *output, int64_t ts, struct sea_staged_line *line,
                          const struct sea_etw_item *item)
{
    if (!sea_stage_open_track(output->stage, line))
        return;
    int64_t id = sea_track_instant(line->track, sea_target_time(output->stage->target, ts),
                                   sea_etw_label(output->stage->writer, item->name, item->kind));
    line->process->ledger.stored++;
    sea_etw_store_args(output->stage->writer, line->track, id, item);
}

static void stage_item(struct sea_etl_output *output, int64_t ts, struct sea_staged_line *line,
                       const struct sea_etw_item *told)
{
    struct sea_stage *stage = output->stage;
    for (const struct sea_etw_field *field = told->fields; field < told->fields + told->field_count; field++)
        sea_stage_labelled_arg(stage, sea_etw_label(stage->writer, field->key, NULL), field->element, field->value);
    struct sea_item item = { { ts }, .line = line, .label = sea_etw_label(stage->writer, told->name, told->kind) };
    switch (told->type) {
    case SEA_ETW_BEGIN:
        sea_stage_begin(stage, &item);
        return;
    case SEA_ETW_END:
        sea_stage_end(stage, &item);
        return;
    case SEA_ETW_SPAN_BEGIN:
    case SEA_ETW_SPAN_END:
        item.type = told->type == SEA_ETW_SPAN_BEGIN ? SEA_ITEM_SPAN_BEGIN : SEA_ITEM_SPAN_END;
        item.track = sea_stage_track(stage, line->process, told->kind, told->name->domain, 0);
        item.key = told->key;
        break;
    case SEA_ETW_COUNTER:
        item.type = SEA_ITEM_COUNTER;
        item.track = sea_stage_track(stage, line->process, told->kind, told->name->text, item.label);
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
    sea_stage_put(stage, &item);
}

static void take_item(void *context, int64_t ts, const struct sea_etw_item *item)
{
    struct sea_etl_output *output = context;
    if (item->type == SEA_ETW_TRACEPOINT) {
        write_tracepoint(output, ts, item);
        return;
    }
    struct sea_staged_line *line = line_of(output, item->pid, item->tid);
    if (!line->owner.upid) /* viewers need a process */
        line = line_of(output, 0, 0);
    /* The stage widens the session for a time that SEAPI has corrected to lie outside the file's. */
    if (item->type == SEA_ETW_INSTANT && ts >= output->stage->start_ts && ts <= output->stage->end_ts)
        write_instant(output, ts, line, item);
    else if (item->type == SEA_ETW_END && item->incomplete & SEA_NO_END)
        sea_stage_give_up(output->stage, line, ts);
    else
        stage_item(output, ts, line, item);
}

static void take_loss(void *context, int64_t ts, uint16_t cpu)
{
    struct sea_stage *stage = ((struct sea_etl_output *)context)->stage;
    ts = sea_target_time(stage->target, ts);
    sea_kernel_lose(sea_stage_kernel(stage), ts, ts, cpu, SEA_UNKNOWN_COUNT);
}

const struct sea_etw_sink sea_etl_sink = { take_process, take_thread, take_switch, take_wake, take_item, take_loss };

void sea_etl_output_open(struct sea_etl_output *output, struct sea_stage *stage)
{
    const struct sea_target *target = stage->target;
    /* Ids from Linux that equal Windows's do so by chance. */
    *output = (struct sea_etl_output){ stage, .joins = target->shares_machine && !target->clock.knows[SEA_MONOTONIC] };
    for (const struct sea_owner *each = sea_map_first(&target->owners); output->joins && each;
         each = sea_map_next(each))
        if (each->upid)
            *(uint32_t *)sea_map_find_or_add(&output->joinable, &each->pid, sizeof(each->pid), sizeof(uint32_t)) =
                each->upid;
    output->recent = sea_zalloc(sizeof(*output->recent) << SEA_ETL_RECENT_BITS);
    stage->joins_threads = false;
}

void sea_etl_output_close(struct sea_etl_output *output)
{
    for (const struct sea_etl_thread *each = sea_map_first(&output->threads); each; each = sea_map_next(each))
        sea_target_know_thread(output->stage->target, &each->line->owner);
    sea_kernel_finish_adoptions(output->stage->writer);
    sea_map_clear(&output->processes);
    sea_map_clear(&output->threads);
    sea_map_clear(&output->joinable);
    free(output->recent);
}
