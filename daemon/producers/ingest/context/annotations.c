#include "daemon/producers/ingest/context/annotations.h"

enum { MAX_FIRST_ELEMENT = 1 << 24 };

void sea_ingest_add_arg(struct sea_ingest_ctx *ctx, int64_t event_id, const char *key, struct sea_value value)
{
    struct sea_annotation annotation = { SEA_ANNOTATION_ARG, sea_writer_label(ctx->writer, key, NULL, NULL, 0),
                                         .value = value };
    sea_writer_add_annotation(ctx->writer, event_id, &annotation);
}

void sea_ingest_add_number(struct sea_ingest_ctx *ctx, int64_t event_id, const char *key, uint64_t number)
{
    sea_ingest_add_arg(ctx, event_id, key, (struct sea_value){ SEA_UINT, .bits = number });
}

void sea_ingest_add_stack(struct sea_ingest_ctx *ctx, int64_t event_id, uint32_t stack)
{
    uint32_t id = sea_ingest_stack(ctx, stack);
    if (id)
        sea_ingest_add_arg(ctx, event_id, "stack", (struct sea_value){ SEA_STACK, .bits = id });
}

void sea_ingest_add_flow(struct sea_ingest_ctx *ctx, struct sea_anchor from, struct sea_anchor to, const char *kind)
{
    struct sea_annotation annotation = { SEA_ANNOTATION_FLOW, sea_writer_label(ctx->writer, kind, NULL, NULL, 0),
                                         .from = from, .to = to };
    sea_writer_add_annotation(ctx->writer, to.id, &annotation);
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

void sea_ingest_put_values(struct sea_ingest_ctx *ctx, const struct sea_call *call, int64_t event_id)
{
    const struct sea_record *record = &call->record;
    struct sea_annotation annotation = { SEA_ANNOTATION_ARG, sea_ingest_record_label(ctx, record, SEA_KIND_KEY),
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

int64_t sea_ingest_put_loose_values(struct sea_ingest_ctx *ctx, const struct sea_call *call, enum sea_kind scope)
{
    struct sea_slice_stack *slice_stack = call->slice_stack;
    uint32_t label = sea_ingest_record_label(ctx, &call->record, scope);
    bool continues =
        is_array(&call->record) && call->record.value && slice_stack->last_loose && slice_stack->loose_key == label;
    if (!continues) {
        slice_stack->last_loose = sea_track_instant(slice_stack->track, call->ts, label);
        slice_stack->loose_key = label;
    }
    sea_ingest_put_values(ctx, call, slice_stack->last_loose);
    return continues ? 0 : slice_stack->last_loose;
}

int64_t sea_ingest_add_instant(struct sea_ingest_ctx *ctx, const struct sea_call *call, enum sea_kind kind)
{
    return sea_track_instant(call->slice_stack->track, call->ts, sea_ingest_record_label(ctx, &call->record, kind));
}

bool sea_ingest_take_current_task(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    const struct sea_frame *task = sea_track_top(call->slice_stack->track);
    if (task)
        call->subject = (struct sea_anchor){ task->id, task->ts, false };
    else
        sea_ingest_ignore(ctx, "unknown_id");
    return task != NULL;
}
