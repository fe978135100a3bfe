/* Code addresses and call stacks, as the session's symbols. */
#include "daemon/ingest/private.h"

#include <inttypes.h>
#include <stdio.h>

/* What a code or stack definition has become. */
struct sea_resolved {
    uint32_t id;
    uint32_t method; /* that was at the address when the process used it */
};

static struct sea_resolved *resolved(struct sea_tap *tap, uint32_t definition)
{
    return sea_map_find_or_add(&tap->symbols, &definition, sizeof(definition), sizeof(struct sea_resolved));
}

void sea_tap_place_code(struct sea_tap *tap, uint32_t id)
{
    const struct sea_code_definition *code = sea_tap_defined(tap, SEA_DEFINE_CODE, id);
    uint32_t method = code->module ? 0 : sea_jit_method_at(tap, code->address);
    if (method)
        resolved(tap, id)->method = method;
}

uint32_t sea_tap_symbol(struct sea_tap *tap, uint32_t id)
{
    const struct sea_code_definition *code = sea_tap_defined(tap, SEA_DEFINE_CODE, id);
    if (!code)
        return 0;
    struct sea_resolved *symbol = resolved(tap, id);
    if (symbol->id)
        return symbol->id;
    const char *module = sea_tap_defined(tap, SEA_DEFINE_MODULE, code->module);
    if (module)
        return symbol->id = sea_symbols_add(tap->sink->symbols, tap->source->module_fd(tap->source, code->module),
                                            module, code->file_offset);
    if (symbol->method)
        return symbol->id = sea_jit_symbol(tap, symbol->method, code->address);
    char name[24];
    snprintf(name, sizeof(name), "0x%" PRIx64, code->address);
    return symbol->id = sea_writer_add_symbol(tap->writer, &(struct sea_symbol){ name, .offset = code->address });
}

uint32_t sea_tap_stack(struct sea_tap *tap, uint32_t id)
{
    const uint32_t *frames = sea_tap_defined(tap, SEA_DEFINE_STACK, id);
    if (!frames || !(tap->sink->filter.groups & SEA_GROUP_BIT(SEA_GROUP_STACKS)))
        return 0;
    struct sea_resolved *stack = resolved(tap, id);
    if (stack->id)
        return stack->id;
    uint32_t symbols[SEA_MAX_STACK_FRAMES];
    size_t count =
        SEA_MIN(sea_definition_at(&tap->source->definitions, id)->bytes / sizeof(*frames), SEA_MAX_STACK_FRAMES);
    for (size_t i = 0; i < count; i++)
        symbols[i] = sea_tap_symbol(tap, frames[i]);
    return stack->id = count ? sea_writer_stack(tap->writer, symbols, count) : 0;
}
