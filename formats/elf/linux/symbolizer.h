/* symbolizer.h: the functions, files and lines at an offset in an ELF file.
 *
 * It parses the file in the calling process. The daemon calls it in seatrace-symbolize, which is confined; an importer
 * that reads its own user's files may call it directly. */
#pragma once

#include "formats/elf/description.h"

#include <stdbool.h>

/* Returns a descriptor for the debug file with this build id, or -1. */
typedef int sea_fetch_debug_file(const uint8_t *build_id, size_t bytes);

struct sea_symbolizer;

/* Takes `fd`. NULL unless it is an ELF file. A separate debug file is found by build id alone, under /usr/lib/debug and
 * then by `fetch`, which may be NULL: a path within the file would be a stranger's choice. Without
 * `reads_dwarf` it gives functions alone. */
struct sea_symbolizer *sea_symbolizer_open(int fd, bool reads_dwarf, sea_fetch_debug_file *fetch);
void sea_symbolizer_close(struct sea_symbolizer *symbolizer); /* accepts NULL */

/* The texts are valid until the next call. */
void sea_symbolizer_describe(struct sea_symbolizer *symbolizer, uint64_t offset, struct sea_code_description *out);
