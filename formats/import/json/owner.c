/* The processes and threads of Chrome JSON, and their gaps. */
#include "formats/import/json/json.h"

#include "storage/format/reasons.h"

#include <stdio.h>

enum { MADE_UP_IDS = 1 << 22 };

/* Some writers put a name where the number belongs. It gets a number above those of Linux. */
static int64_t number_for(struct sea_json_import *json, const char *text, bool *is_name)
{
    const char *digits = text + (*text == '-'), *at = digits;
    int64_t number = 0;
    for (; is_digit(*at) && number <= INT32_MAX; at++)
        number = number * 10 + (*at - '0');
    if (*at == '.' && at > digits) /* from a writer that has only reals */
        at += 1 + strspn(at + 1, "0");
    *is_name = *at || number > INT32_MAX;
    if (!*is_name)
        return digits == text ? number : -number;
    int64_t *made_up = sea_map_find_or_add(&json->numbers, text, strlen(text), sizeof(*made_up));
    if (!*made_up)
        *made_up = 4 * MADE_UP_IDS + (int64_t)sea_map_count(&json->numbers);
    return *made_up;
}

static struct sea_buffered_process *find_process(struct sea_json_import *json, int64_t *pid)
{
    bool is_name;
    struct sea_buffered_process *process =
        sea_buffer_process(json->buffer, *pid = number_for(json, TEXT(pid), &is_name));
    if (is_name && !process->facts.name)
        sea_buffer_rename(&process->facts.name, TEXT(pid));
    return process;
}

struct sea_buffered_stack *sea_json_find_stack(struct sea_json_import *json)
{
    bool pid_is_name, tid_is_name;
    int64_t pid = number_for(json, TEXT(pid), &pid_is_name), tid = number_for(json, TEXT(tid), &tid_is_name);
    size_t stacks = sea_map_count(&json->buffer->stacks);
    struct sea_buffered_stack *stack = sea_buffer_stack(json->buffer, pid, tid);
    if (sea_map_count(&json->buffer->stacks) == stacks)
        return stack;
    find_process(json, &pid);
    if (tid_is_name)
        sea_buffer_rename(&stack->name, TEXT(tid));
    if (json->is_own) /* every other track has a thread_name */
        stack->kind = "process";
    return stack;
}

static const char *arg_text(const struct sea_json_import *json, const char *key)
{
    SEA_EACH(arg, json->event.args)
        if (arg->value.type != SEA_NULL && strcmp(json->event.text + arg->key, key) == 0)
            return json->event.text + arg->text;
    return NULL;
}

static int64_t arg_number(const struct sea_json_import *json, const char *key, int64_t otherwise)
{
    const char *text = arg_text(json, key);
    return text ? strtoll(text, NULL, 10) : otherwise;
}

void sea_json_name_process(struct sea_json_import *json)
{
    struct sea_process *facts = &find_process(json, &(int64_t){ 0 })->facts;
    sea_buffer_rename(&facts->name, arg_text(json, arg_text(json, "comm") ? "comm" : "name"));
    if (!json->is_own)
        return;
    const char *const keys[] = { "cmdline", "host", "cgroup", "unit" };
    char **texts[] = { &facts->cmdline, &facts->host, &facts->cgroup, &facts->unit };
    for (size_t i = 0; i < SEA_COUNT(keys); i++)
        sea_buffer_rename(texts[i], arg_text(json, keys[i]));
    facts->ns_pid = facts->pid = (int32_t)arg_number(json, "pid", facts->pid);
    facts->uid = (uint32_t)arg_number(json, "uid", facts->uid);
    facts->rank = (int32_t)arg_number(json, "rank", -1);
}

void sea_json_label_process(struct sea_json_import *json)
{
    const char *labels = arg_text(json, "labels");
    sea_buffer_rename(&find_process(json, &(int64_t){ 0 })->labels, labels && *labels ? labels : NULL);
}

void sea_json_name_thread(struct sea_json_import *json)
{
    struct sea_buffered_stack *stack = sea_json_find_stack(json);
    const char *kind = json->is_own ? arg_text(json, "kind") : NULL;
    stack->kind = !kind                          ? "thread"
                  : strcmp(kind, "custom") == 0  ? "custom"
                  : strcmp(kind, "process") == 0 ? "process"
                                                 : "thread";
    sea_buffer_rename(&stack->name, arg_text(json, kind && arg_text(json, "track") ? "track" : "name"));
    if (!kind)
        return;
    sea_buffer_rename(&stack->group_name, arg_text(json, "group"));
    stack->owner.tid = (int32_t)arg_number(json, "tid", stack->owner.tid);
}

bool sea_json_take_own_gap(struct sea_json_import *json, char phase, int64_t ts)
{
    if (strcmp(TEXT(cat), "seatrace") != 0)
        return false;
    bool is_stall = strcmp(TEXT(name), SEA_STALL_NAME) == 0;
    if (!is_stall && !sea_names_loss(TEXT(name)))
        return false;
    if (phase != 'e') {
        const char *reason = arg_text(json, "reason");
        json->gap = (struct sea_buffered_gap){ phase == 'b' ? find_process(json, &(int64_t){ 0 }) : NULL,
                                               .events = (uint64_t)arg_number(json, "events", -1),
                                               (int32_t)arg_number(json, "tid", 0), is_stall };
        snprintf(json->gap.reason, sizeof(json->gap.reason), "%s", reason ? reason : "");
        json->gap_ts = ts;
    }
    json->gap.end_ts = ts;
    if (phase != 'b')
        sea_buffer_gap(json->buffer, json->gap_ts, &json->gap);
    return true;
}
