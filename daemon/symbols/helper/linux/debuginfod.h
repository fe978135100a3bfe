/* debuginfod.h: debug files from the servers in DEBUGINFOD_URLS. A child process downloads them, as it needs the user's
 * cache folder, which the confined helper cannot write. The child gets build ids and parses no file. */
#pragma once

#include "formats/elf/linux/symbolizer.h"

/* Call it before the helper is confined. Does nothing unless the variable is set. */
void sea_debuginfod_start(void);
sea_fetch_debug_file sea_debuginfod_fetch;
/* Whether a fetch since the last call was given up for being slow. */
bool sea_debuginfod_has_given_up(void);
