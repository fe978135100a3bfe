/* by_offset.h: the name of an address whose function is not known. */
#pragma once

#include "storage/write/writer.h"

/* Adds a symbol named MODULE+OFFSET. */
uint32_t sea_symbol_by_offset(struct sea_writer *writer, const char *module, uint64_t offset);
