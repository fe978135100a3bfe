#include "formats/export/parquet/data_set.h"

#include "base/buffer.h"
#include "formats/export/parquet/minutes.h"
#include "formats/export/parquet/new_events.h"
#include "formats/export/parquet/plain_tables.h"
#include "formats/export/parquet/stack_paths.h"
#include "formats/export/parquet/staging.h"
#include "formats/export/parquet/writer/page_queue.h"
#include "storage/sql/columns.h"
#include "storage/sql/tables.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>
#include <uv.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define META(key) "(SELECT value FROM meta WHERE key = '" key "')"

enum { SYMBOL_PATIENCE_MS = 3000, SYMBOL_POLL_MS = 50 };

/* A recording is known by its start, so that it keeps its id as it grows, is renamed or is copied. A snapshot shares
 * that start and an import may have none, so their contents count too. */
static void identify(struct sea_part *part)
{
    part->is_recording =
        sea_part_select(part, "SELECT " META("snapshot_of") " IS NULL AND " META("stop_reason") " IS NOT 'imported'");
    sqlite3_stmt *row =
        sea_reader_select(part->reader,
                          "SELECT " META("host") " UNION ALL SELECT " META(
                              "boot_id") " UNION ALL"
                                         " SELECT coalesce(" META("recording_start_ts") ", " META(
                                             "start_ts") ") UNION ALL"
                                                         " SELECT value FROM meta WHERE NOT ?1 UNION ALL SELECT "
                                                         "sum(emitted) FROM ledger WHERE NOT ?1 UNION ALL"
                                                         " SELECT name FROM label WHERE NOT ?1 UNION ALL SELECT name "
                                                         "FROM process WHERE NOT ?1 UNION ALL"
                                                         " SELECT data FROM chunk WHERE NOT ?1",
                          part->is_recording, 0);
    uint64_t hash = 0;
    while (sea_part_next_row(part, row)) {
        const void *bytes = sqlite3_column_blob(row, 0);
        hash = XXH64(bytes ? bytes : "", (size_t)sqlite3_column_bytes(row, 0), hash);
    }
    snprintf(part->session_id, sizeof(part->session_id), "%016" PRIx64, hash);
}

/* The daemon stores an address as MODULE+0xOFFSET and names it a moment later. Some never get a name. */
static void await_symbols(struct sea_part *part)
{
    struct sea_error error;
    if (sea_reader_open_as(sea_reader_summary(part->reader)->path, true, &part->names, &error) < 0) {
        sea_part_fail(part, "%s", error.text);
        return;
    }
    int has_moved = 0;
    sqlite3_file_control(sea_reader_db(part->reader), "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    if (has_moved)
        sea_part_fail(part, "%s has just been renamed; run this again", sea_reader_summary(part->reader)->path);
    int64_t from = sea_part_mark(part, "symbol"), to = sea_part_select(part, "SELECT max(id) FROM symbol");
    for (unsigned waited_ms = 0; waited_ms < SYMBOL_PATIENCE_MS; waited_ms += SYMBOL_POLL_MS) {
        sqlite3_stmt *unnamed = sea_reader_select(
            part->names, "SELECT 1 FROM symbol WHERE id > ? AND id <= ? AND name GLOB '*+0x*'", from, to);
        if (!sea_part_next_row(part, unnamed))
            break;
        sqlite3_reset(unnamed);
        uv_sleep(SYMBOL_POLL_MS);
    }
    sqlite3_exec(sea_reader_db(part->names), "BEGIN", NULL, NULL, NULL); /* saves locking for each name */
}

/* Starts the transaction, and takes the session's state from within it. */
static void begin(struct sea_part *part)
{
    const struct sea_summary *summary = sea_reader_summary(part->reader);
    sea_reader_drop_open_states(part->reader); /* a later part has them, once they have ended */
    sea_part_run(part, "BEGIN");
    sea_reader_refresh(part->reader);
    bool is_unfinished = sea_part_select(part, "SELECT " META("state") " = '" SEA_STATE_RECORDING "'");
    part->is_running = is_unfinished && strcmp(summary->state, SEA_STATE_RECORDING) == 0;
    /* A copy of a running session leaves the rest to that session. */
    part->is_last = !is_unfinished && !sea_part_select(part, "SELECT " META("stop_reason") " GLOB 'copied *'");
    part->number = sea_part_mark(part, "part") + 1;
    part->from_ts = part->number > 1 ? sea_clamp_time(sea_part_mark(part, "end_ts")) : summary->start_ts;
    part->end_ts = sea_clamp_time(sea_part_select(part, "SELECT " META("end_ts")));
    part->wall_offset_ns = SEA_MIN(SEA_MAX(summary->start_wall_ns, 0), 4 * SEA_MAX_TIME) - summary->start_ts;
    if (part->is_running)
        await_symbols(part);
}

/* Returns whether the part is worth its files. */
static bool write_tables(struct sea_part *part)
{
    if (part->number > 1 && part->end_ts < part->from_ts) /* an older copy */
        return false;
    sea_part_set_mark(part, "part", part->number);
    part->paths = sea_stack_paths_open(part);
    uint64_t routine_rows = sea_part_add_plain_tables(part, sea_part_add_events(part));
    sea_stack_paths_close(part->paths);
    sea_part_set_mark(part, "end_ts", part->end_ts);
    return part->rows > routine_rows || part->is_last;
}

static void stage_state(struct sea_part *part)
{
    char *path = sea_asprintf("%s/%s", part->staging, part->is_last ? SEA_DONE_FILE : SEA_STATE_FILE);
    FILE *done = NULL;
    if (!part->is_last)
        sea_part_save_state(part, path);
    else if (!(done = fopen(path, "we")) || fclose(done) != 0)
        sea_part_fail(part, "cannot write %s: %s; mend that and run this again", path, strerror(errno));
    free(path);
}

static int add_part(struct sea_part *part, const struct sea_staging *staging, struct sea_error *error)
{
    char *state = sea_asprintf("%s/" SEA_STATE_FILE, staging->session_folder);
    part->staging = staging->folder;
    part->pages = sea_page_queue_new();
    sea_part_load_state(part, state);
    begin(part);
    bool is_wanted = !part->has_failed && write_tables(part);
    sqlite3_exec(sea_reader_db(part->reader), "COMMIT", NULL, NULL, NULL);
    if (is_wanted && !part->has_failed)
        stage_state(part);
    int rc = is_wanted && !part->has_failed ? sea_staging_commit(staging, error) : 0;
    if (rc == 0 && !part->has_failed && part->is_last && is_wanted)
        remove(state);
    if (!is_wanted)
        part->rows = 0;
    if (part->names != part->reader)
        sea_reader_close(part->names);
    sea_page_queue_free(part->pages);
    free(state);
    return rc;
}

int sea_data_set_add(const struct sea_data_set *set, struct sea_reader *reader, uint64_t *rows, struct sea_error *error)
{
    struct sea_part part = { .set = set, .reader = reader, .names = reader };
    identify(&part);
    int rc = 0;
    if (!part.has_failed) {
        struct sea_staging staging;
        if ((rc = sea_staging_open(&staging, set->folder, sea_reader_summary(reader)->host, part.session_id, error)) >
            0)
            rc = add_part(&part, &staging, error);
        sea_staging_close(&staging);
    }
    *rows = part.rows;
    return part.has_failed ? sea_fail(error, "%s", part.error.text) : rc;
}

int sea_data_set_recover(const struct sea_data_set *set, const char *host, struct sea_error *error)
{
    return sea_staging_recover(set->folder, host, error);
}

int sea_data_set_check_table(const char *name, struct sea_error *error)
{
    const char **tables = NULL;
    for (const struct sea_sql_table *shape = sea_sql_tables; shape->name; shape++)
        arrput(tables, shape->name);
    for (const char *const *plain = sea_sql_plain_tables; *plain; plain++)
        arrput(tables, *plain);
    arrput(tables, SEA_MINUTE_TABLE);
    arrput(tables, SEA_STACK_PATH_TABLE);
    char *list = NULL;
    bool is_known = false;
    SEA_EACH(table, tables) {
        is_known |= strcasecmp(*table, name) == 0;
        sea_append_format(&list, "%s%s", list ? ", " : "", *table);
    }
    int rc = is_known ? 0 : sea_fail(error, "there is no table '%s'; use one of %.*s", name, (int)arrlen(list), list);
    arrfree(list);
    arrfree(tables);
    return rc;
}
