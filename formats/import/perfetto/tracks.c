/* Perfetto's tracks, and the processes and threads that they belong to. */
#include "formats/import/perfetto/perfetto.h"

enum { TRACK_UUID = 1, TRACK_NAME, TRACK_PROCESS, TRACK_THREAD, TRACK_PARENT, TRACK_COUNTER = 8 };
enum { TRACK_STATIC_NAME = 10, TRACK_ATRACE_NAME = 13 };
enum { COUNTER_TYPE = 1, COUNTER_MULTIPLIER = 4, COUNTER_IS_INCREMENTAL, THREAD_TIME = 1, THREAD_INSTRUCTIONS };
enum { MAX_TRACK_DEPTH = 256 };

/* Joins a repeated string, unless there is none. */
static void rename_joined(char **name, struct sea_bytes message, unsigned number, const char *separator)
{
    char *joined = NULL;
    SEA_EACH_FIELD(field, message)
    {
        if (field.number != number || !field.bytes.size)
            continue;
        sea_append(&joined, separator, joined ? strlen(separator) : 0);
        sea_append(&joined, field.bytes.at, field.bytes.size);
    }
    if (!joined)
        return;
    arrput(joined, '\0');
    sea_buffer_rename(name, joined);
    arrfree(joined);
}

static struct sea_buffered_stack *process_stack(struct sea_perfetto_import *import, int32_t pid)
{
    struct sea_buffered_stack *stack = sea_buffer_stack(import->buffer, pid, INT64_MIN);
    stack->kind = "process";
    return stack;
}

static void take_command_line(struct sea_process *facts, struct sea_bytes message, unsigned number)
{
    rename_joined(&facts->cmdline, message, number, " ");
    SEA_EACH_FIELD(field, message)
    {
        if (field.number == number) {
            sea_name_room first;
            sea_buffer_rename(&facts->name, sea_field_text(field.bytes, first));
            return;
        }
    }
}

struct sea_buffered_stack *sea_perfetto_take_process(struct sea_perfetto_import *import, struct sea_bytes descriptor)
{
    enum { PID = 1, COMMAND_LINE, NAME = 6, LABELS = 8 };
    struct sea_buffered_stack *stack = process_stack(import, (int32_t)sea_field_value(descriptor, PID));
    take_command_line(&stack->process->facts, descriptor, COMMAND_LINE);
    rename_joined(&stack->process->facts.name, descriptor, NAME, "");
    rename_joined(&stack->process->labels, descriptor, LABELS, ", ");
    return stack;
}

struct sea_buffered_stack *sea_perfetto_take_thread(struct sea_perfetto_import *import, struct sea_bytes descriptor)
{
    enum { PID = 1, TID, NAME = 5 };
    int32_t pid = (int32_t)sea_field_value(descriptor, PID), tid = (int32_t)sea_field_value(descriptor, TID);
    struct sea_buffered_stack *stack =
        tid ? sea_ftrace_thread(&import->kernel, tid, pid, NULL) : sea_buffer_stack(import->buffer, pid, 0);
    rename_joined(&stack->name, descriptor, NAME, "");
    return stack;
}

void sea_perfetto_take_process_tree(struct sea_perfetto_import *import, struct sea_bytes tree)
{
    enum { PROCESS = 1, THREAD, ID = 1, COMMAND_LINE = 3, UID = 5, NAME = 2, TGID = 3 };
    SEA_EACH_FIELD(field, tree)
    {
        int32_t id = (int32_t)sea_field_value(field.bytes, ID);
        sea_name_room name;
        if (field.number == THREAD) {
            sea_ftrace_thread(&import->kernel, id, (int32_t)sea_field_value(field.bytes, TGID),
                              sea_field_text(sea_field_bytes(field.bytes, NAME), name));
        } else if (field.number == PROCESS && id) {
            struct sea_process *facts = &sea_ftrace_thread(&import->kernel, id, id, NULL)->process->facts;
            take_command_line(facts, field.bytes, COMMAND_LINE);
            if (sea_find_field(field.bytes, UID).number)
                facts->uid = (uint32_t)sea_field_value(field.bytes, UID);
        }
    }
}

static struct sea_perfetto_track *find_or_add(struct sea_perfetto_import *import, uint64_t uuid)
{
    struct sea_perfetto_track *track = sea_map_find_or_add(&import->tracks, &uuid, sizeof(uuid), sizeof(*track));
    track->uuid = uuid;
    return track;
}

void sea_perfetto_take_track(struct sea_perfetto_import *import, struct sea_bytes descriptor)
{
    struct sea_perfetto_track *track = find_or_add(import, sea_field_value(descriptor, TRACK_UUID));
    sea_name_room name;
    SEA_EACH_FIELD(field, descriptor)
    {
        if (field.number == TRACK_NAME || field.number == TRACK_STATIC_NAME || field.number == TRACK_ATRACE_NAME) {
            sea_buffer_rename(&track->name, sea_field_text(field.bytes, name));
        } else if (field.number == TRACK_PARENT) {
            track->parent_uuid = field.value;
        } else if (field.number == TRACK_PROCESS) {
            track->stack = sea_perfetto_take_process(import, field.bytes);
        } else if (field.number == TRACK_THREAD) {
            track->stack = sea_perfetto_take_thread(import, field.bytes);
            track->is_thread = true;
        } else if (field.number == TRACK_COUNTER) {
            uint64_t type = sea_field_value(field.bytes, COUNTER_TYPE);
            track->multiplier = sea_field_value(field.bytes, COUNTER_MULTIPLIER);
            track->is_incremental = sea_field_value(field.bytes, COUNTER_IS_INCREMENTAL);
            if (type == THREAD_TIME || type == THREAD_INSTRUCTIONS)
                sea_buffer_rename(&track->name, type == THREAD_TIME ? "thread_time" : "thread_instruction_count");
        }
    }
}

struct sea_perfetto_track *sea_perfetto_track(struct sea_perfetto_import *import, uint64_t uuid)
{
    struct sea_sequence *sequence = import->sequence;
    uuid = uuid ? uuid : sequence->track_uuid;
    if (uuid && import->last_track && import->last_track->uuid == uuid)
        return import->last_track;
    struct sea_perfetto_track *track = find_or_add(import, uuid);
    if (!uuid) {
        track->stack = sequence->thread;
        track->is_thread = sequence->thread;
    }
    const struct sea_perfetto_track *above = track;
    for (unsigned depth = 0; above && !above->stack && depth < MAX_TRACK_DEPTH; depth++)
        above = above->parent_uuid ? sea_map_find(&import->tracks, &above->parent_uuid, sizeof(uuid)) : NULL;
    track->stack = above && above->stack ? above->stack : process_stack(import, 0);
    return import->last_track = track;
}
