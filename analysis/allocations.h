/* allocations.h: what was allocated where, and what of it was never freed. Memory grows with the live blocks. */
#pragma once

#include "analysis/selection.h"

struct sea_allocation_site {
    uint32_t upid, allocator_label, task_label /* or 0 */, stack /* or 0 */;
    int64_t count, bytes, largest;
    int64_t unfreed_count, unfreed_bytes; /* by the session's end, whatever the window */
};

/* An stb_ds array. The selection's names are those of the enclosing tasks, and its domains those of the allocators.
 * For leaks, stacks tell sites apart too, and the most unfreed bytes come first; otherwise the most bytes. */
int sea_find_allocations(struct sea_reader *reader, const struct sea_selection *selection, bool leaks_only,
                         struct sea_allocation_site **out, struct sea_error *error);

/* "inner < outer < ...", or NULL for none. The caller frees it. */
char *sea_stack_text(struct sea_reader *reader, uint32_t stack);
