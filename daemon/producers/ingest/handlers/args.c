/* Metadata, and the other annotations on events. */
#include "daemon/producers/ingest/private.h"

enum { MAX_FIRST_ELEMENT = 1 << 24 };

void sea_ingest_add_arg(struct sea_ingest *ingest, int64_t event_id, const char *key, struct sea_value value)
{
    struct sea_annotation annotation = { SEA_ANNOTATION_ARG, sea_writer_label(ingest->writer, key, NULL, NULL, 0),
                                         .value = value };
    sea_writer_add_annotation(ingest->writer, event_id, &annotation);
}

void sea_ingest_add_flow(struct sea_ingest *ingest, struct sea_anchor from, struct sea_anchor to, const char *kind)
{
    struct sea_annotation annotation = { SEA_ANNOTATION_FLOW, sea_writer_label(ingest->writer, kind, NULL, NULL, 0),
                                         .from = from, .to = to };
    sea_writer_add_annotation(ingest->writer, to.id, &annotation);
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

void sea_ingest_put_values(struct sea_ingest *ingest, const struct sea_call *call, int64_t event_id)
{
    const struct sea_record *record = &call->record;
    struct sea_annotation annotation = { SEA_ANNOTATION_ARG, sea_ingest_label(ingest, record->label, SEA_KIND_KEY),
                                         .value = sea_wire_value(record->variant, record->value, record->data,
                                                                 record->data_bytes) };
    if (!is_array(record)) {
        sea_track_add_annotation(call->slice_stack->track, event_id, &annotation);
        return;
    }
    for (uint32_t i = 0; i < record->data_bytes / sizeof(uint64_t); i++) {
        annotation.element = (uint32_t)(record->value % MAX_FIRST_ELEMENT) + i + 1;
        annotation.value.bits = ((const uint64_t *)record->data)[i];
        sea_track_add_annotation(call->slice_stack->track, event_id, &annotation);
    }
}

int64_t sea_ingest_put_loose_values(struct sea_ingest *ingest, const struct sea_call *call, enum sea_kind scope)
{
    struct sea_slice_stack *slice_stack = call->slice_stack;
    uint32_t label = sea_ingest_label(ingest, call->record.label, scope);
    bool continues =
        is_array(&call->record) && call->record.value && slice_stack->last_loose && slice_stack->loose_key == label;
    if (!continues) {
        slice_stack->last_loose = sea_track_instant(slice_stack->track, call->ts, label);
        slice_stack->loose_key = label;
    }
    sea_ingest_put_values(ingest, call, slice_stack->last_loose);
    return continues ? 0 : slice_stack->last_loose;
}

void sea_on_arg(struct sea_ingest *ingest, struct sea_call *call)
{
    uint32_t scope = (call->record.variant & ~(uint32_t)SEA_ARG_IS_BLOB) >> 2;
    const struct sea_frame *task = sea_track_top(call->slice_stack->track);
    if (call->record.fields & SEA_FIELD_ID)
        sea_ingest_defer(ingest, call, sea_on_arg_with_id);
    else if (scope == SEA_SCOPE_TASK && task)
        sea_ingest_put_values(ingest, call, task->id);
    else if (scope == SEA_SCOPE_MARKER && call->slice_stack->last_marker)
        sea_ingest_put_values(ingest, call, call->slice_stack->last_marker);
    else
        sea_ingest_put_loose_values(ingest, call, scope < SEA_SCOPE_TASK ? sea_kind_of_scope(scope) : SEA_KIND_THREAD);
}
