/* perf's map of generated code: a line "START SIZE NAME" for each method, in hexadecimal. */
#include "storage/export/export.h"

#include "base/memory.h"
#include "base/text.h"

int sea_export_perf_map(const struct sea_export *job, struct sea_error *error)
{
    sqlite3 *db = sea_reader_db(job->reader);
    if (sea_select_int(db, "SELECT count(DISTINCT upid) FROM jit_method") > 1)
        sea_log("several processes generated code, and a perf map is for one: record with --pid to keep them apart");
    /* perf wants ranges that do not overlap, so inlined methods are left to their callers. */
    sqlite3_stmt *row;
    int rc =
        sqlite3_prepare_v2(db,
                           "SELECT address, size, coalesce(name, '') FROM jit_method WHERE parent_method_id IS NULL"
                           " AND ts <= ?2 AND coalesce(end_ts, ?1) >= ?1 ORDER BY upid, id",
                           -1, &row, NULL);
    if (rc == SQLITE_OK) {
        sqlite3_bind_int64(row, 1, job->window.from);
        sqlite3_bind_int64(row, 2, job->window.to);
        while ((rc = sqlite3_step(row)) == SQLITE_ROW) {
            const char *text = (const char *)sqlite3_column_text(row, 2);
            char *name = sea_text_printable(text ? text : "");
            fprintf(job->stream, "%llx %llx %s\n", sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1), name);
            free(name);
        }
    }
    rc = rc == SQLITE_DONE ? 0 : sea_fail(error, "cannot read the session's methods: %s", sqlite3_errmsg(db));
    sqlite3_finalize(row);
    return rc;
}
