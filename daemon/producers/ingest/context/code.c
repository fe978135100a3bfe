#include "daemon/producers/ingest/context/code.h"

#include "storage/write/recent_names.h"

#include <inttypes.h>
#include <stdio.h>

/* What a code or stack definition has become. */
struct resolved {
    uint32_t id;
    uint32_t method;     /* that was at the address when the process used it */
    uint32_t generation; /* of the writer, in which a stack's id holds */
};

struct sea_code_state {
    struct sea_map resolved;
};

static struct resolved *resolved(struct sea_ingest_ctx *ctx, uint32_t definition)
{
    return sea_map_find_or_add(&ctx->code->resolved, &definition, sizeof(definition), sizeof(struct resolved));
}

void sea_ingest_place_code(struct sea_ingest_ctx *ctx, uint32_t code)
{
    const struct sea_code_definition *place = sea_ingest_defined(ctx, SEA_DEFINE_CODE, code);
    uint32_t method = place->module ? 0 : sea_jit_method_at(ctx, place->address);
    if (method)
        resolved(ctx, code)->method = method;
}

uint32_t sea_ingest_symbol(struct sea_ingest_ctx *ctx, uint32_t code)
{
    const struct sea_code_definition *place = sea_ingest_defined(ctx, SEA_DEFINE_CODE, code);
    if (!place)
        return 0;
    struct resolved *symbol = resolved(ctx, code);
    if (symbol->id)
        return symbol->id;
    const char *module = sea_ingest_defined(ctx, SEA_DEFINE_MODULE, place->module);
    if (module)
        return symbol->id = sea_symbols_add(ctx->sink->symbols, ctx->producer->module_fd(ctx->producer, place->module),
                                            module, place->file_offset);
    if (symbol->method)
        return symbol->id = sea_jit_symbol(ctx, symbol->method, place->address);
    char name[24];
    snprintf(name, sizeof(name), "0x%" PRIx64, place->address);
    return symbol->id = sea_writer_add_symbol(ctx->writer, &(struct sea_symbol){ name, .offset = place->address });
}

uint32_t sea_ingest_stack(struct sea_ingest_ctx *ctx, uint32_t stack)
{
    const uint32_t *frames = sea_ingest_defined(ctx, SEA_DEFINE_STACK, stack);
    if (!frames || !sea_ingest_wants_group(ctx, SEA_GROUP_STACKS))
        return 0;
    struct resolved *known = resolved(ctx, stack);
    if (known->id && known->generation == sea_writer_generation(ctx->writer))
        return known->id;
    known->generation = sea_writer_generation(ctx->writer);
    uint32_t symbols[SEA_MAX_STACK_FRAMES];
    size_t count =
        SEA_MIN(sea_definition_at(&ctx->producer->definitions, stack)->bytes / sizeof(*frames), SEA_MAX_STACK_FRAMES);
    for (size_t i = 0; i < count; i++)
        symbols[i] = sea_ingest_symbol(ctx, frames[i]);
    return known->id = count ? sea_writer_recent_stack(ctx->writer, symbols, count) : 0;
}

static size_t held_bytes(const struct sea_ingest_ctx *ctx)
{
    return sea_map_count(&ctx->code->resolved) * SEA_BYTES_PER_ENTRY;
}

static void close_part(struct sea_ingest_ctx *ctx)
{
    for (const struct resolved *each = sea_map_first(&ctx->code->resolved); each; each = sea_map_next(each))
        if (sea_ingest_defined(ctx, SEA_DEFINE_CODE, *(const uint32_t *)sea_map_key(each)))
            sea_writer_release_symbol(ctx->writer, each->id);
    sea_map_clear(&ctx->code->resolved);
}

const struct sea_ingest_part sea_code_part = { sizeof(struct sea_code_state), held_bytes, close_part };
