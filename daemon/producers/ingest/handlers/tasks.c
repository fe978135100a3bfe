#include "daemon/producers/ingest/handlers/tasks.h"

#include "daemon/producers/ingest/handlers/attributes.h"
#include "daemon/producers/ingest/handlers/ids.h"
#include "proto/diagnostics.h"

static bool is_on_thread(const struct sea_call *call)
{
    return call->slice_stack == &call->thread->slice_stack;
}

struct sea_given_parent {
    struct sea_id id;
    int64_t ts; /* with the depth, it tells the task that named it from later ones */
    uint32_t depth;
};

/* Some programs name one parent, such as a region, for a whole tree of tasks. It is the parent of the outermost. */
static bool repeats_given_parent(struct sea_traced_thread *thread, const struct sea_id *parent)
{
    const struct sea_frame *task = sea_track_top(thread->slice_stack.track);
    uint32_t depth = sea_track_depth(thread->slice_stack.track);
    while (arrlen(thread->parents)) {
        const struct sea_given_parent *given = &arrlast(thread->parents);
        if (given->depth < depth && (task - (depth - given->depth))->ts == given->ts) {
            if (memcmp(&given->id, parent, sizeof(*parent)) == 0)
                return true;
            break;
        }
        (void)arrpop(thread->parents);
    }
    if (arrlen(thread->parents) < SEA_SHADOW_DEPTH)
        arrput(thread->parents, ((struct sea_given_parent){ *parent, task->ts, depth }));
    return false;
}

void sea_on_TASK_BEGIN(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    struct sea_slice_stack *slice_stack = call->slice_stack;
    if (sea_track_depth(slice_stack->track) >= SEA_MAX_DEPTH) {
        slice_stack->too_deep++;
        sea_ingest_refuse(ctx, "too_deep");
        return;
    }
    call->thread->nesting_changes += is_on_thread(call);
    slice_stack->latest_begin =
        sea_track_depth(slice_stack->track) ? SEA_MAX(slice_stack->latest_begin, call->ts) : call->ts;
    int64_t id = sea_track_begin(slice_stack->track, call->ts,
                                 sea_ingest_task_label(ctx, call->record.label, call->record.name), 0);
    if (call->thread->attributes && is_on_thread(call))
        sea_attributes_stamp(call->thread, id);
    if (!call->record.fields)
        return;
    if ((call->record.fields & SEA_FIELD_OTHER) && is_on_thread(call) &&
        repeats_given_parent(call->thread, &call->record.other))
        call->record.fields &= ~(uint32_t)SEA_FIELD_OTHER;
    sea_ingest_add_stack(ctx, id, call->record.stack);
    call->subject = (struct sea_anchor){ id, call->ts, false };
    sea_ingest_identify(ctx, call);
}

void sea_on_TASK_END(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    struct sea_slice_stack *slice_stack = call->slice_stack;
    struct sea_traced_thread *thread = call->thread;
    const struct sea_frame *top = sea_track_top(slice_stack->track);
    thread->nesting_changes += is_on_thread(call);
    if (slice_stack->too_deep) {
        slice_stack->too_deep--;
        sea_ingest_refuse(ctx, "too_deep");
    } else if (is_on_thread(call) && thread->unnamed && sea_track_depth(slice_stack->track) == thread->unnamed_above) {
        thread->unnamed--;
        sea_ingest_ignore(ctx, "too_deep");
    } else if (top) {
        if (call->ts < top->ts)
            sea_ingest_diagnose(ctx, "bad_clock", 1);
        sea_track_end(slice_stack->track, SEA_MAX(call->ts, top->ts), call->ts < top->ts ? SEA_NO_END : 0);
    } else {
        sea_ingest_ignore(ctx, "unmatched_end");
    }
}

void sea_on_MARKER(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    call->slice_stack->last_marker = sea_ingest_add_instant(ctx, call, sea_kind_of_scope(call->record.variant));
    call->subject =
        (struct sea_anchor){ call->slice_stack->last_marker, call->ts, call->record.variant <= SEA_SCOPE_PROCESS };
    sea_ingest_identify(ctx, call);
}

void sea_on_MISMATCH(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    const struct sea_record *record = &call->record;
    int64_t id = sea_track_instant(call->slice_stack->track, call->ts,
                                   sea_writer_label(ctx->writer, SEA_MISMATCH_NAME, NULL, "thread", 0));
    sea_ingest_add_arg(ctx, id, "open",
                       sea_text(record->name ? record->name : sea_ingest_text(ctx, sea_label_name(record->label))));
    sea_ingest_add_arg(ctx, id, "ended", sea_wire_value(SEA_WIRE_TEXT, 0, record->data, record->data_bytes));
    sea_ingest_diagnose(ctx, "mismatched_end", 1);
}

void sea_on_COUNTER(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    const struct sea_record *record = &call->record;
    const struct sea_label_entry counter = record->name ? sea_ingest_spelled_counter(ctx, record->label, record->name)
                                                        : *sea_ingest_label_entry(ctx, record->label, SEA_KIND_COUNTER);
    if (counter.track)
        sea_track_counter(call->slice_stack->track, call->ts, counter.label, counter.track,
                          (struct sea_value){ counter.type, .bits = record->value });
    else
        sea_ingest_ignore(ctx, "unknown_id");
}

void sea_on_ARG(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    uint32_t scope = sea_arg_scope(call->record.variant);
    const struct sea_frame *task = sea_track_top(call->slice_stack->track);
    if (call->record.fields & SEA_FIELD_ID)
        sea_ingest_defer(ctx, call, sea_on_arg_with_id);
    else if (scope == SEA_SCOPE_TASK && task)
        sea_ingest_put_values(ctx, call, task->id);
    else if (scope == SEA_SCOPE_MARKER && call->slice_stack->last_marker)
        sea_ingest_put_values(ctx, call, call->slice_stack->last_marker);
    else
        sea_ingest_put_loose_values(ctx, call, scope < SEA_SCOPE_TASK ? sea_kind_of_scope(scope) : SEA_KIND_THREAD);
}

void sea_slice_stack_cut(struct sea_slice_stack *slice_stack, uint32_t depth, int64_t ts)
{
    while (sea_track_depth(slice_stack->track) > depth)
        sea_track_end(slice_stack->track, SEA_MAX(ts, sea_track_top(slice_stack->track)->ts), SEA_NO_END);
    slice_stack->too_deep = 0;
    slice_stack->last_marker = slice_stack->last_loose = 0;
}
