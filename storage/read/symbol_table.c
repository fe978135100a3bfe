#include "storage/read/symbol_table.h"

#include "base/binary_search.h"
#include "storage/format/packed_symbols.h"
#include "storage/read/virtual_table.h"

struct table {
    struct sea_vtab base;
    struct sea_unpacked_symbols symbols;
};

struct cursor {
    struct sea_vtab_cursor base;
    const struct sea_symbol_row *rows;
    size_t at, end;
};

static void release_table(sqlite3_vtab *table)
{
    sea_unpacked_symbols_release(&((struct table *)table)->symbols);
}

static int choose_plan(sqlite3_vtab *table, sqlite3_index_info *info)
{
    (void)table;
    sea_vtab_plan_by_ids(info);
    return SQLITE_OK;
}

static size_t count_until(const struct sea_symbol_row *rows, int64_t id)
{
    return SEA_COUNT_UNTIL(rows, columns[0].integer, id);
}

static int filter(sqlite3_vtab_cursor *base, int plan, const char *text, int argc, sqlite3_value **argv)
{
    (void)text, (void)argc;
    struct cursor *cursor = (struct cursor *)base;
    struct sea_unpacked_symbols *symbols = &((struct table *)base->pVtab)->symbols;
    if (!symbols->bytes && sea_unpack_symbols(sea_reader_db(cursor->base.reader), symbols) != SQLITE_OK)
        return sea_vtab_fail(base, "the session's symbols are damaged; use another copy of it");
    cursor->rows = symbols->rows;
    struct sea_vtab_ids ids = sea_vtab_ids(plan, argv);
    cursor->at = ids.lowest == INT64_MIN ? 0 : count_until(cursor->rows, ids.lowest - 1);
    cursor->end = count_until(cursor->rows, ids.highest);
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
    static const struct sea_vtab_kind kind = {
        { SEA_VTAB_METHODS }, sizeof(struct table), sizeof(struct cursor), release_table
    };
    return sea_vtab_add(db, "symbol", "id INTEGER, name TEXT, file TEXT, line INTEGER, module TEXT, offset INTEGER",
                        &kind, reader, NULL, error);
}
