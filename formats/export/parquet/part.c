#include "formats/export/parquet/part.h"

#include <errno.h>
#include <unistd.h>

void sea_part_fail(struct sea_part *part, const char *format, ...)
{
    if (!part->has_failed)
        part->error = SEA_FORMATTED(format);
    part->has_failed = true;
}

static void fail_to_read(struct sea_part *part, sqlite3 *db)
{
    sea_part_fail(part, "cannot read %s: %s", sea_reader_summary(part->reader)->path, sqlite3_errmsg(db));
}

bool sea_part_next_row(struct sea_part *part, sqlite3_stmt *statement)
{
    int rc = part->has_failed ? SQLITE_DONE : sqlite3_step(statement);
    if (rc == SQLITE_ROW)
        return true;
    if (rc != SQLITE_DONE)
        fail_to_read(part, statement ? sqlite3_db_handle(statement) : sea_reader_db(part->reader));
    sqlite3_reset(statement);
    return false;
}

/* Returns the first value that the last statement gave. */
static int64_t run(struct sea_part *part, const char *format, va_list values)
{
    char *sql = sqlite3_vmprintf(format, values);
    int64_t result = 0;
    for (const char *rest = sql; !part->has_failed && *rest;) {
        sqlite3_stmt *statement;
        sqlite3_prepare_v2(sea_reader_db(part->reader), rest, -1, &statement, &rest);
        result = sea_part_next_row(part, statement) ? sqlite3_column_int64(statement, 0) : 0;
        sqlite3_finalize(statement);
    }
    sqlite3_free(sql);
    return result;
}

void sea_part_run(struct sea_part *part, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    run(part, format, values);
    va_end(values);
}

int64_t sea_part_select(struct sea_part *part, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    int64_t result = run(part, format, values);
    va_end(values);
    return result;
}

int64_t sea_part_mark(struct sea_part *part, const char *key)
{
    return sea_part_select(part, "SELECT value FROM shipped_mark WHERE key = %Q", key);
}

void sea_part_set_mark(struct sea_part *part, const char *key, int64_t value)
{
    sea_part_run(part, "REPLACE INTO shipped_mark VALUES(%Q, %lld)", key, (long long)value);
}

static int copy_database(sqlite3 *to, const char *to_name, sqlite3 *from, const char *from_name)
{
    sqlite3_backup *backup = sqlite3_backup_init(to, to_name, from, from_name);
    if (!backup)
        return sqlite3_errcode(to);
    int rc = sqlite3_backup_step(backup, -1);
    sqlite3_backup_finish(backup);
    return rc == SQLITE_DONE ? SQLITE_OK : rc;
}

static int load(struct sea_part *part, const char *path)
{
    sqlite3 *file, *db = sea_reader_db(part->reader);
    int rc = sqlite3_open_v2(path, &file, SQLITE_OPEN_READONLY, NULL);
    if (rc == SQLITE_OK)
        rc = sea_reader_use_temp_tables(part->reader, false);
    if (rc == SQLITE_OK)
        rc = copy_database(db, "temp", file, "main");
    sqlite3_close(file);
    /* Others can write the folder, and SQLite would run a temporary trigger. An empty file would start all over. */
    static const char is_state[] = "SELECT NOT EXISTS (SELECT 1 FROM temp.sqlite_schema WHERE type NOT IN ('table', "
                                   "'index') OR tbl_name NOT GLOB 'shipped_*') FROM shipped_mark";
    if (rc != SQLITE_OK)
        return rc;
    return sea_select_int(db, is_state) ? sea_reader_use_temp_tables(part->reader, true) : SQLITE_CORRUPT;
}

void sea_part_load_state(struct sea_part *part, const char *path)
{
    int rc = access(path, F_OK) < 0 && errno == ENOENT ? SQLITE_OK : load(part, path);
    if (rc != SQLITE_OK)
        sea_part_fail(part,
                      "cannot read %s: %s; to add the session anew, remove that file and those named %s-*.parquet",
                      path, sqlite3_errstr(rc), part->session_id);
    sea_part_run(part, "CREATE TEMP TABLE IF NOT EXISTS shipped_mark(key TEXT PRIMARY KEY, value) WITHOUT ROWID");
}

void sea_part_save_state(struct sea_part *part, const char *path)
{
    sqlite3 *file;
    int rc = sqlite3_open(path, &file);
    if (rc == SQLITE_OK) /* it counts only once the whole part is synced and committed */
        rc = sqlite3_exec(file, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", NULL, NULL, NULL);
    if (rc == SQLITE_OK)
        rc = sea_reader_use_temp_tables(part->reader, false);
    if (rc == SQLITE_OK)
        rc = copy_database(file, "main", sea_reader_db(part->reader), "temp");
    if (rc == SQLITE_OK)
        rc = sea_reader_use_temp_tables(part->reader, true);
    sqlite3_close(file);
    if (rc != SQLITE_OK)
        sea_part_fail(part, "cannot write to %s: %s; nothing was added, so mend that and run this again",
                      part->set->folder, sqlite3_errstr(rc));
}
