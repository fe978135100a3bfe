#include "daemon/producers/ingest/handlers/custom_tracks.h"

struct sea_custom_tracks_state {
    struct sea_map by_id;
};

struct sea_slice_stack *sea_custom_track(struct sea_ingest_ctx *ctx, uint32_t id)
{
    const struct sea_track_definition *definition = sea_ingest_defined(ctx, SEA_DEFINE_TRACK, id);
    if (!definition || ctx->is_malformed)
        return NULL;
    struct sea_slice_stack *stack = sea_map_find_or_add(&ctx->custom_tracks->by_id, &id, sizeof(id), sizeof(*stack));
    const char *name = sea_ingest_text(ctx, definition->name), *group = sea_ingest_text(ctx, definition->group_name);
    if (!stack->track)
        stack->track = sea_track_open(ctx->writer, sea_ingest_add_track(ctx, &ctx->owner, "custom", name, group));
    return stack;
}

static void cut(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    for (struct sea_slice_stack *each = sea_map_first(&ctx->custom_tracks->by_id); each; each = sea_map_next(each))
        sea_slice_stack_cut(each, 0, call->ts);
}

void sea_custom_tracks_cut(struct sea_ingest_ctx *ctx, int64_t ts)
{
    if (sea_map_count(&ctx->custom_tracks->by_id))
        sea_ingest_defer(ctx, &(struct sea_call){ .made_at = ts, .ts = ts }, cut);
}

static size_t held_bytes(const struct sea_ingest_ctx *ctx)
{
    size_t bytes = 0;
    for (struct sea_slice_stack *each = sea_map_first(&ctx->custom_tracks->by_id); each; each = sea_map_next(each))
        bytes += SEA_BYTES_PER_ENTRY + sea_track_depth(each->track) * sizeof(struct sea_frame);
    return bytes;
}

static void close_part(struct sea_ingest_ctx *ctx)
{
    cut(ctx, &(struct sea_call){ .ts = ctx->end_ts });
    for (struct sea_slice_stack *each = sea_map_first(&ctx->custom_tracks->by_id); each; each = sea_map_next(each))
        sea_track_close(each->track, ctx->end_ts);
    sea_map_clear(&ctx->custom_tracks->by_id);
}

const struct sea_ingest_part sea_custom_tracks_part = { sizeof(struct sea_custom_tracks_state), held_bytes,
                                                        close_part };
