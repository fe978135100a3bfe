/* debug_info.h: lines and inlined functions from DWARF, with an index that is built one unit at a time. */
#pragma once

#include "formats/elf/description.h"

#include <elfutils/libdw.h>

struct sea_debug_info;

/* Borrows `dwarf`. */
struct sea_debug_info *sea_debug_info_new(Dwarf *dwarf);
void sea_debug_info_free(struct sea_debug_info *info); /* accepts NULL */

/* Fills `places` as a sea_code_description has them, but with mangled names. Returns how many, at least 1. */
size_t sea_debug_info_describe(struct sea_debug_info *info, uint64_t address,
                               struct sea_source_place places[SEA_MAX_INLINE_DEPTH]);
