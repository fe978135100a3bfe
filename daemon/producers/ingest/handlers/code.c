/* Code addresses and call stacks, as the session's symbols. */
#include "daemon/producers/ingest/private.h"

#include <inttypes.h>
#include <stdio.h>

/* What a code or stack definition has become. */
struct sea_resolved {
    uint32_t id;
    uint32_t method; /* that was at the address when the process used it */
};

static struct sea_resolved *resolved(struct sea_ingest *ingest, uint32_t definition)
{
    return sea_map_find_or_add(&ingest->symbols, &definition, sizeof(definition), sizeof(struct sea_resolved));
}

void sea_ingest_place_code(struct sea_ingest *ingest, uint32_t code)
{
    const struct sea_code_definition *place = sea_ingest_defined(ingest, SEA_DEFINE_CODE, code);
    uint32_t method = place->module ? 0 : sea_jit_method_at(ingest, place->address);
    if (method)
        resolved(ingest, code)->method = method;
}

uint32_t sea_ingest_symbol(struct sea_ingest *ingest, uint32_t code)
{
    const struct sea_code_definition *place = sea_ingest_defined(ingest, SEA_DEFINE_CODE, code);
    if (!place)
        return 0;
    struct sea_resolved *symbol = resolved(ingest, code);
    if (symbol->id)
        return symbol->id;
    const char *module = sea_ingest_defined(ingest, SEA_DEFINE_MODULE, place->module);
    if (module)
        return symbol->id =
                   sea_symbols_add(ingest->sink->symbols, ingest->producer->module_fd(ingest->producer, place->module),
                                   module, place->file_offset);
    if (symbol->method)
        return symbol->id = sea_jit_symbol(ingest, symbol->method, place->address);
    char name[24];
    snprintf(name, sizeof(name), "0x%" PRIx64, place->address);
    return symbol->id = sea_writer_add_symbol(ingest->writer, &(struct sea_symbol){ name, .offset = place->address });
}

uint32_t sea_ingest_stack(struct sea_ingest *ingest, uint32_t stack)
{
    const uint32_t *frames = sea_ingest_defined(ingest, SEA_DEFINE_STACK, stack);
    if (!frames || !(ingest->sink->filter.groups & SEA_GROUP_BIT(SEA_GROUP_STACKS)))
        return 0;
    struct sea_resolved *known = resolved(ingest, stack);
    if (known->id)
        return known->id;
    uint32_t symbols[SEA_MAX_STACK_FRAMES];
    size_t count = SEA_MIN(sea_definition_at(&ingest->producer->definitions, stack)->bytes / sizeof(*frames),
                           SEA_MAX_STACK_FRAMES);
    for (size_t i = 0; i < count; i++)
        symbols[i] = sea_ingest_symbol(ingest, frames[i]);
    return known->id = count ? sea_writer_stack(ingest->writer, symbols, count) : 0;
}

void sea_ingest_add_stack(struct sea_ingest *ingest, int64_t event_id, uint32_t stack)
{
    uint32_t id = sea_ingest_stack(ingest, stack);
    if (id)
        sea_ingest_add_arg(ingest, event_id, "stack", (struct sea_value){ SEA_STACK, .bits = id });
}
