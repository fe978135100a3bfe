/* On Windows no module's file is read, so an address keeps the name of its module and its offset in the image. */
#include "daemon/symbols/symbols.h"

#include "base/memory.h"
#include "daemon/symbols/by_offset.h"

struct sea_symbols {
    struct sea_writer *writer;
};

struct sea_symbols *sea_symbols_new(uv_loop_t *loop, struct sea_writer *writer)
{
    (void)loop;
    struct sea_symbols *symbols = SEA_NEW(struct sea_symbols);
    symbols->writer = writer;
    return symbols;
}

uint32_t sea_symbols_add(struct sea_symbols *symbols, int fd, const char *module, uint64_t offset)
{
    (void)fd;
    return sea_symbol_by_offset(symbols->writer, module, offset);
}

void sea_symbols_resolve(struct sea_symbols *symbols)
{
    (void)symbols;
}

void sea_symbols_finish(struct sea_symbols *symbols, void (*done)(void *context), void *context)
{
    free(symbols);
    done(context);
}
