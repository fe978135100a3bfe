/* The table slice_state: the states of each slice's thread, clipped to the slice. A join of slice and thread_state
 * gives the same rows, but needs an index in memory. */
#include "storage/sql/columns.h"

#include "base/binary_search.h"
#include "base/map.h"

static const enum sea_sql_column columns[] = {
    SEA_SQL_SLICE_ID,       SEA_SQL_TS,   SEA_SQL_DUR, SEA_SQL_STATE, SEA_SQL_CPU, SEA_SQL_CAUSE, SEA_SQL_WAKER_UTID,
    SEA_SQL_PREEMPTER_UTID, SEA_SQL_NONE,
};

struct chunk {
    int64_t first_id, end_ts;
};

struct cursor {
    struct sea_vtab_cursor base;
    struct sea_map chunks_by_utid; /* stb_ds arrays of those that hold states, in order */

    struct sea_scan *scan; /* of all slices, unless one was named */
    const struct sea_batch *slices;
    size_t next_slice;
    int64_t slice_id, from, to;

    const struct chunk *chunk, *chunks_end;
    struct sea_sql_row row; /* its batch is pinned; none at the end */
    struct sea_error error;
};

static int choose_plan(sqlite3_vtab *table, sqlite3_index_info *info)
{
    (void)table;
    return sea_vtab_plan_by_key(info, 0, 2);
}

static void leave_batch(struct cursor *cursor)
{
    sea_reader_unpin(cursor->row.batch);
    cursor->row = (struct sea_sql_row){ 0 };
}

static void release_cursor(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    leave_batch(cursor);
    sea_scan_end(cursor->scan);
    for (struct chunk **chunks = sea_map_first(&cursor->chunks_by_utid); chunks; chunks = sea_map_next(chunks))
        arrfree(*chunks);
    sea_map_clear(&cursor->chunks_by_utid);
}

static int list_chunks(struct cursor *cursor)
{
    sqlite3_stmt *row = sea_reader_select(cursor->base.reader,
                                          "SELECT k.utid, c.first_id, c.end_ts FROM track k JOIN chunk c"
                                          " ON c.first_id >= k.id << ?2 AND c.first_id < (k.id + 1) << ?2"
                                          " WHERE k.kind = '" SEA_KERNEL_TRACK "' AND c.types & ?1 ORDER BY c.first_id",
                                          SEA_THREAD_STATE_TYPES, SEA_ORDINAL_BITS);
    int rc;
    while ((rc = sqlite3_step(row)) == SQLITE_ROW) {
        uint32_t utid = (uint32_t)sqlite3_column_int64(row, 0);
        struct chunk **chunks = sea_map_find_or_add(&cursor->chunks_by_utid, &utid, sizeof(utid), sizeof(void *));
        arrput(*chunks, ((struct chunk){ sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2) }));
    }
    rc = rc == SQLITE_DONE ? 0 : sea_fail(&cursor->error, "%s", sqlite3_errmsg(sea_reader_db(cursor->base.reader)));
    sqlite3_reset(row);
    sea_map_find_or_add(&cursor->chunks_by_utid, &(uint32_t){ 0 }, sizeof(uint32_t), sizeof(void *)); /* it is listed */
    return rc;
}

/* A slice that is drawn on another track may have ended on any thread, so it has no states. */
static void take_slice(struct cursor *cursor, const struct sea_batch *batch, size_t index)
{
    const struct sea_event *slice = &batch->events[index];
    uint32_t utid = slice->type == SEA_SLICE && slice->track == sea_track_of(batch->first_id)
                        ? sea_reader_track(cursor->base.reader, slice->track)->utid
                        : 0;
    struct chunk **chunks = utid ? sea_map_find(&cursor->chunks_by_utid, &utid, sizeof(utid)) : NULL;
    if (!chunks)
        return;
    cursor->slice_id = batch->first_id + (int64_t)index;
    cursor->from = slice->ts;
    cursor->to = sea_event_end(slice);
    cursor->chunk = *chunks + SEA_COUNT_UNTIL(*chunks, end_ts, cursor->from);
    cursor->chunks_end = *chunks + arrlen(*chunks);
}

/* A kernel track's events are in the order of their ends. */
static int enter_chunk(struct cursor *cursor)
{
    struct sea_sql_row *row = &cursor->row;
    if (sea_reader_pin(cursor->base.reader, cursor->chunk++->first_id, &row->batch, &cursor->error) < 0)
        return -1;
    for (size_t high = row->batch ? arrlenu(row->batch->events) : 0; row->index < high;) {
        size_t middle = row->index + (high - row->index) / 2;
        if (sea_event_end(&row->batch->events[middle]) <= cursor->from)
            row->index = middle + 1;
        else
            high = middle;
    }
    return 0;
}

/* Returns whether the current batch has a state of the slice at or after the current event. */
static bool find_state(struct cursor *cursor)
{
    struct sea_sql_row *row = &cursor->row;
    for (; row->batch && row->index < arrlenu(row->batch->events); row->index++) {
        const struct sea_event *event = &row->batch->events[row->index];
        if (!(SEA_TYPE_BIT(event->type) & SEA_THREAD_STATE_TYPES))
            continue;
        if (event->ts < cursor->to)
            return true;
        cursor->chunk = cursor->chunks_end;
        break;
    }
    leave_batch(cursor);
    return false;
}

/* Moves to the next row, if the cursor is not on one. `rc` is negative after a failure, and 0 at the end. */
static int settle(struct cursor *cursor, int rc)
{
    while (rc > 0 && !find_state(cursor)) {
        if (cursor->chunk != cursor->chunks_end) {
            rc = enter_chunk(cursor) < 0 ? -1 : 1;
        } else if (cursor->slices && cursor->next_slice < arrlenu(cursor->slices->events)) {
            take_slice(cursor, cursor->slices, cursor->next_slice++);
        } else {
            rc = cursor->scan ? sea_scan_next(cursor->scan, &cursor->slices, &cursor->error) : 0;
            cursor->next_slice = 0;
        }
    }
    return rc < 0 ? sea_vtab_fail(&cursor->base.base, cursor->error.text) : SQLITE_OK;
}

static int filter(sqlite3_vtab_cursor *base, int is_one_slice, const char *plan, int argc, sqlite3_value **argv)
{
    (void)plan, (void)argc;
    struct cursor *cursor = (struct cursor *)base;
    leave_batch(cursor);
    sea_scan_end(cursor->scan);
    cursor->scan = NULL;
    cursor->slices = NULL;
    cursor->chunk = cursor->chunks_end = NULL;
    int64_t id = is_one_slice ? sqlite3_value_int64(*argv) : 0;
    const struct sea_batch *batch;
    if (!sea_map_count(&cursor->chunks_by_utid))
        sea_reader_refresh(cursor->base.reader);
    if ((!sea_map_count(&cursor->chunks_by_utid) && list_chunks(cursor) < 0) ||
        sea_reader_pin(cursor->base.reader, id, &batch, &cursor->error) < 0)
        return settle(cursor, -1);
    if (!is_one_slice)
        cursor->scan = sea_scan_start(cursor->base.reader, SEA_ALL_TIME, SEA_TYPE_BIT(SEA_SLICE));
    if (batch)
        take_slice(cursor, batch, (size_t)(id - batch->first_id));
    sea_reader_unpin(batch);
    return settle(cursor, 1);
}

static int next(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    if (sea_event_end(&cursor->row.batch->events[cursor->row.index++]) >= cursor->to) {
        cursor->chunk = cursor->chunks_end;
        leave_batch(cursor);
    }
    return settle(cursor, 1);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return !((struct cursor *)base)->row.batch;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int index)
{
    struct cursor *cursor = (struct cursor *)base;
    const struct sea_event *state = &cursor->row.batch->events[cursor->row.index];
    int64_t ts = SEA_MAX(state->ts, cursor->from);
    const int64_t own[] = { cursor->slice_id, ts, SEA_MIN(sea_event_end(state), cursor->to) - ts };
    if ((size_t)index < SEA_COUNT(own))
        sqlite3_result_int64(result, own[index]);
    else if (!columns[index])
        sqlite3_result_int64(result, own[1] + own[2]);
    else
        sea_sql_give(result, cursor->base.reader, &cursor->row, columns[index]);
    return SQLITE_OK;
}

/* It must not depend on the plan. The slice's id is scrambled to keep slices apart. */
static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const struct cursor *cursor = (struct cursor *)base;
    uint64_t state_id = (uint64_t)cursor->row.batch->first_id + cursor->row.index;
    uint64_t mixed = (uint64_t)cursor->slice_id * 0x9e3779b97f4a7c15U + state_id;
    *rowid = (sqlite3_int64)mixed;
    return SQLITE_OK;
}

int sea_sql_add_slice_states(sqlite3 *db, struct sea_reader *reader, struct sea_error *error)
{
    static const struct sea_vtab_kind kind = {
        { SEA_VTAB_METHODS }, sizeof(struct sea_vtab), sizeof(struct cursor), .release_cursor = release_cursor
    };
    return sea_sql_add_table(db, "slice_state", columns, &kind, reader, NULL, error);
}
