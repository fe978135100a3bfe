/* symbols.h: names for code addresses, on Linux found by a helper process while the session goes on. */
#pragma once

#include "storage/write/writer.h"

#include <uv.h>

struct sea_symbols;

struct sea_symbols *sea_symbols_new(uv_loop_t *loop, struct sea_writer *writer);

/* Returns the symbol at once, named MODULE+OFFSET until the helper knows better. The caller holds it. Borrows `fd`,
 * which may be -1. */
uint32_t sea_symbols_add(struct sea_symbols *symbols, int fd, const char *module, uint64_t offset);
/* Starts on what has been added. */
void sea_symbols_resolve(struct sea_symbols *symbols);
/* Frees it once all is resolved, and then calls `done`, perhaps before it returns. */
void sea_symbols_finish(struct sea_symbols *symbols, void (*done)(void *context), void *context);
