/* The virtual-table module behind every event table. Constraints on time and on ids reach the chunk index. */
#include "storage/sql/tables.h"

#include "base/memory.h"
#include "storage/sql/columns.h"

enum plan { BY_ID = 1, FROM_TIME = 2, TO_TIME = 4, AT_TIME = 8 };

struct table {
    sqlite3_vtab base;
    const struct sea_sql_table *shape;
    struct sea_reader *reader;
};

struct cursor {
    sqlite3_vtab_cursor base;
    struct sea_scan *scan;
    const struct sea_batch *pinned;
    struct sea_sql_row row; /* no batch at the end */
    size_t end_index;
};

static struct table *table_of(const struct cursor *cursor)
{
    return (struct table *)cursor->base.pVtab;
}

static int connect_table(sqlite3 *db, void *reader, int argc, const char *const *argv, sqlite3_vtab **out,
                         char **message)
{
    (void)argc, (void)message;
    const struct sea_sql_table *shape = sea_sql_tables;
    while (strcmp(shape->name, argv[0]) != 0)
        shape++;
    sqlite3_str *text = sqlite3_str_new(db);
    for (const enum sea_sql_column *column = shape->columns; *column; column++)
        sqlite3_str_appendf(text, "%s%s", column == shape->columns ? "CREATE TABLE x(" : ",",
                            sea_sql_declaration(*column));
    sqlite3_str_appendall(text, ")");
    char *declaration = sqlite3_str_finish(text);
    int rc = sqlite3_declare_vtab(db, declaration);
    sqlite3_free(declaration);
    if (rc != SQLITE_OK)
        return rc;
    struct table *table = SEA_NEW(struct table);
    table->shape = shape;
    table->reader = reader;
    *out = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static enum plan use_of(const struct table *table, const struct sqlite3_index_constraint *constraint)
{
    if (!constraint->usable || constraint->iColumn < 0)
        return 0;
    enum sea_sql_column column = table->shape->columns[constraint->iColumn];
    unsigned op = constraint->op;
    if (column == SEA_SQL_ID || column == SEA_SQL_EVENT_ID || column == SEA_SQL_TO_ID)
        return op == SQLITE_INDEX_CONSTRAINT_EQ ? BY_ID : 0;
    if (column != SEA_SQL_TS)
        return 0;
    if (op == SQLITE_INDEX_CONSTRAINT_GE || op == SQLITE_INDEX_CONSTRAINT_GT)
        return FROM_TIME;
    if (op == SQLITE_INDEX_CONSTRAINT_LE || op == SQLITE_INDEX_CONSTRAINT_LT)
        return TO_TIME;
    return op == SQLITE_INDEX_CONSTRAINT_EQ ? AT_TIME : 0;
}

/* Parameters come in the order of enum plan. SQLite checks each row again, so a plan need only keep those that match.
 */
static int choose_plan(sqlite3_vtab *base, sqlite3_index_info *info)
{
    int parameters = 0;
    for (int use = BY_ID; use <= AT_TIME && info->idxNum != BY_ID; use <<= 1) {
        for (int i = 0; i < info->nConstraint && !(info->idxNum & use); i++) {
            if ((int)use_of((struct table *)base, &info->aConstraint[i]) == use) {
                info->aConstraintUsage[i].argvIndex = ++parameters;
                info->idxNum |= use;
            }
        }
    }
    info->estimatedRows = info->idxNum == BY_ID ? 1 : parameters == 0 ? 10000000 : parameters == 1 ? 3000000 : 100000;
    info->estimatedCost = (double)info->estimatedRows;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **out)
{
    (void)table;
    *out = &SEA_NEW(struct cursor)->base;
    return SQLITE_OK;
}

static void rewind_cursor(struct cursor *cursor)
{
    sea_scan_end(cursor->scan);
    sea_reader_unpin(cursor->pinned);
    *cursor = (struct cursor){ .base = cursor->base };
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    rewind_cursor((struct cursor *)base);
    free(base);
    return SQLITE_OK;
}

static int fail(struct cursor *cursor, const struct sea_error *error)
{
    sqlite3_free(cursor->base.pVtab->zErrMsg);
    cursor->base.pVtab->zErrMsg = sqlite3_mprintf("%s", error->text);
    return SQLITE_CORRUPT_VTAB;
}

static const struct sea_note *note_from(const struct cursor *cursor, uint32_t number)
{
    const struct sea_note *note = sea_batch_note(cursor->row.batch, number);
    while (note && note->type != table_of(cursor)->shape->note_type)
        note = sea_batch_note(cursor->row.batch, note->next);
    return note;
}

/* Moves to the first row at or after the current event. */
static int settle(struct cursor *cursor)
{
    const struct sea_sql_table *shape = table_of(cursor)->shape;
    struct sea_sql_row *row = &cursor->row;
    for (;;) {
        for (; row->batch && row->index < cursor->end_index; row->index++) {
            const struct sea_event *event = &row->batch->events[row->index];
            if ((shape->types & SEA_TYPE_BIT(event->type)) &&
                (!shape->has_notes || (row->note = note_from(cursor, event->first_note))))
                return SQLITE_OK;
        }
        struct sea_error error;
        int rc = cursor->scan ? sea_scan_next(cursor->scan, &row->batch, &error) : 0;
        if (rc <= 0) {
            row->batch = NULL;
            return rc < 0 ? fail(cursor, &error) : SQLITE_OK;
        }
        row->index = 0;
        cursor->end_index = arrlenu(row->batch->events);
    }
}

static int find_by_id(struct cursor *cursor, int64_t id)
{
    struct sea_error error;
    if (sea_reader_pin(table_of(cursor)->reader, id, &cursor->pinned, &error) < 0)
        return fail(cursor, &error);
    if (cursor->pinned) {
        cursor->row = (struct sea_sql_row){ cursor->pinned, (size_t)(id - cursor->pinned->first_id), NULL };
        cursor->end_index = cursor->row.index + 1;
    }
    return settle(cursor);
}

/* Anything but a number leaves the bound as it is, for SQLite's own comparison to decide. */
static void narrow(int64_t *bound, sqlite3_value *value, int64_t outwards)
{
    int type = sqlite3_value_numeric_type(value);
    if (type != SQLITE_INTEGER && type != SQLITE_FLOAT)
        return;
    int64_t ts = SEA_MAX(SEA_MIN(sqlite3_value_int64(value), SEA_MAX_TIME - 1), 1 - SEA_MAX_TIME);
    *bound = ts + outwards;
}

static int filter(sqlite3_vtab_cursor *base, int plan, const char *plan_text, int argc, sqlite3_value **argv)
{
    (void)plan_text, (void)argc;
    struct cursor *cursor = (struct cursor *)base;
    rewind_cursor(cursor);
    if (plan == BY_ID)
        return find_by_id(cursor, sqlite3_value_int64(*argv));
    struct sea_window window = SEA_ALL_TIME;
    if (plan & FROM_TIME)
        narrow(&window.from, *argv++, -1);
    if (plan & TO_TIME)
        narrow(&window.to, *argv++, 1);
    if (plan & AT_TIME) {
        narrow(&window.from, *argv, -1);
        narrow(&window.to, *argv, 1);
    }
    cursor->scan = sea_scan_start(table_of(cursor)->reader, window, table_of(cursor)->shape->types);
    return settle(cursor);
}

static int next(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    if (cursor->row.note && (cursor->row.note = note_from(cursor, cursor->row.note->next)))
        return SQLITE_OK;
    cursor->row.index++;
    return settle(cursor);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return !((struct cursor *)base)->row.batch;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int index)
{
    struct cursor *cursor = (struct cursor *)base;
    sea_sql_give(result, table_of(cursor)->reader, &cursor->row, table_of(cursor)->shape->columns[index]);
    return SQLITE_OK;
}

/* SQLite tells rows apart by this when it joins the results of an OR, so it must not depend on the plan. A note's
 * number replaces the event's place in the chunk, and the chunk's first id is scrambled to keep chunks apart. */
static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const struct sea_sql_row *row = &((struct cursor *)base)->row;
    uint64_t first_id = (uint64_t)row->batch->first_id;
    *rowid = (sqlite3_int64)(row->note ? first_id * 0x9e3779b97f4a7c15U + (uint64_t)(row->note - row->batch->notes)
                                       : first_id + row->index);
    return SQLITE_OK;
}

int sea_sql_add_tables(struct sea_reader *reader, struct sea_error *error)
{
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = choose_plan,
        .xDisconnect = disconnect_table,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = filter,
        .xNext = next,
        .xEof = is_at_end,
        .xColumn = give_column,
        .xRowid = give_rowid,
    };
    sqlite3 *db = sea_reader_db(reader);
    for (const struct sea_sql_table *shape = sea_sql_tables; shape->name; shape++)
        if (sqlite3_create_module(db, shape->name, &module, reader) != SQLITE_OK)
            return sea_fail(error, "cannot add the table %s: %s", shape->name, sqlite3_errmsg(db));
    return 0;
}
