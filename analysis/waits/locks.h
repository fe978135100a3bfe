/* locks.h: the waits for each lock. */
#pragma once

#include "analysis/distribution.h"
#include "analysis/selection.h"

struct sea_lock {
    uint32_t upid, label;
    uint64_t address;
    uint64_t acquisitions, waits, unfinished;
    uint64_t contended; /* waits during which another thread released it */
    uint32_t threads;   /* that waited */
    int64_t total;      /* of the waits, within the window */
    struct sea_distribution durations;
    int64_t longest_contended, release_id; /* that wait, and the release which ended it */
};

/* An stb_ds array of the locks that were waited for, the longest total first. */
int sea_find_locks(struct sea_reader *reader, const struct sea_selection *selection, struct sea_lock **out,
                   struct sea_error *error);
void sea_locks_free(struct sea_lock *locks);
