#include "formats/import/ftrace/linux/records.h"

#include "formats/import/ftrace/graph.h"

#include <sched.h>

enum { MAX_ELEMENTS = 64, IN_INTERRUPT = 0x08 | 0x10 | 0x40, MAX_TEXT_BYTES = 4096 };

struct record {
    struct tep_handle *layouts;
    struct tep_event *event;
    struct sea_bytes bytes;
};

static struct sea_bytes part(struct sea_bytes bytes, uint64_t offset, uint64_t size)
{
    struct sea_cursor in = sea_cursor_of(bytes);
    sea_get_bytes(&in, offset);
    return sea_get_bytes(&in, size);
}

static bool is_number(size_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

static struct sea_value number_in(const struct record *record, struct sea_bytes bytes, bool is_signed)
{
    if (!is_number(bytes.size))
        return sea_int(0);
    uint64_t bits = sea_number_at(bytes.at, bytes.size), sign = UINT64_C(1) << (8 * bytes.size - 1);
    if (tep_is_file_bigendian(record->layouts))
        bits = __builtin_bswap64(bits) >> (64 - 8 * bytes.size);
    return (struct sea_value){ is_signed ? SEA_INT : SEA_UINT, .bits = is_signed ? (bits ^ sign) - sign : bits };
}

/* Empty for a field that is missing, or that lies outside the record. */
static struct sea_bytes bytes_of(const struct record *record, const struct tep_format_field *field)
{
    uint64_t offset = field ? (uint32_t)field->offset : UINT64_MAX, size = field ? (uint32_t)field->size : 0;
    struct sea_bytes bytes = part(record->bytes, offset, size ? size : record->bytes.size - offset);
    if (!field || !(field->flags & TEP_FIELD_IS_DYNAMIC))
        return bytes;
    uint64_t place = number_in(record, bytes, false).bits;
    return part(record->bytes, (place & 0xffff) + (field->flags & TEP_FIELD_IS_RELATIVE ? offset + size : 0),
                place >> 16);
}

static uint64_t number_of(const struct record *record, const char *name)
{
    return number_in(record, bytes_of(record, tep_find_any_field(record->event, name)), false).bits;
}

static char *text_of(const struct record *record, const char *name, char room[MAX_TEXT_BYTES + 1])
{
    struct sea_bytes text = bytes_of(record, tep_find_field(record->event, name));
    size_t length = strnlen((const char *)text.at, SEA_MIN(text.size, MAX_TEXT_BYTES));
    room[length] = '\0';
    return memcpy(room, text.at, length);
}

static void buffer_field(struct sea_import_buffer *buffer, const struct record *record,
                         const struct tep_format_field *field)
{
    struct sea_bytes bytes = bytes_of(record, field);
    struct sea_value value = { SEA_BLOB, (uint32_t)bytes.size, .text = (const char *)bytes.at };
    bool is_signed = field->flags & TEP_FIELD_IS_SIGNED, is_array = field->flags & TEP_FIELD_IS_ARRAY;
    size_t each = field->elementsize;
    if (is_array && each > 1 && is_number(each) && bytes.size / each <= MAX_ELEMENTS) {
        for (uint32_t i = 0; i < bytes.size / each; i++)
            sea_buffer_arg(buffer, field->name, i + 1, number_in(record, part(bytes, i * each, each), is_signed));
        return;
    }
    /* libtraceevent takes an array of u8 for a string too. */
    if (field->flags & TEP_FIELD_IS_STRING && strstr(field->type, "char") && !strstr(field->type, "unsigned"))
        value = (struct sea_value){ SEA_TEXT, (uint32_t)strnlen(value.text, bytes.size), .text = value.text };
    else if (!is_array && is_number(bytes.size))
        value = number_in(record, bytes, is_signed);
    sea_buffer_arg(buffer, field->name, 0, value);
}

static struct sea_buffered_stack *thread_of(struct sea_ftrace_import *import, const struct record *record,
                                            const char *tid, const char *comm)
{
    char room[MAX_TEXT_BYTES + 1];
    return sea_ftrace_thread(import, (int32_t)number_of(record, tid), 0, text_of(record, comm, room));
}

static void take_switch(struct sea_ftrace_import *import, const struct sea_ftrace_line *line,
                        const struct record *record)
{
    struct sea_buffered_switch change = { thread_of(import, record, "prev_pid", "prev_comm"), .cpu = line->cpu };
    change.next = thread_of(import, record, "next_pid", "next_comm");
    change.change =
        (struct sea_kernel_switch){ .previous_state = sea_ftrace_state(import, number_of(record, "prev_state")),
                                    (int16_t)number_of(record, "prev_prio"),
                                    (int16_t)number_of(record, "next_prio") };
    sea_buffer_switch(import->buffer, line->ts, &change);
}

static void take_call(struct sea_ftrace_import *import, const struct sea_ftrace_line *line, const struct record *record)
{
    bool is_end = strcmp(line->event, "funcgraph_exit") == 0;
    const char *name = tep_find_function(record->layouts, number_of(record, "func"));
    struct sea_item item = { { line->ts }, .stack = sea_graph_thread(import, line), .flags = is_end ? SEA_IS_END : 0 };
    item.label = sea_writer_label(import->buffer->writer, name ? name : "(unnamed)", SEA_FTRACE_DOMAIN, "task", 0);
    sea_buffer_edge(import->buffer, &item);
}

void sea_ftrace_take_record(struct sea_ftrace_import *import, struct tep_handle *layouts, struct sea_ftrace_line *line,
                            struct sea_bytes bytes, bool keeps_switches)
{
    struct record record = { layouts, .bytes = bytes };
    record.event = tep_find_event(layouts, (int)number_in(&record, part(bytes, 0, 2), false).bits);
    if (!record.event) {
        import->buffer->stats[SEA_STAT_MALFORMED]++;
        return;
    }
    line->event = record.event->name;
    line->is_in_interrupt = number_of(&record, "common_flags") & IN_INTERRUPT;
    if (!line->tgid) {
        line->tid = (int32_t)number_of(&record, "common_pid");
        const struct sea_buffered_stack *thread = sea_ftrace_thread(import, line->tid, 0, NULL);
        line->comm = thread && !thread->name ? (char *)tep_data_comm_from_pid(layouts, line->tid) : NULL;
    }
    char text[MAX_TEXT_BYTES + 1];
    if (strcmp(line->event, "sched_switch") == 0 && !keeps_switches) {
        take_switch(import, line, &record);
    } else if (sea_ftrace_is_wake(import, line)) {
        sea_ftrace_wake(import, line, thread_of(import, &record, "pid", "comm"));
    } else if (strcmp(line->event, "print") == 0) {
        line->body = text_of(&record, "buf", text);
        sea_ftrace_marker(import, line);
    } else if (sea_starts_with(line->event, "funcgraph_e")) {
        take_call(import, line, &record);
    } else {
        if (strcmp(line->event, "task_newtask") == 0)
            sea_ftrace_fork(import, line, (int32_t)number_of(&record, "pid"),
                            number_of(&record, "clone_flags") & CLONE_THREAD);
        for (const struct tep_format_field *field = record.event->format.fields; field; field = field->next)
            if (strcmp(field->name, "__syscall_nr") != 0)
                buffer_field(import->buffer, &record, field);
        sea_ftrace_tracepoint(import, line, record.event->system);
    }
}
