/* What goes straight onto a slice stack: nested tasks, markers and counter samples. */
#include "daemon/producers/ingest/private.h"

#include "proto/diagnostics.h"

static bool is_on_thread(const struct sea_call *call)
{
    return call->slice_stack == &call->thread->slice_stack;
}

void sea_on_task_begin(struct sea_ingest *ingest, struct sea_call *call)
{
    struct sea_slice_stack *slice_stack = call->slice_stack;
    if (sea_track_depth(slice_stack->track) >= SEA_MAX_DEPTH) {
        slice_stack->too_deep++;
        sea_ingest_refuse(ingest, "too_deep");
        return;
    }
    call->thread->nesting_changes += is_on_thread(call);
    slice_stack->latest_begin =
        sea_track_depth(slice_stack->track) ? SEA_MAX(slice_stack->latest_begin, call->ts) : call->ts;
    int64_t id = sea_track_begin(slice_stack->track, call->ts, sea_ingest_task_label(ingest, call->record.label), 0);
    if (call->thread->attributes && is_on_thread(call))
        sea_attributes_stamp(call->thread, id);
    if (!call->record.fields)
        return;
    sea_ingest_add_stack(ingest, id, call->record.stack);
    call->subject = (struct sea_anchor){ id, call->ts, false };
    sea_ingest_identify(ingest, call);
}

void sea_on_task_end(struct sea_ingest *ingest, struct sea_call *call)
{
    struct sea_slice_stack *slice_stack = call->slice_stack;
    struct sea_traced_thread *thread = call->thread;
    const struct sea_frame *top = sea_track_top(slice_stack->track);
    thread->nesting_changes += is_on_thread(call);
    if (slice_stack->too_deep) {
        slice_stack->too_deep--;
        sea_ingest_refuse(ingest, "too_deep");
    } else if (is_on_thread(call) && thread->unnamed && sea_track_depth(slice_stack->track) == thread->unnamed_above) {
        thread->unnamed--;
        sea_ingest_ignore(ingest, "too_deep");
    } else if (top) {
        if (call->ts < top->ts)
            sea_ingest_diagnose(ingest, "bad_clock", 1);
        sea_track_end(slice_stack->track, SEA_MAX(call->ts, top->ts), call->ts < top->ts ? SEA_NO_END : 0);
    } else {
        sea_ingest_ignore(ingest, "unmatched_end");
    }
}

void sea_on_marker(struct sea_ingest *ingest, struct sea_call *call)
{
    uint32_t label = sea_ingest_label(ingest, call->record.label, sea_kind_of_scope(call->record.variant));
    call->slice_stack->last_marker = sea_track_instant(call->slice_stack->track, call->ts, label);
    call->subject =
        (struct sea_anchor){ call->slice_stack->last_marker, call->ts, call->record.variant <= SEA_SCOPE_PROCESS };
    sea_ingest_identify(ingest, call);
}

void sea_on_mismatch(struct sea_ingest *ingest, struct sea_call *call)
{
    const struct sea_record *record = &call->record;
    int64_t id = sea_track_instant(call->slice_stack->track, call->ts,
                                   sea_writer_label(ingest->writer, SEA_MISMATCH_NAME, NULL, "thread", 0));
    sea_ingest_add_arg(ingest, id, "open",
                       sea_text(sea_ingest_defined(ingest, SEA_DEFINE_STRING, sea_label_name(record->label))));
    sea_ingest_add_arg(ingest, id, "ended", sea_wire_value(SEA_WIRE_TEXT, 0, record->data, record->data_bytes));
    sea_ingest_diagnose(ingest, "mismatched_end", 1);
}

void sea_on_counter(struct sea_ingest *ingest, struct sea_call *call)
{
    const struct sea_label_entry *counter = sea_ingest_label_entry(ingest, call->record.label, SEA_KIND_COUNTER);
    if (counter->track)
        sea_track_counter(call->slice_stack->track, call->ts, counter->label, counter->track,
                          (struct sea_value){ counter->type, .bits = call->record.value });
    else
        sea_ingest_ignore(ingest, "unknown_id");
}

void sea_slice_stack_cut(struct sea_slice_stack *slice_stack, uint32_t depth, int64_t ts)
{
    while (sea_track_depth(slice_stack->track) > depth)
        sea_track_end(slice_stack->track, SEA_MAX(ts, sea_track_top(slice_stack->track)->ts), SEA_NO_END);
    slice_stack->too_deep = 0;
    slice_stack->last_marker = slice_stack->last_loose = 0;
}

void sea_on_custom_track(struct sea_ingest *ingest, struct sea_call *call)
{
    uint32_t id = call->record.track;
    const struct sea_track_definition *definition = sea_ingest_defined(ingest, SEA_DEFINE_TRACK, id);
    if (!definition || ingest->is_malformed) {
        sea_ingest_ignore(ingest, "unknown_id");
        return;
    }
    call->slice_stack = sea_map_find_or_add(&ingest->custom_tracks, &id, sizeof(id), sizeof(*call->slice_stack));
    if (!call->slice_stack->track)
        call->slice_stack->track =
            sea_track_open(ingest->writer,
                           sea_ingest_add_track(ingest, &ingest->owner, "custom",
                                                sea_ingest_defined(ingest, SEA_DEFINE_STRING, definition->name),
                                                sea_ingest_defined(ingest, SEA_DEFINE_STRING, definition->group_name)));
    sea_ingest_dispatch(ingest, call);
}

void sea_custom_tracks_cut(struct sea_ingest *ingest, int64_t ts)
{
    for (struct sea_slice_stack *slice_stack = sea_map_first(&ingest->custom_tracks); slice_stack;
         slice_stack = sea_map_next(slice_stack))
        sea_slice_stack_cut(slice_stack, 0, ts);
}

void sea_custom_tracks_close(struct sea_ingest *ingest, int64_t ts)
{
    sea_custom_tracks_cut(ingest, ts);
    for (struct sea_slice_stack *slice_stack = sea_map_first(&ingest->custom_tracks); slice_stack;
         slice_stack = sea_map_next(slice_stack))
        sea_track_close(slice_stack->track, ts);
    sea_map_clear(&ingest->custom_tracks);
}
