/* enclosing.h: the slices that a thread was in at a given time. Samples do not store theirs, as they reach the writer
 * apart from the slices, and later. Quickest for one thread's times in order. */
#pragma once

#include "storage/read/reader.h"

struct sea_enclosing_slice {
    int64_t id, ts, end_ts;
    uint32_t label;
    ptrdiff_t outer; /* private */
};

struct sea_slice_finder;
struct sea_slice_finder *sea_slice_finder_new(struct sea_reader *reader);
void sea_slice_finder_free(struct sea_slice_finder *finder); /* accepts NULL */

/* Gives the innermost slice, or NULL. It lasts until the next call. A slice holds its begin, but not its end. */
int sea_find_slice(struct sea_slice_finder *finder, uint32_t utid, int64_t ts, const struct sea_enclosing_slice **slice,
                   struct sea_error *error);
/* The slice around one that was just found, or NULL. */
const struct sea_enclosing_slice *sea_slice_around(const struct sea_slice_finder *finder,
                                                   const struct sea_enclosing_slice *slice);
