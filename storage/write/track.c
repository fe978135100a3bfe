/* A track's open chunk and its nested slices. */
#include "storage/write/track_private.h"

#include "storage/format/schema.h"

#include <utlist.h>

enum {
    OP_BYTES = 5,
    CROSSING_BYTES = 80, /* in the file, with its index */
};

#define LAST_SAFE_ORDINAL (sea_first_id_of(1) - UINT32_MAX)

size_t sea_track_open_bytes(const struct sea_track *track)
{
    size_t bytes = 0;
    for (size_t i = 0; i < SEA_COLUMN_COUNT; i++)
        bytes += track->columns[i].size;
    return bytes;
}

static int64_t id_below(const struct sea_track *track, size_t depth)
{
    return depth ? track->stack[depth - 1].id : 0;
}

static void add_crossing(struct sea_track *track, const struct sea_span *span)
{
    track->writer->chunk_bytes += CROSSING_BYTES;
    SEA_QUEUE_SQL(track->writer->write_queue, SEA_INSERT_CROSSING, sea_int(span->id), sea_int(SEA_OPEN_SCALE),
                  sea_int(span->ts), sea_int(span->incomplete | SEA_NO_END), sea_int(span->label), sea_int(span->track),
                  sea_int(span->depth), sea_int_or_null(span->parent_id));
}

void sea_writer_end_crossing(struct sea_writer *writer, int64_t id, int64_t ts, int64_t end_ts, unsigned incomplete)
{
    if (writer->discards_events)
        return;
    if (writer->policy)
        writer->policy->end_crossing(writer, id);
    SEA_QUEUE_SQL(writer->write_queue, "UPDATE crossing SET scale = ?, end_ts = ?, incomplete = ? WHERE id = ?",
                  sea_int(sea_scale_of(ts, end_ts)), sea_int(SEA_MAX(ts, end_ts)), sea_int(incomplete), sea_int(id));
}

struct sea_chunk_row sea_track_chunk_row(const struct sea_track *track, struct sea_bytes columns[SEA_COLUMN_COUNT])
{
    for (size_t i = 0; i < SEA_COLUMN_COUNT; i++)
        columns[i] = (struct sea_bytes){ track->columns[i].bytes, track->columns[i].size };
    struct sea_chunk_row row = { track->header, track->types | (track->spans ? 0 : SEA_CHUNK_NO_SPANS),
                                 sea_codec_for(track->types), track->min_ts, track->max_ts };
    row.header.events = (uint32_t)(track->next_id - track->header.first_id);
    return row;
}

static void write_chunk(struct sea_track *track)
{
    for (size_t depth = track->floor; depth < track->depth; depth++) {
        const struct sea_frame *frame = &track->stack[depth];
        add_crossing(track, &(struct sea_span){ frame->ts, id_below(track, depth), frame->label, track->id,
                                                (uint32_t)depth, frame->incomplete, frame->id, 0 });
    }
    SEA_EACH(span, track->spans)
        if (*sea_track_duration_at(track, span->index) == SEA_DURATION_ELSEWHERE)
            add_crossing(track, span);

    struct sea_bytes columns[SEA_COLUMN_COUNT];
    struct sea_chunk_row row = sea_track_chunk_row(track, columns);
    sea_writer_put_chunk(track->writer, &row, columns);
}

void sea_track_close_chunk(struct sea_track *track, bool keeps_buffers)
{
    if (track->writer->policy && track->columns[SEA_OPS].size)
        track->writer->policy->read_chunk(track);
    /* Ends alone are in the crossing rows already. */
    if (track->next_id != track->header.first_id && !track->writer->discards_events)
        write_chunk(track);
    if (track->next_id - sea_first_id_of(track->id) > LAST_SAFE_ORDINAL)
        track->writer->is_short_of_ids = true;
    for (size_t i = 0; i < SEA_COLUMN_COUNT; i++) {
        track->columns[i].size = 0;
        if (!keeps_buffers) {
            free(track->columns[i].bytes);
            track->columns[i] = (struct sea_growing_column){ 0 };
        }
    }
    arrfree(track->spans);
    track->floor = track->depth;
    track->header =
        (struct sea_chunk_header){ track->next_id, id_below(track, track->depth), (uint32_t)track->depth, 0 };
    track->last_ts = 0;
    track->min_ts = INT64_MAX;
    track->max_ts = INT64_MIN;
    track->last_noted_id = track->next_id;
    track->types = 0;
    track->writer->tail.chunks -= track->saved.bytes != 0;
    track->writer->tail.chunk_bytes -= track->saved.bytes;
    track->saved = (struct sea_saved_part){ track->next_id, 0, track->depth };
    if (track->is_dirty && !keeps_buffers) {
        DL_DELETE(track->writer->dirty, track);
        track->is_dirty = false;
    }
}

void sea_track_make_room(struct sea_track *track, size_t events, size_t bytes)
{
    if ((size_t)(track->next_id - track->header.first_id) + events > SEA_MAX_CHUNK_EVENTS ||
        sea_track_open_bytes(track) + bytes > SEA_MAX_COLUMN_BYTES)
        sea_track_close_chunk(track, true);
    if (!track->is_dirty) {
        DL_APPEND(track->writer->dirty, track);
        track->is_dirty = true;
    }
}

struct sea_track *sea_track_open(struct sea_writer *writer, uint32_t id)
{
    struct sea_track *track = sea_map_add(&writer->tracks, &id, sizeof(id), sizeof(*track));
    track->writer = writer;
    track->id = id;
    track->next_id = track->header.first_id = sea_first_id_of(id) + writer->track_ids.rounds * SEA_EVENTS_PER_ROUND;
    sea_track_close_chunk(track, false);
    if (writer->policy)
        writer->policy->open_track(track);
    return track;
}

void sea_track_close(struct sea_track *track, int64_t ts)
{
    while (sea_track_depth(track))
        sea_track_end(track, ts, SEA_NO_END);
    if (track->fold)
        sea_fold_close(track->fold);
    sea_track_close_chunk(track, false);
    if (track->writer->policy)
        track->writer->policy->close_track(track);
    free(track->stack);
    sea_map_remove(&track->writer->tracks, track);
}

uint32_t sea_track_id(const struct sea_track *track)
{
    return track->id;
}

uint32_t sea_track_depth(const struct sea_track *track)
{
    return track->fold ? sea_fold_depth(track->fold) : (uint32_t)track->depth;
}

const struct sea_frame *sea_track_top(const struct sea_track *track)
{
    if (track->fold)
        return sea_fold_top(track->fold);
    return track->depth ? &track->stack[track->depth - 1] : NULL;
}

struct sea_track_cursor sea_track_take_chunk_cursor(struct sea_track *track, size_t events, int64_t first_ts)
{
    sea_track_make_room(track, events, events * (OP_BYTES + SEA_MAX_VARINT + SEA_DETAIL_BYTES));
    if (track->stack_capacity < track->depth + events) {
        track->stack_capacity = 2 * track->depth + events;
        track->stack = sea_realloc(track->stack, track->stack_capacity * sizeof(*track->stack));
    }
    track->min_ts = SEA_MIN(track->min_ts, first_ts);
    track->max_ts = SEA_MAX(track->max_ts, first_ts);
    return (struct sea_track_cursor){
        .ops = sea_column_reserve(&track->columns[SEA_OPS], events * OP_BYTES),
        .times = sea_column_reserve(&track->columns[SEA_TIMES], events * SEA_MAX_VARINT),
        .last_ts = track->last_ts,
        .next_id = track->next_id,
        .top = track->stack + track->depth,
        .floor = track->stack + track->floor,
    };
}

struct sea_track_cursor sea_track_take_cursor(struct sea_track *track, size_t events, int64_t first_ts)
{
    return track->fold ? sea_fold_take_cursor(track->fold, events)
                       : sea_track_take_chunk_cursor(track, events, first_ts);
}

static void put_cursor(struct sea_track *track, const struct sea_track_cursor *cursor, enum sea_event_type type)
{
    if (cursor->next_id != track->next_id)
        track->types |= SEA_TYPE_BIT(type);
    sea_column_advance(&track->columns[SEA_OPS], cursor->ops);
    sea_column_advance(&track->columns[SEA_TIMES], cursor->times);
    track->last_ts = cursor->last_ts;
    track->max_ts = SEA_MAX(track->max_ts, cursor->last_ts);
    track->next_id = cursor->next_id;
    track->depth = (size_t)(cursor->top - track->stack);
}

void sea_track_put_cursor(struct sea_track *track, struct sea_track_cursor cursor)
{
    if (track->fold)
        sea_fold_put_cursor(track->fold, &cursor);
    else
        put_cursor(track, &cursor, SEA_SLICE);
}

void sea_track_put_cursor_of(struct sea_track *track, const struct sea_track_cursor *cursor, enum sea_event_type type)
{
    put_cursor(track, cursor, type);
}

int64_t sea_track_write_begin(struct sea_track *track, int64_t ts, uint32_t label, unsigned incomplete)
{
    struct sea_track_cursor cursor = sea_track_take_chunk_cursor(track, 1, ts);
    int64_t id = cursor.next_id++;
    sea_track_cursor_write(&cursor, ts, incomplete ? SEA_OP_BEGIN_UNSEEN : SEA_OP_BEGIN, label);
    *cursor.top++ = (struct sea_frame){ id, ts, label, incomplete };
    put_cursor(track, &cursor, SEA_SLICE);
    return id;
}

void sea_track_write_end(struct sea_track *track, int64_t ts, unsigned incomplete)
{
    struct sea_track_cursor cursor = sea_track_take_chunk_cursor(track, 1, ts);
    sea_track_cursor_write(&cursor, ts, SEA_OP_END, incomplete);
    const struct sea_frame *frame = --cursor.top;
    put_cursor(track, &cursor, SEA_SLICE);
    if (track->depth >= track->floor)
        return;
    track->floor = track->depth;
    sea_writer_end_crossing(track->writer, frame->id, frame->ts, ts, frame->incomplete | incomplete);
    struct sea_growing_column *details = &track->columns[SEA_DETAILS];
    sea_column_advance(details, sea_put_reference(sea_column_reserve(details, SEA_MAX_VARINT), track->header.first_id,
                                                  id_below(track, track->depth)));
}

int64_t sea_track_begin(struct sea_track *track, int64_t ts, uint32_t label, unsigned incomplete)
{
    return track->fold ? sea_fold_begin(track->fold, ts, label, incomplete)
                       : sea_track_write_begin(track, ts, label, incomplete);
}

void sea_track_end(struct sea_track *track, int64_t ts, unsigned incomplete)
{
    if (track->fold)
        sea_fold_end(track->fold, ts, incomplete);
    else
        sea_track_write_end(track, ts, incomplete);
}
