#include "analysis/profile/wrapper.h"

#include "base/memory.h"

int64_t sea_wrapper_time(struct sea_reader *reader, const struct sea_selection *selection)
{
    enum { FIRST_MADE_UP_PID = 1 << 24 };
    sqlite3_stmt *row = sea_reader_select(
        reader,
        "SELECT min(c.first_id), k.upid, k.utid FROM process p CROSS JOIN track k USING (upid) CROSS JOIN chunk c"
        " ON c.first_id >= k.id << 40 AND c.first_id < (k.id + 1) << 40 WHERE p.pid >= ?1 AND k.kind = 'thread'"
        " GROUP BY k.upid HAVING sum(c.events) = 1 AND c.types & ?2",
        FIRST_MADE_UP_PID, SEA_TYPE_BIT(SEA_SLICE));
    int64_t ns = 0;
    const struct sea_batch *batch;
    while (!ns && sqlite3_step(row) == SQLITE_ROW &&
           sea_reader_pin(reader, sqlite3_column_int64(row, 0), &batch, &(struct sea_error){ 0 }) == 0 && batch) {
        struct sea_event span = *batch->events;
        sea_reader_unpin(batch);
        sqlite3_stmt *outside = sea_reader_select(
            reader, "SELECT 1 FROM chunk WHERE types & 1 AND (ts < ? OR end_ts > ?)", span.ts, sea_event_end(&span));
        if (sqlite3_step(outside) == SQLITE_DONE && !arrlen(selection->tracks) &&
            sea_selects_owner(selection, reader, (uint32_t)sqlite3_column_int64(row, 1),
                              (uint32_t)sqlite3_column_int64(row, 2)))
            ns = sea_time_within(selection->window, span.ts, span.dur);
        sqlite3_reset(outside);
    }
    sqlite3_reset(row);
    return ns;
}
