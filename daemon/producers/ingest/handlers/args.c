/* Metadata, and the other notes on events. */
#include "daemon/producers/ingest/private.h"

enum { MAX_FIRST_ELEMENT = 1 << 24 };

void sea_tap_add_arg(struct sea_tap *tap, int64_t event_id, const char *key, struct sea_value value)
{
    struct sea_note note = { SEA_NOTE_ARG, sea_writer_label(tap->writer, key, NULL, NULL, 0), .value = value };
    sea_writer_add_note(tap->writer, event_id, &note);
}

void sea_tap_add_flow(struct sea_tap *tap, struct sea_anchor from, struct sea_anchor to, const char *kind)
{
    struct sea_note note = { SEA_NOTE_FLOW, sea_writer_label(tap->writer, kind, NULL, NULL, 0), .from = from,
                             .to = to };
    sea_writer_add_note(tap->writer, to.id, &note);
}

static enum sea_value_type type_of(uint32_t variant)
{
    static const enum sea_value_type types[] = { SEA_INT, SEA_UINT, SEA_REAL, SEA_TEXT };
    return types[variant % SEA_COUNT(types)];
}

struct sea_value sea_wire_value(uint32_t variant, uint64_t bits, const void *data, uint32_t data_bytes)
{
    if (type_of(variant) != SEA_TEXT)
        return (struct sea_value){ type_of(variant), .bits = bits };
    return (struct sea_value){ variant & SEA_ARG_IS_BLOB ? SEA_BLOB : SEA_TEXT, data_bytes, .text = data ? data : "" };
}

static bool is_array(const struct sea_record *record)
{
    return record->data && type_of(record->variant) != SEA_TEXT;
}

void sea_tap_put_values(struct sea_tap *tap, const struct sea_call *call, int64_t event_id)
{
    const struct sea_record *record = &call->record;
    struct sea_note note = { SEA_NOTE_ARG, sea_tap_label(tap, record->label, SEA_KIND_KEY),
                             .value =
                                 sea_wire_value(record->variant, record->value, record->data, record->data_bytes) };
    if (!is_array(record)) {
        sea_track_add_note(call->line->track, event_id, &note);
        return;
    }
    for (uint32_t i = 0; i < record->data_bytes / sizeof(uint64_t); i++) {
        note.element = (uint32_t)(record->value % MAX_FIRST_ELEMENT) + i + 1;
        note.value.bits = ((const uint64_t *)record->data)[i];
        sea_track_add_note(call->line->track, event_id, &note);
    }
}

int64_t sea_tap_put_loose_values(struct sea_tap *tap, const struct sea_call *call, enum sea_kind scope)
{
    struct sea_line *line = call->line;
    uint32_t label = sea_tap_label(tap, call->record.label, scope);
    bool continues = is_array(&call->record) && call->record.value && line->last_loose && line->loose_key == label;
    if (!continues) {
        line->last_loose = sea_track_instant(line->track, call->ts, label);
        line->loose_key = label;
    }
    sea_tap_put_values(tap, call, line->last_loose);
    return continues ? 0 : line->last_loose;
}

void sea_on_arg(struct sea_tap *tap, struct sea_call *call)
{
    uint32_t reach = (call->record.variant & ~(uint32_t)SEA_ARG_IS_BLOB) >> 2;
    const struct sea_frame *task = sea_track_top(call->line->track);
    if (call->record.fields & SEA_FIELD_ID)
        sea_tap_defer(tap, call, sea_on_arg_with_id);
    else if (reach == SEA_REACH_TASK && task)
        sea_tap_put_values(tap, call, task->id);
    else if (reach == SEA_REACH_MARKER && call->line->last_marker)
        sea_tap_put_values(tap, call, call->line->last_marker);
    else
        sea_tap_put_loose_values(tap, call, reach < SEA_REACH_TASK ? sea_kind_of_reach(reach) : SEA_KIND_THREAD);
}
