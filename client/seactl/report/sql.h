/* sql.h: running a user's SQL on a session. */
#pragma once

#include "storage/read/reader.h"

/* Calls `take_rows`, which returns SQLITE_OK or the code of a failed step, for each statement. One that would change
 * anything is refused, and a mistake gets one line that points at it. */
int sea_run_sql(struct sea_reader *reader, const char *sql, int (*take_rows)(sqlite3_stmt *statement, void *context),
                void *context, struct sea_error *error);

/* For people to read: a real with all its digits, and a blob in hexadecimal. NULL for a null. The caller frees it. */
char *sea_sql_cell_text(sqlite3_stmt *row, int column);
