/* expression.h: the DWARF expressions that call frame information uses. */
#pragma once

#include "formats/elf/linux/thread_state.h"

#include <elfutils/libdw.h>

/* False for an operation that is not known, or for memory outside the copy of the stack. */
bool sea_evaluate(const Dwarf_Op *ops, size_t count, const struct sea_thread_state *state, uint64_t cfa,
                  uint64_t *result);
