#include "formats/ftrace/linux/decoder.h"

#include "base/memory.h"
#include "formats/ftrace/linux/paths.h"
#include "formats/ftrace/print_format.h"

#include <event-parse.h>
#include <fnmatch.h>
#include <sched.h>

enum {
    MAX_ROLES = 7,
    MAX_ELEMENTS = 64,                 /* a longer array is stored as its bytes */
    IN_INTERRUPT = 0x08 | 0x10 | 0x40, /* of common_flags: hard, soft or non-maskable */
};

struct place {
    uint32_t offset, size;
};

/* `at` has a place for each field that the handler's row names. */
typedef void handler(struct sea_decoder *decoder, const struct sea_raw_record *record, const struct place *at);

/* A field that gets a second, FIELD_val, with what it points to as text. */
struct pointer {
    const struct tep_format_field *field;
    uint32_t key; /* of the second, once it is needed */
};

struct tracepoint {
    struct tep_event *format;
    uint32_t min_bytes;
    bool is_stored;
    handler *handle;
    struct place places[MAX_ROLES];
    uint32_t label, *keys; /* once one has been stored */
    uint32_t call_label;   /* likewise, if it is the entry or the exit of a system call that makes a slice */
    bool enters_call;
    struct pointer *paths, *functions; /* stb_ds arrays; the paths are those whose text it lacks */
};

struct sea_decoder {
    struct sea_tasks *tasks;
    int32_t bystander;
    struct tep_handle *tep;
    struct place type, flags, pid; /* the same in every record */
    struct tracepoint **by_type;
    struct sea_syscalls *calls;
    bool wants_paths, has_paths, wants_names;
    const char *(*name_function)(void *context, uint64_t address);
    void *name_context;
    struct sea_map call_paths;
};

static uint64_t unsigned_at(const uint8_t *data, struct place place)
{
    union {
        uint16_t of2;
        uint32_t of4;
        uint64_t of8;
    } number;
    switch (place.size) {
    case 2:
        return memcpy(&number, data + place.offset, 2), number.of2;
    case 4:
        return memcpy(&number, data + place.offset, 4), number.of4;
    case 8:
        return memcpy(&number, data + place.offset, 8), number.of8;
    default:
        return data[place.offset];
    }
}

static int32_t int_at(const struct sea_raw_record *record, struct place place)
{
    return (int32_t)unsigned_at(record->data, place);
}

/* Where a field of varying size lies, given where the word that says so does. */
static struct place locate(const struct sea_raw_record *record, struct place word, bool is_relative)
{
    uint32_t location = (uint32_t)unsigned_at(record->data, word);
    struct place place = { (location & 0xffff) + (is_relative ? word.offset + word.size : 0), location >> 16 };
    return place.offset + place.size <= record->bytes ? place : (struct place){ 0 };
}

static struct sea_value text_at(const struct sea_raw_record *record, struct place place)
{
    const char *text = (const char *)record->data + place.offset;
    return (struct sea_value){ SEA_TEXT, (uint32_t)strnlen(text, place.size), .text = text };
}

static struct sea_known_thread *task_at(struct sea_decoder *decoder, const struct sea_raw_record *record,
                                        struct place tid, bool must_name)
{
    return sea_tasks_get(decoder->tasks, int_at(record, tid), record->ts, must_name);
}

static struct sea_kernel_thread *thread_of(const struct sea_known_thread *task)
{
    return task ? task->states : NULL;
}

static void take_name(struct sea_decoder *decoder, const struct sea_raw_record *record, struct sea_known_thread *task,
                      struct place name)
{
    if (task && name.size >= SEA_COMM_BYTES && memcmp(task->comm, record->data + name.offset, SEA_COMM_BYTES) != 0)
        sea_tasks_rename(decoder->tasks, task, (const char *)record->data + name.offset);
}

/* One bit for each letter, and the next for a preemption, since Linux 4.14. */
static enum sea_state state_of(int32_t bits)
{
    return bits & 0xff ? sea_state_of_letter("SDTtXZPI"[__builtin_ctz((unsigned)bits)]) : SEA_RUNNABLE;
}

static void on_switch(struct sea_decoder *decoder, const struct sea_raw_record *record, const struct place *at)
{
    struct sea_known_thread *previous = task_at(decoder, record, at[0], false);
    struct sea_known_thread *next = task_at(decoder, record, at[2], previous && previous->is_followed);
    take_name(decoder, record, previous, at[1]);
    take_name(decoder, record, next, at[3]);
    struct sea_kernel_switch change = { thread_of(previous), thread_of(next), state_of(int_at(record, at[4])),
                                        (int16_t)int_at(record, at[5]), (int16_t)int_at(record, at[6]) };
    sea_kernel_switch(decoder->tasks->registry->kernel, record->ts, record->cpu, &change);
    if (!previous || change.previous_state != SEA_DEAD)
        return;
    sea_registry_end_thread(decoder->tasks->registry, previous, record->ts);
    sea_expect_paths(&decoder->call_paths, int_at(record, at[0]), NULL);
    if (decoder->calls)
        sea_syscalls_end_thread(decoder->calls, previous->owner.tid, record->ts);
}

static void wake(struct sea_decoder *decoder, const struct sea_raw_record *record, struct place tid,
                 enum sea_cause cause)
{
    const struct sea_known_thread *woken = task_at(decoder, record, tid, false);
    if (!woken || !woken->is_followed)
        return;
    const struct sea_known_thread *waker =
        cause == SEA_WOKEN_BY_INTERRUPT ? NULL : task_at(decoder, record, decoder->pid, true);
    sea_kernel_wake(decoder->tasks->registry->kernel, record->ts, record->cpu, woken->states, thread_of(waker), cause);
}

static void on_waking(struct sea_decoder *decoder, const struct sea_raw_record *record, const struct place *at)
{
    wake(decoder, record, at[0], int_at(record, decoder->flags) & IN_INTERRUPT ? SEA_WOKEN_BY_INTERRUPT : SEA_WOKEN);
}

static void on_first_waking(struct sea_decoder *decoder, const struct sea_raw_record *record, const struct place *at)
{
    wake(decoder, record, at[0], SEA_FORKED);
}

static void on_new_task(struct sea_decoder *decoder, const struct sea_raw_record *record, const struct place *at)
{
    const struct sea_known_thread *parent = task_at(decoder, record, decoder->pid, true);
    bool is_thread = unsigned_at(record->data, at[1]) & CLONE_THREAD;
    if (!parent || parent->owner.tid == int_at(record, at[0]))
        return;
    struct sea_known_thread *child =
        sea_tasks_fork(decoder->tasks, record->ts, parent, int_at(record, at[0]), is_thread);
    if (decoder->bystander && parent->owner.pid == decoder->bystander ? !is_thread : parent->is_followed)
        sea_tasks_follow(decoder->tasks, child, record->ts, SEA_UNKNOWN_STATE, 0);
}

static void on_exec(struct sea_decoder *decoder, const struct sea_raw_record *record, const struct place *at)
{
    struct sea_value path = text_at(record, locate(record, at[2], false));
    char *program = sea_asprintf("%.*s", (int)path.bytes, path.text);
    sea_tasks_exec(decoder->tasks, record->ts, int_at(record, at[0]), int_at(record, at[1]), program);
    free(program);
}

static void on_rename(struct sea_decoder *decoder, const struct sea_raw_record *record, const struct place *at)
{
    take_name(decoder, record, task_at(decoder, record, at[0], false), at[1]);
}

static void on_path(struct sea_decoder *decoder, const struct sea_raw_record *record, const struct place *at)
{
    sea_store_path(&decoder->call_paths, decoder->tasks->registry->writer, int_at(record, decoder->pid),
                   unsigned_at(record->data, at[0]), text_at(record, locate(record, at[1], false)));
}

static const struct role {
    const char *name;
    handler *handle;
    const char *fields[MAX_ROLES];
    bool is_optional;
} roles[] = {
    { "sched:sched_switch",
      on_switch,
      { "prev_pid", "prev_comm", "next_pid", "next_comm", "prev_state", "prev_prio", "next_prio" } },
    { "sched:sched_waking", on_waking, { "pid" } },
    { "sched:sched_wakeup_new", on_first_waking, { "pid" } },
    { "task:task_newtask", on_new_task, { "pid", "clone_flags" } },
    { "sched:sched_process_exec", on_exec, { "pid", "old_pid", "filename" } },
    { SEA_PATH_EVENT, on_path, { "pointer", "path" } },
    /* Some kernels do not say whose name it is. The thread's next switch does. */
    { "task:task_rename", on_rename, { "pid", "newcomm" }, .is_optional = true },
};

static struct place place_of(const struct tep_format_field *field)
{
    return field ? (struct place){ (uint32_t)field->offset, (uint32_t)field->size } : (struct place){ 0 };
}

static bool is_number_size(uint32_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

static struct sea_value number_at(const struct sea_raw_record *record, struct place place, bool is_signed)
{
    uint64_t bits = unsigned_at(record->data, place), sign = UINT64_C(1) << (8 * place.size - 1);
    return (struct sea_value){ is_signed ? SEA_INT : SEA_UINT, .bits = is_signed ? (bits ^ sign) - sign : bits };
}

static void store_field(struct sea_kernel *kernel, const struct sea_raw_record *record,
                        const struct tep_format_field *field, uint32_t key)
{
    struct place place = place_of(field);
    if (field->flags & TEP_FIELD_IS_DYNAMIC)
        place = locate(record, place, field->flags & TEP_FIELD_IS_RELATIVE);
    else if (!place.size) /* it takes the rest of the record */
        place.size = record->bytes - place.offset;
    bool is_signed = field->flags & TEP_FIELD_IS_SIGNED, is_array = field->flags & TEP_FIELD_IS_ARRAY;
    uint32_t each = field->elementsize;
    /* libtraceevent takes an array of u8 for a string too. */
    if (field->flags & TEP_FIELD_IS_STRING && strstr(field->type, "char") && !strstr(field->type, "unsigned"))
        sea_kernel_field(kernel, key, 0, text_at(record, place));
    else if (!is_array && is_number_size(place.size))
        sea_kernel_field(kernel, key, 0, number_at(record, place, is_signed));
    else if (is_array && each > 1 && is_number_size(each) && place.size / each <= MAX_ELEMENTS)
        for (uint32_t i = 0; i < place.size / each; i++)
            sea_kernel_field(kernel, key, i + 1,
                             number_at(record, (struct place){ place.offset + i * each, each }, is_signed));
    else
        sea_kernel_field(kernel, key, 0,
                         (struct sea_value){ SEA_BLOB, place.size, .text = (const char *)record->data + place.offset });
}

/* Fields that begin with "__" are the kernel's own bookkeeping, except __NAME_val, which from Linux 6.19 has the text
 * that a system call's argument NAME points to. That of `buf` is the start of the program's data, and no text. */
static uint32_t key_of(struct sea_writer *writer, const char *field)
{
    if (strncmp(field, "__", 2) != 0)
        return sea_writer_label(writer, field, NULL, NULL, 0);
    bool is_text = fnmatch("__?*_val", field, 0) == 0 && strcmp(field, "__buf_val") != 0;
    return is_text ? sea_writer_label(writer, field + 2, NULL, NULL, 0) : 0;
}

/* 0 unless both ends of the call are recorded. */
static uint32_t call_label_of(const struct sea_decoder *decoder, struct tracepoint *tracepoint)
{
    const char *name = sea_syscall_name(tracepoint->format->system, tracepoint->format->name, &tracepoint->enters_call);
    if (!name || !decoder->calls)
        return 0;
    char *other = sea_asprintf("sys_%s_%s", tracepoint->enters_call ? "exit" : "enter", name);
    bool is_paired = tep_find_event_by_name(decoder->tep, tracepoint->format->system, other) != NULL;
    free(other);
    return is_paired ? sea_writer_label(decoder->tasks->registry->writer, name, NULL, SEA_SYSCALL_KIND, 0) : 0;
}

static uint32_t text_key_of(const struct sea_decoder *decoder, struct pointer *pointer)
{
    if (!pointer->key) {
        char *key = sea_asprintf("%s_val", pointer->field->name);
        pointer->key = sea_writer_label(decoder->tasks->registry->writer, key, NULL, NULL, 0);
        free(key);
    }
    return pointer->key;
}

static void expect_paths(struct sea_decoder *decoder, struct pointer *paths, const struct sea_raw_record *record,
                         int64_t event_id)
{
    struct sea_call_paths call = { event_id };
    for (size_t i = 0; i < SEA_MAX_PATHS_PER_CALL && i < arrlenu(paths); i++) {
        call.arguments[i].pointer = unsigned_at(record->data, place_of(paths[i].field));
        call.arguments[i].key = text_key_of(decoder, &paths[i]);
    }
    sea_expect_paths(&decoder->call_paths, int_at(record, decoder->pid), event_id ? &call : NULL);
}

static void store_function_names(const struct sea_decoder *decoder, struct pointer *functions,
                                 const struct sea_raw_record *record)
{
    SEA_EACH(function, functions) {
        const char *name =
            decoder->name_function(decoder->name_context, unsigned_at(record->data, place_of(function->field)));
        if (name)
            sea_kernel_field(decoder->tasks->registry->kernel, text_key_of(decoder, function), 0, sea_text(name));
    }
}

static void store(struct sea_decoder *decoder, struct tracepoint *tracepoint, const struct sea_raw_record *record)
{
    const struct sea_known_thread *task = task_at(decoder, record, decoder->pid, true);
    bool concerns_others = tracepoint->handle == on_switch || tracepoint->handle == on_waking ||
                           int_at(record, decoder->flags) & IN_INTERRUPT;
    if (task && decoder->bystander && task->owner.pid == decoder->bystander && !concerns_others)
        return;
    struct sea_writer *writer = decoder->tasks->registry->writer;
    const struct tep_event *format = tracepoint->format;
    if (!tracepoint->label) {
        tracepoint->label = sea_writer_label(writer, format->name, format->system, SEA_KERNEL_TRACK, 0);
        tracepoint->call_label = call_label_of(decoder, tracepoint);
        for (const struct tep_format_field *field = format->format.fields; field; field = field->next)
            arrput(tracepoint->keys, key_of(writer, field->name));
    }
    if (tracepoint->call_label && task && tracepoint->enters_call)
        sea_syscalls_enter(decoder->calls, writer, &task->owner, record->ts, tracepoint->call_label);
    else if (tracepoint->call_label && task)
        sea_syscalls_exit(decoder->calls, task->owner.tid, record->ts, tracepoint->call_label);
    int64_t id =
        sea_kernel_event(decoder->tasks->registry->kernel, record->ts, record->cpu, thread_of(task), tracepoint->label);
    const uint32_t *key = tracepoint->keys;
    for (const struct tep_format_field *field = format->format.fields; field && key; field = field->next, key++)
        if (*key && (uint32_t)(field->offset + field->size) <= record->bytes)
            store_field(decoder->tasks->registry->kernel, record, field, *key);
    if (tracepoint->paths && decoder->has_paths)
        expect_paths(decoder, tracepoint->paths, record, id);
    if (tracepoint->functions && decoder->name_function)
        store_function_names(decoder, tracepoint->functions, record);
}

bool sea_decoder_take(struct sea_decoder *decoder, const struct sea_raw_record *record)
{
    size_t type =
        record->bytes >= decoder->type.offset + decoder->type.size ? unsigned_at(record->data, decoder->type) : 0;
    struct tracepoint *tracepoint = type < arrlenu(decoder->by_type) ? decoder->by_type[type] : NULL;
    if (!tracepoint || record->bytes < tracepoint->min_bytes)
        return false;
    /* A switch may be the thread's last, and an exec may give it a new utid. */
    if (tracepoint->is_stored && tracepoint->handle != on_exec)
        store(decoder, tracepoint, record);
    if (tracepoint->handle)
        tracepoint->handle(decoder, record, tracepoint->places);
    if (tracepoint->is_stored && tracepoint->handle == on_exec)
        store(decoder, tracepoint, record);
    return true;
}

static struct tep_event *parse_format(struct sea_decoder *decoder, const char *name, const char *text)
{
    char *system = sea_asprintf("%.*s", (int)strcspn(name, ":"), name);
    /* How the kernel would print it is of no use here, and is often more than libtraceevent can parse. */
    const char *print = text ? strstr(text, "\nprint fmt:") : NULL;
    char *layout = print ? sea_asprintf("%.*s\nprint fmt: \"\"\n", (int)(print - text), text) : NULL;
    struct tep_event *format = NULL;
    if (layout && tep_parse_format(decoder->tep, &format, layout, strlen(layout), system) != 0)
        format = NULL;
    free(layout);
    free(system);
    return format;
}

static bool take_role(struct tracepoint *tracepoint, const struct role *role)
{
    for (size_t i = 0; i < MAX_ROLES && role->fields[i]; i++)
        if (!(tracepoint->places[i] = place_of(tep_find_field(tracepoint->format, role->fields[i]))).size)
            return role->is_optional;
    tracepoint->handle = role->handle;
    return true;
}

static void find_pointers(struct tracepoint *tracepoint, const char *format_text)
{
    bool lacks_paths = strcmp(tracepoint->format->system, "syscalls") == 0 && !strstr(format_text, "_val;\toffset");
    for (const struct tep_format_field *field = tracepoint->format->format.fields; field; field = field->next) {
        if (!is_number_size((uint32_t)field->size) || strncmp(field->name, "__", 2) == 0)
            continue;
        if (lacks_paths && strcmp(field->type, "const char *") == 0 &&
            fnmatch("@(filename|path|pathname|oldname|newname)", field->name, FNM_EXTMATCH) == 0)
            arrput(tracepoint->paths, ((struct pointer){ field }));
        /* A page fault's `address` is printed in the same way, but is one of data. */
        else if (strcmp(field->name, "address") != 0 && sea_prints_as_function(format_text, field->name))
            arrput(tracepoint->functions, ((struct pointer){ field }));
    }
}

int sea_decoder_learn(struct sea_decoder *decoder, const char *name, const char *format_text, bool is_stored,
                      struct sea_error *error)
{
    struct tep_event *format = parse_format(decoder, name, format_text);
    if (!format)
        return sea_fail(error, "cannot read the layout of the kernel's event %s; leave it out", name);
    while (arrlen(decoder->by_type) <= format->id)
        arrput(decoder->by_type, NULL);
    struct tracepoint *tracepoint = decoder->by_type[format->id] = SEA_NEW(struct tracepoint);
    decoder->type = place_of(tep_find_common_field(format, "common_type"));
    decoder->flags = place_of(tep_find_common_field(format, "common_flags"));
    decoder->pid = place_of(tep_find_common_field(format, "common_pid"));
    *tracepoint = (struct tracepoint){ format, decoder->pid.offset + decoder->pid.size, is_stored };
    for (const struct tep_format_field *field = format->format.fields; field; field = field->next)
        if (strncmp(field->name, "__", 2) != 0)
            tracepoint->min_bytes = SEA_MAX(tracepoint->min_bytes, (uint32_t)(field->offset + field->size));
    for (const struct role *role = roles; role < roles + SEA_COUNT(roles); role++)
        if (strcmp(name, role->name) == 0 && !take_role(tracepoint, role))
            return sea_fail(error, "this kernel's %s lacks a field that Seatrace needs; upgrade Seatrace", name);
    find_pointers(tracepoint, format_text);
    decoder->wants_paths |= tracepoint->paths != NULL;
    decoder->wants_names |= tracepoint->functions != NULL;
    decoder->has_paths |= tracepoint->handle == on_path;
    return 0;
}

bool sea_decoder_wants_paths(const struct sea_decoder *decoder)
{
    return decoder->wants_paths;
}

void sea_decoder_forget_paths(struct sea_decoder *decoder)
{
    sea_map_clear(&decoder->call_paths);
}

bool sea_decoder_wants_names(const struct sea_decoder *decoder)
{
    return decoder->wants_names;
}

void sea_decoder_name_functions(struct sea_decoder *decoder, const char *(*name)(void *context, uint64_t address),
                                void *context)
{
    decoder->name_function = name;
    decoder->name_context = context;
}

struct sea_decoder *sea_decoder_new(struct sea_tasks *tasks, int32_t bystander)
{
    struct sea_decoder *decoder = SEA_NEW(struct sea_decoder);
    *decoder = (struct sea_decoder){ tasks, bystander, tep_alloc() };
    tep_set_long_size(decoder->tep, sizeof(long));
    return decoder;
}

void sea_decoder_pair_calls(struct sea_decoder *decoder, struct sea_syscalls *calls)
{
    decoder->calls = calls;
}

void sea_decoder_free(struct sea_decoder *decoder)
{
    SEA_EACH(tracepoint, decoder->by_type) {
        if (!*tracepoint)
            continue;
        arrfree((*tracepoint)->keys);
        arrfree((*tracepoint)->paths);
        arrfree((*tracepoint)->functions);
        free(*tracepoint);
    }
    arrfree(decoder->by_type);
    sea_map_clear(&decoder->call_paths);
    tep_free(decoder->tep);
    free(decoder);
}
