/* rollup.h: each name's time together with that of its workers, which are the slices on other threads that have it or
 * something within it as their parent. Memory grows with the call paths and with the slices that have workers. */
#pragma once

#include "analysis/selection.h"
#include "base/map.h"

#define SEA_UNTAGGED "plain"
enum { SEA_MAX_IMPLEMENTATIONS = 32 }; /* the last stands for all further ones */

struct sea_rollup_row {
    const char *name;
    uint64_t count, skipped;
    uint64_t total;                                      /* on its own threads; recursion counts once, here and below */
    int64_t cpu;                                         /* of that, where it was measured */
    uint64_t workers;                                    /* on other threads */
    uint64_t by_implementation[SEA_MAX_IMPLEMENTATIONS]; /* adds up to total and workers */
    uint32_t open;                                       /* private */
};

/* Empty when zeroed. */
struct sea_rollup {
    struct sea_rollup_row **rows; /* an stb_ds array, the most time first */
    char **implementations;       /* an stb_ds array, SEA_UNTAGGED first */
    struct sea_map names;
};

int sea_roll_up(struct sea_reader *reader, const struct sea_selection *selection, struct sea_rollup *rollup,
                struct sea_error *error);
void sea_rollup_release(struct sea_rollup *rollup);
