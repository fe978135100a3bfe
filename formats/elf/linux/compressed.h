/* compressed.h: inflates a file's debug sections ahead of libdw, which would inflate all of them, with the slower zlib.
 * Nearly every stack passes through libc, whose debug file inflates to 10 MB. */
#pragma once

#include <libelf.h>

/* Returns an array of the buffers, to be freed after `elf`. A section that it cannot inflate is left to libdw. */
char **sea_inflate_debug_sections(Elf *elf);
