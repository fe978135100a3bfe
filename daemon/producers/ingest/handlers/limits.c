#include "daemon/producers/ingest/handlers/limits.h"

enum { MAX_LIMITS = SEA_SHADOW_DEPTH };

struct sea_limit {
    int64_t task_id;
    uint32_t task_depth, depth, children;
    uint64_t children_seen, skipped;
};

void sea_on_LIMIT(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    struct sea_traced_thread *thread = call->thread;
    uint32_t depth = sea_track_depth(call->slice_stack->track);
    if (!depth || arrlenu(thread->limits) == MAX_LIMITS) {
        sea_ingest_ignore(ctx, depth ? "too_many_open" : "unknown_id");
        return;
    }
    if (!thread->limits || arrlast(thread->limits).task_depth != depth)
        arrput(thread->limits, ((struct sea_limit){ sea_track_top(call->slice_stack->track)->id, depth }));
    arrlast(thread->limits).depth = (uint32_t)call->record.value;
    arrlast(thread->limits).children = (uint32_t)(call->record.value >> 32);
}

void sea_limits_cut(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread, uint32_t depth)
{
    while (arrlen(thread->limits) && arrlast(thread->limits).task_depth > depth) {
        struct sea_limit limit = arrpop(thread->limits);
        if (limit.skipped)
            sea_ingest_add_arg(ctx, limit.task_id, "skipped", sea_int((int64_t)limit.skipped));
    }
    if (!arrlen(thread->limits))
        arrfree(thread->limits);
    thread->hidden = 0;
}

static bool skips_begin(struct sea_traced_thread *thread, uint32_t depth)
{
    struct sea_limit *innermost = &arrlast(thread->limits);
    if (!thread->hidden && innermost->task_depth == depth)
        innermost->children_seen++;
    for (size_t i = arrlenu(thread->limits); i--;) {
        struct sea_limit *limit = &thread->limits[i];
        if (depth - limit->task_depth >= limit->depth ||
            (limit->children != UINT32_MAX && limit->children_seen > limit->children)) {
            limit->skipped++;
            thread->hidden++;
            return true;
        }
    }
    return false;
}

static bool is_about_current_task(const struct sea_record *record)
{
    return record->kind == SEA_RECORD_LIMIT ||
           (record->kind == SEA_RECORD_MESSAGE && record->variant == SEA_MESSAGE_PROCESS) ||
           (record->kind == SEA_RECORD_ARG && !(record->fields & SEA_FIELD_ID) &&
            sea_arg_scope(record->variant) == SEA_SCOPE_TASK);
}

bool sea_limits_skip(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    struct sea_traced_thread *thread = call->thread;
    uint32_t depth = sea_track_depth(call->slice_stack->track);
    bool skips = thread->hidden;
    if (call->record.kind == SEA_RECORD_TASK_BEGIN)
        skips = skips_begin(thread, depth);
    else if (call->record.kind != SEA_RECORD_TASK_END)
        skips &= is_about_current_task(&call->record);
    else if (thread->hidden)
        thread->hidden--;
    else
        sea_limits_cut(ctx, thread, depth - 1);
    ctx->ledger.stored -= skips;
    ctx->ledger.filtered += skips;
    return skips;
}
