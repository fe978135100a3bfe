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

int sea_vtab_fail(sqlite3_vtab_cursor *cursor, const char *message)
{
    sqlite3_free(cursor->pVtab->zErrMsg);
    cursor->pVtab->zErrMsg = sqlite3_mprintf("%s", message);
    return SQLITE_CORRUPT_VTAB;
}
