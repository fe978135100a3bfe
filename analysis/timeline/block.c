/* Making a block's summaries, and keeping all of them within the budget. */
#include "analysis/timeline/index_private.h"

#include "base/os.h"

/* A level cuts its block into at most two to the power of this many cells. */
static const int cell_bits[SEA_LEVEL_COUNT] = { [SEA_BASE_LEVEL] = 7, 4, 0 };

static int64_t chunk_after(struct sea_reader *reader, int64_t id)
{
    sqlite3_stmt *row = sea_reader_select(reader, "SELECT min(first_id) FROM chunk WHERE first_id > ?", id, 0);
    int64_t next = sqlite3_step(row) == SQLITE_ROW ? sqlite3_column_int64(row, 0) : 0;
    sqlite3_reset(row);
    return next > id ? next : INT64_MAX;
}

void sea_block_read(struct sea_timeline_index *timeline, struct sea_block *block,
                    void (*visit)(void *context, const struct sea_batch *batch), void *context)
{
    for (int64_t id = block->first_id; id < block->end_id;) {
        const struct sea_batch *batch;
        block->is_damaged |= sea_reader_pin(timeline->reader, id, &batch, &timeline->damage) < 0;
        if (!batch) { /* damaged, or evicted */
            id = chunk_after(timeline->reader, id);
            continue;
        }
        visit(context, batch);
        id = batch->first_id + arrlen(batch->events);
        sea_reader_discard(batch);
    }
}

static struct sea_level copy_of(struct sea_level level)
{
    uint8_t *bytes = sea_realloc(NULL, level.size + 1);
    level.bytes = level.size ? memcpy(bytes, level.bytes, level.size) : bytes;
    return level;
}

struct sea_level sea_level_of(const struct sea_packed_marks *marks, int shift)
{
    return copy_of((struct sea_level){ marks->bytes, (uint32_t)arrlenu(marks->bytes), shift });
}

static void drop_preview(struct sea_block *block)
{
    free(block->preview.bytes);
    block->preview = (struct sea_level){ 0 };
}

static void drop_level(struct sea_timeline_index *timeline, struct sea_block *block, size_t index)
{
    timeline->bytes -= block->levels[index].size;
    free(block->levels[index].bytes);
    block->levels[index] = (struct sea_level){ 0 };
    if (index == SEA_LEVEL_COUNT - 1) {
        timeline->bytes -= arrlenu(block->other_tracks) * sizeof(*block->other_tracks);
        arrfree(block->other_tracks);
    }
}

void sea_block_drop_levels(struct sea_timeline_index *timeline, struct sea_block *block)
{
    for (size_t i = 0; i < SEA_LEVEL_COUNT; i++)
        drop_level(timeline, block, i);
}

void sea_block_forget(struct sea_timeline_index *timeline, struct sea_block *block)
{
    sea_block_drop_levels(timeline, block);
    drop_preview(block);
    block->is_known = block->is_damaged = false;
}

struct making {
    struct sea_block *block;
    struct sea_packed_marks packed;
    struct sea_reducer reducer;
    struct sea_flame_chart chart;
    int64_t open_ts;
    bool has_label[64 * SEA_LABEL_FILTER_WORDS]; /* quicker to set than bits */
};

static void take_batch(void *context, const struct sea_batch *batch)
{
    struct making *making = context;
    struct sea_block *block = making->block;
    if (block->types & SEA_SAMPLE_TYPES)
        sea_flame_chart_add(&making->chart, batch);
    else
        sea_reducer_add_batch(&making->reducer, batch, making->open_ts);
    if (block->is_known)
        return;
    for (size_t i = 0, count = arrlenu(batch->events); i < count; i++)
        making->has_label[batch->events[i].label % SEA_COUNT(making->has_label)] = true;
    SEA_EACH(annotation, batch->annotations) {
        if (annotation->type != SEA_ANNOTATION_FLOW)
            continue;
        block->flow_origins.from = SEA_MIN(block->flow_origins.from, annotation->from.ts);
        block->flow_origins.to = SEA_MAX(block->flow_origins.to, annotation->from.ts);
    }
}

static bool may_pass_filter(const struct sea_timeline_index *timeline, const struct sea_block *block)
{
    if (!timeline->whole)
        return true;
    if (block->types & SEA_SAMPLE_TYPES)
        return timeline->names.symbols;
    const struct sea_block *whole = sea_block_of(timeline->whole, block->first_id);
    bool is_known = whole && whole->is_known && whole->end_id >= block->end_id;
    return timeline->names.labels && (!is_known || sea_block_may_have_label(whole, timeline->label_filter));
}

static void make_level(struct sea_timeline_index *timeline, struct sea_block *block, size_t index, int shift,
                       const struct sea_level *finer)
{
    struct making making = { block, .reducer = { shift, sea_marks_pack, &making.packed, timeline->names.labels },
                             .chart = { timeline, &making.reducer, block } };
    bool is_running = timeline->is_recording && block->open_slices;
    making.open_ts = is_running ? sea_reader_summary(timeline->reader)->end_ts : SEA_MAX_TIME;
    if (finer)
        sea_level_unpack(finer, sea_reducer_add, &making.reducer);
    else if (may_pass_filter(timeline, block))
        sea_block_read(timeline, block, take_batch, &making);
    sea_flame_chart_finish(&making.chart);
    sea_reducer_finish(&making.reducer);
    for (uint32_t label = 0; !finer && label < SEA_COUNT(making.has_label); label++)
        if (making.has_label[label])
            sea_label_filter_add(block->labels, label);

    drop_level(timeline, block, index);
    block->levels[index] = sea_level_of(&making.packed, shift);
    timeline->bytes += block->levels[index].size;
    arrfree(making.packed.bytes);
}

static void note_other_track(void *context, const struct sea_mark *mark)
{
    struct sea_block *block = context;
    if (mark->track != sea_track_of(block->first_id))
        arrput(block->other_tracks, mark->track);
}

static void list_other_tracks(struct sea_timeline_index *timeline, struct sea_block *block)
{
    sea_level_unpack(&block->levels[SEA_LEVEL_COUNT - 1], note_other_track, block);
    uint32_t *all = block->other_tracks;
    if (!all)
        return;
    qsort(all, arrlenu(all), sizeof(*all), sea_compare_ids);
    block->other_tracks = NULL;
    SEA_EACH(track, all)
        if (track == all || *track != track[-1])
            arrput(block->other_tracks, *track);
    arrfree(all);
    SEA_EACH(track, block->other_tracks)
        if (*track - SEA_FIRST_CPU_TRACK < SEA_MAX_CPUS)
            timeline->has_cpu[*track - SEA_FIRST_CPU_TRACK] = true;
    timeline->bytes += arrlenu(block->other_tracks) * sizeof(*block->other_tracks);
}

void sea_block_summarise(struct sea_timeline_index *timeline, struct sea_block *block, int shift)
{
    if (!block->is_known)
        block->flow_origins = (struct sea_window){ SEA_MAX_TIME, -SEA_MAX_TIME };
    int scale = (int)SEA_MIN(sea_scale_of(block->ts, block->end_ts), SEA_MAX_SHIFT);
    const struct sea_level *finer = NULL;
    if (shift < scale - cell_bits[SEA_BASE_LEVEL]) {
        make_level(timeline, block, SEA_FINE_LEVEL, shift, NULL);
        finer = &block->levels[SEA_FINE_LEVEL];
    }
    bool had_summary = sea_block_has_summary(block);
    for (size_t i = SEA_BASE_LEVEL; i < SEA_LEVEL_COUNT; i++) {
        if (!block->levels[i].bytes)
            make_level(timeline, block, i, SEA_MAX(scale - cell_bits[i], 0), finer);
        finer = &block->levels[i];
    }
    if (!had_summary)
        list_other_tracks(timeline, block);
    drop_preview(block);
    block->is_known = true;
}

/* Making room goes well below the budget, so that it is rare. Preparing stops lower still, to leave room for zooming.
 */
static size_t eighths_of_budget(const struct sea_timeline_index *timeline, size_t eighths)
{
    return timeline->budget_bytes / 8 * eighths;
}

bool sea_timeline_make_room(struct sea_timeline_index *timeline)
{
    if (timeline->bytes <= timeline->budget_bytes)
        return true;
    for (size_t level = 0; level < SEA_LEVEL_COUNT; level++)
        SEA_EACH_BLOCK(block, timeline)
    if (block->used_at != timeline->pictures && timeline->bytes > eighths_of_budget(timeline, 7))
        drop_level(timeline, block, level);
    return timeline->bytes <= timeline->budget_bytes;
}

/* The coarser levels are kept longest: they are small, and what a picture of everything needs. */
static void keep_spare_levels(struct sea_timeline_index *timeline, struct sea_block *block)
{
    for (size_t level = SEA_BASE_LEVEL; level < SEA_LEVEL_COUNT; level++)
        if (timeline->bytes > eighths_of_budget(timeline, 4 + level))
            drop_level(timeline, block, level);
}

void sea_block_prepare(struct sea_timeline_index *timeline, struct sea_block *block)
{
    sea_block_summarise(timeline, block, SEA_MAX_SHIFT);
    keep_spare_levels(timeline, block);
}

void sea_block_restore(struct sea_timeline_index *timeline, struct sea_block *block, const struct sea_level *levels)
{
    sea_block_forget(timeline, block);
    for (size_t i = 0; i < SEA_LEVEL_COUNT; i++) {
        block->levels[i] = levels[i].bytes ? copy_of(levels[i]) : levels[i];
        timeline->bytes += levels[i].size;
    }
    list_other_tracks(timeline, block);
    block->is_known = true;
    keep_spare_levels(timeline, block);
}

double sea_timeline_prepare(struct sea_timeline_index *timeline, int64_t deadline)
{
    while (arrlen(timeline->unprepared)) {
        struct sea_block *block = sea_block_of(timeline, arrpop(timeline->unprepared));
        if (block && !block->is_known)
            sea_block_prepare(timeline, block);
        if (sea_now_ns() >= deadline)
            break;
    }
    if (!arrlen(timeline->unprepared))
        sea_timeline_save(timeline, deadline);
    size_t left = SEA_MAX(arrlenu(timeline->unprepared), arrlen(timeline->cache.unsaved) > 0);
    return 1 - (double)left / (double)SEA_MAX(timeline->block_count, 1);
}
