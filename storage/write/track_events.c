/* What a track holds beside nested slices: instants, counters, the heap, spans and annotations. */
#include "storage/write/track_private.h"

enum { LATE_ROW_BYTES = 32 }; /* in the file, with its index and without its data */

bool sea_track_cursor_takes_all(const struct sea_track *track)
{
    return !track->fold;
}

SEA_HOT uint8_t *put_typed_number(uint8_t *out, const struct sea_number *number)
{
    if (__builtin_expect(number->type == SEA_REAL, 0))
        return sea_put_value(out, &(struct sea_value){ SEA_REAL, .bits = number->bits });
    *out = (uint8_t)number->type;
    return sea_put_number(out + 1, number->type == SEA_INT ? sea_zigzag((int64_t)number->bits) : number->bits);
}

/* The track counts these events too, so that only slices are new to it when the cursor is put back. */
void sea_track_cursor_add_values(struct sea_track *track, const struct sea_number *values, size_t count)
{
    if (!count)
        return;
    uint8_t *out = sea_column_reserve(&track->columns[SEA_DETAILS], count * SEA_DETAIL_BYTES);
    unsigned types = 0;
    for (const struct sea_number *value = values; value < values + count; value++) {
        types |= SEA_TYPE_BIT(value->key ? SEA_COUNTER : SEA_INSTANT);
        if (value->key)
            out = put_typed_number(sea_put_varint(out, value->key), value);
    }
    sea_column_advance(&track->columns[SEA_DETAILS], out);
    track->types |= types;
    track->next_id += (int64_t)count;
}

void sea_track_cursor_add_args(struct sea_track *track, const struct sea_number *args, size_t count)
{
    if (!count || track->writer->discards_events)
        return;
    uint8_t *out = sea_column_reserve(&track->columns[SEA_ANNOTATIONS], count * SEA_MAX_ANNOTATION_BYTES);
    int64_t previous = track->last_noted_id;
    for (const struct sea_number *arg = args; arg < args + count; previous = arg++->id)
        out = put_typed_number(sea_put_arg_key(out, previous, arg->id, arg->key, 0), arg);
    sea_column_advance(&track->columns[SEA_ANNOTATIONS], out);
    track->last_noted_id = previous;
}

/* Returns where the event's details go. */
static uint8_t *add_event(struct sea_track *track, int64_t ts, enum sea_op op, uint32_t label, enum sea_event_type type)
{
    if (track->fold)
        sea_fold_ripen(track->fold, ts);
    struct sea_track_cursor cursor = sea_track_take_chunk_cursor(track, 1, ts);
    sea_track_cursor_write(&cursor, ts, op, label);
    cursor.next_id++;
    sea_track_put_cursor_of(track, &cursor, type);
    return sea_column_reserve(&track->columns[SEA_DETAILS], SEA_DETAIL_BYTES);
}

int64_t sea_track_instant(struct sea_track *track, int64_t ts, uint32_t label)
{
    add_event(track, ts, SEA_OP_INSTANT, label, SEA_INSTANT);
    return track->next_id - 1;
}

int64_t sea_track_counter(struct sea_track *track, int64_t ts, uint32_t label, uint32_t counter_track,
                          struct sea_value value)
{
    uint8_t *out = add_event(track, ts, SEA_OP_COUNTER, label, SEA_COUNTER);
    sea_column_advance(&track->columns[SEA_DETAILS], sea_put_value(sea_put_varint(out, counter_track), &value));
    return track->next_id - 1;
}

int64_t sea_track_heap(struct sea_track *track, int64_t ts, uint32_t label, int64_t change, int64_t slice_id,
                       struct sea_heap_detail detail)
{
    uint8_t *out = add_event(track, ts, SEA_OP_HEAP, label, SEA_HEAP);
    int64_t id = track->next_id - 1;
    out = sea_put_reference(sea_put_varint(out, sea_zigzag(change)), id, slice_id);
    sea_column_advance(&track->columns[SEA_DETAILS], sea_put_varint(sea_put_varint(out, detail.address), detail.stack));
    return id;
}

void sea_track_begin_span(struct sea_track *track, struct sea_span *span)
{
    span->parent_id = sea_writer_keep_task(track->writer, span->parent_id);
    uint8_t *out = add_event(track, span->ts, SEA_OP_SPAN, span->label, SEA_SLICE);
    span->id = track->next_id - 1;
    span->index = (uint32_t)arrlenu(track->spans);
    out = sea_put_varint(sea_put_varint(out, span->track), span->depth);
    sea_column_advance(&track->columns[SEA_DETAILS], sea_put_reference(out, span->id, span->parent_id));

    struct sea_growing_column *durations = &track->columns[SEA_DURATIONS];
    sea_column_advance(durations, sea_column_reserve(durations, sizeof(uint64_t)) + sizeof(uint64_t));
    *sea_track_duration_at(track, span->index) = SEA_DURATION_ELSEWHERE;
    arrput(track->spans, *span);
}

/* The track whose open chunk holds the event, if any does. */
static struct sea_track *holder_of(struct sea_writer *writer, int64_t id)
{
    uint32_t track_id = sea_track_of(id);
    struct sea_track *track = sea_map_find(&writer->tracks, &track_id, sizeof(track_id));
    return track && id >= track->header.first_id ? track : NULL;
}

void sea_writer_end_span(struct sea_writer *writer, const struct sea_span *span, int64_t ts, unsigned incomplete)
{
    struct sea_track *track = holder_of(writer, span->id);
    incomplete |= span->incomplete;
    if (writer->policy)
        writer->policy->end_span(writer, span, ts, incomplete);
    if (!track) {
        sea_writer_end_crossing(writer, span->id, span->ts, ts, incomplete);
        return;
    }
    *sea_track_duration_at(track, span->index) = (uint64_t)SEA_MAX(ts - span->ts, 0) << 2 | incomplete;
    track->max_ts = SEA_MAX(track->max_ts, ts);
    size_t *saved_bytes = &track->saved.sizes[SEA_DURATIONS];
    *saved_bytes = SEA_MIN(*saved_bytes, span->index * sizeof(uint64_t));
    sea_track_make_room(track, 0, 0);
}

static void put_annotation(struct sea_track *track, int64_t id, const struct sea_annotation *annotation, size_t bytes)
{
    struct sea_growing_column *annotations = &track->columns[SEA_ANNOTATIONS];
    sea_column_advance(
        annotations, sea_put_annotation(sea_column_reserve(annotations, bytes), track->last_noted_id, id, annotation));
    track->last_noted_id = id;
}

/* A reader that follows a session looks only in late_note for what is new about an event that it has seen end. Any open
 * slice takes its own, as a late note would be read after those that follow it in the chunk. */
static bool takes_annotation(const struct sea_track *track, int64_t id)
{
    if (id >= track->saved.next_id)
        return true;
    for (size_t depth = track->depth; depth > track->floor; depth--) {
        int64_t open_id = track->stack[depth - 1].id;
        if (open_id > 0 && open_id <= id)
            return open_id == id;
    }
    return false;
}

static void add_annotation(struct sea_writer *writer, struct sea_track *track, int64_t id,
                           const struct sea_annotation *annotation)
{
    if (writer->discards_events)
        return;
    if (id < 0) {
        sea_fold_add_annotation(writer, id, annotation);
        return;
    }
    if (annotation->type == SEA_ANNOTATION_FLOW && writer->policy)
        writer->policy->add_flow(writer, id, annotation->from.ts);
    size_t bytes = SEA_MAX_ANNOTATION_BYTES + (annotation->type == SEA_ANNOTATION_ARG ? annotation->value.bytes : 0);
    if (track)
        sea_track_make_room(track, 0, bytes);
    if (track && takes_annotation(track, id)) {
        put_annotation(track, id, annotation, bytes);
        return;
    }
    writer->has_new_events = true;
    uint8_t *encoded = sea_realloc(NULL, bytes);
    struct sea_value blob = { SEA_BLOB, (uint32_t)(sea_put_annotation(encoded, id, id, annotation) - encoded),
                              .text = (char *)encoded };
    writer->chunk_bytes += LATE_ROW_BYTES + blob.bytes;
    SEA_QUEUE_SQL(writer->write_queue, "INSERT INTO late_note VALUES(?, ?)", sea_int(id), blob);
    free(encoded);
}

void sea_writer_add_annotation(struct sea_writer *writer, int64_t id, const struct sea_annotation *annotation)
{
    add_annotation(writer, holder_of(writer, id), id, annotation);
}

void sea_track_add_annotation(struct sea_track *track, int64_t id, const struct sea_annotation *annotation)
{
    add_annotation(track->writer, sea_track_of(id) == track->id ? track : holder_of(track->writer, id), id, annotation);
}
