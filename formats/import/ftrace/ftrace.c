#include "formats/import/ftrace/ftrace.h"

#include "base/text.h"
#include "base/units.h"
#include "formats/import/lines.h"

#include <inttypes.h>

static struct sea_buffered_stack **place_of(struct sea_ftrace_import *import, int32_t tid)
{
    return sea_map_find_or_add(&import->threads, &tid, sizeof(tid), sizeof(void *));
}

void sea_ftrace_open(struct sea_ftrace_import *import, struct sea_import_buffer *buffer)
{
    *import = (struct sea_ftrace_import){ buffer };
    for (struct sea_buffered_stack *stack = sea_map_first(&buffer->stacks); stack; stack = sea_map_next(stack))
        if (strcmp(stack->kind, "thread") == 0)
            *place_of(import, stack->owner.tid) = stack;
}

void sea_ftrace_close(struct sea_ftrace_import *import)
{
    struct sea_import_buffer *buffer = import->buffer;
    for (struct sea_buffered_stack **each = sea_map_first(&import->threads); each; each = sea_map_next(each)) {
        struct sea_buffered_stack *stack = *each;
        /* Viewers need a process for a thread that has slices or samples. */
        if (stack->process->is_joined && (stack->first_ts != INT64_MAX || stack->has_samples))
            stack->process = sea_buffer_process(buffer, stack->owner.tid);
        struct sea_process *process = &stack->process->facts;
        if (!process->name && process->pid == stack->owner.tid)
            sea_buffer_rename(&process->name, stack->name);
    }
    sea_map_clear(&import->threads);
}

struct sea_buffered_stack *sea_ftrace_thread(struct sea_ftrace_import *import, int32_t tid, int32_t tgid,
                                             const char *comm)
{
    if (!tid)
        return NULL;
    struct sea_buffered_stack **known = place_of(import, tid);
    if (!*known || (tgid && !(*known)->process->is_joined && (*known)->process->facts.pid != tgid))
        *known = sea_buffer_stack(import->buffer, tgid ? tgid : SEA_UNKNOWN_PID, tid);
    struct sea_buffered_stack *stack = *known;
    if (tgid && stack->process->is_joined)
        stack->process = sea_buffer_process(import->buffer, tgid);
    if (comm && *comm && (!stack->name || (!import->is_embedded && strcmp(stack->name, comm) != 0)) &&
        strcmp(comm, "<...>") != 0)
        sea_buffer_rename(&stack->name, comm);
    return stack;
}

static struct sea_buffered_stack *kernel_stack(struct sea_import_buffer *buffer, int64_t tid, const char *name)
{
    struct sea_buffered_stack *stack = sea_buffer_stack(buffer, 0, tid);
    if (!stack->name)
        sea_buffer_rename(&stack->name, name);
    if (!stack->process->facts.name)
        sea_buffer_rename(&stack->process->facts.name, "kernel");
    return stack;
}

struct sea_buffered_stack *sea_ftrace_owner(struct sea_ftrace_import *import, int32_t tid, int32_t tgid,
                                            const char *comm)
{
    return tid ? sea_ftrace_thread(import, tid, tgid, comm) : kernel_stack(import->buffer, 0, "swapper");
}

void sea_ftrace_fork(struct sea_ftrace_import *import, const struct sea_ftrace_line *line, int32_t tid, bool is_thread)
{
    const struct sea_buffered_stack *parent = sea_ftrace_thread(import, line->tid, line->tgid, line->comm);
    if (parent)
        sea_ftrace_thread(import, tid, is_thread ? parent->process->facts.pid : tid, parent->name);
}

/* Since Linux 4.14, 16 and 32 are for the dead, 64 for parked threads and 256 for a preemption. Before, 64 was for the
 * dead, and higher bits only added to a state. */
enum sea_state sea_ftrace_state(struct sea_ftrace_import *import, uint64_t bits)
{
    enum { UNINTERRUPTIBLE = 2, DEAD_OR_PARKED = 64, OLD_NO_LOAD = 1024 };
    import->has_new_states |= bits == 16 || bits == 32 || bits == 128 || bits == 256;
    if (bits == (UNINTERRUPTIBLE | OLD_NO_LOAD) || (bits == DEAD_OR_PARKED && import->has_new_states))
        return SEA_SLEEPING;
    return bits & 0xff ? sea_state_of_letter("SDTtXZXI"[__builtin_ctzll(bits)]) : SEA_RUNNABLE;
}

bool sea_ftrace_is_wake(struct sea_ftrace_import *import, const struct sea_ftrace_line *line)
{
    bool is_waking = strcmp(line->event, "sched_waking") == 0;
    import->has_waking |= is_waking; /* it knows the waker, which sched_wakeup may not */
    return is_waking || strcmp(line->event, "sched_wakeup_new") == 0 ||
           (!import->has_waking && strcmp(line->event, "sched_wakeup") == 0);
}

void sea_ftrace_wake(struct sea_ftrace_import *import, const struct sea_ftrace_line *line,
                     struct sea_buffered_stack *woken)
{
    enum sea_cause cause = strcmp(line->event, "sched_wakeup_new") == 0 ? SEA_FORKED
                           : line->is_in_interrupt                      ? SEA_WOKEN_BY_INTERRUPT
                                                                        : SEA_WOKEN;
    struct sea_buffered_stack *waker = sea_ftrace_thread(import, line->tid, line->tgid, line->comm);
    sea_buffer_wake(import->buffer, line->ts, &(struct sea_buffered_wake){ woken, waker, cause, line->cpu });
}

static void put_counter(struct sea_import_buffer *buffer, int64_t ts, struct sea_buffered_stack *stack,
                        const char *name, struct sea_value value)
{
    sea_buffer_counter(buffer, ts, stack, sea_writer_label(buffer->writer, name, SEA_FTRACE_DOMAIN, "counter", 0),
                       sea_buffer_track(buffer, stack->process, "counter", name, 0), value);
}

/* A CPU's frequency is in kHz, and its idle state is -1 while it works. Other clocks have names, and their rates Hz. */
static void put_power_state(struct sea_import_buffer *buffer, const struct sea_ftrace_line *line)
{
    bool is_cpu = strcmp(line->event, "cpu_frequency") == 0 || strcmp(line->event, "cpu_idle") == 0;
    bool is_rate = strcmp(line->event, "clock_set_rate") == 0;
    if (!is_cpu && !is_rate && strcmp(line->event, "clock_enable") != 0 && strcmp(line->event, "clock_disable") != 0)
        return;
    struct sea_value state = sea_buffer_find_arg(buffer, "state");
    struct sea_value whose = sea_buffer_find_arg(buffer, is_cpu ? "cpu_id" : "name");
    if (whose.type == SEA_NULL)
        whose = sea_buffer_find_arg(buffer, "text");
    if ((state.type != SEA_INT && state.type != SEA_UINT) || whose.type == SEA_NULL ||
        is_cpu == (whose.type == SEA_TEXT))
        return;
    char name[256];
    if (is_cpu)
        snprintf(name, sizeof(name), "CPU %" PRIu32 " %s", (uint32_t)whose.bits, line->event + strlen("cpu_"));
    else
        snprintf(name, sizeof(name), "%.*s %s", (int)SEA_MIN(whose.bytes, 200), whose.text,
                 is_rate ? "frequency" : "state");
    put_counter(buffer, line->ts, kernel_stack(buffer, 0, "swapper"), name,
                is_cpu ? sea_int((int32_t)state.bits) : state);
}

void sea_ftrace_tracepoint(struct sea_ftrace_import *import, const struct sea_ftrace_line *line, const char *system)
{
    if (!import->is_own)
        put_power_state(import->buffer, line);
    sea_buffer_tracepoint(import->buffer, line->ts, line->cpu,
                          sea_ftrace_thread(import, line->tid, line->tgid, line->comm),
                          system ? system : SEA_FTRACE_DOMAIN, line->event);
}

/* A marker is written a moment after the clock is read, so the one with the least delay is the best. */
static void relate(struct sea_input_clock *clock, enum sea_reference reference, int64_t reading, int64_t ts)
{
    if (reading >= 0 && (!clock->knows[reference] || reading / 2 - ts / 2 > clock->ahead_ns[reference] / 2))
        sea_clock_relate(clock, reference, reading, ts);
}

static bool take_clock_sync(struct sea_ftrace_import *import, char *body, int64_t ts)
{
    struct sea_input_clock *clock = &import->buffer->clock;
    int64_t reading;
    char *rest;
    if ((rest = sea_after(body, "IntelSEAPI_Time_Sync: ")))
        relate(clock, SEA_SEAPI_CLOCK, strtoll(rest, NULL, 10), ts);
    else if ((rest = sea_after(body, "trace_event_clock_sync: realtime_ts=")) &&
             !__builtin_mul_overflow(strtoll(rest, NULL, 10), SEA_NS_PER_MS, &reading))
        relate(clock, SEA_WALL, reading, ts);
    else if ((rest = sea_after(body, "trace_event_clock_sync: parent_ts=")) && !import->is_embedded &&
             sea_ftrace_parse_time(rest, &reading))
        relate(clock, SEA_MONOTONIC, reading, ts);
    return rest;
}

static char *cut_last_part(char *text)
{
    char *bar = strrchr(text, '|');
    if (!bar)
        return text + strlen(text);
    *bar = '\0';
    return bar + 1;
}

/* Android's convention: B|PID|NAME, E[|PID], C|PID|NAME|VALUE, S|PID|NAME|COOKIE, F|..., I|PID|NAME, and on a named
 * track G|PID|TRACK|NAME|COOKIE, H|PID|TRACK|COOKIE, N|PID|TRACK|NAME. */
void sea_ftrace_marker(struct sea_ftrace_import *import, const struct sea_ftrace_line *line)
{
    struct sea_import_buffer *buffer = import->buffer;
    char type = 'I', *body = sea_trim(line->body), *name = body;
    if (take_clock_sync(import, body, line->ts))
        return;
    int32_t pid = 0;
    if (strcmp(body, "E") == 0 || (*body && strchr("BECSFIGHN", *body) && body[1] == '|')) {
        type = *body;
        pid = (int32_t)strtol(body + (body[1] ? 2 : 1), &name, 10);
        name += *name == '|';
    }
    struct sea_item item = { { line->ts }, .type = SEA_ITEM_INSTANT };
    item.stack = sea_ftrace_owner(import, line->tid, line->tgid, line->comm);
    if (pid && item.stack->process->is_joined)
        item.stack->process = sea_buffer_process(buffer, pid);
    const char *last = strchr("CSFGH", type) ? cut_last_part(name) : "";
    const char *track = strchr("GHN", type) ? strsep(&name, "|") : SEA_FTRACE_DOMAIN;
    const char *shown = name && *name ? name : "(unnamed)";
    if (type == 'C') {
        struct sea_value value = sea_parse_number(last);
        buffer->stats[SEA_STAT_MALFORMED] += value.type == SEA_NULL;
        if (value.type != SEA_NULL)
            put_counter(buffer, line->ts, item.stack, shown, value);
        return;
    }
    const char *kind = strchr("IN", type) ? "thread" : strchr("BE", type) ? "task" : "overlapped";
    item.label = sea_writer_label(buffer->writer, shown, SEA_FTRACE_DOMAIN, kind, 0);
    if (strchr("SFGH", type)) {
        const char *family = strchr("SF", type) ? shown : track;
        item.type = strchr("SG", type) ? SEA_ITEM_SPAN_BEGIN : SEA_ITEM_SPAN_END;
        item.track = sea_buffer_track(buffer, item.stack->process, kind, track, 0);
        item.key = sea_buffer_hash(sea_buffer_hash((uint32_t)pid, family, strlen(family)), last, strlen(last));
    }
    item.flags = type == 'E' ? SEA_IS_END : 0;
    (strchr("BE", type) ? sea_buffer_edge : sea_buffer_put)(buffer, &item);
}

static bool is_trace_dat(const struct sea_input *input)
{
    return sea_input_begins(input, "\x17\x08\x44tracing");
}

const struct sea_importer sea_trace_dat_importer = {
    .name = "trace.dat",
    .help = "what 'trace-cmd record' writes",
    .recognises = is_trace_dat,
    .buffer = sea_read_trace_dat,
    .is_read_last = true,
};
