/* What the formats take from the session's plain tables. */
#include "formats/export/job.h"
#include "storage/format/reasons.h"

#include <inttypes.h>

enum { MADE_UP_IDS = 1 << 22 }; /* above any pid or tid that Linux gives */

int sea_export_each_row(const struct sea_export *job, const char *sql, sea_row_visitor *visit, void *context,
                        struct sea_error *error)
{
    sqlite3 *db = sea_reader_db(job->reader);
    sqlite3_stmt *row;
    int rc = sqlite3_prepare_v2(db, sql, -1, &row, NULL);
    while (row && (rc = sqlite3_step(row)) == SQLITE_ROW)
        visit(context, row);
    rc = sea_reader_check(job->reader, rc, error);
    sqlite3_finalize(row);
    return rc;
}

#define PROCESS_COLUMNS "p.upid, p.pid, EXISTS (SELECT 1 FROM process WHERE pid = p.pid AND upid < p.upid)"

static struct sea_track_info process_at(sqlite3_stmt *row)
{
    return (struct sea_track_info){ .upid = (uint32_t)sqlite3_column_int64(row, 0),
                                    .pid = sqlite3_column_int(row, 1),
                                    .reuses_pid = sqlite3_column_int(row, 2) };
}

struct visit {
    const struct sea_export *job;
    void *context;
    sea_owner_visitor *owner;
    void (*gap)(void *context, const struct sea_gap *gap);
};

static void visit_process(void *context, sqlite3_stmt *row)
{
    const struct visit *visit = context;
    struct sea_track_info process = process_at(row);
    if (sea_export_wants_process(visit->job, process.upid))
        visit->owner(visit->context, &process, sea_column_text(row, process.reuses_pid ? 4 : 3));
}

int sea_export_each_process(const struct sea_export *job, sea_owner_visitor *visit, void *context,
                            struct sea_error *error)
{
    return sea_export_each_row(job, "SELECT " PROCESS_COLUMNS ", name, name || ' (pid ' || pid || ')' FROM process p",
                               visit_process, &(struct visit){ job, context, visit }, error);
}

static void visit_thread(void *context, sqlite3_stmt *row)
{
    const struct visit *visit = context;
    uint32_t id = (uint32_t)sqlite3_column_int64(row, 0);
    if (!sea_export_wants_track(visit->job, id))
        return;
    char *title = sea_track_title(visit->job->reader, id);
    struct sea_track_info track = sea_shown_track(visit->job->reader, id);
    visit->owner(visit->context, &track, title);
    free(title);
}

int sea_export_each_thread(const struct sea_export *job, sea_owner_visitor *visit, void *context,
                           struct sea_error *error)
{
    return sea_export_each_row(job, "SELECT id FROM track WHERE kind IN ('thread', 'custom')", visit_thread,
                               &(struct visit){ job, context, visit }, error);
}

static struct sea_value integer_at(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? sea_text(NULL)
                                                           : sea_int(sqlite3_column_int64(row, column));
}

static void visit_gap(void *context, sqlite3_stmt *row)
{
    const struct visit *visit = context;
    const struct sea_export *job = visit->job;
    struct sea_gap gap = { .process = process_at(row),
                           .ts = sea_time_at(row, 3),
                           .end_ts = sea_time_at(row, 3) + SEA_MAX(sea_time_at(row, 4), 0),
                           .is_loss = sqlite3_column_int(row, 5),
                           .reason = sea_column_text(row, 6),
                           .events = integer_at(row, 7),
                           .tid = integer_at(row, 8),
                           .skipped_ns = integer_at(row, 9) };
    gap.name = sea_gap_name(gap.is_loss, gap.reason);
    if (gap.ts <= job->window.to && gap.end_ts >= job->window.from &&
        (!gap.process.upid || sea_export_wants_process(job, gap.process.upid)))
        visit->gap(visit->context, &gap);
}

#define GAPS(table, is_loss, events) \
    "SELECT " PROCESS_COLUMNS ", ts, dur, " is_loss ", reason, " events ", tid, " SEA_SKIPPED_NS " FROM " table \
    " g LEFT JOIN process p ON p.upid = g.upid"

int sea_export_each_gap(const struct sea_export *job, void (*visit)(void *context, const struct sea_gap *gap),
                        void *context, struct sea_error *error)
{
    struct visit each = { job, context, .gap = visit };
    if (sea_export_each_row(job, GAPS("loss", "1", "events") " UNION ALL " GAPS("stall", "0", "NULL") " ORDER BY 4",
                            visit_gap, &each, error) < 0)
        return -1;
    if (strcmp(sea_reader_summary(job->reader)->state, SEA_STATE_INTERRUPTED) != 0)
        return 0;
    /* No daemon has got round to marking this file's tail yet. */
    return sea_export_each_row(
        job,
        "SELECT 0, 0, 0, value, 0, 1, 'interrupted', NULL, NULL, NULL FROM meta WHERE key = 'end_ts'"
        " AND NOT EXISTS (SELECT 1 FROM loss WHERE reason = 'interrupted')",
        visit_gap, &each, error);
}

int64_t sea_shown_pid(const struct sea_track_info *track)
{
    return track->reuses_pid ? MADE_UP_IDS + (int64_t)track->upid : track->pid;
}

int64_t sea_shown_tid(const struct sea_track_info *track)
{
    if (!track->id || (track->tid == track->pid && !track->reuses_tid))
        return sea_shown_pid(track);
    if (track->tid && !track->reuses_tid)
        return track->tid;
    return track->utid ? 4 * MADE_UP_IDS + (int64_t)track->utid : 2 * MADE_UP_IDS + (int64_t)track->id;
}

struct sea_track_info sea_shown_track(struct sea_reader *reader, uint32_t id)
{
    struct sea_track_info track = *sea_reader_track(reader, id);
    sqlite3_stmt *row = sea_reader_select(reader, "SELECT 1 FROM track WHERE id = ? AND kind = 'custom'", id, 0);
    if (sqlite3_step(row) == SQLITE_ROW) {
        track.tid = 0;
        track.utid = 0;
    }
    sqlite3_reset(row);
    return track;
}

char *sea_track_title(struct sea_reader *reader, uint32_t id)
{
    sqlite3_stmt *row = sea_reader_select(reader,
                                          "SELECT coalesce(group_name || ' / ', '') || coalesce(k.name, t.name) FROM "
                                          "track k LEFT JOIN thread t USING (utid) WHERE id = ?",
                                          id, 0);
    char *title = sea_strdup(sea_or_empty(sqlite3_step(row) == SQLITE_ROW ? sea_column_text(row, 0) : NULL));
    sqlite3_reset(row);
    return title;
}

int64_t sea_export_shift(const struct sea_export *job)
{
    int64_t shift = SEA_MAX(-sea_reader_origin(job->reader), 0);
    if (shift)
        sea_log("this format has no negative times, so all are %" PRId64 " ns later than in the session", shift);
    return shift;
}

int64_t sea_export_wall_ns(const struct sea_export *job, int64_t ts)
{
    const struct sea_summary *summary = sea_reader_summary(job->reader);
    /* A date before 1970 is damage, and readers refuse the offset that it gives. */
    return (int64_t)((uint64_t)SEA_MAX(summary->start_wall_ns, 0) + (uint64_t)(ts - summary->start_ts));
}
