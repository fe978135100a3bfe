/* Turns records into the events that docs/reference/etw-recording.md lists. The files in daemon/kernel/etw/windows/wpa
 * and the reader in formats/etw know their names and the order of their fields.
 *
 * The collector writes them, within the program's own call. ETW stamps an event with the time and thread of whoever
 * writes it, and the analyser places it by those alone, so events from the daemon would all be late and on its thread.
 * As ETW cannot backdate an event, a time that the program gave is a last field, Time, in nanoseconds. */
#include "client/collector/core/mirror.h"
#include "client/collector/mirror/names.h"
#include "client/collector/mirror/windows/tracelogging.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { TASKS = 1, MARKERS = 2, COUNTERS = 4 }; /* keywords */

struct mirrored {
    struct sea_tl_event event;
    /* What its fields point to. */
    char address[SEA_ADDRESS_BYTES];
    uint32_t depth;
};

static void add(struct mirrored *out, const char *name, enum sea_tl_type type, const void *value)
{
    out->event.fields[out->event.field_count++] = (struct sea_tl_field){ name, type, value };
}

static void describe_task(struct mirrored *out, const struct sea_record *record, uint32_t depth)
{
    bool begins = record->kind == SEA_RECORD_TASK_BEGIN;
    out->event.name = "Task";
    out->event.opcode = begins ? SEA_TL_START : SEA_TL_STOP;
    out->depth = begins ? depth : depth - 1;
    add(out, "Depth", SEA_TL_U32, &out->depth);
}

static const char *const span_kinds[] = {
    [SEA_SPAN_OVERLAPPED] = "overlapped", [SEA_SPAN_REGION] = "region", [SEA_SPAN_FRAME] = "frame"
};

static void describe_span(struct mirrored *out, const struct sea_record *record)
{
    const uint64_t identity[] = { sea_label(sea_label_domain(record->label), record->variant), record->id.d1,
                                  record->id.d2, record->id.d3 };
    out->event.name = "Span";
    out->event.opcode = record->kind == SEA_RECORD_SPAN_BEGIN ? SEA_TL_START : SEA_TL_STOP;
    out->event.activity[0] = XXH3_64bits(identity, sizeof(identity));
    out->event.activity[1] = (uint64_t)sea_os_pid();
    if (record->variant == SEA_SPAN_FRAME)
        out->event.fields[0].value = out->event.fields[1].value; /* it is named after its domain */
    add(out, "Kind", SEA_TL_TEXT, span_kinds[record->variant]);
    add(out, "Key", SEA_TL_U64, out->event.activity);
}

static void describe_marker(struct mirrored *out, const struct sea_record *record)
{
    uint32_t scope = record->kind == SEA_RECORD_MARKER ? record->variant : SEA_SCOPE_THREAD;
    out->event.name = "Marker";
    add(out, "Scope", SEA_TL_TEXT,
        scope == SEA_SCOPE_GLOBAL    ? "global"
        : scope == SEA_SCOPE_PROCESS ? "process"
        : scope == SEA_SCOPE_TASK    ? "task"
                                     : "thread");
}

static void describe_counter(struct mirrored *out, const struct sea_record *record)
{
    uint32_t type = sea_counter_type(record->label);
    out->event.name = "Counter";
    add(out, "Value",
        type == SEA_WIRE_REAL  ? SEA_TL_DOUBLE
        : type == SEA_WIRE_INT ? SEA_TL_I64
                               : SEA_TL_U64,
        &record->value);
}

/* 0 for a record that is not mirrored. */
static uint64_t keyword_of(const struct sea_record *record)
{
    switch (record->kind) {
    case SEA_RECORD_TASK_BEGIN:
    case SEA_RECORD_TASK_END: /* those of a custom track do not nest with their thread's */
        return record->track ? 0 : TASKS;
    case SEA_RECORD_SPAN_BEGIN:
    case SEA_RECORD_SPAN_END:
        return record->variant < sizeof(span_kinds) / sizeof(*span_kinds) ? TASKS : 0;
    case SEA_RECORD_MARKER:
    case SEA_RECORD_SNAPSHOT:
        return MARKERS;
    case SEA_RECORD_COUNTER:
        return COUNTERS;
    default:
        return 0;
    }
}

static void write_event(const struct sea_record *record, uint32_t depth, uint64_t keyword)
{
    struct mirrored out = { .event.keyword = keyword };
    add(&out, "Name", SEA_TL_TEXT, sea_name_text(record->label, out.address));
    add(&out, "Domain", SEA_TL_TEXT, sea_domain_name(record->label));
    if (keyword == COUNTERS)
        describe_counter(&out, record);
    else if (keyword == MARKERS)
        describe_marker(&out, record);
    else if (record->kind == SEA_RECORD_TASK_BEGIN || record->kind == SEA_RECORD_TASK_END)
        describe_task(&out, record, depth);
    else
        describe_span(&out, record);
    if (record->fields & SEA_FIELD_AT) /* ETW stamps every event itself */
        add(&out, "Time", SEA_TL_I64, &record->at);
    sea_tl_write(&out.event);
}

static void write_record(const struct sea_record *record, uint32_t depth)
{
    uint64_t keyword = keyword_of(record);
    if (!keyword)
        return;
    struct sea_critical_section section;
    sea_os_enter_critical(&section);
    if (sea_tl_is_wanted(keyword))
        write_event(record, depth, keyword);
    sea_os_leave_critical(&section);
}

SEA_REGISTERS_HOOKS static void register_mirror(void)
{
    static struct sea_mirror mirror = { .write = write_record };
    sea_mirror_register(&mirror);
}
