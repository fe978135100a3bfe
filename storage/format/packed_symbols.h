/* packed_symbols.h: all rows of `symbol` as one compressed blob, which a complete session may have in their place. */
#pragma once

#include "storage/format/model.h"

#include <sqlite3.h>

enum { SEA_SYMBOL_COLUMNS = 6, SEA_MAX_PACKED_SYMBOL_BYTES = 32 << 20 };

struct sea_unpacked_symbols {
    uint8_t *bytes;
    struct sea_symbol_row {
        struct sea_value columns[SEA_SYMBOL_COLUMNS]; /* texts point into `bytes` */
    } * rows;                                         /* an stb_ds array, by ascending id */
};

/* Replaces the table `symbol`, if there is one, by `packed_symbols`. Both return SQLite's code. */
int sea_pack_symbols(sqlite3 *db);
int sea_unpack_symbols(sqlite3 *db, struct sea_unpacked_symbols *out);
void sea_unpacked_symbols_release(struct sea_unpacked_symbols *symbols);
