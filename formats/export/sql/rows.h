/* rows.h: the session's SQL tables, with the export's filters applied. */
#pragma once

#include "formats/export/job.h"

/* Both return 0 or -1. */
struct sea_row_sink {
    int (*begin_table)(void *context, const char *table, sqlite3_stmt *columns, struct sea_error *error);
    int (*add_row)(void *context, sqlite3_stmt *row, struct sea_error *error);
    void *context;
};

/* One table, in any letter case, or all of them for NULL. */
int sea_export_rows(const struct sea_export *job, const char *table, const struct sea_row_sink *sink,
                    struct sea_error *error);
