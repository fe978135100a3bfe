/* From the summaries of many blocks to the marks of one picture. */
#include "analysis/timeline/index_private.h"

#include "base/os.h"

/* What many blocks draw on one track comes in no order, so it is gathered first. */
struct mark_buffer {
    struct sea_mark *cells; /* the short marks by their cell, after one for what is before the window */
    struct sea_mark *marks; /* the others */
};

struct need {
    struct sea_block *block;
    int64_t urgency;
};

struct drawing {
    struct sea_timeline_index *timeline;
    const struct sea_picture *picture;
    uint32_t *tracks, *counters; /* sorted */
    size_t cell_count;
    uint32_t own_track; /* of the block that is being drawn */
    bool wants_own_track;
    struct sea_reducer reducer;
    struct sea_map buffers;
};

static struct mark_buffer *buffer_for(struct drawing *drawing, uint32_t track, enum sea_mark_shape shape)
{
    const uint32_t key[] = { track, shape };
    struct mark_buffer *buffer = sea_map_find_or_add(&drawing->buffers, key, sizeof(key), sizeof(*buffer));
    if (!buffer->cells)
        buffer->cells = sea_zalloc(drawing->cell_count * sizeof(*buffer->cells));
    return buffer;
}

static void gather(struct drawing *drawing, const struct sea_mark *mark)
{
    const struct sea_picture *picture = drawing->picture;
    struct mark_buffer *buffer = buffer_for(drawing, mark->track, mark->shape);
    int64_t cell = (mark->ts >> picture->shift) - (picture->window.from >> picture->shift);
    if (mark->end_ts < picture->window.from) {
        if (!buffer->cells->count || mark->end_ts >= buffer->cells->end_ts)
            *buffer->cells = *mark;
    } else if (mark->longest >> picture->shift) {
        arrput(buffer->marks, *mark);
    } else {
        sea_mark_merge(&buffer->cells[SEA_MAX(cell, 0) + 1], mark);
    }
}

static void take_mark(void *context, const struct sea_mark *mark)
{
    struct drawing *drawing = context;
    struct sea_window window = drawing->picture->window;
    bool is_counter = mark->shape == SEA_SHAPE_COUNTER;
    if (mark->ts > window.to || (mark->end_ts < window.from && !is_counter))
        return;
    if (mark->track == drawing->own_track && !is_counter) {
        if (drawing->wants_own_track)
            sea_reducer_add(&drawing->reducer, mark);
    } else if (sea_ids_hold(drawing->tracks, mark->track)) {
        gather(drawing, mark);
    }
}

static int compare_marks(const void *first, const void *second)
{
    const struct sea_mark *a = first, *b = second;
    if (a->ts != b->ts)
        return a->ts < b->ts ? -1 : 1;
    if (a->end_ts != b->end_ts)
        return a->end_ts > b->end_ts ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static void draw_buffers(struct drawing *drawing)
{
    for (struct mark_buffer *buffer = sea_map_first(&drawing->buffers); buffer; buffer = sea_map_next(buffer)) {
        for (size_t i = 0; i < drawing->cell_count; i++)
            if (buffer->cells[i].count)
                arrput(buffer->marks, buffer->cells[i]);
        if (buffer->marks)
            qsort(buffer->marks, arrlenu(buffer->marks), sizeof(*buffer->marks), compare_marks);
        SEA_EACH(mark, buffer->marks)
            sea_reducer_add(&drawing->reducer, mark);
        arrfree(buffer->marks);
        free(buffer->cells);
    }
    sea_map_clear(&drawing->buffers);
}

/* A level merges only marks that end within two of its cells after the block, so it is exact beyond those. */
static const struct sea_level *level_for(const struct drawing *drawing, const struct sea_block *block)
{
    const struct sea_picture *picture = drawing->picture;
    int64_t distance = picture->window.from - block->end_ts;
    for (size_t i = SEA_LEVEL_COUNT; i--;) {
        const struct sea_level *level = &block->levels[i];
        if (level->bytes && (level->shift <= picture->shift || distance >> level->shift >= 2 ||
                             (distance > 0 && block->reach_ts < picture->window.from)))
            return level;
    }
    return NULL;
}

static bool draws_on_any(const struct sea_block *block, const uint32_t *tracks)
{
    if (!sea_block_has_summary(block))
        return block->may_draw_elsewhere && tracks;
    SEA_EACH(track, tracks)
        if (block->other_tracks && sea_ids_hold(block->other_tracks, *track))
            return true;
    return false;
}

static bool is_track_wanted(const struct drawing *drawing, const struct sea_block *block)
{
    return sea_ids_hold(drawing->tracks, sea_track_of(block->first_id));
}

static bool matters(const struct drawing *drawing, const struct sea_block *block)
{
    struct sea_window window = drawing->picture->window;
    if (block->ts - (block->types & SEA_TYPE_BIT(SEA_SAMPLE) ? SEA_LONGEST_SAMPLE_NS : 0) > window.to)
        return false;
    if (block->reach_ts < window.from) /* it may hold the value with which a counter enters the window */
        return (block->types & SEA_TYPE_BIT(SEA_COUNTER)) && draws_on_any(block, drawing->counters);
    return is_track_wanted(drawing, block) || draws_on_any(block, drawing->tracks);
}

/* What covers most of the picture comes first, so long slices are in the first answer. Then one block of each cell,
 * at ever closer spacing, so that the picture fills in evenly. `previous` is the block before it of its track. */
static int64_t urgency_of(const struct drawing *drawing, const struct sea_block *block,
                          const struct sea_block *previous)
{
    enum { SPACING_BITS = 16 };
    struct sea_window window = drawing->picture->window;
    int shift = drawing->picture->shift;
    int64_t covered = SEA_MIN(block->reach_ts, window.to) - SEA_MAX(block->ts, window.from), cell = block->ts >> shift;
    if (covered < 0)
        return covered;
    if (covered >> shift >= SPACING_BITS)
        return (covered >> shift) * (is_track_wanted(drawing, block) ? 4 : 1);
    if (previous && previous->ts >> shift == cell)
        return 0;
    return 1 + __builtin_ctzll((uint64_t)cell | 1U << (SPACING_BITS - 2));
}

static int compare_needs(const void *first, const void *second)
{
    const struct need *a = first, *b = second;
    return (a->urgency < b->urgency) - (a->urgency > b->urgency);
}

/* Returns whether the block is drawn as finely as was asked. */
static bool draw_block(struct drawing *drawing, const struct sea_block *block)
{
    drawing->own_track = sea_track_of(block->first_id);
    drawing->wants_own_track = is_track_wanted(drawing, block);
    const struct sea_level *exact = level_for(drawing, block), *level = exact;
    for (size_t i = 0; !level && i < SEA_LEVEL_COUNT; i++)
        level = block->levels[i].bytes ? &block->levels[i] : NULL;
    if (level || block->preview.size)
        sea_level_unpack(level ? level : &block->preview, take_mark, drawing);
    if (!level || block->is_damaged)
        take_mark(drawing, &(struct sea_mark){ block->ts, block->end_ts, (uint64_t)(block->end_id - block->first_id),
                                               block->first_id, block->end_ts - block->ts, .track = drawing->own_track,
                                               .shape = level ? SEA_SHAPE_DAMAGED : SEA_SHAPE_UNREAD });
    return exact != NULL;
}

/* Returns false if what this picture needs is more than the budget. */
static bool meet_needs(struct drawing *drawing, struct need *needs, int64_t deadline)
{
    if (needs)
        qsort(needs, arrlenu(needs), sizeof(*needs), compare_needs);
    SEA_EACH(need, needs) {
        if (!sea_timeline_make_room(drawing->timeline))
            return false;
        /* What may turn out to draw nothing here gets no fine level until that is known. */
        bool is_sure = is_track_wanted(drawing, need->block) || sea_block_has_summary(need->block);
        if (!is_sure)
            sea_block_summarise(drawing->timeline, need->block, SEA_MAX_SHIFT);
        if (matters(drawing, need->block) && !level_for(drawing, need->block))
            sea_block_summarise(drawing->timeline, need->block, drawing->picture->shift);
        if (sea_now_ns() >= deadline)
            break;
    }
    return true;
}

static void list_tracks(struct drawing *drawing)
{
    SEA_EACH(track, drawing->picture->tracks)
        arrput(drawing->tracks, *track);
    if (drawing->tracks)
        qsort(drawing->tracks, arrlenu(drawing->tracks), sizeof(uint32_t), sea_compare_ids);
    SEA_EACH(track, drawing->tracks) {
        sqlite3_stmt *row = sea_reader_select(drawing->timeline->reader,
                                              "SELECT 1 FROM track WHERE id = ? AND kind = 'counter'", *track, 0);
        if (sqlite3_step(row) == SQLITE_ROW)
            arrput(drawing->counters, *track);
        sqlite3_reset(row);
    }
}

bool sea_timeline_draw(struct sea_timeline_index *timeline, const struct sea_picture *picture, int64_t deadline)
{
    struct drawing drawing = { timeline, picture, .reducer = { picture->shift, picture->sink, picture->context } };
    drawing.cell_count =
        (size_t)((picture->window.to >> picture->shift) - (picture->window.from >> picture->shift)) + 2;
    list_tracks(&drawing);
    timeline->pictures++;

    struct sea_block **blocks = NULL;
    struct need *needs = NULL;
    SEA_EACH_BLOCK(block, timeline)
    {
        if (!matters(&drawing, block))
            continue;
        block->used_at = timeline->pictures;
        arrput(blocks, block);
        if (!level_for(&drawing, block))
            arrput(needs,
                   ((struct need){ block, urgency_of(&drawing, block, block == list->blocks ? NULL : block - 1) }));
    }
    bool fits = meet_needs(&drawing, needs, deadline), is_exact = true;
    SEA_EACH(each, blocks) {
        struct sea_block *block = *each;
        if (!matters(&drawing, block))
            continue;
        /* A second call could do no better, so this one takes the time that it needs. */
        bool is_borrowed = !fits && !level_for(&drawing, block);
        if (is_borrowed)
            sea_block_summarise(timeline, block, picture->shift);
        is_exact &= draw_block(&drawing, block);
        if (is_borrowed)
            sea_block_drop_levels(timeline, block);
    }
    draw_buffers(&drawing);
    sea_reducer_finish(&drawing.reducer);
    if (!sea_timeline_make_room(timeline) && is_exact) { /* what it used may go too, now that it is drawn */
        timeline->pictures++;
        sea_timeline_make_room(timeline);
    }
    arrfree(blocks);
    arrfree(needs);
    arrfree(drawing.tracks);
    arrfree(drawing.counters);
    return is_exact;
}

struct density {
    struct sea_window window;
    double *events, parts_per_ns;
    size_t count;
};

static size_t part_at(const struct density *density, int64_t ts)
{
    double part = (double)(ts - density->window.from) * density->parts_per_ns;
    return part <= 0 ? 0 : part >= (double)density->count ? density->count - 1 : (size_t)part;
}

static void spread(void *context, const struct sea_mark *mark)
{
    struct density *density = context;
    if (mark->ts > density->window.to || mark->end_ts < density->window.from)
        return;
    /* A mark does not know how many samples it has, so an outermost frame counts as one for each millisecond. */
    bool is_frame = mark->shape == SEA_SHAPE_FRAME;
    double count = (double)mark->count + (is_frame ? (double)mark->longest / SEA_NS_PER_MS : 0);
    size_t first = part_at(density, mark->ts),
           last = mark->count > 1 || is_frame ? part_at(density, mark->end_ts) : first;
    for (size_t part = first; part <= last && !(is_frame && mark->row); part++)
        density->events[part] += count / (double)(last - first + 1);
}

void sea_timeline_density(const struct sea_timeline_index *timeline, struct sea_window window, double *events,
                          size_t count)
{
    struct density density = { window, events, (double)count / (double)(window.to - window.from + 1), count };
    SEA_EACH_BLOCK(block, timeline)
    {
        const struct sea_level *level = NULL;
        size_t parts = part_at(&density, block->end_ts) - part_at(&density, block->ts);
        for (size_t i = SEA_LEVEL_COUNT; parts > 1 && i-- > SEA_BASE_LEVEL && block->levels[i].bytes;) {
            level = &block->levels[i];
            if ((double)(INT64_C(1) << level->shift) * density.parts_per_ns <= 1)
                break;
        }
        if (level)
            sea_level_unpack(level, spread, &density);
        else
            spread(&density,
                   &(struct sea_mark){ block->ts, block->end_ts, (uint64_t)(block->end_id - block->first_id) });
    }
}
