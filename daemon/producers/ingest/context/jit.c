#include "daemon/producers/ingest/context/jit.h"

enum { FIRST_SCALE = 8, SCALES = 33, MAX_LOOKED_AT = 256, MAX_RANGES = 4096, BYTES_PER_METHOD = 320 };

/* One notice's code. An inlined method or an update belongs to the loaded code that it lies in. */
struct method {
    uint64_t address;
    uint32_t size, definition, name, file, module, row;
    uint32_t id, parent_id; /* the program's numbers */
    uint32_t next_with_id;  /* older */
    uint32_t next_in_range[2];
    enum sea_method_step step;
    bool is_gone;
};

/* Code is indexed by the power of two above its size, in which it touches at most two aligned ranges. */
struct range {
    uint64_t scale, index;
};

struct sea_jit_state {
    struct method *methods;
    struct sea_map latest_by_id, ranges;
    uint64_t scales; /* a bit for each that is in use */
};

static struct method *method_at(const struct sea_ingest_ctx *ctx, uint32_t number)
{
    return number ? &ctx->jit->methods[number - 1] : NULL;
}

static void index_code(struct sea_ingest_ctx *ctx, uint32_t number)
{
    struct method *method = method_at(ctx, number);
    if (!method->size)
        return;
    uint64_t scale = SEA_MAX(64 - (uint64_t)__builtin_clzll(method->size), FIRST_SCALE);
    uint64_t first = method->address >> scale, last = (method->address + method->size - 1) >> scale;
    ctx->jit->scales |= UINT64_C(1) << scale;
    for (uint64_t index = first; index <= last; index++) {
        uint32_t *newest = sea_map_find_or_add(&ctx->jit->ranges, &(struct range){ scale, index }, sizeof(struct range),
                                               sizeof(*newest));
        method->next_in_range[index % 2] = *newest;
        *newest = number;
    }
}

/* The live code that overlaps those bytes, as an stb_ds array that may name some twice. */
static struct method **overlapping(struct sea_ingest_ctx *ctx, uint64_t address, uint32_t size)
{
    struct method **found = NULL;
    for (uint64_t scale = FIRST_SCALE; size && scale < SCALES; scale++) {
        uint64_t first = address >> scale, last = SEA_MIN((address + size - 1) >> scale, first + MAX_RANGES);
        for (uint64_t index = first; (ctx->jit->scales >> scale & 1) && index <= last; index++) {
            uint32_t *link = sea_map_find(&ctx->jit->ranges, &(struct range){ scale, index }, sizeof(struct range));
            for (int looked_at = 0; link && *link && looked_at < MAX_LOOKED_AT;) {
                struct method *method = method_at(ctx, *link);
                if (method->is_gone) {
                    *link = method->next_in_range[index % 2];
                    continue;
                }
                if (address - method->address < method->size || method->address - address < size)
                    arrput(found, method);
                link = &method->next_in_range[index % 2];
                looked_at++;
            }
        }
    }
    return found;
}

/* Inlined methods may be reported in any order, so the smallest is taken for the innermost. */
static bool is_within(const struct method *method, const struct method *other)
{
    if ((method->step == SEA_METHOD_INLINE) != (other->step == SEA_METHOD_INLINE))
        return method->step == SEA_METHOD_INLINE;
    if (method->step == SEA_METHOD_INLINE && method->size != other->size)
        return method->size < other->size;
    return method->parent_id == other->id || (other->parent_id != method->id && method > other);
}

uint32_t sea_jit_method_at(struct sea_ingest_ctx *ctx, uint64_t address)
{
    struct method **found = overlapping(ctx, address, 1);
    const struct method *innermost = NULL;
    SEA_EACH(method, found)
        if (!innermost || is_within(*method, innermost))
            innermost = *method;
    arrfree(found);
    return innermost ? (uint32_t)(innermost - ctx->jit->methods) + 1 : 0;
}

static void end_one(struct sea_ingest_ctx *ctx, struct method *method, int64_t ts)
{
    if (!method->is_gone)
        sea_writer_end_method(ctx->writer, method->row, ts);
    method->is_gone = true;
}

/* Ends the code that lies wholly in those bytes. */
static void end_within(struct sea_ingest_ctx *ctx, uint64_t address, uint32_t size, int64_t ts)
{
    struct method **found = overlapping(ctx, address, size);
    SEA_EACH(method, found)
        if ((*method)->address >= address && (*method)->address - address + (*method)->size <= size)
            end_one(ctx, *method, ts);
    arrfree(found);
}

static void end_with_parts(struct sea_ingest_ctx *ctx, struct method *method, int64_t ts)
{
    if (!method->is_gone && method->step == SEA_METHOD_LOAD)
        end_within(ctx, method->address, method->size, ts);
    end_one(ctx, method, ts);
}

/* A load ends all of each method that it touches. An update leaves the rest of its own method alone. */
static void overwrite(struct sea_ingest_ctx *ctx, const struct sea_method_definition *step, int64_t ts)
{
    struct method **found = overlapping(ctx, step->address, step->size);
    bool is_update = step->step == SEA_METHOD_UPDATE;
    SEA_EACH(method, found)
        if (is_update ? (*method)->id != step->method : (*method)->step != SEA_METHOD_INLINE)
            end_with_parts(ctx, *method, ts);
    arrfree(found);
    if (is_update)
        end_within(ctx, step->address, step->size, ts);
}

static void unload(struct sea_ingest_ctx *ctx, struct method *method, int64_t ts)
{
    for (uint32_t next; method; method = method_at(ctx, next)) {
        next = method->next_with_id;
        method->next_with_id = 0;
        if (!method->is_gone && method->step == SEA_METHOD_UPDATE) /* it may have taken the loaded code's place */
            end_within(ctx, method->address, method->size, ts);
        end_with_parts(ctx, method, ts);
    }
}

void sea_jit_define(struct sea_ingest_ctx *ctx, uint32_t definition)
{
    const struct sea_method_definition *step = sea_ingest_defined(ctx, SEA_DEFINE_METHOD, definition);
    int64_t ts = sea_ingest_time(ctx, step->monotonic_ns);
    uint32_t *latest =
        sea_map_find_or_add(&ctx->jit->latest_by_id, &step->method, sizeof(step->method), sizeof(*latest));
    struct method *earlier = method_at(ctx, *latest);
    if (step->step >= SEA_METHOD_UPDATE && !earlier)
        sea_ingest_diagnose(ctx, "unknown_id", 1);
    if (step->step == SEA_METHOD_UNLOAD)
        unload(ctx, earlier, ts);
    if (step->step >= SEA_METHOD_UNLOAD)
        return;

    /* All code with one id has the names that came first. */
    bool is_part = earlier && !earlier->is_gone;
    struct method method = {
        .address = step->address,
        .size = step->size,
        .definition = definition,
        .name = earlier && (!step->name || (is_part && earlier->name)) ? earlier->name : step->name,
        .file = earlier && !step->file ? earlier->file : step->file,
        .module = is_part ? earlier->module : step->module_name,
        .id = step->method,
        .parent_id = step->parent_method,
        .next_with_id = *latest,
        .step = (enum sea_method_step)step->step,
    };
    if (step->step != SEA_METHOD_INLINE)
        overwrite(ctx, step, ts);
    const struct sea_jit_method row = { ctx->owner.upid,
                                        step->method,
                                        step->parent_method,
                                        step->size,
                                        step->address,
                                        ts,
                                        sea_ingest_text(ctx, method.name),
                                        sea_ingest_text(ctx, method.file),
                                        sea_ingest_text(ctx, method.module) };
    method.row = sea_writer_add_method(ctx->writer, &row);
    if (ctx->sink->on_jit_method)
        ctx->sink->on_jit_method(ctx->sink->jit_context, ctx->owner.pid, &row);
    arrput(ctx->jit->methods, method);
    *latest = (uint32_t)arrlenu(ctx->jit->methods);
    index_code(ctx, *latest);
}

uint32_t sea_jit_symbol(struct sea_ingest_ctx *ctx, uint32_t method, uint64_t address)
{
    const struct method *code = method_at(ctx, method);
    const struct sea_method_definition *step = sea_ingest_defined(ctx, SEA_DEFINE_METHOD, code->definition);
    const struct sea_method_line *lines = (const struct sea_method_line *)(step + 1);
    size_t count =
        (sea_definition_at(&ctx->producer->definitions, code->definition)->bytes - sizeof(*step)) / sizeof(*lines);
    struct sea_symbol symbol = { sea_ingest_text(ctx, code->name), sea_ingest_text(ctx, code->file),
                                 sea_ingest_text(ctx, code->module), .offset = address - code->address };
    for (size_t i = 0; !symbol.line && i < count; i++)
        if (symbol.offset < lines[i].end_offset)
            symbol.line = lines[i].line;
    return sea_writer_add_symbol(ctx->writer, &symbol);
}

static size_t held_bytes(const struct sea_ingest_ctx *ctx)
{
    return SEA_MAX(arrlenu(ctx->jit->methods), sea_map_count(&ctx->jit->latest_by_id)) * BYTES_PER_METHOD;
}

static void close_part(struct sea_ingest_ctx *ctx)
{
    arrfree(ctx->jit->methods);
    sea_map_clear(&ctx->jit->latest_by_id);
    sea_map_clear(&ctx->jit->ranges);
}

const struct sea_ingest_part sea_jit_part = { sizeof(struct sea_jit_state), held_bytes, close_part };
