/* Perfetto's bundles of ftrace events, each of one CPU. */
#include "formats/import/perfetto/perfetto.h"

#include <inttypes.h>

enum { BUNDLE_CPU = 1, BUNDLE_EVENT, BUNDLE_HAS_LOSS, BUNDLE_COMPACT, BUNDLE_CLOCK, CLOCK_IS_RAW = 4 };
enum { EVENT_TIME = 1, EVENT_TID, PRINT, SWITCH, EVENT_FLAGS, NEW_TASK = 235, GENERIC = 327 };
enum { IN_INTERRUPT = 0x08 | 0x10 | 0x40, MAX_FIELDS = 7 };

/* The trace has only numbers for the events that Perfetto knows. These are the ones that its presets record. */
static const struct layout {
    unsigned number;
    const char *system, *name, *fields[MAX_FIELDS];
} layouts[] = {
    { 11, "power", "cpu_frequency", { "state", "cpu_id" } },
    { 12, "power", "cpu_frequency_limits", { "min_freq", "max_freq", "cpu_id" } },
    { 13, "power", "cpu_idle", { "state", "cpu_id" } },
    { 14, "power", "clock_enable", { "name", "state", "cpu_id" } },
    { 15, "power", "clock_disable", { "name", "state", "cpu_id" } },
    { 16, "power", "clock_set_rate", { "name", "state", "cpu_id" } },
    { 17, "sched", "sched_wakeup", { "comm", "pid", "prio", "success", "target_cpu" } },
    { 18, "sched", "sched_blocked_reason", { "pid", "caller", "io_wait" } },
    { 20, "sched", "sched_waking", { "comm", "pid", "prio", "success", "target_cpu" } },
    { 24, "irq", "softirq_entry", { "vec" } },
    { 25, "irq", "softirq_exit", { "vec" } },
    { 26, "irq", "softirq_raise", { "vec" } },
    { 36, "irq", "irq_handler_entry", { "irq", "name", "handler" } },
    { 37, "irq", "irq_handler_exit", { "irq", "ret" } },
    { 45, "block", "block_rq_issue", { "dev", "sector", "nr_sector", "bytes", "rwbs", "comm", "cmd" } },
    { 46, "vmscan", "mm_vmscan_direct_reclaim_begin", { "order", "may_writepage", "gfp_flags" } },
    { 47, "vmscan", "mm_vmscan_direct_reclaim_end", { "nr_reclaimed" } },
    { 50,
      "binder",
      "binder_transaction",
      { "debug_id", "target_node", "to_proc", "to_thread", "reply", "code", "flags" } },
    { 51, "binder", "binder_transaction_received", { "debug_id" } },
    { 57, "workqueue", "workqueue_execute_end", { "work", "function" } },
    { 58, "workqueue", "workqueue_execute_start", { "work", "function" } },
    { 113, "power", "suspend_resume", { "action", "val", "start" } },
    { 114, "sched", "sched_wakeup_new", { "comm", "pid", "prio", "success", "target_cpu" } },
    { 125, "block", "block_rq_complete", { "dev", "sector", "nr_sector", "errors", "rwbs", "cmd", "error" } },
    { NEW_TASK, "task", "task_newtask", { "pid", "comm", "clone_flags", "oom_score_adj" } },
    { 236, "task", "task_rename", { "pid", "oldcomm", "newcomm", "oom_score_adj" } },
    { 237, "sched", "sched_process_exec", { "filename", "pid", "old_pid" } },
    { 238, "sched", "sched_process_exit", { "comm", "pid", "tgid", "prio" } },
    { 239, "sched", "sched_process_fork", { "parent_comm", "parent_pid", "child_comm", "child_pid" } },
    { 240, "sched", "sched_process_free", { "comm", "pid", "prio" } },
    { 313, "kmem", "rss_stat", { "member", "size", "curr", "mm_id" } },
    { 324, "signal", "signal_deliver", { "code", "sa_flags", "sig" } },
    { 325, "signal", "signal_generate", { "code", "comm", "group", "pid", "result", "sig" } },
    { 326, "oom", "oom_score_adj_update", { "comm", "oom_score_adj", "pid" } },
    { 329, "raw_syscalls", "sys_enter", { "id", "args" } },
    { 330, "raw_syscalls", "sys_exit", { "id", "ret" } },
    { 332, "power", "gpu_frequency", { "gpu_id", "state" } },
    { 491, "sched", "sched_migrate_task", { "comm", "pid", "prio", "orig_cpu", "dest_cpu", "running", "load" } },
};

/* A compact switch names only the next thread. */
struct cpu {
    struct sea_buffered_stack *running;
    int16_t priority;
    int64_t last_ts;
    bool has_events;
};

struct bundle {
    struct sea_perfetto_import *import;
    struct cpu *cpu;
    uint16_t number;
    uint64_t clock_id;
    int64_t first_ts;
};

static bool place(struct bundle *bundle, uint64_t reading, uint64_t flags, struct sea_ftrace_line *line)
{
    *line = (struct sea_ftrace_line){ .cpu = bundle->number, .is_in_interrupt = flags & IN_INTERRUPT };
    if (!sea_perfetto_time(bundle->import, bundle->clock_id, reading, &line->ts)) {
        bundle->import->buffer->stats[SEA_STAT_MALFORMED]++;
        return false;
    }
    bundle->first_ts = SEA_MIN(bundle->first_ts, line->ts);
    bundle->cpu->last_ts = bundle->cpu->has_events ? SEA_MAX(bundle->cpu->last_ts, line->ts) : line->ts;
    return bundle->cpu->has_events = true;
}

static struct sea_buffered_stack *thread_of(struct bundle *bundle, uint64_t tid, struct sea_bytes comm)
{
    sea_name_room room;
    struct sea_buffered_stack *thread = sea_ftrace_thread(&bundle->import->kernel, (int32_t)tid, 0, NULL);
    /* The kernel cuts a name short. */
    if (thread && comm.size && !(thread->name && sea_starts_with(thread->name, sea_field_text(comm, room))))
        sea_buffer_rename(&thread->name, sea_field_text(comm, room));
    return thread;
}

static void switch_to(struct bundle *bundle, int64_t ts, uint64_t state, struct sea_buffered_stack *next,
                      uint64_t priority)
{
    struct cpu *cpu = bundle->cpu;
    struct sea_kernel_switch change = { .previous_state = sea_ftrace_state(&bundle->import->kernel, state),
                                        cpu->priority,
                                        (int16_t)priority };
    sea_buffer_switch(bundle->import->buffer, ts,
                      &(struct sea_buffered_switch){ cpu->running, next, change, bundle->number });
    cpu->running = next;
    cpu->priority = (int16_t)priority;
}

static struct sea_value value_of(const struct sea_field *field)
{
    if (field->type != SEA_WIRE_BYTES)
        return sea_int((int64_t)field->value);
    return (struct sea_value){ SEA_TEXT, (uint32_t)field->bytes.size, .text = (const char *)field->bytes.at };
}

static void take_generic(struct sea_perfetto_import *import, struct sea_ftrace_line *line, struct sea_bytes body)
{
    enum { NAME = 1, FIELD, TEXT_VALUE, INT_VALUE, UINT_VALUE };
    sea_name_room name;
    SEA_EACH_FIELD(field, body)
    {
        SEA_EACH_FIELD(part, field.number == FIELD ? field.bytes : (struct sea_bytes){ 0 })
        {
            struct sea_value value = value_of(&part);
            value.type = part.number == UINT_VALUE && value.type == SEA_INT ? SEA_UINT : value.type;
            if (part.number >= TEXT_VALUE)
                sea_buffer_arg(import->buffer, sea_field_text(sea_field_bytes(field.bytes, NAME), name), 0, value);
        }
    }
    line->event = sea_field_text(sea_field_bytes(body, NAME), name);
    sea_ftrace_tracepoint(&import->kernel, line, NULL);
}

static void take_typed(struct bundle *bundle, struct sea_ftrace_line *line, const struct sea_field *body)
{
    enum { WOKEN_COMM = 1, WOKEN_TID, NEW_TID = 1, NEW_FLAGS = 3, IS_THREAD = 0x10000 };
    struct sea_ftrace_import *kernel = &bundle->import->kernel;
    static const struct layout unknown;
    const struct layout *layout = &unknown;
    for (size_t i = 0; i < SEA_COUNT(layouts); i++)
        layout = layouts[i].number == body->number ? &layouts[i] : layout;
    char name[32], key[32];
    snprintf(name, sizeof(name), "event %" PRIu64, body->number);
    line->event = layout->name ? (char *)layout->name : name;
    if (sea_ftrace_is_wake(kernel, line)) {
        sea_ftrace_wake(
            kernel, line,
            thread_of(bundle, sea_field_value(body->bytes, WOKEN_TID), sea_field_bytes(body->bytes, WOKEN_COMM)));
        return;
    }
    if (body->number == NEW_TASK)
        sea_ftrace_fork(kernel, line, (int32_t)sea_field_value(body->bytes, NEW_TID),
                        sea_field_value(body->bytes, NEW_FLAGS) & IS_THREAD);
    uint64_t previous = 0;
    uint32_t element = 0;
    SEA_EACH_FIELD(field, body->bytes)
    {
        struct sea_field next = field;
        bool is_element = field.number == previous || (sea_next_field(&next) && next.number == field.number);
        element = !is_element ? 0 : field.number == previous ? element + 1 : 1;
        previous = field.number;
        const char *known = field.number <= MAX_FIELDS ? layout->fields[field.number - 1] : NULL;
        if (!known)
            snprintf(key, sizeof(key), "field %" PRIu64, field.number);
        sea_buffer_arg(bundle->import->buffer, known ? known : key, element, value_of(&field));
    }
    sea_ftrace_tracepoint(kernel, line, layout->system);
}

static void take_event(struct bundle *bundle, struct sea_bytes event)
{
    enum {
        PRINT_TEXT = 2,
        PREVIOUS_COMM = 1,
        PREVIOUS_TID,
        PREVIOUS_PRIORITY,
        STATE,
        NEXT_COMM,
        NEXT_TID,
        NEXT_PRIORITY
    };
    uint64_t numbers[EVENT_FLAGS + 1] = { 0 };
    struct sea_field body = { 0 }, parts[NEXT_PRIORITY + 1];
    SEA_EACH_FIELD(field, event)
    {
        if (field.type == SEA_WIRE_BYTES)
            body = field;
        else if (field.number <= EVENT_FLAGS)
            numbers[field.number] = field.value;
    }
    struct sea_ftrace_line line;
    if (!body.number || !place(bundle, numbers[EVENT_TIME], numbers[EVENT_FLAGS], &line))
        return;
    line.tid = (int32_t)numbers[EVENT_TID];
    if (body.number == SWITCH) {
        memset(parts, 0, sizeof(parts));
        SEA_EACH_FIELD(field, body.bytes)
        parts[field.number <= NEXT_PRIORITY ? field.number : 0] = field;
        bundle->cpu->running = thread_of(bundle, parts[PREVIOUS_TID].value, parts[PREVIOUS_COMM].bytes);
        bundle->cpu->priority = (int16_t)parts[PREVIOUS_PRIORITY].value;
        switch_to(bundle, line.ts, parts[STATE].value, thread_of(bundle, parts[NEXT_TID].value, parts[NEXT_COMM].bytes),
                  parts[NEXT_PRIORITY].value);
    } else if (body.number == PRINT) {
        sea_name_room text;
        line.body = sea_field_text(sea_field_bytes(body.bytes, PRINT_TEXT), text);
        sea_ftrace_marker(&bundle->import->kernel, &line);
    } else if (body.number == GENERIC) {
        take_generic(bundle->import, &line, body.bytes);
    } else {
        take_typed(bundle, &line, &body);
    }
}

/* A column for each field. Switches and wake-ups are merged by time, as a waker is the thread that was running. */
static void take_compact(struct bundle *bundle, struct sea_bytes compact)
{
    enum { SWITCH_TIME = 1, STATE, NEXT_TID, NEXT_PRIORITY, COMMS, NEXT_COMM, WAKE_TIME, WOKEN_TID };
    enum { WOKEN_COMM = 11, WAKE_FLAGS };
    struct sea_cursor columns[WAKE_FLAGS + 1] = { 0 };
    struct sea_bytes *comms = NULL;
    SEA_EACH_FIELD(field, compact)
    {
        if (field.number == COMMS)
            arrput(comms, field.bytes);
        else if (field.number <= WAKE_FLAGS)
            columns[field.number] = sea_cursor_of(field.bytes);
    }
#define NEXT(column) sea_get_varint(&columns[column])
    uint64_t switch_time = NEXT(SWITCH_TIME), wake_time = NEXT(WAKE_TIME);
    while (!columns[SWITCH_TIME].is_broken || !columns[WAKE_TIME].is_broken) {
        bool is_wake = columns[SWITCH_TIME].is_broken || (!columns[WAKE_TIME].is_broken && wake_time <= switch_time);
        uint64_t comm = NEXT(is_wake ? WOKEN_COMM : NEXT_COMM);
        struct sea_buffered_stack *thread = thread_of(bundle, NEXT(is_wake ? WOKEN_TID : NEXT_TID),
                                                      comm < arrlenu(comms) ? comms[comm] : (struct sea_bytes){ 0 });
        struct sea_ftrace_line line;
        if (is_wake && place(bundle, wake_time, NEXT(WAKE_FLAGS), &line)) {
            line.tid = bundle->cpu->running ? bundle->cpu->running->owner.tid : 0;
            line.event = "sched_waking";
            bundle->import->kernel.has_waking = true;
            sea_ftrace_wake(&bundle->import->kernel, &line, thread);
        } else if (!is_wake && place(bundle, switch_time, 0, &line)) {
            switch_to(bundle, line.ts, NEXT(STATE), thread, NEXT(NEXT_PRIORITY));
        }
        *(is_wake ? &wake_time : &switch_time) += NEXT(is_wake ? WAKE_TIME : SWITCH_TIME);
    }
    arrfree(comms);
}

void sea_perfetto_take_bundle(struct sea_perfetto_import *import, struct sea_bytes bytes)
{
    struct sea_field facts[BUNDLE_CLOCK + 1] = { 0 };
    SEA_EACH_FIELD(field, bytes)
    if (field.number != BUNDLE_EVENT && field.number <= BUNDLE_CLOCK)
        facts[field.number] = field;
    if (facts[BUNDLE_CPU].value >= SEA_MAX_CPUS) {
        import->buffer->stats[SEA_STAT_MALFORMED]++;
        return;
    }
    uint16_t number = (uint16_t)facts[BUNDLE_CPU].value;
    struct bundle bundle = { import, sea_map_find_or_add(&import->cpus, &number, sizeof(number), sizeof(struct cpu)),
                             number, facts[BUNDLE_CLOCK].value == CLOCK_IS_RAW ? SEA_PERFETTO_RAW : SEA_PERFETTO_BOOT,
                             INT64_MAX };
    struct cpu before = *bundle.cpu;
    if (facts[BUNDLE_HAS_LOSS].value)
        bundle.cpu->running = NULL;
    take_compact(&bundle, facts[BUNDLE_COMPACT].bytes);
    SEA_EACH_FIELD(field, bytes)
    if (field.number == BUNDLE_EVENT)
        take_event(&bundle, field.bytes);
    if (facts[BUNDLE_HAS_LOSS].value && before.has_events)
        sea_buffer_cpu_loss(import->buffer, before.last_ts,
                            bundle.first_ts < INT64_MAX ? bundle.first_ts : before.last_ts, number, SEA_UNKNOWN_COUNT);
}
