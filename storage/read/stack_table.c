/* The table `stack` of a session with samples: the rows of stack_row, and then the stacks that samples have. */
#include "storage/read/stacks.h"

#include "storage/read/reader_private.h"
#include "storage/read/symbol_table.h"
#include "storage/read/virtual_table.h"

struct cursor {
    struct sea_vtab_cursor base;
    sqlite3_stmt *rows;
    bool is_on_row;
    uint32_t *ids; /* of the samples' stacks that are to come, the last first */
    uint32_t id, depth, frame;
};

static int choose_plan(sqlite3_vtab *table, sqlite3_index_info *info)
{
    (void)table;
    return sea_vtab_plan_by_key(info, 0, 10);
}

static void release_cursor(sqlite3_vtab_cursor *cursor)
{
    sqlite3_finalize(((struct cursor *)cursor)->rows);
    arrfree(((struct cursor *)cursor)->ids);
}

static int next(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    if (cursor->is_on_row) {
        int rc = sqlite3_step(cursor->rows);
        if ((cursor->is_on_row = rc == SQLITE_ROW) || rc != SQLITE_DONE)
            return cursor->is_on_row ? SQLITE_OK : rc;
    }
    cursor->depth++;
    cursor->frame = sea_reader_stack(cursor->base.reader, cursor->frame).caller;
    while (!cursor->frame && arrlen(cursor->ids)) {
        cursor->id = arrpop(cursor->ids);
        cursor->depth = 0;
        struct sea_stack_node node = sea_reader_stack(cursor->base.reader, cursor->id);
        cursor->frame = node.symbol || node.caller ? cursor->id : 0;
    }
    return SQLITE_OK;
}

static int largest_first(const void *left, const void *right)
{
    return (*(const uint32_t *)left < *(const uint32_t *)right) - (*(const uint32_t *)left > *(const uint32_t *)right);
}

static void list_once(struct cursor *cursor, struct sea_map *listed, uint32_t id)
{
    sea_map_find_or_add(listed, &id, sizeof(id), 0);
    if (sea_map_count(listed) > arrlenu(cursor->ids))
        arrput(cursor->ids, id);
}

/* Most nodes of the tree are only callers, and as stacks of their own would multiply the rows. */
static int list_sampled(struct cursor *cursor, struct sea_error *error)
{
    struct sea_map listed = { 0 };
    struct sea_scan *scan = sea_scan_start(cursor->base.reader, SEA_ALL_TIME, SEA_SAMPLE_TYPES);
    const struct sea_batch *batch;
    int rc;
    while ((rc = sea_scan_next(scan, &batch, error)) > 0)
        SEA_EACH(event, batch->events)
            list_once(cursor, &listed, event->stack);
    sea_scan_end(scan);
    sqlite3_stmt *row = sea_reader_select(cursor->base.reader, "SELECT stack_id FROM stack_weight", 0, 0);
    while (sqlite3_step(row) == SQLITE_ROW)
        list_once(cursor, &listed, (uint32_t)sqlite3_column_int64(row, 0));
    sqlite3_reset(row);
    sea_map_clear(&listed);
    if (cursor->ids)
        qsort(cursor->ids, arrlenu(cursor->ids), sizeof(*cursor->ids), largest_first);
    return rc;
}

static int filter(sqlite3_vtab_cursor *base, int is_one_stack, const char *plan, int argc, sqlite3_value **argv)
{
    (void)plan, (void)argc;
    struct cursor *cursor = (struct cursor *)base;
    int64_t id = is_one_stack ? sqlite3_value_int64(*argv) : 0;
    sqlite3 *db = sea_reader_db(cursor->base.reader);
    if (!cursor->rows && sqlite3_prepare_v2(db, "SELECT id, depth, symbol_id FROM stack_row WHERE id BETWEEN ? AND ?",
                                            -1, &cursor->rows, NULL) != SQLITE_OK)
        return sea_vtab_fail(base, sqlite3_errmsg(db));
    sqlite3_reset(cursor->rows);
    sqlite3_bind_int64(cursor->rows, 1, id);
    sqlite3_bind_int64(cursor->rows, 2, is_one_stack ? id : INT64_MAX);
    cursor->is_on_row = id < SEA_FIRST_SAMPLE_STACK;
    cursor->frame = 0;
    sea_array_clear(cursor->ids);
    struct sea_error error;
    if (is_one_stack)
        arrput(cursor->ids, (uint32_t)id);
    else if (list_sampled(cursor, &error) < 0)
        return sea_vtab_fail(base, error.text);
    return next(base);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return !((struct cursor *)base)->is_on_row && !((struct cursor *)base)->frame;
}

static int64_t number_at(struct cursor *cursor, int column)
{
    if (cursor->is_on_row)
        return sqlite3_column_int64(cursor->rows, column);
    return column == 0   ? cursor->id
           : column == 1 ? cursor->depth
                         : sea_reader_stack(cursor->base.reader, cursor->frame).symbol;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    int64_t number = number_at((struct cursor *)base, column);
    if (number || column < 2) /* a frame with no symbol stays null */
        sqlite3_result_int64(result, number);
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    struct cursor *cursor = (struct cursor *)base;
    *rowid = (sqlite3_int64)((uint64_t)number_at(cursor, 1) << 32 ^ (uint64_t)number_at(cursor, 0));
    return SQLITE_OK;
}

int sea_add_stack_table(sqlite3 *db, struct sea_reader *reader, struct sea_error *error)
{
    static const struct sea_vtab_kind kind = {
        { SEA_VTAB_METHODS }, sizeof(struct sea_vtab), sizeof(struct cursor), .release_cursor = release_cursor
    };
    return sea_vtab_add(db, "stack", "id INTEGER, depth INTEGER, symbol_id INTEGER", &kind, reader, NULL, error) < 0 ||
                   sea_add_label_table(db, reader, error) < 0
               ? -1
               : sea_add_symbol_table(db, reader, error);
}
