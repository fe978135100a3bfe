/* What the kernel's records in perf.data mean. They come in the order of time. */
#include "formats/import/perf/linux/data.h"

struct thread {
    int64_t blocked_at; /* or 0 */
    uint32_t switch_stack;
    uint16_t cpu;
    bool is_running, has_exited;
};

static struct thread *thread_of(struct sea_perf_data *data, int32_t tid)
{
    return sea_map_find_or_add(&data->threads, &tid, sizeof(tid), sizeof(struct thread));
}

/* The first that is free. */
static uint16_t made_up_cpu(struct sea_perf_data *data, int32_t tid)
{
    if (!data->running)
        sea_target_warn(data->buffer->target,
                        "%s has switches without their CPUs, which are made up; give perf --sample-cpu", data->path);
    size_t cpu = 0;
    while (cpu < arrlenu(data->running) && data->running[cpu] && cpu < SEA_MAX_CPUS - 1)
        cpu++;
    if (cpu == arrlenu(data->running))
        arrput(data->running, 0);
    data->running[cpu] = tid;
    return (uint16_t)cpu;
}

/* Each record tells of one thread, so the CPU seems idle in between. `state` is SEA_RUNNING for one that gets it. */
static void take_switch(struct sea_perf_data *data, const struct sea_perf_event *event,
                        const struct sea_ftrace_line *line, enum sea_state state)
{
    enum { NORMAL_PRIORITY = 120 };
    struct thread *thread = thread_of(data, line->tid);
    if (line->tid <= 0 || thread->has_exited)
        return;
    struct sea_buffered_stack *stack = sea_ftrace_thread(&data->import.kernel, line->tid, line->tgid, NULL);
    bool is_in = state == SEA_RUNNING, has_cpu = event->layout.sample_type & PERF_SAMPLE_CPU;
    thread->cpu = has_cpu ? line->cpu : thread->is_running ? thread->cpu : made_up_cpu(data, line->tid);
    if (!is_in && thread->cpu < arrlenu(data->running))
        data->running[thread->cpu] = 0;
    sea_buffer_switch(data->buffer, line->ts,
                      &(struct sea_buffered_switch){
                          is_in ? NULL : stack,
                          is_in ? stack : NULL,
                          { .previous_state = is_in ? SEA_RUNNABLE : state, NORMAL_PRIORITY, NORMAL_PRIORITY },
                          thread->cpu });
    if (is_in && thread->blocked_at && thread->switch_stack && line->ts > thread->blocked_at)
        sea_buffer_sample(data->buffer,
                          &(struct sea_buffered_sample){ stack, thread->blocked_at, line->ts - thread->blocked_at,
                                                         thread->switch_stack, true });
    *thread = (struct thread){ state == SEA_SLEEPING ? line->ts : 0, is_in ? 0 : thread->switch_stack, thread->cpu,
                               is_in, .has_exited = state == SEA_DEAD };
}

static void take_sample(struct sea_perf_data *data, const struct sea_perf_event *event,
                        const struct sea_perf_record *record, struct sea_ftrace_line *line)
{
    struct sea_perf_import *import = &data->import;
    SEA_EACH(each, data->events) /* time is preferred to anything else */
        if (!import->sampled_event && (sea_perf_is_clock(each->name) || strstr(each->name, "cycles")))
            import->sampled_event = sea_strdup(each->name);
    bool marks_blocking = event->is_switch && data->has_switches;
    bool is_sampled =
        !event->is_tracepoint && (!import->sampled_event || strcmp(import->sampled_event, event->name) == 0);
    uint32_t stack = marks_blocking || is_sampled ? sea_perf_stack(data, event, record) : 0;
    if (marks_blocking)
        thread_of(data, line->tid)->switch_stack = stack;
    line->event = event->name;
    if (event->is_tracepoint && record->sample.raw)
        sea_ftrace_take_record(&import->kernel, data->layouts, line,
                               (struct sea_bytes){ record->sample.raw, record->sample.raw_bytes }, data->has_switches);
    else if (event->is_tracepoint || marks_blocking)
        sea_ftrace_tracepoint(&import->kernel, line, "perf");
    else
        sea_perf_take_count(import, line, record->sample.period ? record->sample.period : event->period, stack);
}

static void take_name(struct sea_perf_data *data, const struct sea_perf_record *record)
{
    struct sea_buffered_stack *thread = sea_ftrace_thread(&data->import.kernel, record->tid, record->pid, record->name);
    if (thread && record->pid == record->tid)
        sea_buffer_rename(&thread->process->facts.name, record->name);
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
        sea_processes_forget(&data->names.processes, record->pid);
}

static void take_fork(struct sea_perf_data *data, const struct sea_perf_record *record)
{
    struct sea_ftrace_import *kernel = &data->import.kernel;
    /* perf makes one up for each thread that is there already. */
    if (record->misc & PERF_RECORD_MISC_FORK_EXEC)
        return;
    const struct sea_buffered_stack *parent = sea_ftrace_thread(kernel, record->parent.tid, record->parent.pid, NULL);
    sea_ftrace_thread(kernel, record->tid, record->pid, parent ? parent->name : NULL);
    *thread_of(data, record->tid) = (struct thread){ 0 };
    if (record->pid != record->parent.pid)
        sea_processes_fork(&data->names.processes, record->parent.pid, record->pid);
}

void sea_perf_take_record(struct sea_perf_data *data, const struct sea_perf_event *event,
                          const struct sea_perf_record *record)
{
    struct sea_ftrace_line line = { record->ts, record->tid, SEA_MAX(record->pid, 0), (uint16_t)record->cpu };
    if (record->cpu >= SEA_MAX_CPUS)
        line.cpu = 0;
    if (!sea_buffer_rebase(data->buffer, &line.ts)) {
        data->buffer->stats[SEA_STAT_MALFORMED]++;
        return;
    }
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        take_sample(data, event, record, &line);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        if (sea_starts_with(record->mapping.path, "[kernel.kallsyms]"))
            data->names.kernel.start = record->mapping.offset;
        else if (!(record->misc & PERF_RECORD_MISC_MMAP_DATA))
            sea_processes_map(&data->names.processes, record->pid, &record->mapping);
        break;
    case PERF_RECORD_COMM:
        take_name(data, record);
        break;
    case PERF_RECORD_FORK:
        take_fork(data, record);
        break;
    case PERF_RECORD_EXIT:
        if (data->has_switches)
            take_switch(data, event, &line, SEA_DEAD);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        take_switch(data, event, &line,
                    !(record->misc & PERF_RECORD_MISC_SWITCH_OUT)        ? SEA_RUNNING
                    : record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? SEA_RUNNABLE
                                                                         : SEA_SLEEPING);
        break;
    case PERF_RECORD_LOST:
        sea_buffer_lose_samples(data->buffer, line.ts, record->lost);
        break;
    default:
        break;
    }
}
