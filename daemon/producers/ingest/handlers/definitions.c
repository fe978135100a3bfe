#include "daemon/producers/ingest/handlers/definitions.h"

static void add_fact(struct sea_ingest_ctx *ctx, const struct sea_definition *definition)
{
    const struct sea_fact_definition *fact = (const void *)(definition + 1);
    const char *key = sea_ingest_text(ctx, fact->key ? fact->key : fact->attribute);
    if (!key || !sea_ingest_wants_group(ctx, SEA_GROUP_METADATA))
        return;
    uint32_t label = sea_ingest_label(ctx, sea_label(0, fact->attribute), fact->key ? SEA_KIND_METADATA : SEA_KIND_RUN);
    uint32_t bytes = SEA_MIN(definition->bytes - (uint32_t)sizeof(*fact), (uint32_t)SEA_MAX_TEXT_BYTES);
    sea_ingest_add_arg(ctx, sea_track_instant(sea_ingest_own_slice_stack(ctx)->track, ctx->accounted_ts, label), key,
                       sea_wire_value(fact->variant, fact->value, fact + 1, bytes));
}

static void add_counter_fact(struct sea_ingest_ctx *ctx, const struct sea_counter_fact_definition *fact)
{
    const struct sea_counter_definition *counter = sea_ingest_defined(ctx, SEA_DEFINE_COUNTER, fact->counter);
    if (!counter || !sea_ingest_text(ctx, fact->key) || !sea_ingest_wants(ctx, SEA_GROUP_COUNTER, counter->domain))
        return;
    uint32_t label = sea_ingest_label(ctx, sea_label(counter->domain, fact->counter), SEA_KIND_COUNTER);
    int64_t id = sea_track_instant(sea_ingest_own_slice_stack(ctx)->track, ctx->accounted_ts, label);
    sea_ingest_add_arg(ctx, id, sea_ingest_text(ctx, fact->key),
                       fact->text ? sea_text(sea_ingest_text(ctx, fact->text))
                                  : (struct sea_value){ SEA_UINT, .bits = fact->number });
}

static void add_muted(struct sea_ingest_ctx *ctx, const struct sea_muted_definition *muted)
{
    if (!sea_ingest_wants(ctx, SEA_GROUP_TASK, muted->domain))
        return;
    sea_track_instant(sea_ingest_own_slice_stack(ctx)->track, ctx->accounted_ts,
                      sea_ingest_label(ctx, sea_label(muted->domain, muted->name), SEA_KIND_MUTED));
    sea_ingest_diagnose(ctx, "muted_function", 1);
}

void sea_ingest_take_definitions(struct sea_ingest_ctx *ctx)
{
    const struct sea_definitions *definitions = &ctx->producer->definitions;
    sea_ingest_renew_labels(ctx);
    for (uint32_t id = (uint32_t)arrlenu(ctx->wanted_domains); id <= sea_domain_count(definitions); id++) {
        arrput(ctx->wanted_domains,
               sea_filter_wants_domain(&ctx->sink->filter, sea_ingest_defined(ctx, SEA_DEFINE_DOMAIN, id)));
        if (id && (sea_domain_at(definitions, id)->flags & SEA_DEFINITION_CUT))
            sea_ingest_diagnose(ctx, "cut_name", 1);
    }
    size_t known = arrlenu(ctx->task_names), more = sea_definition_count(definitions) + 1 - known;
    if (!more)
        return;
    memset(arraddnptr(ctx->task_names, more), 0, more * sizeof(*ctx->task_names));
    for (uint32_t id = (uint32_t)SEA_MAX(known, 1) - 1; (id = sea_notable_definition_after(definitions, id));) {
        const struct sea_definition *definition = sea_definition_at(definitions, id);
        if (definition->flags & SEA_DEFINITION_CUT)
            sea_ingest_diagnose(ctx, "cut_name", 1);
        if (definition->kind == SEA_DEFINE_COUNTER_FACT)
            add_counter_fact(ctx, (const void *)(definition + 1));
        else if (definition->kind == SEA_DEFINE_FACT)
            add_fact(ctx, definition);
        else if (definition->kind == SEA_DEFINE_MUTED)
            add_muted(ctx, (const void *)(definition + 1));
        else if (definition->kind == SEA_DEFINE_METHOD)
            sea_jit_define(ctx, id);
        else if (definition->kind == SEA_DEFINE_CODE)
            sea_ingest_place_code(ctx, id);
    }
}
