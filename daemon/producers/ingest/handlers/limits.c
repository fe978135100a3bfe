/* Limits on what nests in a task. What they skip is counted on the task that set them. */
#include "daemon/producers/ingest/private.h"

enum { MAX_LIMITS = SEA_SHADOW_DEPTH };

struct sea_limit {
    int64_t task_id;
    uint32_t task_depth, depth, children;
    uint64_t children_seen, skipped;
};

void sea_on_limit(struct sea_tap *tap, struct sea_call *call)
{
    struct sea_strand *strand = call->strand;
    uint32_t depth = sea_track_depth(call->line->track);
    if (!depth || arrlenu(strand->limits) == MAX_LIMITS) {
        sea_tap_ignore(tap, depth ? "too_many_open" : "unknown_id");
        return;
    }
    if (!strand->limits || arrlast(strand->limits).task_depth != depth)
        arrput(strand->limits, ((struct sea_limit){ sea_track_top(call->line->track)->id, depth }));
    arrlast(strand->limits).depth = (uint32_t)call->record.value;
    arrlast(strand->limits).children = (uint32_t)(call->record.value >> 32);
}

void sea_limits_cut(struct sea_tap *tap, struct sea_strand *strand, uint32_t depth)
{
    while (arrlen(strand->limits) && arrlast(strand->limits).task_depth > depth) {
        struct sea_limit limit = arrpop(strand->limits);
        if (limit.skipped)
            sea_tap_add_arg(tap, limit.task_id, "skipped", sea_int((int64_t)limit.skipped));
    }
    if (!arrlen(strand->limits))
        arrfree(strand->limits);
    strand->hidden = 0;
}

static bool skips_begin(struct sea_strand *strand, uint32_t depth)
{
    struct sea_limit *innermost = &arrlast(strand->limits);
    if (!strand->hidden && innermost->task_depth == depth)
        innermost->children_seen++;
    for (size_t i = arrlenu(strand->limits); i--;) {
        struct sea_limit *limit = &strand->limits[i];
        if (depth - limit->task_depth >= limit->depth ||
            (limit->children != UINT32_MAX && limit->children_seen > limit->children)) {
            limit->skipped++;
            strand->hidden++;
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
            (record->variant & ~(uint32_t)SEA_ARG_IS_BLOB) >> 2 == SEA_REACH_TASK);
}

bool sea_limits_skip(struct sea_tap *tap, struct sea_call *call)
{
    struct sea_strand *strand = call->strand;
    uint32_t depth = sea_track_depth(call->line->track);
    bool skips = strand->hidden;
    if (call->record.kind == SEA_RECORD_TASK_BEGIN)
        skips = skips_begin(strand, depth);
    else if (call->record.kind != SEA_RECORD_TASK_END)
        skips &= is_about_current_task(&call->record);
    else if (strand->hidden)
        strand->hidden--;
    else
        sea_limits_cut(tap, strand, depth - 1);
    tap->ledger.stored -= skips;
    tap->ledger.filtered += skips;
    return skips;
}
