/* The table `stack` of a session with samples: the rows of stack_row, and then the stacks that samples have. */
#include "storage/read/stacks.h"

#include "base/map.h"
#include "storage/read/symbol_table.h"

struct table {
    sqlite3_vtab base;
    struct sea_reader *reader;
};

struct cursor {
    sqlite3_vtab_cursor base;
    struct sea_reader *reader;
    sqlite3_stmt *rows;
    bool is_on_row;
    uint32_t *ids; /* of the samples' stacks that are to come, the last first */
    uint32_t id, depth, frame;
};

static int connect_table(sqlite3 *db, void *reader, int argc, const char *const *argv, sqlite3_vtab **out,
                         char **message)
{
    (void)argc, (void)argv, (void)message;
    int rc = sqlite3_declare_vtab(db, "CREATE TABLE x(id INTEGER, depth INTEGER, symbol_id INTEGER)");
    if (rc == SQLITE_OK) {
        struct table *table = SEA_NEW(struct table);
        table->reader = reader;
        *out = &table->base;
    }
    return rc;
}

static int free_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static int choose_plan(sqlite3_vtab *table, sqlite3_index_info *info)
{
    (void)table;
    for (int i = 0; i < info->nConstraint && !info->idxNum; i++) {
        const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
        if (constraint->usable && constraint->iColumn == 0 && constraint->op == SQLITE_INDEX_CONSTRAINT_EQ)
            info->idxNum = info->aConstraintUsage[i].argvIndex = 1;
    }
    info->estimatedRows = info->idxNum ? 10 : 100000000;
    info->estimatedCost = (double)info->estimatedRows;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **out)
{
    struct sea_reader *reader = ((struct table *)table)->reader;
    sqlite3_stmt *rows;
    int rc = sqlite3_prepare_v2(sea_reader_db(reader),
                                "SELECT id, depth, symbol_id FROM stack_row WHERE id BETWEEN ? AND ?", -1, &rows, NULL);
    if (rc == SQLITE_OK) {
        struct cursor *cursor = SEA_NEW(struct cursor);
        *cursor = (struct cursor){ .reader = reader, .rows = rows };
        *out = &cursor->base;
    }
    return rc;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    sqlite3_finalize(cursor->rows);
    arrfree(cursor->ids);
    free(cursor);
    return SQLITE_OK;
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
    cursor->frame = sea_reader_stack(cursor->reader, cursor->frame).caller;
    while (!cursor->frame && arrlen(cursor->ids)) {
        cursor->id = arrpop(cursor->ids);
        cursor->depth = 0;
        struct sea_stack_node node = sea_reader_stack(cursor->reader, cursor->id);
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
    struct sea_scan *scan = sea_scan_start(cursor->reader, SEA_ALL_TIME, SEA_SAMPLE_TYPES);
    const struct sea_batch *batch;
    int rc;
    while ((rc = sea_scan_next(scan, &batch, error)) > 0)
        SEA_EACH(event, batch->events)
            list_once(cursor, &listed, event->stack);
    sea_scan_end(scan);
    sqlite3_stmt *row = sea_reader_select(cursor->reader, "SELECT stack_id FROM stack_weight", 0, 0);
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
    sqlite3_reset(cursor->rows);
    sqlite3_bind_int64(cursor->rows, 1, id);
    sqlite3_bind_int64(cursor->rows, 2, is_one_stack ? id : INT64_MAX);
    cursor->is_on_row = id < SEA_FIRST_SAMPLE_STACK;
    cursor->frame = 0;
    sea_array_clear(cursor->ids);
    struct sea_error error;
    if (is_one_stack) {
        arrput(cursor->ids, (uint32_t)id);
    } else if (list_sampled(cursor, &error) < 0) {
        sqlite3_free(base->pVtab->zErrMsg);
        base->pVtab->zErrMsg = sqlite3_mprintf("%s", error.text);
        return SQLITE_CORRUPT_VTAB;
    }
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
                         : sea_reader_stack(cursor->reader, cursor->frame).symbol;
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
    static const sqlite3_module module = { .xConnect = connect_table,
                                           .xDisconnect = free_table,
                                           .xBestIndex = choose_plan,
                                           .xOpen = open_cursor,
                                           .xFilter = filter,
                                           .xNext = next,
                                           .xEof = is_at_end,
                                           .xColumn = give_column,
                                           .xRowid = give_rowid,
                                           .xClose = close_cursor };
    return sqlite3_create_module(db, "stack", &module, reader) == SQLITE_OK
               ? sea_add_symbol_table(db, reader, error)
               : sea_fail(error, "cannot add the table stack: %s", sqlite3_errmsg(db));
}
