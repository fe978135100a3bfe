/* track.h: writes one track's events. They may come out of time order. Each function that adds one returns its id. */
#pragma once

#include "storage/write/writer.h"

struct sea_track;

/* `id` is from sea_writer_add_track(), and in a session with a policy from its last call. */
struct sea_track *sea_track_open(struct sea_writer *writer, uint32_t id);
/* Slices that are still open end at `ts`, unfinished. Spans may outlive their track. */
void sea_track_close(struct sea_track *track, int64_t ts);
uint32_t sea_track_id(const struct sea_track *track);

/* Nested slices. `incomplete` is SEA_NO_BEGIN or 0 for a begin, and SEA_NO_END or 0 for an end. */
int64_t sea_track_begin(struct sea_track *track, int64_t ts, uint32_t label, unsigned incomplete);
void sea_track_end(struct sea_track *track, int64_t ts, unsigned incomplete);

/* In a session that folds, a task's id is negative until the task is known to stay. Annotations may be added to it
 * while it is open. For any other use, this makes it stay and gives its lasting id; or 0 if it has ended. Takes any id.
 */
int64_t sea_writer_keep_task(struct sea_writer *writer, int64_t id);

struct sea_frame {
    int64_t id, ts;
    uint32_t label, incomplete;
};
uint32_t sea_track_depth(const struct sea_track *track);
/* The innermost open slice, or NULL. */
const struct sea_frame *sea_track_top(const struct sea_track *track);

int64_t sea_track_instant(struct sea_track *track, int64_t ts, uint32_t label);
int64_t sea_track_counter(struct sea_track *track, int64_t ts, uint32_t label, uint32_t counter_track,
                          struct sea_value value);
int64_t sea_track_heap(struct sea_track *track, int64_t ts, uint32_t label, int64_t change, int64_t slice_id,
                       struct sea_heap_detail detail);

/* A slice outside the track's nesting, with all about it spelled out. */
struct sea_span {
    int64_t ts, parent_id;
    uint32_t label, track, depth, incomplete;
    /* Set by sea_track_begin_span(), for sea_writer_end_span(). */
    int64_t id;
    uint32_t index;
};
void sea_track_begin_span(struct sea_track *track, struct sea_span *span);
void sea_writer_end_span(struct sea_writer *writer, const struct sea_span *span, int64_t ts, unsigned incomplete);

/* For any event of the session, whenever it was written. */
void sea_writer_add_annotation(struct sea_writer *writer, int64_t id, const struct sea_annotation *annotation);
/* As sea_writer_add_annotation(), and quicker if the event is on this track. */
void sea_track_add_annotation(struct sea_track *track, int64_t id, const struct sea_annotation *annotation);

/* A track's write position, for a loop over nested slices to keep in registers. Between taking the cursor and putting
 * it back, times must not fall and only the cursor's functions may touch the track. */
struct sea_track_cursor {
    uint8_t *ops, *times;
    int64_t last_ts, next_id;
    struct sea_frame *top;   /* past the innermost open slice */
    struct sea_frame *floor; /* the slices below began in earlier chunks */
};

/* Makes room for that many begins and ends, the first of them at `first_ts` or later. */
struct sea_track_cursor sea_track_take_cursor(struct sea_track *track, size_t events, int64_t first_ts);
void sea_track_put_cursor(struct sea_track *track, struct sea_track_cursor cursor);
/* Puts back a cursor that wrote events other than slices. */
void sea_track_put_cursor_of(struct sea_track *track, const struct sea_track_cursor *cursor, enum sea_event_type type);

/* Whether the cursor also takes instants, counters and arguments, which it does not in a session that folds. */
bool sea_track_cursor_takes_all(const struct sea_track *track);

struct sea_number {
    int64_t id;   /* an argument's event, which is in the open chunk */
    uint32_t key; /* an argument's label or a counter's track; 0 for an instant */
    enum sea_value_type type;
    uint64_t bits;
};
/* For each of the instants and counters that the cursor has written, in their order. */
void sea_track_cursor_add_values(struct sea_track *track, const struct sea_number *values, size_t count);
void sea_track_cursor_add_args(struct sea_track *track, const struct sea_number *args, size_t count);

SEA_HOT void sea_track_cursor_write(struct sea_track_cursor *cursor, int64_t ts, enum sea_op op, uint32_t operand)
{
    cursor->ops = sea_put_varint_evenly(cursor->ops, (uint64_t)operand << SEA_OP_BITS | op);
    cursor->times = sea_put_varint_evenly(cursor->times, (uint64_t)ts - (uint64_t)cursor->last_ts);
    cursor->last_ts = ts;
}

/* A begin, an end, an instant or a counter, without a branch on which. `op` has its operand. False, with nothing done,
 * for the end of a slice that began in an earlier chunk: then use sea_track_end(). */
SEA_HOT bool sea_track_cursor_step(struct sea_track_cursor *cursor, int64_t ts, uint32_t op, bool takes_id,
                                   int depth_change)
{
    if (__builtin_expect(cursor->top + takes_id == cursor->floor, 0))
        return false;
    cursor->ops = sea_put_varint_evenly(cursor->ops, op);
    cursor->times = sea_put_varint_evenly(cursor->times, (uint64_t)ts - (uint64_t)cursor->last_ts);
    cursor->last_ts = ts;
    *cursor->top = (struct sea_frame){ cursor->next_id, ts, op >> SEA_OP_BITS, 0 };
    cursor->top += depth_change;
    cursor->next_id += takes_id;
    return true;
}
