/* selection.h: --include and --exclude for compiled functions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* With globs, the first question about a module waits for seatrace-select to read its file. What is
 * known of libraries holds until the count of `unloads` changes. */
bool sea_is_selected(const void *function, uint32_t unloads);
