/* The table `label` of a session with label blocks: those and the rows of label_row, by their ids. */
#include "storage/read/reader_private.h"

#include "base/memory.h"
#include "storage/read/virtual_table.h"

enum { ID, NAME, DOMAIN_NAME, KIND, SYMBOL };
/* More bits of a plan. */
enum { HAS_KIND = SEA_VTAB_ID_BITS + 1, IS_DESCENDING = 2 * HAS_KIND };

struct cursor {
    struct sea_vtab_cursor base;
    sqlite3_stmt *statements[2][2], *rows, *blocks; /* the first are by the direction */
    struct sea_vtab_ids ids;
    char *kind;
    int step; /* 1 or -1 */
    bool has_row, has_blocks;
    struct sea_label_block block;
    ptrdiff_t place;
    const struct sea_label_info *label; /* the next from the blocks, or NULL */
};

static void release_cursor(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    for (size_t i = 0; i < 4; i++)
        sqlite3_finalize(cursor->statements[i / 2][i % 2]);
    sea_label_block_release(&cursor->block);
    free(cursor->kind);
}

static int choose_plan(sqlite3_vtab *table, sqlite3_index_info *info)
{
    (void)table;
    int count = sea_vtab_plan_by_ids(info);
    for (int i = 0; i < info->nConstraint && !(info->idxNum & HAS_KIND); i++) {
        const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
        if (constraint->usable && constraint->iColumn == KIND && constraint->op == SQLITE_INDEX_CONSTRAINT_EQ &&
            sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") == 0) {
            info->idxNum |= HAS_KIND;
            info->aConstraintUsage[i].argvIndex = count + 1;
        }
    }
    info->orderByConsumed = info->nOrderBy == 1 && info->aOrderBy->iColumn == ID;
    info->idxNum |= info->orderByConsumed && info->aOrderBy->desc ? IS_DESCENDING : 0;
    return SQLITE_OK;
}

static int step(struct cursor *cursor, sqlite3_stmt *statement, bool *has_more)
{
    int rc = sqlite3_step(statement);
    *has_more = rc == SQLITE_ROW;
    return *has_more || rc == SQLITE_DONE
               ? SQLITE_OK
               : sea_vtab_fail(&cursor->base.base, sqlite3_errmsg(sea_reader_db(cursor->base.reader)));
}

static int next_of_blocks(struct cursor *cursor)
{
    for (cursor->label = NULL; cursor->has_blocks;) {
        cursor->place += cursor->step;
        if (cursor->place >= 0 && cursor->place < arrlen(cursor->block.labels)) {
            const struct sea_label_info *label = &cursor->block.labels[cursor->place];
            if (!label->name || label->id < cursor->ids.lowest || label->id > cursor->ids.highest)
                continue;
            cursor->label = label;
            break;
        }
        int rc = step(cursor, cursor->blocks, &cursor->has_blocks);
        if (!cursor->has_blocks)
            return rc;
        if (!sea_label_block_read(&cursor->block, cursor->blocks, cursor->kind))
            return sea_vtab_fail(&cursor->base.base, "the session's names are damaged; use another copy of it");
        cursor->place = cursor->step > 0 ? -1 : arrlen(cursor->block.labels);
    }
    return SQLITE_OK;
}

static int filter(sqlite3_vtab_cursor *base, int plan, const char *text, int argc, sqlite3_value **argv)
{
    (void)text;
    static const char *const sql[2][2] = {
        { SEA_SELECT_LABELS("label_row") " ORDER BY id", SEA_SELECT_LABEL_BLOCKS " ORDER BY id" },
        { SEA_SELECT_LABELS("label_row") " ORDER BY id DESC", SEA_SELECT_LABEL_BLOCKS " ORDER BY id DESC" },
    };
    struct cursor *cursor = (struct cursor *)base;
    sqlite3 *db = sea_reader_db(cursor->base.reader);
    bool is_descending = plan & IS_DESCENDING;
    sqlite3_stmt **statements = cursor->statements[is_descending];
    cursor->ids = sea_vtab_ids(plan, argv);
    for (size_t i = 0; i < 2; i++) {
        if (!statements[i] && sqlite3_prepare_v2(db, sql[is_descending][i], -1, &statements[i], NULL) != SQLITE_OK)
            return sea_vtab_fail(base, sqlite3_errmsg(db));
        sqlite3_reset(statements[i]);
        sqlite3_bind_int64(statements[i], 1, cursor->ids.lowest / (i ? SEA_BLOCK_LABELS : 1));
        sqlite3_bind_int64(statements[i], 2, cursor->ids.highest / (i ? SEA_BLOCK_LABELS : 1));
    }
    cursor->base.reader->label_blocks.exist = true;
    cursor->rows = statements[0];
    cursor->blocks = statements[1];
    free(cursor->kind);
    bool has_kind = plan & HAS_KIND && sqlite3_value_type(argv[argc - 1]) == SQLITE_TEXT;
    cursor->kind = has_kind ? sea_strdup((const char *)sqlite3_value_text(argv[argc - 1])) : NULL;
    cursor->step = is_descending ? -1 : 1;
    cursor->has_blocks = true;
    sea_array_clear(cursor->block.labels);
    int rc = step(cursor, cursor->rows, &cursor->has_row);
    return rc == SQLITE_OK ? next_of_blocks(cursor) : rc;
}

static bool is_on_row(const struct cursor *cursor)
{
    return cursor->has_row &&
           (!cursor->label || (sqlite3_column_int64(cursor->rows, ID) < cursor->label->id) == (cursor->step > 0));
}

static int next(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    return is_on_row(cursor) ? step(cursor, cursor->rows, &cursor->has_row) : next_of_blocks(cursor);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return !((struct cursor *)base)->has_row && !((struct cursor *)base)->label;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const struct cursor *cursor = (struct cursor *)base;
    const struct sea_label_info *label = cursor->label;
    if (is_on_row(cursor))
        sqlite3_result_value(result, sqlite3_column_value(cursor->rows, column));
    else if (column == ID)
        sqlite3_result_int64(result, label->id);
    else if (column != SYMBOL)
        sqlite3_result_text(result,
                            column == NAME   ? label->name
                            : column == KIND ? label->kind
                                             : label->domain,
                            -1, SQLITE_TRANSIENT);
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const struct cursor *cursor = (struct cursor *)base;
    *rowid = is_on_row(cursor) ? sqlite3_column_int64(cursor->rows, ID) : cursor->label->id;
    return SQLITE_OK;
}

int sea_add_label_table(sqlite3 *db, struct sea_reader *reader, struct sea_error *error)
{
    static const struct sea_vtab_kind kind = {
        { SEA_VTAB_METHODS }, sizeof(struct sea_vtab), sizeof(struct cursor), .release_cursor = release_cursor
    };
    return sea_vtab_add(db, "label", "id INTEGER, name TEXT, domain TEXT, kind TEXT, symbol_id INTEGER", &kind, reader,
                        NULL, error);
}
