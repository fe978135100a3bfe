/* track_private.h: what track.c shares with track_events.c and commit.c, with fold.c, which keeps small and deep tasks
 * out of a chunk, and with a policy, which reads a chunk as it closes. */
#pragma once

#include "storage/format/own_varint.h"
#include "storage/write/label_classes.h"
#include "storage/write/track.h"
#include "storage/write/writer_private.h"

struct sea_growing_column {
    uint8_t *bytes;
    size_t size, capacity;
};

/* The part of an open chunk that the tail has. */
struct sea_saved_part {
    int64_t next_id, last_ts;
    size_t depth;
    size_t bytes; /* 0 if the tail has none */
    size_t sizes[SEA_COLUMN_COUNT];
};

struct sea_track {
    struct sea_writer *writer;
    uint32_t id;
    int64_t next_id;
    struct sea_frame *stack;
    size_t depth, stack_capacity;
    struct sea_fold *fold;
    bool is_watched;             /* by the policy, as it may hold slices */
    struct sea_watched *watched; /* the policy's: the slices that were open when it last read a chunk */

    /* The open chunk. */
    bool is_dirty;
    struct sea_track *prev, *next;
    struct sea_chunk_header header;
    struct sea_growing_column columns[SEA_COLUMN_COUNT];
    size_t floor;
    int64_t last_ts, min_ts, max_ts, last_noted_id;
    int64_t last_weight, last_stack; /* of samples */
    unsigned types;
    struct sea_span *spans; /* one for each duration */
    struct sea_saved_part saved;
};

enum { SEA_DETAIL_BYTES = 4 * SEA_MAX_VARINT }; /* the most for one event */

enum { SEA_SMALL_COLUMN_BYTES = 512 }; /* grows faster, as with thousands of busy tracks each move misses the cache */

static inline uint8_t *sea_column_reserve(struct sea_growing_column *column, size_t bytes)
{
    if (column->capacity - column->size < bytes) {
        column->capacity =
            SEA_MAX((column->capacity < SEA_SMALL_COLUMN_BYTES ? 4 : 2) * column->capacity, column->size + bytes);
        column->bytes = sea_realloc(column->bytes, column->capacity);
    }
    return column->bytes + column->size;
}

static inline void sea_column_advance(struct sea_growing_column *column, const uint8_t *end)
{
    column->size = (size_t)(end - column->bytes);
}

static inline uint64_t *sea_track_duration_at(const struct sea_track *track, size_t index)
{
    return (uint64_t *)track->columns[SEA_DURATIONS].bytes + index;
}

/* track.c. Keeps the chunk within the format's limits, whatever is written between two trims. */
void sea_track_make_room(struct sea_track *track, size_t events, size_t bytes);
size_t sea_track_open_bytes(const struct sea_track *track);
/* The open chunk, whose columns are borrowed. */
struct sea_chunk_row sea_track_chunk_row(const struct sea_track *track, struct sea_bytes columns[SEA_COLUMN_COUNT]);
/* A busy track keeps its buffers for the next chunk, and stays dirty. */
void sea_track_close_chunk(struct sea_track *track, bool keeps_buffers);
void sea_writer_end_crossing(struct sea_writer *writer, int64_t id, int64_t ts, int64_t end_ts, unsigned incomplete);
/* As their namesakes in track.h, but straight into the chunk. */
struct sea_track_cursor sea_track_take_chunk_cursor(struct sea_track *track, size_t events, int64_t first_ts);
int64_t sea_track_write_begin(struct sea_track *track, int64_t ts, uint32_t label, unsigned incomplete);
void sea_track_write_end(struct sea_track *track, int64_t ts, unsigned incomplete);

/* fold.c. A task is held back until it is known to stay. Until then it has a draft id, which is negative. */
struct sea_folding {
    int64_t min_ns;                 /* or 0 */
    uint32_t max_depth;             /* or 0 */
    struct sea_class_page *is_task; /* no other slice folds */
    struct sea_draft *draft;        /* scratch space for all tracks, which the owner frees */
};
/* Borrows `folding`, and `folded`, where it counts the events that it holds back or has folded. */
struct sea_fold *sea_fold_new(struct sea_track *track, struct sea_folding *folding, uint64_t *folded);
void sea_folds_commit(struct sea_writer *writer, int64_t ts);
/* Calls sea_recent_names_hold() for what is held back. */
void sea_folds_hold_names(struct sea_writer *writer);
void sea_fold_close(struct sea_fold *fold);
uint32_t sea_fold_depth(const struct sea_fold *fold);
const struct sea_frame *sea_fold_top(const struct sea_fold *fold);
int64_t sea_fold_begin(struct sea_fold *fold, int64_t ts, uint32_t label, unsigned incomplete);
void sea_fold_end(struct sea_fold *fold, int64_t ts, unsigned incomplete);
/* Writes the begins of the tasks that are long enough by `ts`. */
void sea_fold_ripen(struct sea_fold *fold, int64_t ts);
void sea_fold_add_annotation(struct sea_writer *writer, int64_t draft_id, const struct sea_annotation *annotation);
struct sea_track_cursor sea_fold_take_cursor(struct sea_fold *fold, size_t events);
void sea_fold_put_cursor(struct sea_fold *fold, const struct sea_track_cursor *cursor);
