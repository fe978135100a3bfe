/* sql_error.h: one line that points at the mistake in a user's SQL. */
#pragma once

#include "base/error.h"

#include <sqlite3.h>

#define SEA_QUERY_IS_READ_ONLY "a query cannot change a session; use SELECT"

/* After the statement at `start` in `sql` has failed to prepare. Returns -1. */
int sea_explain_sql_error(sqlite3 *db, const char *sql, const char *start, struct sea_error *error);
