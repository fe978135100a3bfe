/* The body of a line of ftrace, as the kernel, trace-cmd and perf print it. */
#include "formats/import/ftrace/ftrace.h"

#include "formats/import/lines.h"

#include <ctype.h>

struct task {
    struct sea_buffered_stack *stack;
    int16_t priority;
    char *rest;
};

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
    task->stack = sea_ftrace_thread(import, tid, 0, name);
    task->priority = (int16_t)strtol(priority + 1, &task->rest, 10);
    return true;
}

/* Old kernels have x for the dead, and | between several letters. */
static enum sea_state state_of(struct sea_ftrace_import *import, const char *text)
{
    if (isdigit((unsigned char)*text))
        return sea_ftrace_state(import, strtoull(text, NULL, 0));
    return *text == 'R'                   ? SEA_RUNNABLE
           : *text == 'x'                 ? SEA_DEAD
           : sea_starts_with(text, "D|N") ? SEA_SLEEPING
                                          : sea_state_of_letter(*text);
}

static bool take_switch(struct sea_ftrace_import *import, const struct sea_ftrace_line *line)
{
    char *second = strstr(line->body, " next_comm=");
    if (!second && !(second = strstr(line->body, " ==> ")))
        return false;
    *second++ = '\0';
    second += sea_starts_with(second, "==> ") ? strlen("==> ") : 0;
    struct task previous, next;
    if (!parse_task(import, line->body, " prev_pid=", &previous) || !parse_task(import, second, " next_pid=", &next))
        return false;
    const char *letter = previous.rest + strcspn(previous.rest, "=]");
    letter += strspn(letter, "=] ");
    if (!*letter)
        return false;
    struct sea_kernel_switch change = { .previous_state = state_of(import, letter), previous.priority, next.priority };
    sea_buffer_switch(import->buffer, line->ts,
                      &(struct sea_buffered_switch){ previous.stack, next.stack, change, line->cpu });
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

/* "dfd: ffffff9c, flags: 0x80000" for a call, or "0x3" for its return. Only recent kernels mark what is hexadecimal. */
static void buffer_system_call(struct sea_import_buffer *buffer, char *body)
{
    for (char *field; (field = strsep(&body, ","));) {
        char *colon = strchr(field, ':');
        if (colon)
            *colon = '\0';
        if (colon || *field)
            sea_buffer_arg(buffer, colon ? sea_skip_spaces(field) : "ret", 0,
                           sea_int((int64_t)strtoull(colon ? colon + 1 : field, NULL, 16)));
    }
}

/* Leaves as the body what a program wrote. */
static bool is_marker(struct sea_ftrace_line *line)
{
    if (strcmp(line->event, "print") != 0)
        return strcmp(line->event, "tracing_mark_write") == 0 || strcmp(line->event, "0") == 0;
    char *raw = sea_starts_with(line->body, "ip=") ? strstr(line->body, " buf=") : NULL;
    if (!raw && !sea_starts_with(line->body, "tracing_mark_write: "))
        return false;
    line->body = raw ? raw + strlen(" buf=") : line->body + strlen("tracing_mark_write: ");
    return true;
}

void sea_ftrace_take_line(struct sea_ftrace_import *import, struct sea_ftrace_line *line, const char *system)
{
    struct sea_import_buffer *buffer = import->buffer;
    struct task woken;
    sea_ftrace_thread(import, line->tid, line->tgid, line->comm);
    if (is_marker(line)) {
        sea_ftrace_marker(import, line);
    } else if (strcmp(line->event, "sched_switch") == 0) {
        buffer->stats[SEA_STAT_MALFORMED] += !take_switch(import, line);
    } else if (!sea_ftrace_is_wake(import, line)) {
        bool is_call = sea_starts_with(line->event, "sys_enter_") || sea_starts_with(line->event, "sys_exit_");
        (is_call && !strchr(line->body, '=') ? buffer_system_call : buffer_fields)(buffer, line->body);
        line->event += sea_starts_with(line->event, "raw_sched_") ? strlen("raw_") : 0;
        sea_ftrace_tracepoint(import, line,
                              system ? system : sea_map_find(&import->systems, line->event, strlen(line->event)));
    } else if (parse_task(import, line->body, " pid=", &woken)) {
        sea_ftrace_wake(import, line, woken.stack);
    } else {
        buffer->stats[SEA_STAT_MALFORMED]++;
    }
}
