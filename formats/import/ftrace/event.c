/* What a line of ftrace means: the scheduler's events, programs' markers, and any other tracepoint. */
#include "formats/import/ftrace/ftrace.h"

#include "base/units.h"

#include <ctype.h>

#define DOMAIN "ftrace" /* the text does not say which system an event belongs to */

struct task {
    struct sea_buffered_stack *stack;
    int16_t priority;
    char *rest;
};

static struct sea_buffered_stack *thread_of(struct sea_ftrace_import *import, int32_t tid, int32_t tgid,
                                            const char *comm)
{
    if (!tid)
        return NULL;
    struct sea_buffered_stack **known = sea_map_find_or_add(&import->threads, &tid, sizeof(tid), sizeof(void *));
    if (!*known)
        *known = sea_buffer_stack(import->buffer, tgid ? tgid : SEA_UNKNOWN_PID, tid);
    struct sea_buffered_stack *stack = *known;
    if (tgid && stack->process->is_joined)
        stack->process = sea_buffer_process(import->buffer, tgid);
    if (strcmp(comm, "<...>") != 0 && (!stack->name || (!import->is_embedded && strcmp(stack->name, comm) != 0)))
        sea_buffer_rename(&stack->name, comm);
    return stack;
}

/* What follows `start`, if the text begins with it. */
static char *after(char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

static char *find_last(char *text, const char *part)
{
    char *last = NULL;
    for (char *found = text; (found = strstr(found, part)); found++)
        last = found;
    return last;
}

/* The kernel's "Pcomm=NAME Ppid=1 Pprio=120", where P is a prefix, or trace-cmd's "NAME:1 [120]". */
static bool parse_task(struct sea_ftrace_import *import, char *text, const char *pid_key, struct task *task)
{
    char *name = text, *name_end = find_last(text, pid_key), *priority;
    if (name_end && strchr(text, '=') < name_end) {
        name = strchr(text, '=') + 1;
        priority = strchr(name_end + strlen(pid_key), '=');
    } else {
        priority = find_last(text, " [");
        name_end = priority ? memrchr(text, ':', (size_t)(priority++ - text)) : NULL;
        pid_key = ":";
    }
    if (!name_end || !priority)
        return false;
    int32_t tid = (int32_t)strtol(name_end + strlen(pid_key), NULL, 10);
    *name_end = '\0';
    task->stack = thread_of(import, tid, 0, name);
    task->priority = (int16_t)strtol(priority + 1, &task->rest, 10);
    return true;
}

static bool take_switch(struct sea_ftrace_import *import, const struct sea_ftrace_line *line)
{
    char *arrow = strstr(line->body, " ==> next_comm=");
    if (!arrow && !(arrow = strstr(line->body, " ==> ")))
        return false;
    *arrow = '\0';
    struct task previous, next;
    if (!parse_task(import, line->body, " prev_pid=", &previous) ||
        !parse_task(import, arrow + strlen(" ==> "), " next_pid=", &next))
        return false;
    const char *letter = previous.rest + strcspn(previous.rest, "=]");
    letter += strspn(letter, "=] ");
    if (!*letter)
        return false;
    enum sea_state state = sea_state_of_letter(*letter);
    struct sea_kernel_switch change = { .previous_state = state == SEA_RUNNING ? SEA_RUNNABLE : state,
                                        previous.priority,
                                        next.priority };
    sea_buffer_switch(import->buffer, line->ts,
                      &(struct sea_buffered_switch){ previous.stack, next.stack, change, line->cpu });
    return true;
}

static bool take_wake(struct sea_ftrace_import *import, const struct sea_ftrace_line *line,
                      struct sea_buffered_stack *waker, bool is_new)
{
    struct task woken;
    if (!parse_task(import, line->body, " pid=", &woken))
        return false;
    enum sea_cause cause = is_new ? SEA_FORKED : line->is_in_interrupt ? SEA_WOKEN_BY_INTERRUPT : SEA_WOKEN;
    sea_buffer_wake(import->buffer, line->ts, &(struct sea_buffered_wake){ woken.stack, waker, cause, line->cpu });
    return true;
}

static size_t key_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return text[length] == '=' ? length : 0;
}

static struct sea_value value_of(const char *text)
{
    bool is_decimal = !text[strspn(text, "0123456789.-")];
    struct sea_value number = is_decimal ? sea_parse_number(text) : sea_text(NULL);
    return number.type == SEA_NULL ? sea_text(text) : number;
}

/* "key=value key=value", where a value may have spaces. Whatever comes before the first key is "text". */
static void buffer_fields(struct sea_import_buffer *buffer, char *body)
{
    while (*body) {
        size_t length = key_length(body);
        char *value = length ? body + length + 1 : body, *end = value;
        while (*(end += strcspn(end, " ")) && !key_length(end + 1))
            end++;
        char *next = *end ? end + 1 : end;
        *end = '\0';
        if (length)
            body[length] = '\0';
        sea_buffer_arg(buffer, length ? body : "text", 0, value_of(value));
        body = next;
    }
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
    if ((rest = after(body, "IntelSEAPI_Time_Sync: ")))
        relate(clock, SEA_SEAPI_CLOCK, strtoll(rest, NULL, 10), ts);
    else if ((rest = after(body, "trace_event_clock_sync: realtime_ts=")) &&
             !__builtin_mul_overflow(strtoll(rest, NULL, 10), SEA_NS_PER_MS, &reading))
        relate(clock, SEA_WALL, reading, ts);
    else if ((rest = after(body, "trace_event_clock_sync: parent_ts=")) && !import->is_embedded &&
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

/* Android's convention: B|PID|NAME, E[|PID], C|PID|NAME|VALUE, S|PID|NAME|COOKIE, F|..., I|PID|NAME. */
static void take_marker(struct sea_ftrace_import *import, const struct sea_ftrace_line *line, char *body)
{
    struct sea_import_buffer *buffer = import->buffer;
    if (take_clock_sync(import, body, line->ts))
        return;
    char type = 'I', *name = body;
    long pid = 0;
    if (strcmp(body, "E") == 0 || (*body && strchr("BECSFI", *body) && body[1] == '|')) {
        type = *body;
        pid = strtol(body + (body[1] ? 2 : 1), &name, 10);
        name += *name == '|';
    }
    struct sea_item item = { { line->ts }, .type = SEA_ITEM_INSTANT };
    item.stack = thread_of(import, line->tid, line->tgid ? line->tgid : (int32_t)pid, line->comm);
    const char *last = strchr("CSF", type) ? cut_last_part(name) : "";
    const char *kind = type == 'I' ? "thread" : type == 'C' ? "counter" : strchr("SF", type) ? "overlapped" : "task";
    struct sea_value value = sea_parse_number(last);
    if (!item.stack || (type == 'C' && value.type == SEA_NULL)) {
        buffer->stats[SEA_STAT_MALFORMED]++;
        return;
    }
    item.label = sea_writer_label(buffer->writer, *name ? name : "(unnamed)", DOMAIN, kind, 0);
    if (type == 'C') {
        item.type = SEA_ITEM_COUNTER;
        item.track = sea_buffer_track(buffer, item.stack->process, kind, name, 0);
        item.value_type = (uint8_t)value.type;
        item.bits = value.bits;
    } else if (type == 'S' || type == 'F') {
        item.type = type == 'S' ? SEA_ITEM_SPAN_BEGIN : SEA_ITEM_SPAN_END;
        item.track = sea_buffer_track(buffer, item.stack->process, kind, DOMAIN, 0);
        item.key = sea_buffer_hash((uint64_t)pid << 32 | item.label, last, strlen(last));
    }
    (type == 'B' ? sea_buffer_begin : type == 'E' ? sea_buffer_end : sea_buffer_put)(buffer, &item);
}

void sea_ftrace_take_line(struct sea_ftrace_import *import, struct sea_ftrace_line *line)
{
    struct sea_import_buffer *buffer = import->buffer;
    if (!line->event) {
        buffer->stats[SEA_STAT_UNSUPPORTED]++;
        return;
    }
    char *marker = strcmp(line->event, "print") == 0 ? after(line->body, "tracing_mark_write: ") : NULL;
    if (marker || strcmp(line->event, "tracing_mark_write") == 0) {
        take_marker(import, line, marker ? marker : line->body);
        return;
    }
    struct sea_buffered_stack *thread = thread_of(import, line->tid, line->tgid, line->comm);
    bool is_waking = strcmp(line->event, "sched_waking") == 0, is_new = strcmp(line->event, "sched_wakeup_new") == 0;
    import->has_waking |= is_waking; /* it knows the waker, which sched_wakeup may not */
    if (strcmp(line->event, "sched_switch") == 0) {
        buffer->stats[SEA_STAT_MALFORMED] += !take_switch(import, line);
    } else if (is_waking || is_new || (!import->has_waking && strcmp(line->event, "sched_wakeup") == 0)) {
        buffer->stats[SEA_STAT_MALFORMED] += !take_wake(import, line, thread, is_new);
    } else {
        buffer_fields(buffer, line->body);
        const char *name = after(line->event, "raw_sched_") ? after(line->event, "raw_") : line->event;
        const char *system = sea_map_find(&import->systems, name, strlen(name));
        sea_buffer_tracepoint(buffer, line->ts, line->cpu, thread, system ? system : DOMAIN, name);
    }
}
