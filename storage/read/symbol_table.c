#include "storage/read/symbol_table.h"

#include "base/memory.h"
#include "storage/format/packed_symbols.h"

/* Bits of a plan, in the order of their arguments. They only narrow a scan: SQLite checks each row again. */
enum { IS_ONE_ID = 1, HAS_LOWEST_ID = 2, HAS_HIGHEST_ID = 4 };

struct table {
    sqlite3_vtab base;
    struct sea_reader *reader;
    struct sea_unpacked_symbols symbols;
};

struct cursor {
    sqlite3_vtab_cursor base;
    const struct sea_symbol_row *rows;
    size_t at, end;
};

static int connect_table(sqlite3 *db, void *reader, int argc, const char *const *argv, sqlite3_vtab **out,
                         char **message)
{
    (void)argc, (void)argv, (void)message;
    int rc = sqlite3_declare_vtab(
        db, "CREATE TABLE x(id INTEGER, name TEXT, file TEXT, line INTEGER, module TEXT, offset INTEGER)");
    if (rc == SQLITE_OK) {
        struct table *table = SEA_NEW(struct table);
        table->reader = reader;
        *out = &table->base;
    }
    return rc;
}

static int free_table(sqlite3_vtab *table)
{
    sea_unpacked_symbols_release(&((struct table *)table)->symbols);
    free(table);
    return SQLITE_OK;
}

static int bit_of(const struct sqlite3_index_constraint *constraint)
{
    int op = constraint->usable && constraint->iColumn <= 0 ? constraint->op : 0;
    return op == SQLITE_INDEX_CONSTRAINT_EQ                                       ? IS_ONE_ID
           : op == SQLITE_INDEX_CONSTRAINT_GE || op == SQLITE_INDEX_CONSTRAINT_GT ? HAS_LOWEST_ID
           : op == SQLITE_INDEX_CONSTRAINT_LE || op == SQLITE_INDEX_CONSTRAINT_LT ? HAS_HIGHEST_ID
                                                                                  : 0;
}

static int choose_plan(sqlite3_vtab *table, sqlite3_index_info *info)
{
    (void)table;
    for (int bit = IS_ONE_ID, count = 0; bit <= HAS_HIGHEST_ID; bit *= 2) {
        for (int i = 0; i < info->nConstraint && !(info->idxNum & bit); i++) {
            if (bit_of(&info->aConstraint[i]) == bit) {
                info->idxNum |= bit;
                info->aConstraintUsage[i].argvIndex = ++count;
            }
        }
    }
    info->estimatedRows = info->idxNum & IS_ONE_ID ? 1 : info->idxNum ? 10000 : 1000000;
    info->estimatedCost = (double)info->estimatedRows;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out)
{
    struct table *table = (struct table *)base;
    if (!table->symbols.bytes && sea_unpack_symbols(sea_reader_db(table->reader), &table->symbols) != SQLITE_OK) {
        sqlite3_free(base->zErrMsg);
        base->zErrMsg = sqlite3_mprintf("the session's symbols are damaged; use another copy of it");
        return SQLITE_CORRUPT_VTAB;
    }
    struct cursor *cursor = SEA_NEW(struct cursor);
    cursor->rows = table->symbols.rows;
    *out = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
    free(cursor);
    return SQLITE_OK;
}

/* The number of rows up to that id, or below it. */
static size_t count_rows(const struct sea_symbol_row *rows, int64_t id, bool is_included)
{
    size_t low = 0, high = arrlenu(rows);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (is_included ? rows[middle].columns->integer <= id : rows[middle].columns->integer < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int filter(sqlite3_vtab_cursor *base, int plan, const char *text, int argc, sqlite3_value **argv)
{
    (void)text, (void)argc;
    struct cursor *cursor = (struct cursor *)base;
    cursor->at = 0;
    cursor->end = arrlenu(cursor->rows);
    for (int bit = IS_ONE_ID; bit <= HAS_HIGHEST_ID; bit *= 2) {
        sqlite3_value *bound = plan & bit ? *argv++ : NULL;
        if (!bound || (bit != IS_ONE_ID && sqlite3_value_type(bound) != SQLITE_INTEGER))
            continue;
        sqlite3_value_numeric_type(bound);
        int64_t id = sqlite3_value_int64(bound);
        if (bit != HAS_HIGHEST_ID)
            cursor->at = count_rows(cursor->rows, id, false);
        if (bit != HAS_LOWEST_ID)
            cursor->end = count_rows(cursor->rows, id, true);
    }
    return SQLITE_OK;
}

static int next(sqlite3_vtab_cursor *cursor)
{
    ((struct cursor *)cursor)->at++;
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *cursor)
{
    return ((struct cursor *)cursor)->at >= ((struct cursor *)cursor)->end;
}

static const struct sea_value *columns_at(sqlite3_vtab_cursor *cursor)
{
    return ((struct cursor *)cursor)->rows[((struct cursor *)cursor)->at].columns;
}

static int give_column(sqlite3_vtab_cursor *cursor, sqlite3_context *result, int column)
{
    const struct sea_value *value = &columns_at(cursor)[column];
    if (value->type == SEA_TEXT)
        sqlite3_result_text(result, value->text, (int)value->bytes, SQLITE_STATIC);
    else if (value->type != SEA_NULL)
        sqlite3_result_int64(result, value->integer);
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid)
{
    *rowid = columns_at(cursor)->integer;
    return SQLITE_OK;
}

int sea_add_symbol_table(sqlite3 *db, struct sea_reader *reader, struct sea_error *error)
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
    return sqlite3_create_module(db, "symbol", &module, reader) == SQLITE_OK
               ? 0
               : sea_fail(error, "cannot add the table symbol: %s", sqlite3_errmsg(db));
}
