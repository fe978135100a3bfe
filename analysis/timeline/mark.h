/* mark.h: what a timeline draws. Time is cut into cells of 2^shift ns. An event that is a cell long or more is a mark
 * of its own, and the shorter ones that begin in one cell of one row are one mark, so nothing is ever left out. */
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "storage/format/chunk.h"

enum sea_mark_shape {
    SEA_SHAPE_NESTED, /* the row is its depth */
    SEA_SHAPE_ASYNC,  /* the row is the first in which it overlaps nothing */
    SEA_SHAPE_INSTANT,
    SEA_SHAPE_COUNTER,
    SEA_SHAPE_RUN,    /* a thread's turn on a CPU; the label is the thread's kernel track */
    SEA_SHAPE_STATE,  /* of a thread; the label is the state */
    SEA_SHAPE_UNREAD, /* events that have no summary yet */
    SEA_SHAPE_DAMAGED,
    SEA_SHAPE_FRAME, /* a function that successive samples had at one depth, which is the row; the label is a symbol */
    SEA_SHAPE_COUNT,
};

/* What lies deeper, or overlaps more, is merged into the last row. */
enum { SEA_MAX_DEPTH_ROWS = 256, SEA_MAX_ASYNC_ROWS = 64, SEA_MAX_SHIFT = 61 };

/* A CPU is drawn like a track, with this plus its number as the id. */
enum { SEA_FIRST_CPU_TRACK = SEA_MAX_TRACKS };

enum { SEA_NOT_FINITE = 1 };

struct sea_mark {
    int64_t ts, end_ts;
    uint64_t count;
    /* Of the longest event that it stands for; of a counter, the latest. */
    int64_t id, longest;
    uint32_t label;
    uint32_t track;
    uint16_t row;
    uint8_t shape, incomplete; /* of a counter, SEA_NOT_FINITE if any of its values is */
    double low, high, last;    /* of a counter; the first two leave out what is not finite, and are NaN if all is */
};

typedef void sea_mark_sink(void *context, const struct sea_mark *mark);

int sea_compare_ids(const void *first, const void *second); /* of uint32_t, for qsort() */

static inline bool sea_ids_hold(const uint32_t *sorted, uint32_t id)
{
    return sorted && bsearch(&id, sorted, arrlenu(sorted), sizeof(id), sea_compare_ids);
}

void sea_mark_merge(struct sea_mark *into, const struct sea_mark *mark);

/* Merges marks, or events, that come roughly in the order of time. Any other order only merges fewer. */
struct sea_reducer {
    int shift;
    sea_mark_sink *sink;
    void *context;
    const uint32_t
        *labels; /* a sorted stb_ds array; unless it is NULL, a batch gives only slices and instants with these */
    /* Zero at first. */
    struct sea_map groups;
    struct sea_mark_group *recent[SEA_SHAPE_COUNT];
};
void sea_reducer_add(void *reducer, const struct sea_mark *mark);
/* Slices that lack an end at `open_ts` or later are still running, and get the end SEA_MAX_TIME. */
void sea_reducer_add_batch(struct sea_reducer *reducer, const struct sea_batch *batch, int64_t open_ts);
/* Hands on what it still holds, and frees it. */
void sea_reducer_finish(struct sea_reducer *reducer);

/* Marks at about a dozen bytes each. Empty when zeroed. */
struct sea_packed_marks {
    uint8_t *bytes; /* an stb_ds array */
    int64_t last_ts, last_id;
    uint32_t last_track;
};
void sea_marks_pack(void *packed, const struct sea_mark *mark);
/* Only for bytes that sea_marks_pack() made. */
void sea_marks_unpack(struct sea_bytes bytes, sea_mark_sink *sink, void *context);
