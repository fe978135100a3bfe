/* Deleting the symbols that no label and no stack of a ring has. */
#include "base/binary_search.h"
#include "storage/format/schema.h"
#include "storage/policy/eviction.h"

#include <zstd.h>

struct symbol {
    uint32_t id;
    bool is_used;
};

static void list(struct symbol **symbols, sqlite3_stmt *row)
{
    arrput(*symbols, ((struct symbol){ (uint32_t)sqlite3_column_int64(row, 0) }));
}

static void mark(struct symbol *symbols, uint64_t id)
{
    size_t count = SEA_COUNT_UNTIL(symbols, id, id);
    if (count && symbols[count - 1].id == id)
        symbols[count - 1].is_used = true;
}

static void mark_row(struct symbol **symbols, sqlite3_stmt *row)
{
    mark(*symbols, (uint64_t)sqlite3_column_int64(row, 0));
}

static void mark_block(struct symbol **symbols, sqlite3_stmt *row)
{
    uint8_t block[SEA_STACK_BLOCK_BYTES];
    struct sea_bytes packed = sea_blob_at(row, 0);
    size_t size = ZSTD_decompress(block, sizeof(block), packed.at, packed.size);
    for (struct sea_cursor in = sea_cursor_of((struct sea_bytes){ block, ZSTD_isError(size) ? 0 : size });
         sea_cursor_left(&in) && !in.is_broken;) {
        sea_get_varint(&in); /* its caller */
        mark(*symbols, sea_get_varint(&in));
    }
}

static int each_row(sqlite3 *db, const char *sql, void (*visit)(struct symbol **symbols, sqlite3_stmt *row),
                    struct symbol **symbols)
{
    sqlite3_stmt *row;
    int rc = sqlite3_prepare_v2(db, sql, -1, &row, NULL);
    while (rc == SQLITE_OK && sqlite3_step(row) == SQLITE_ROW)
        visit(symbols, row);
    return rc == SQLITE_OK ? sqlite3_finalize(row) : rc;
}

int sea_evict_symbols(sqlite3 *db, void *nothing)
{
    (void)nothing;
    struct symbol *symbols = NULL;
    int rc = each_row(db, "SELECT id FROM symbol ORDER BY id", list, &symbols);
    if (!symbols)
        return rc;
    bool has_samples = sea_has_table(db, "stack_block");
    if (rc == SQLITE_OK)
        rc = each_row(db, "SELECT symbol_id FROM label WHERE symbol_id", mark_row, &symbols);
    if (rc == SQLITE_OK)
        rc = each_row(db, has_samples ? "SELECT symbol_id FROM stack_row" : "SELECT symbol_id FROM stack", mark_row,
                      &symbols);
    if (rc == SQLITE_OK && has_samples)
        rc = each_row(db, "SELECT data FROM stack_block", mark_block, &symbols);
    sqlite3_stmt *deletion = NULL;
    if (rc == SQLITE_OK)
        rc = sqlite3_prepare_v2(db, "DELETE FROM symbol WHERE id = ?", -1, &deletion, NULL);
    SEA_EACH(symbol, symbols)
        if (rc == SQLITE_OK && !symbol->is_used)
            rc = sea_run_statement(deletion, (struct sea_value[]){ sea_int(symbol->id) }, 1);
    sqlite3_finalize(deletion);
    arrfree(symbols);
    return rc;
}
