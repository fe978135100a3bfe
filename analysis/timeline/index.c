/* The list of blocks, from the chunk index, and keeping it up to date while a session records. */
#include "analysis/timeline/index_private.h"

enum { BLOCK_EVENTS = 16384, BLOCK_CHUNKS = 64, PREVIEW_BYTES = 200 };

struct sea_timeline_index *sea_timeline_new(size_t budget_bytes)
{
    struct sea_timeline_index *timeline = SEA_NEW(struct sea_timeline_index);
    timeline->budget_bytes = budget_bytes;
    return timeline;
}

static void drop_blocks(struct sea_timeline_index *timeline)
{
    SEA_EACH_BLOCK(block, timeline)
    sea_block_forget(timeline, block);
    for (struct sea_block_list *list = sea_map_first(&timeline->lists); list; list = sea_map_next(list))
        arrfree(list->blocks);
    sea_map_clear(&timeline->lists);
    arrfree(timeline->unprepared);
}

void sea_timeline_free(struct sea_timeline_index *timeline)
{
    if (!timeline)
        return;
    drop_blocks(timeline);
    sea_timeline_stop_saving(&timeline->cache);
    sea_map_clear(&timeline->functions_by_symbol);
    sea_map_clear(&timeline->functions_by_name);
    sea_map_clear(&timeline->kernel_tracks);
    free(timeline->cache.folder);
    free(timeline->cache.path);
    free(timeline);
}

void sea_timeline_filter(struct sea_timeline_index *timeline, const struct sea_timeline_index *whole,
                         struct sea_names names, bool are_same)
{
    timeline->whole = whole;
    timeline->names = names;
    memset(timeline->label_filter, 0, sizeof(timeline->label_filter));
    SEA_EACH(label, names.labels)
        sea_label_filter_add(timeline->label_filter, *label);
    if (are_same)
        return;
    SEA_EACH_BLOCK(block, timeline)
    sea_block_forget(timeline, block);
}

static struct sea_block_list *list_of(const struct sea_timeline_index *timeline, uint32_t track)
{
    return sea_map_find(&timeline->lists, &track, sizeof(track));
}

struct sea_block *sea_block_of(const struct sea_timeline_index *timeline, int64_t id)
{
    const struct sea_block_list *list = list_of(timeline, sea_track_of(id));
    for (size_t low = 0, high = list ? arrlenu(list->blocks) : 0; low < high;) {
        size_t middle = (low + high) / 2;
        struct sea_block *block = &list->blocks[middle];
        if (id < block->first_id)
            high = middle;
        else if (id >= block->end_id)
            low = middle + 1;
        else
            return block;
    }
    return NULL;
}

#define CHUNK_COLUMNS "SELECT first_id, events, types, ts, end_ts FROM chunk "

static void add_chunk(struct sea_timeline_index *timeline, sqlite3_stmt *row)
{
    int64_t first_id = sqlite3_column_int64(row, 0), events = sqlite3_column_int64(row, 1);
    if (first_id <= 0 || events <= 0 || events > SEA_MAX_CHUNK_EVENTS || first_id > INT64_MAX - events) {
        sea_error_set(&timeline->damage, "the index of the session's chunks is damaged");
        return;
    }
    uint32_t track = sea_track_of(first_id);
    struct sea_block_list *list = sea_map_find_or_add(&timeline->lists, &track, sizeof(track), sizeof(*list));
    int64_t ts = sea_time_at(row, 3), end_ts = sea_time_at(row, 4);
    struct sea_block *block = arrlen(list->blocks) ? &arrlast(list->blocks) : NULL;
    /* A chunk that was open comes again at each update, until it is closed. */
    bool is_known = block && first_id >= block->first_id && first_id < block->end_id;
    if (!is_known && (!block || block->end_id != first_id || block->chunks == BLOCK_CHUNKS ||
                      first_id + events - block->first_id > BLOCK_EVENTS)) {
        arrput(list->blocks, ((struct sea_block){ first_id, first_id, ts, ts }));
        block = &arrlast(list->blocks);
    }
    unsigned types = (unsigned)sqlite3_column_int(row, 2);
    block->end_id = SEA_MAX(block->end_id, first_id + events);
    block->ts = SEA_MIN(block->ts, ts);
    block->end_ts = SEA_MAX(block->end_ts, end_ts);
    block->chunks += !is_known;
    block->types |= types;
    timeline->types |= types;
    block->may_draw_elsewhere |=
        !(types & SEA_CHUNK_NO_SPANS) || (types & (SEA_TYPE_BIT(SEA_COUNTER) | SEA_TYPE_BIT(SEA_SCHED)));
    block->has_grown = true;
}

/* Null if the statement cannot be prepared, which its first step then reports. */
static sqlite3_stmt *prepare(const struct sea_timeline_index *timeline, const char *sql, int64_t parameter)
{
    sqlite3_stmt *statement;
    sqlite3_prepare_v2(sea_reader_db(timeline->reader), sql, -1, &statement, NULL);
    sqlite3_bind_int64(statement, 1, parameter);
    return statement;
}

static int finish(const struct sea_timeline_index *timeline, sqlite3_stmt *statement, int rc, struct sea_error *error)
{
    rc = sea_reader_check(timeline->reader, rc, error);
    sqlite3_finalize(statement);
    return rc;
}

/* Steps a query of the block's range of ids. */
static int step_over(sqlite3_stmt *statement, const struct sea_block *block)
{
    sqlite3_reset(statement);
    sqlite3_bind_int64(statement, 1, block->first_id);
    sqlite3_bind_int64(statement, 2, block->end_id);
    return sqlite3_step(statement);
}

/* A ring takes each track's chunks from its start, and may leave a long slice behind in a chunk of its own. */
static int drop_evicted(struct sea_timeline_index *timeline, struct sea_error *error)
{
    sqlite3_stmt *rest = prepare(
        timeline, "SELECT total(events), min(ts), max(end_ts) FROM chunk WHERE first_id >= ? AND first_id < ?", 0);
    int rc = SQLITE_ROW;
    for (struct sea_block_list *list = sea_map_first(&timeline->lists); list; list = sea_map_next(list)) {
        size_t seen = 0, kept = 0;
        for (; seen < arrlenu(list->blocks) && (rc = step_over(rest, &list->blocks[seen])) == SQLITE_ROW; seen++) {
            struct sea_block block = list->blocks[seen];
            int64_t events = sqlite3_column_int64(rest, 0);
            if (events >= block.end_id - block.first_id)
                break;
            sea_block_forget(timeline, &block);
            block.ts = sea_time_at(rest, 1);
            block.end_ts = SEA_MAX(block.ts, sea_time_at(rest, 2));
            block.has_grown = true;
            if (events)
                list->blocks[kept++] = block;
        }
        if (seen > kept)
            arrdeln(list->blocks, kept, seen - kept);
    }
    return finish(timeline, rest, rc, error);
}

static int add_chunks(struct sea_timeline_index *timeline, struct sea_error *error)
{
    /* The first time, from the index alone: each row of the table lies on a page of its own. */
    sqlite3_stmt *row = prepare(
        timeline, timeline->last_chunk ? CHUNK_COLUMNS "WHERE id > ? ORDER BY id" : CHUNK_COLUMNS "ORDER BY first_id",
        timeline->last_chunk);
    int rc;
    while ((rc = sqlite3_step(row)) == SQLITE_ROW)
        add_chunk(timeline, row);
    return finish(timeline, row, rc, error);
}

struct crossings {
    int64_t reach_ts;
    uint32_t open_slices;
    struct sea_packed_marks preview;
};

static int read_crossings(sqlite3_stmt *row, const struct sea_block *block, struct crossings *crossings)
{
    uint32_t own_track = sea_track_of(block->first_id);
    int rc = step_over(row, block);
    for (; rc == SQLITE_ROW; rc = sqlite3_step(row)) {
        bool is_open = sqlite3_column_type(row, 1) == SQLITE_NULL;
        int64_t ts = sea_time_at(row, 0), end_ts = is_open ? SEA_MAX_TIME : sea_time_at(row, 1);
        crossings->open_slices += is_open;
        crossings->reach_ts = SEA_MAX(crossings->reach_ts, end_ts);
        if (arrlenu(crossings->preview.bytes) >= PREVIEW_BYTES || end_ts < ts ||
            sqlite3_column_int64(row, 2) != own_track)
            continue;
        int64_t id = sqlite3_column_int64(row, 3);
        uint32_t label = (uint32_t)sqlite3_column_int64(row, 4), depth = (uint32_t)sqlite3_column_int64(row, 5);
        sea_marks_pack(&crossings->preview,
                       &(struct sea_mark){ ts, end_ts, 1, id, end_ts - ts, label, own_track,
                                           (uint16_t)SEA_MIN(depth, SEA_MAX_DEPTH_ROWS - 1), SEA_SHAPE_NESTED,
                                           sqlite3_column_int(row, 6) & (SEA_NO_BEGIN | SEA_NO_END) });
    }
    return rc;
}

/* Once a recording `has_ended`, its open slices are no longer running. */
static int follow_crossings(struct sea_timeline_index *timeline, bool has_ended, struct sea_error *error)
{
    sqlite3_stmt *row =
        prepare(timeline,
                "SELECT ts, end_ts, track_id, id, label, depth, incomplete FROM crossing WHERE id >= ? AND id < ?", 0);
    int rc = SQLITE_DONE;
    SEA_EACH_BLOCK(block, timeline)
    {
        if (rc != SQLITE_DONE || !(block->has_grown || block->open_slices))
            continue;
        struct crossings crossings = { block->end_ts };
        rc = read_crossings(row, block, &crossings);
        if (block->has_grown || has_ended || crossings.open_slices != block->open_slices) {
            sea_block_forget(timeline, block);
            if (!timeline->whole)
                block->preview = sea_level_of(&crossings.preview, 0);
        }
        arrfree(crossings.preview.bytes);
        block->has_grown = false;
        block->open_slices = crossings.open_slices;
        block->reach_ts = crossings.reach_ts;
    }
    return finish(timeline, row, rc, error);
}

/* A late annotation may be a flow from anywhere. */
static int follow_late_annotations(struct sea_timeline_index *timeline, struct sea_error *error)
{
    sqlite3_stmt *row =
        prepare(timeline, "SELECT event_id FROM late_note WHERE rowid > ?", timeline->last_late_annotation);
    int rc;
    while ((rc = sqlite3_step(row)) == SQLITE_ROW) {
        struct sea_block *block = sea_block_of(timeline, sqlite3_column_int64(row, 0));
        if (block)
            block->flow_origins = SEA_ALL_TIME;
    }
    return finish(timeline, row, rc, error);
}

static void measure_extent(struct sea_timeline_index *timeline)
{
    int64_t session_end = sea_reader_summary(timeline->reader)->end_ts;
    struct sea_window extent = { SEA_MAX_TIME, -SEA_MAX_TIME };
    SEA_EACH_BLOCK(block, timeline)
    {
        extent.from = SEA_MIN(extent.from, block->ts);
        int64_t end_ts = block->open_slices ? SEA_MAX(session_end, block->end_ts) : block->reach_ts;
        list->end_ts = block == list->blocks ? end_ts : SEA_MAX(list->end_ts, end_ts);
        extent.to = SEA_MAX(extent.to, end_ts);
    }
    /* A ring keeps slices that began long before all else that it has, each in a chunk of its own. */
    sqlite3 *db = sea_reader_db(timeline->reader);
    if (sea_select_int(db, "SELECT 1 FROM meta WHERE key = 'recording_start_ts'")) {
        int64_t from =
            sea_select_int(db, "SELECT min(value, coalesce((SELECT min(ts) FROM chunk WHERE events > 1), value))"
                               " FROM meta WHERE key = 'start_ts'");
        extent.from = SEA_MAX(extent.from, SEA_MIN(from, extent.to));
    }
    timeline->extent = extent;
}

void sea_timeline_list_unprepared(struct sea_timeline_index *timeline)
{
    sea_array_clear(timeline->unprepared);
    timeline->block_count = 0;
    SEA_EACH_BLOCK(block, timeline)
    {
        timeline->block_count++;
        /* The last block of a live track would be summarised again at each update. */
        if (!block->is_known && !(timeline->is_recording && block == &arrlast(list->blocks)))
            arrput(timeline->unprepared, block->first_id);
    }
}

int sea_timeline_update(struct sea_timeline_index *timeline, struct sea_reader *reader, struct sea_error *error)
{
    sqlite3 *db = sea_reader_db(reader);
    timeline->reader = reader;
    bool was_recording = timeline->is_recording;
    timeline->is_recording = strcmp(sea_reader_summary(reader)->state, SEA_STATE_RECORDING) == 0;
    sqlite3_exec(db, "BEGIN", NULL, NULL, NULL);
    sea_reader_refresh(reader);
    int64_t start_ts = sea_select_int(db, "SELECT value FROM meta WHERE key = 'start_ts'");
    bool failed = (start_ts != timeline->start_ts && drop_evicted(timeline, error) < 0) ||
                  (timeline->last_chunk && follow_late_annotations(timeline, error) < 0) ||
                  add_chunks(timeline, error) < 0 ||
                  follow_crossings(timeline, was_recording && !timeline->is_recording, error) < 0;
    timeline->start_ts = start_ts;
    timeline->last_chunk = failed ? 0 : sea_select_int(db, "SELECT max(id) FROM main.chunk");
    timeline->last_late_annotation = sea_select_int(db, "SELECT max(rowid) FROM late_note");
    sqlite3_exec(db, "COMMIT", NULL, NULL, NULL);
    if (failed)
        drop_blocks(timeline); /* the next update starts afresh */
    measure_extent(timeline);
    sea_timeline_list_unprepared(timeline);
    return failed ? -1 : 0;
}

struct sea_window sea_timeline_extent(const struct sea_timeline_index *timeline)
{
    return timeline->extent;
}

bool sea_timeline_track_end(const struct sea_timeline_index *timeline, uint32_t track, int64_t *end_ts)
{
    const struct sea_block_list *list = list_of(timeline, track);
    *end_ts = list ? list->end_ts : 0;
    return list;
}

unsigned sea_timeline_types(const struct sea_timeline_index *timeline)
{
    return timeline->types;
}

bool sea_timeline_has_cpu(const struct sea_timeline_index *timeline, uint32_t cpu)
{
    return cpu < SEA_MAX_CPUS && timeline->has_cpu[cpu];
}

const char *sea_timeline_damage(const struct sea_timeline_index *timeline)
{
    return *timeline->damage.text ? timeline->damage.text : NULL;
}
