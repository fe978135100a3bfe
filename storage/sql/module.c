/* The virtual-table module behind every event table. Constraints on ids, times, names and owners reach the chunk index.
 */
#include "storage/sql/tables.h"

#include "base/map.h"
#include "base/memory.h"
#include "storage/read/enclosing.h"
#include "storage/read/numbered_names.h"
#include "storage/sql/join_index.h"
#include "storage/sql/narrowing.h"

enum {
    BY_ID = -1,              /* any other plan is an enum sea_time_order */
    MOST_BATCHES_KEPT = 256, /* for a join that goes back and forth between threads */
};

struct table {
    struct sea_vtab base; /* its context is its shape */
    /* Until the last cursor closes. A subquery opens a new cursor for each outer row before it closes the old.
     */
    struct sea_join_indexes indexes;
};

struct cursor {
    struct sea_vtab_cursor base;
    struct sea_scan *scan;
    struct sea_narrowing narrowing;
    struct sea_index_hits hits;
    const struct sea_batch *pinned;
    struct sea_sql_row row; /* no batch at the end */
    size_t end_index;
    bool has_begun;
    struct sea_slice_finder *finder; /* once a sample is asked for its slice */
};

static struct table *table_of(const struct cursor *cursor)
{
    return (struct table *)cursor->base.base.pVtab;
}

static const struct sea_sql_table *shape_of(const struct cursor *cursor)
{
    return table_of(cursor)->base.context;
}

static bool names_event(const struct sea_sql_table *shape, const struct sqlite3_index_constraint *constraint)
{
    if (!constraint->usable || constraint->op != SQLITE_INDEX_CONSTRAINT_EQ)
        return false;
    enum sea_sql_column column = sea_sql_column_at(shape, constraint->iColumn);
    return column == SEA_SQL_ID || column == SEA_SQL_EVENT_ID || column == SEA_SQL_TO_ID;
}

static int choose_plan(sqlite3_vtab *base, sqlite3_index_info *info)
{
    const struct sea_sql_table *shape = ((struct sea_vtab *)base)->context;
    for (int i = 0; i < info->nConstraint && info->idxNum != BY_ID; i++) {
        if (names_event(shape, &info->aConstraint[i])) {
            info->aConstraintUsage[i].argvIndex = 1;
            info->idxNum = BY_ID;
        }
    }
    info->estimatedRows = info->idxNum == BY_ID ? 1 : sea_narrowing_plan(shape, info);
    info->estimatedCost = (double)info->estimatedRows;
    struct table *table = (struct table *)base;
    info->orderByConsumed = info->idxNum != BY_ID && sea_narrowing_seeks_neighbour(shape, info) &&
                            sea_join_indexes_fit(&table->indexes, table->base.reader, shape);
    if (info->orderByConsumed)
        info->idxNum = info->aOrderBy->desc ? SEA_DESCENDING : SEA_ASCENDING;
    return SQLITE_OK;
}

static void rewind_cursor(struct cursor *cursor)
{
    sea_scan_end(cursor->scan);
    sea_narrowing_release(&cursor->narrowing);
    sea_reader_unpin(cursor->pinned);
    arrfree(cursor->hits.earlier);
    *cursor = (struct cursor){ .base = cursor->base, .finder = cursor->finder, .has_begun = cursor->has_begun };
}

static void release_cursor(sqlite3_vtab_cursor *base)
{
    rewind_cursor((struct cursor *)base);
    sea_slice_finder_free(((struct cursor *)base)->finder);
    struct table *table = (struct table *)base->pVtab;
    if (!table->base.cursors)
        sea_join_indexes_clear(&table->indexes);
}

static const struct sea_annotation *note_from(const struct cursor *cursor, uint32_t number)
{
    const struct sea_annotation *annotation = sea_batch_annotation(cursor->row.batch, number);
    while (annotation && annotation->type != shape_of(cursor)->annotation_type)
        annotation = sea_batch_annotation(cursor->row.batch, annotation->next);
    return annotation;
}

/* Makes the event the only one left. The reader may not have it. */
static int move_to(struct cursor *cursor, int64_t id, struct sea_error *error)
{
    sea_reader_unpin(cursor->pinned);
    int rc = sea_reader_pin(cursor->base.reader, id, &cursor->pinned, error);
    cursor->row = (struct sea_sql_row){ cursor->pinned, cursor->pinned ? (size_t)(id - cursor->pinned->first_id) : 0 };
    cursor->end_index = cursor->row.index + 1;
    return rc;
}

/* Returns as sea_scan_next() does. */
static int load_more(struct cursor *cursor, struct sea_error *error)
{
    int64_t id = sea_index_hits_next(&cursor->hits);
    if (id)
        return move_to(cursor, id, error) < 0 ? -1 : 1;
    int rc = cursor->scan ? sea_scan_next(cursor->scan, &cursor->row.batch, error) : 0;
    if (rc <= 0)
        return rc;
    cursor->row.index = 0;
    cursor->end_index = arrlenu(cursor->row.batch->events);
    table_of(cursor)->indexes.scanned += (int64_t)cursor->end_index;
    return rc;
}

/* Moves to the first row at or after the current event. */
static int settle(struct cursor *cursor)
{
    const struct sea_sql_table *shape = shape_of(cursor);
    struct sea_sql_row *row = &cursor->row;
    for (;;) {
        for (; row->batch && row->index < cursor->end_index; row->index++) {
            const struct sea_event *event = &row->batch->events[row->index];
            if ((shape->types & SEA_TYPE_BIT(event->type)) &&
                (!shape->has_annotations || (row->annotation = note_from(cursor, event->first_annotation))))
                return SQLITE_OK;
        }
        struct sea_error error;
        int rc = load_more(cursor, &error);
        if (rc <= 0) {
            row->batch = NULL;
            return rc < 0 ? sea_vtab_fail(&cursor->base.base, error.text) : SQLITE_OK;
        }
    }
}

static int search(struct cursor *cursor, const char *plan, sqlite3_value **parameters, enum sea_time_order order,
                  struct sea_error *error)
{
    struct table *table = table_of(cursor);
    int rc = sea_join_index_find(&table->indexes, table->base.reader, shape_of(cursor), plan, parameters, order,
                                 &cursor->hits, error);
    if (rc == 0)
        cursor->scan =
            sea_narrowing_scan(&cursor->narrowing, table->base.reader, shape_of(cursor)->types, plan, parameters);
    return rc;
}

static int filter(sqlite3_vtab_cursor *base, int plan, const char *plan_text, int argc, sqlite3_value **argv)
{
    (void)argc;
    struct cursor *cursor = (struct cursor *)base;
    struct sea_error error;
    rewind_cursor(cursor);
    if (!cursor->has_begun)
        sea_reader_refresh(cursor->base.reader);
    cursor->has_begun = true;
    int rc = plan == BY_ID ? move_to(cursor, sqlite3_value_int64(*argv), &error)
                           : search(cursor, plan_text ? plan_text : "", argv, (enum sea_time_order)plan, &error);
    return rc < 0 ? sea_vtab_fail(&cursor->base.base, error.text) : settle(cursor);
}

static int next(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    if (cursor->row.annotation && (cursor->row.annotation = note_from(cursor, cursor->row.annotation->next)))
        return SQLITE_OK;
    cursor->row.index++;
    return settle(cursor);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return !((struct cursor *)base)->row.batch;
}

static int give_enclosing_slice(struct cursor *cursor, sqlite3_context *result)
{
    struct sea_reader *reader = cursor->base.reader;
    const struct sea_event *sample = &cursor->row.batch->events[cursor->row.index];
    const struct sea_enclosing_slice *slice;
    struct sea_error error;
    if (!cursor->finder)
        cursor->finder = sea_slice_finder_new(reader);
    if (sea_find_slice(cursor->finder, sea_reader_track(reader, sample->track)->utid, sample->ts, &slice, &error) < 0)
        return sea_vtab_fail(&cursor->base.base, error.text);
    if (slice)
        sqlite3_result_int64(result, slice->id);
    return SQLITE_OK;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int index)
{
    struct cursor *cursor = (struct cursor *)base;
    enum sea_sql_column column = sea_sql_column_at(shape_of(cursor), index);
    if (column == SEA_SQL_ENCLOSING_ID)
        return give_enclosing_slice(cursor, result);
    sea_sql_give(result, cursor->base.reader, &cursor->row, column);
    return SQLITE_OK;
}

/* SQLite tells rows apart by this when it joins the results of an OR, so it must not depend on the plan. An
 * annotation's number replaces the event's place in the chunk, and the chunk's first id is scrambled to keep chunks
 * apart. */
static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const struct sea_sql_row *row = &((struct cursor *)base)->row;
    uint64_t first_id = (uint64_t)row->batch->first_id;
    *rowid = (sqlite3_int64)(row->annotation ? first_id * 0x9e3779b97f4a7c15U +
                                                   (uint64_t)(row->annotation - row->batch->annotations)
                                             : first_id + row->index);
    return SQLITE_OK;
}

int sea_sql_add_tables_to(sqlite3 *db, struct sea_reader *reader, struct sea_error *error)
{
    static const struct sea_vtab_kind kind = {
        { SEA_VTAB_METHODS }, sizeof(struct table), sizeof(struct cursor), .release_cursor = release_cursor
    };
    sea_reader_keep_more_batches(reader, MOST_BATCHES_KEPT);
    for (const struct sea_sql_table *shape = sea_sql_tables; shape->name; shape++)
        if (sea_sql_add_table(db, shape->name, shape->columns, &kind, reader, shape, error) < 0)
            return -1;
    if (db != sea_reader_db(reader) && sea_add_stack_table(db, reader, error) < 0)
        return -1;
    if (db != sea_reader_db(reader) && sea_add_group_numbers(db) != SQLITE_OK)
        return sea_fail(error, "cannot add group_numbers(): %s", sqlite3_errmsg(db));
    if (sea_sql_add_slice_states(db, reader, error) < 0)
        return -1;
    return sea_sql_add_percentiles(db) == SQLITE_OK
               ? 0
               : sea_fail(error, "cannot add percentile(): %s", sqlite3_errmsg(db));
}

/* `stack` follows stack_weight, as a data set takes the stacks that other tables have used. */
const char *const sea_sql_plain_tables[] = { "process",      "thread",     "track",     "loss",  "stall",
                                             "stack_weight", "stack",      "symbol",    "meta",  "jit_method",
                                             "ledger",       "diagnostic", "call_path", "label", NULL };

bool sea_sql_has_plain_table(struct sea_reader *reader, const char *name)
{
    char *sql = sea_asprintf("SELECT count(*) + 1 FROM %s WHERE 0", strcmp(name, "label") == 0 ? "call_path" : name);
    bool exists = sea_select_int(sea_reader_db(reader), sql);
    free(sql);
    return exists;
}

int sea_sql_add_tables(struct sea_reader *reader, struct sea_error *error)
{
    return sea_sql_add_tables_to(sea_reader_db(reader), reader, error);
}
