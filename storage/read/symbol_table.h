/* symbol_table.h: the table `symbol` of a session that has packed it. A plain table of that name comes first. */
#pragma once

#include "storage/read/reader.h"

int sea_add_symbol_table(sqlite3 *db, struct sea_reader *reader, struct sea_error *error);
