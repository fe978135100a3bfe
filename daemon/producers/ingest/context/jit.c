#include "daemon/producers/ingest/context/jit.h"

enum { SCALES = 33, MAX_LOOKED_AT = 256, BYTES_PER_METHOD = 320 };

struct method {
    uint64_t address;
    uint32_t size, definition, name, file, row;
    uint32_t family;         /* the program's number for the outermost method, with which it is unloaded */
    uint32_t next_in_family; /* older */
    uint32_t next_in_range[2];
    bool is_gone;
};

/* By the program's number. */
struct family {
    uint32_t latest, latest_member;
};

/* Code is indexed by the power of two above its size, in which it touches at most two aligned ranges. */
struct range {
    uint64_t scale, index;
};

struct sea_jit_state {
    struct method *methods;
    struct sea_map families, ranges;
};

static struct method *method_at(const struct sea_ingest_ctx *ctx, uint32_t number)
{
    return number ? &ctx->jit->methods[number - 1] : NULL;
}

static struct family *family_of(struct sea_ingest_ctx *ctx, uint32_t id)
{
    return sea_map_find_or_add(&ctx->jit->families, &id, sizeof(id), sizeof(struct family));
}

static void index_code(struct sea_ingest_ctx *ctx, uint32_t number)
{
    struct method *method = method_at(ctx, number);
    if (!method->size)
        return;
    uint64_t scale = 64 - (uint64_t)__builtin_clzll(method->size);
    uint64_t first = method->address >> scale, last = (method->address + method->size - 1) >> scale;
    for (uint64_t index = first; index <= last; index++) {
        uint32_t *newest = sea_map_find_or_add(&ctx->jit->ranges, &(struct range){ scale, index }, sizeof(struct range),
                                               sizeof(*newest));
        method->next_in_range[index % 2] = *newest;
        *newest = number;
    }
}

uint32_t sea_jit_method_at(struct sea_ingest_ctx *ctx, uint64_t address)
{
    uint32_t found = 0;
    for (uint64_t scale = 1; ctx->jit->methods && scale < SCALES; scale++) {
        const uint32_t *newest =
            sea_map_find(&ctx->jit->ranges, &(struct range){ scale, address >> scale }, sizeof(struct range));
        uint32_t number = newest ? *newest : 0;
        for (int looked_at = 0; number > found && looked_at < MAX_LOOKED_AT; looked_at++) {
            const struct method *method = method_at(ctx, number);
            if (!method->is_gone && address - method->address < method->size)
                found = number;
            number = method->next_in_range[(address >> scale) % 2];
        }
    }
    return found;
}

/* Ends a family's code: all of it, or what an update overwrites. */
static void end_code(struct sea_ingest_ctx *ctx, const struct sea_method_definition *step)
{
    bool is_update = step->step == SEA_METHOD_UPDATE;
    uint32_t *link = &family_of(ctx, step->method)->latest_member;
    for (int spared = 0; *link && spared < MAX_LOOKED_AT;) {
        struct method *method = method_at(ctx, *link);
        if (is_update && step->address - method->address >= method->size &&
            method->address - step->address >= step->size) {
            link = &method->next_in_family;
            spared++;
            continue;
        }
        method->is_gone = true;
        sea_writer_end_method(ctx->writer, method->row, sea_ingest_time(ctx, step->monotonic_ns));
        *link = method->next_in_family;
    }
}

void sea_jit_define(struct sea_ingest_ctx *ctx, uint32_t definition)
{
    const struct sea_method_definition *step = sea_ingest_defined(ctx, SEA_DEFINE_METHOD, definition);
    struct family *own = family_of(ctx, step->method);
    if (step->step == SEA_METHOD_UNLOAD && !own->latest)
        sea_ingest_diagnose(ctx, "unknown_id", 1);
    if (step->step >= SEA_METHOD_UPDATE)
        end_code(ctx, step);
    if (step->step >= SEA_METHOD_UNLOAD)
        return;

    const struct method *earlier = method_at(ctx, own->latest);
    const struct method *parent =
        step->step == SEA_METHOD_INLINE ? method_at(ctx, family_of(ctx, step->parent_method)->latest) : NULL;
    struct method method = {
        .address = step->address,
        .size = step->size,
        .definition = definition,
        .name = step->name || !earlier ? step->name : earlier->name,
        .file = step->file || !earlier ? step->file : earlier->file,
        .family = parent ? parent->family : step->method,
    };
    const struct sea_jit_method row = { ctx->owner.upid,
                                        step->method,
                                        step->parent_method,
                                        step->size,
                                        step->address,
                                        sea_ingest_time(ctx, step->monotonic_ns),
                                        sea_ingest_text(ctx, method.name),
                                        sea_ingest_text(ctx, method.file),
                                        sea_ingest_text(ctx, step->module_name) };
    method.row = sea_writer_add_method(ctx->writer, &row);
    if (ctx->sink->on_jit_method)
        ctx->sink->on_jit_method(ctx->sink->jit_context, ctx->owner.pid, &row);
    struct family *family = family_of(ctx, method.family);
    method.next_in_family = family->latest_member;
    arrput(ctx->jit->methods, method);
    own->latest = family->latest_member = (uint32_t)arrlenu(ctx->jit->methods);
    index_code(ctx, own->latest);
}

uint32_t sea_jit_symbol(struct sea_ingest_ctx *ctx, uint32_t method, uint64_t address)
{
    const struct method *code = method_at(ctx, method);
    const struct sea_method_definition *step = sea_ingest_defined(ctx, SEA_DEFINE_METHOD, code->definition);
    const struct sea_method_line *lines = (const struct sea_method_line *)(step + 1);
    size_t count =
        (sea_definition_at(&ctx->producer->definitions, code->definition)->bytes - sizeof(*step)) / sizeof(*lines);
    struct sea_symbol symbol = { sea_ingest_text(ctx, code->name), sea_ingest_text(ctx, code->file),
                                 sea_ingest_text(ctx, step->module_name), .offset = address - code->address };
    for (size_t i = 0; !symbol.line && i < count; i++)
        if (symbol.offset < lines[i].end_offset)
            symbol.line = lines[i].line;
    return sea_writer_add_symbol(ctx->writer, &symbol);
}

static size_t held_bytes(const struct sea_ingest_ctx *ctx)
{
    return SEA_MAX(arrlenu(ctx->jit->methods), sea_map_count(&ctx->jit->families)) * BYTES_PER_METHOD;
}

static void close_part(struct sea_ingest_ctx *ctx)
{
    arrfree(ctx->jit->methods);
    sea_map_clear(&ctx->jit->families);
    sea_map_clear(&ctx->jit->ranges);
}

const struct sea_ingest_part sea_jit_part = { sizeof(struct sea_jit_state), held_bytes, close_part };
