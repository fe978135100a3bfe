#include "storage/format/utf16.h"

#include "base/memory.h"
#include "storage/format/schema.h"

bool sea_is_utf16_mark(const void *bytes)
{
    return memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0;
}

char *sea_from_utf16(const void *text, size_t *bytes)
{
    sqlite3 *db;
    sqlite3_stmt *row = NULL;
    sqlite3_open(":memory:", &db);
    sqlite3_prepare_v2(db, "SELECT ?", -1, &row, NULL);
    sqlite3_bind_text16(row, 1, text, (int)*bytes, SQLITE_STATIC);
    const unsigned char *column = sqlite3_step(row) == SQLITE_ROW ? sqlite3_column_text(row, 0) : NULL;
    *bytes = (size_t)sqlite3_column_bytes(row, 0);
    char *converted = sea_zalloc(*bytes + 1);
    if (column)
        memcpy(converted, column, *bytes);
    sqlite3_finalize(row);
    sqlite3_close(db);
    return converted;
}
