#include "storage/read/virtual_table.h"

#include "base/memory.h"

struct setup {
    struct sea_vtab table;
    char *declaration;
};

static void free_setup(void *setup)
{
    free(((struct setup *)setup)->declaration);
    free(setup);
}

int sea_vtab_add(sqlite3 *db, const char *name, const char *columns, const struct sea_vtab_kind *kind,
                 struct sea_reader *reader, const void *context, struct sea_error *error)
{
    struct setup *setup = SEA_NEW(struct setup);
    *setup = (struct setup){ { .kind = kind, .reader = reader, .context = context },
                             sea_asprintf("CREATE TABLE x(%s)", columns) };
    return sqlite3_create_module_v2(db, name, &kind->module, setup, free_setup) == SQLITE_OK
               ? 0
               : sea_fail(error, "cannot add the table %s: %s", name, sqlite3_errmsg(db));
}

int sea_vtab_connect(sqlite3 *db, void *setup, int argc, const char *const *argv, sqlite3_vtab **out, char **message)
{
    (void)argc, (void)argv, (void)message;
    const struct setup *given = setup;
    int rc = sqlite3_declare_vtab(db, given->declaration);
    if (rc == SQLITE_OK)
        *out = memcpy(sea_zalloc(given->table.kind->table_bytes), &given->table, sizeof(given->table));
    return rc;
}

int sea_vtab_disconnect(sqlite3_vtab *table)
{
    if (((struct sea_vtab *)table)->kind->release_table)
        ((struct sea_vtab *)table)->kind->release_table(table);
    free(table);
    return SQLITE_OK;
}

int sea_vtab_open(sqlite3_vtab *table, sqlite3_vtab_cursor **out)
{
    struct sea_vtab *shared = (struct sea_vtab *)table;
    struct sea_vtab_cursor *cursor = sea_zalloc(shared->kind->cursor_bytes);
    cursor->reader = shared->reader;
    shared->cursors++;
    *out = &cursor->base;
    return SQLITE_OK;
}

int sea_vtab_close(sqlite3_vtab_cursor *cursor)
{
    struct sea_vtab *table = (struct sea_vtab *)cursor->pVtab;
    table->cursors--;
    if (table->kind->release_cursor)
        table->kind->release_cursor(cursor);
    free(cursor);
    return SQLITE_OK;
}

int sea_vtab_plan_by_key(sqlite3_index_info *info, int column, int64_t rows_per_key)
{
    for (int i = 0; i < info->nConstraint && !info->idxNum; i++) {
        const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
        if (constraint->usable && constraint->iColumn == column && constraint->op == SQLITE_INDEX_CONSTRAINT_EQ)
            info->idxNum = info->aConstraintUsage[i].argvIndex = 1;
    }
    info->estimatedRows = info->idxNum ? rows_per_key : 100000000;
    info->estimatedCost = (double)info->estimatedRows;
    return SQLITE_OK;
}

/* Bits of a plan, in the order of their parameters. */
enum { IS_ONE_ID = 1, HAS_LOWEST_ID = 2, HAS_HIGHEST_ID = 4 };

static int bit_of(const struct sqlite3_index_constraint *constraint)
{
    int op = constraint->usable && constraint->iColumn <= 0 ? constraint->op : 0;
    return op == SQLITE_INDEX_CONSTRAINT_EQ                                       ? IS_ONE_ID
           : op == SQLITE_INDEX_CONSTRAINT_GE || op == SQLITE_INDEX_CONSTRAINT_GT ? HAS_LOWEST_ID
           : op == SQLITE_INDEX_CONSTRAINT_LE || op == SQLITE_INDEX_CONSTRAINT_LT ? HAS_HIGHEST_ID
                                                                                  : 0;
}

int sea_vtab_plan_by_ids(sqlite3_index_info *info)
{
    int count = 0;
    for (int bit = IS_ONE_ID; bit <= HAS_HIGHEST_ID; bit *= 2) {
        for (int i = 0; i < info->nConstraint && !(info->idxNum & bit); i++) {
            if (bit_of(&info->aConstraint[i]) == bit) {
                info->idxNum |= bit;
                info->aConstraintUsage[i].argvIndex = ++count;
            }
        }
    }
    info->estimatedRows = info->idxNum & IS_ONE_ID ? 1 : info->idxNum ? 10000 : 1000000;
    info->estimatedCost = (double)info->estimatedRows;
    return count;
}

struct sea_vtab_ids sea_vtab_ids(int plan, sqlite3_value **parameters)
{
    struct sea_vtab_ids ids = { INT64_MIN, INT64_MAX };
    for (int bit = IS_ONE_ID; bit <= HAS_HIGHEST_ID; bit *= 2) {
        sqlite3_value *bound = plan & bit ? *parameters++ : NULL;
        if (!bound || (bit != IS_ONE_ID && sqlite3_value_type(bound) != SQLITE_INTEGER))
            continue;
        sqlite3_value_numeric_type(bound);
        int64_t id = sqlite3_value_int64(bound);
        if (bit != HAS_HIGHEST_ID)
            ids.lowest = SEA_MAX(ids.lowest, id);
        if (bit != HAS_LOWEST_ID)
            ids.highest = SEA_MIN(ids.highest, id);
    }
    return ids;
}

int sea_vtab_fail(sqlite3_vtab_cursor *cursor, const char *message)
{
    sqlite3_free(cursor->pVtab->zErrMsg);
    cursor->pVtab->zErrMsg = sqlite3_mprintf("%s", message);
    return SQLITE_CORRUPT_VTAB;
}
