/* Another session as an input. Every id is replaced and every time shifted; nothing else changes. */
#include "formats/import/session/session.h"

#include <stdio.h>

enum { ROWS_PER_STEP = 4096 };

static const char *text_at(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column);
}

static uint32_t id_at(const struct sea_copy *copy, enum sea_copied table, sqlite3_stmt *row, int column)
{
    return sea_copied_id(copy, table, sqlite3_column_int64(row, column));
}

static int64_t time_at(const struct sea_copy *copy, sqlite3_stmt *row, int column)
{
    return sea_target_time(copy->target, sqlite3_column_int64(row, column));
}

/* No honest count comes near this, and sums of such cannot overflow. */
static uint64_t count_at(sqlite3_stmt *row, int column)
{
    return SEA_MIN((uint64_t)sqlite3_column_int64(row, column), UINT64_C(1) << 44);
}

static void define(struct sea_copy *copy, enum sea_copied table, int64_t id, uint32_t new_id)
{
    *(uint32_t *)sea_map_find_or_add(&copy->ids[table], &id, sizeof(id), sizeof(new_id)) = new_id;
}

/* From the columns upid, utid, pid and tid. */
static struct sea_owner owner_at(const struct sea_copy *copy, sqlite3_stmt *row, int column)
{
    return (struct sea_owner){ id_at(copy, SEA_UPID, row, column), id_at(copy, SEA_UTID, row, column + 1),
                               sqlite3_column_int(row, column + 2), sqlite3_column_int(row, column + 3) };
}

static void copy_process(struct sea_copy *copy, sqlite3_stmt *row)
{
    struct sea_process process = { sqlite3_column_int(row, 1), sqlite3_column_int(row, 2), sqlite3_column_int(row, 3),
                                   (uint32_t)sqlite3_column_int64(row, 4) };
    char **texts[] = { &process.name, &process.cmdline, &process.host, &process.cgroup, &process.unit };
    for (size_t i = 0; i < SEA_COUNT(texts); i++)
        *texts[i] = (char *)text_at(row, 5 + (int)i);
    uint32_t upid = sea_target_add_process(copy->target, &process);
    define(copy, SEA_UPID, sqlite3_column_int64(row, 0), upid);
    const struct sea_clock_fix *fix = &copy->target->job_clock.fix;
    if (fix->shift_ns)
        sea_writer_add_diagnostic(copy->writer, upid, "clock_shifted_ns", (uint64_t)fix->shift_ns);
    if (fix->steps)
        sea_writer_add_diagnostic(copy->writer, upid, "clock_stepped_ns", (uint64_t)arrlast(fix->steps).ns);
}

static void copy_thread(struct sea_copy *copy, sqlite3_stmt *row)
{
    struct sea_owner owner = owner_at(copy, row, 0);
    sea_target_add_thread(copy->target, &owner, sqlite3_column_int(row, 4), text_at(row, 5));
    define(copy, SEA_UTID, sqlite3_column_int64(row, 1), owner.utid);
}

static void copy_track(struct sea_copy *copy, sqlite3_stmt *row)
{
    struct sea_owner owner = { id_at(copy, SEA_UPID, row, 1), id_at(copy, SEA_UTID, row, 2) };
    define(copy, SEA_TRACK_ID, sqlite3_column_int64(row, 0),
           sea_target_add_track(copy->target, &owner, text_at(row, 3), text_at(row, 4), text_at(row, 5)));
}

static void copy_symbol(struct sea_copy *copy, sqlite3_stmt *row)
{
    struct sea_symbol symbol = { text_at(row, 1), text_at(row, 2), text_at(row, 3),
                                 (uint32_t)sqlite3_column_int64(row, 4), (uint64_t)sqlite3_column_int64(row, 5) };
    define(copy, SEA_SYMBOL_ID, sqlite3_column_int64(row, 0), sea_writer_add_symbol(copy->writer, &symbol));
}

static void end_stack(struct sea_copy *copy)
{
    if (arrlenu(copy->frames))
        define(copy, SEA_STACK_ID, copy->stack_id, sea_writer_stack(copy->writer, copy->frames, arrlenu(copy->frames)));
    sea_array_clear(copy->frames);
}

static void copy_frame(struct sea_copy *copy, sqlite3_stmt *row)
{
    if (sqlite3_column_int64(row, 0) != copy->stack_id)
        end_stack(copy);
    copy->stack_id = sqlite3_column_int64(row, 0);
    arrput(copy->frames, id_at(copy, SEA_SYMBOL_ID, row, 1));
}

static void copy_label(struct sea_copy *copy, sqlite3_stmt *row)
{
    define(copy, SEA_LABEL_ID, sqlite3_column_int64(row, 0),
           sea_writer_label(copy->writer, text_at(row, 1), text_at(row, 2), text_at(row, 3),
                            id_at(copy, SEA_SYMBOL_ID, row, 4)));
}

static void copy_method(struct sea_copy *copy, sqlite3_stmt *row)
{
    struct sea_jit_method method = {
        id_at(copy, SEA_UPID, row, 0),
        (uint32_t)sqlite3_column_int64(row, 1),
        (uint32_t)sqlite3_column_int64(row, 2),
        (uint32_t)sqlite3_column_int64(row, 3),
        (uint64_t)sqlite3_column_int64(row, 4),
        time_at(copy, row, 5),
        text_at(row, 6),
        text_at(row, 7),
        text_at(row, 8),
    };
    uint32_t id = sea_writer_add_method(copy->writer, &method);
    if (sqlite3_column_type(row, 9) != SQLITE_NULL)
        sea_writer_end_method(copy->writer, id, time_at(copy, row, 9));
}

static void copy_loss(struct sea_copy *copy, sqlite3_stmt *row)
{
    struct sea_owner owner = owner_at(copy, row, 0);
    sea_writer_add_loss(copy->writer, &owner, time_at(copy, row, 4), time_at(copy, row, 5),
                        sqlite3_column_type(row, 6) == SQLITE_NULL ? SEA_UNKNOWN_COUNT : count_at(row, 6),
                        text_at(row, 7));
}

static void copy_stall(struct sea_copy *copy, sqlite3_stmt *row)
{
    struct sea_owner owner = owner_at(copy, row, 0);
    sea_writer_add_stall(copy->writer, &owner, time_at(copy, row, 4), time_at(copy, row, 5));
}

static void copy_ledger(struct sea_copy *copy, sqlite3_stmt *row)
{
    sea_target_count(copy->target, id_at(copy, SEA_UPID, row, 0),
                     &(struct sea_ledger){ count_at(row, 1), count_at(row, 2), count_at(row, 3), count_at(row, 4),
                                           count_at(row, 5) });
}

static void copy_diagnostic(struct sea_copy *copy, sqlite3_stmt *row)
{
    sea_writer_add_diagnostic(copy->writer, id_at(copy, SEA_UPID, row, 0), text_at(row, 1), count_at(row, 2));
}

static void copy_meta(struct sea_copy *copy, sqlite3_stmt *row)
{
    sea_writer_set_meta(copy->writer, text_at(row, 0),
                        sqlite3_column_type(row, 1) == SQLITE_TEXT ? sea_text(text_at(row, 1))
                                                                   : sea_int(sqlite3_column_int64(row, 1)));
}

static void plan_ids(struct sea_copy *copy, sqlite3_stmt *row)
{
    struct sea_id_run run = { sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1) };
    struct sea_id_run *last = arrlenu(copy->runs) ? &arrlast(copy->runs) : NULL;
    bool continues = last && sea_track_of(last->first_id) == sea_track_of(run.first_id);
    run.new_first_id = continues ? last->new_first_id + last->events
                                 : sea_first_id_of(sea_copied_id(copy, SEA_TRACK_ID, sea_track_of(run.first_id)));
    if (continues && run.first_id - last->first_id == last->events)
        last->events += run.events;
    else
        arrput(copy->runs, run);
}

#define GAP_COLUMNS "upid, utid, pid, tid, ts, ts + coalesce(dur, 0), events, reason"

/* Each table comes after those that it refers to. */
static const struct table {
    const char *sql;
    void (*copy_row)(struct sea_copy *copy, sqlite3_stmt *row);
} tables[] = {
    { "SELECT key, value FROM meta WHERE key IN ('min_duration_ns', 'max_depth') OR key GLOB 'sample_*'", copy_meta },
    { "SELECT upid, pid, ns_pid, coalesce(rank, -1), coalesce(uid, -1), name, cmdline, host, cgroup, unit FROM process",
      copy_process },
    { "SELECT upid, utid, pid, tid, ns_tid, name FROM thread", copy_thread },
    { "SELECT id, upid, utid, kind, name, group_name FROM track", copy_track },
    { "SELECT id, name, file, module, line, offset FROM symbol", copy_symbol },
    { "SELECT id, symbol_id FROM stack WHERE id < 1000000000 ORDER BY id, depth", copy_frame }, /* not of samples */
    { "SELECT id, name, domain, kind, symbol_id FROM label", copy_label },
    { "SELECT upid, method_id, parent_method_id, size, address, ts, name, file, module, end_ts FROM jit_method",
      copy_method },
    { "SELECT " GAP_COLUMNS " FROM loss", copy_loss },
    { "SELECT " GAP_COLUMNS " FROM stall", copy_stall },
    { "SELECT upid, stored, dropped, filtered, folded, evicted FROM ledger", copy_ledger },
    { "SELECT upid, what, count FROM diagnostic WHERE upid NOTNULL AND what NOTNULL", copy_diagnostic },
    { "SELECT first_id, events FROM chunk WHERE first_id > 0 AND events BETWEEN 1 AND 1 << 18 ORDER BY first_id",
      plan_ids },
};

static int copy_table(struct sea_copy *copy, const struct table *table, struct sea_error *error)
{
    sqlite3_stmt *row;
    int status = sqlite3_prepare_v2(sea_reader_db(copy->reader), table->sql, -1, &row, NULL), rc = 0;
    for (uint64_t count = 1; rc == 0 && row && (status = sqlite3_step(row)) == SQLITE_ROW; count++) {
        table->copy_row(copy, row);
        if (count % ROWS_PER_STEP == 0)
            rc = sea_target_step(copy->target, 0, error);
    }
    end_stack(copy);
    if (rc == 0)
        rc = sea_reader_check(copy->reader, status, error);
    sqlite3_finalize(row);
    return rc;
}

static void align(struct sea_copy *copy, const char *path)
{
    const struct sea_summary *summary = sea_reader_summary(copy->reader);
    struct sea_input_clock clock = { .of_job = sea_find_job_clock(copy->reader) };
    const struct sea_clock_fix *fix = sea_map_find(&copy->target->clock_fixes, path, strlen(path));
    if (fix)
        clock.of_job.fix = *fix;
    sea_clock_set_name(&clock, summary->clock);
    snprintf(clock.boot_id, sizeof(clock.boot_id), "%s", summary->boot_id);
    snprintf(clock.host, sizeof(clock.host), "%s", summary->host);
    if (summary->start_wall_ns)
        sea_clock_relate(&clock, SEA_WALL, summary->start_wall_ns, summary->start_ts);
    sea_target_align(copy->target, &clock, summary->start_ts, SEA_MAX(summary->start_ts, summary->end_ts));

    int64_t end_ts = sea_target_time(copy->target, summary->end_ts);
    if (strcmp(summary->state, SEA_STATE_INTERRUPTED) == 0 &&
        !sea_select_int(sea_reader_db(copy->reader), "SELECT 1 FROM loss WHERE reason = 'interrupted'"))
        sea_writer_add_loss(copy->writer, &(struct sea_owner){ 0 }, end_ts, end_ts, SEA_UNKNOWN_COUNT, "interrupted");
}

static int copy_session(struct sea_target *target, const struct sea_input *input, struct sea_error *error)
{
    struct sea_copy copy = { target, target->writer };
    if (!input->file || !input->file_bytes)
        return sea_fail(error, "%s is a session, which must be a plain file; unpack or save it first", input->path);
    target->has_events = true;
    if (sea_reader_open(input->path, &copy.reader, error) < 0)
        return -1;
    /* One snapshot, as the session may still be recording. */
    sqlite3_exec(sea_reader_db(copy.reader), "BEGIN", NULL, NULL, NULL);
    align(&copy, input->path);
    int rc = 0;
    if (sea_select_int(sea_reader_db(copy.reader), "SELECT value FROM meta WHERE key = 'aggregate'"))
        rc = sea_fail(error, "%s has statistics and no events, so it cannot be merged; use 'seactl report' on it",
                      input->path);
    for (size_t i = 0; rc == 0 && i < SEA_COUNT(tables); i++)
        rc = copy_table(&copy, &tables[i], error);
    if (rc == 0)
        rc = sea_copy_events(&copy, error);
    for (size_t i = 0; i < SEA_COPIED_COUNT; i++)
        sea_map_clear(&copy.ids[i]);
    arrfree(copy.runs);
    arrfree(copy.frames);
    sea_reader_close(copy.reader);
    return rc;
}

static bool is_session(const struct sea_input *input)
{
    return strcmp(input->head, "SQLite format 3") == 0;
}

const struct sea_importer sea_session_importer = {
    .name = "a session",
    .help = "a .seadb file, or a name from 'seactl list'",
    .recognises = is_session,
    .copy = copy_session,
    .prepare = sea_order_messages,
    .finish = sea_join_messages,
};
