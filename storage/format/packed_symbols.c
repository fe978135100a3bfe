#include "storage/format/packed_symbols.h"

#include "base/buffer.h"
#include "base/cursor.h"
#include "storage/format/chunk.h"
#include "storage/format/schema.h"

#include <zstd.h>

/* With fewer rows than this, a damaged blob cannot take much memory. */
enum { MAX_ROWS = 1 << 20, ZSTD_LEVEL = 3 };

/* Of id, name, file, line, module and offset. */
static const bool is_text[SEA_SYMBOL_COLUMNS] = { false, true, true, false, true, false };

static void put_number(char **out, uint64_t number)
{
    sea_append_end(out, sea_put_varint(sea_append_begin(out, SEA_MAX_VARINT), number));
}

static void put_row(char **out, sqlite3_stmt *row, uint64_t previous_id)
{
    uint8_t present = 0;
    for (int i = 0; i < SEA_SYMBOL_COLUMNS; i++)
        present |= (uint8_t)((sqlite3_column_type(row, i) != SQLITE_NULL) << i);
    arrput(*out, (char)present);
    for (int i = 0; i < SEA_SYMBOL_COLUMNS; i++) {
        if (present >> i & 1 && is_text[i]) {
            const void *text = sqlite3_column_text(row, i);
            put_number(out, (uint64_t)sqlite3_column_bytes(row, i));
            sea_append(out, text, (size_t)sqlite3_column_bytes(row, i));
        } else if (present >> i & 1) {
            put_number(out, (uint64_t)sqlite3_column_int64(row, i) - (i ? 0 : previous_id));
        }
    }
}

static int replace_table(sqlite3 *db, const char *bytes)
{
    size_t room = ZSTD_compressBound(arrlenu(bytes));
    char *packed = sea_zalloc(room);
    size_t size = ZSTD_compress(packed, room, bytes, arrlenu(bytes), ZSTD_LEVEL);
    int rc = ZSTD_isError(size)
                 ? SQLITE_NOMEM
                 : sqlite3_exec(db, "DROP TABLE symbol; CREATE TABLE packed_symbols(data BLOB)", NULL, NULL, NULL);
    if (rc == SQLITE_OK)
        rc = sea_execute(db, "INSERT INTO packed_symbols VALUES(?)",
                         &(struct sea_value){ SEA_BLOB, (uint32_t)size, .text = packed }, 1);
    free(packed);
    return rc;
}

int sea_pack_symbols(sqlite3 *db)
{
    sqlite3_stmt *row;
    if (sqlite3_prepare_v2(db, "SELECT id, name, file, line, module, offset FROM symbol ORDER BY id", -1, &row, NULL))
        return SQLITE_OK;
    char *bytes = NULL;
    size_t count = 0;
    for (uint64_t id = 0; sqlite3_step(row) == SQLITE_ROW; id = (uint64_t)sqlite3_column_int64(row, 0), count++)
        put_row(&bytes, row, id);
    int rc = sqlite3_finalize(row);
    if (rc == SQLITE_OK && count <= MAX_ROWS && arrlen(bytes) <= SEA_MAX_PACKED_SYMBOL_BYTES)
        rc = replace_table(db, bytes);
    arrfree(bytes);
    return rc;
}

static struct sea_symbol_row get_row(struct sea_cursor *in, uint64_t previous_id)
{
    struct sea_symbol_row row;
    uint8_t present = sea_get_u8(in);
    for (int i = 0; i < SEA_SYMBOL_COLUMNS; i++) {
        if (!(present >> i & 1)) {
            row.columns[i] = (struct sea_value){ SEA_NULL };
        } else if (is_text[i]) {
            struct sea_bytes text = sea_get_bytes(in, sea_get_varint(in));
            row.columns[i] = (struct sea_value){ SEA_TEXT, (uint32_t)text.size, .text = (const char *)text.at };
        } else {
            row.columns[i] = sea_int((int64_t)(sea_get_varint(in) + (i ? 0 : previous_id)));
        }
    }
    return row;
}

static bool unpack(const void *packed, size_t packed_size, struct sea_unpacked_symbols *out)
{
    unsigned long long size = ZSTD_getFrameContentSize(packed, packed_size);
    if (size > SEA_MAX_PACKED_SYMBOL_BYTES)
        return false;
    out->bytes = sea_zalloc(size + 1);
    if (ZSTD_decompress(out->bytes, size, packed, packed_size) != size)
        return false;
    struct sea_cursor in = sea_cursor_of((struct sea_bytes){ out->bytes, size });
    while (sea_cursor_left(&in) && arrlen(out->rows) < MAX_ROWS) {
        struct sea_symbol_row row = get_row(&in, out->rows ? (uint64_t)arrlast(out->rows).columns->integer : 0);
        arrput(out->rows, row);
    }
    return !in.is_broken && !sea_cursor_left(&in);
}

int sea_unpack_symbols(sqlite3 *db, struct sea_unpacked_symbols *out)
{
    sqlite3_stmt *row;
    int rc = sqlite3_prepare_v2(db, "SELECT data FROM packed_symbols", -1, &row, NULL);
    const void *packed = rc == SQLITE_OK && sqlite3_step(row) == SQLITE_ROW ? sqlite3_column_blob(row, 0) : NULL;
    bool is_sound = packed && unpack(packed, (size_t)sqlite3_column_bytes(row, 0), out);
    sqlite3_finalize(row);
    if (!is_sound)
        sea_unpacked_symbols_release(out);
    return is_sound ? SQLITE_OK : SQLITE_CORRUPT;
}

void sea_unpacked_symbols_release(struct sea_unpacked_symbols *symbols)
{
    arrfree(symbols->rows);
    free(symbols->bytes);
    symbols->bytes = NULL;
}
