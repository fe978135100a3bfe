#include "storage/format/schema.h"

#include "base/memory.h"
#include "base/os.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

enum { SEAL_PATIENCE_MS = 200, READ_PATIENCE_MS = 5000 };

#define GAP_COLUMNS \
    "ts INTEGER, dur INTEGER, events INTEGER, reason TEXT, upid INTEGER, utid INTEGER, pid INTEGER, tid INTEGER"
#define STACK_COLUMNS "(id INTEGER, depth INTEGER, symbol_id INTEGER, PRIMARY KEY(id, depth)) WITHOUT ROWID"

static const char tables[] =
    "CREATE TABLE meta(key TEXT PRIMARY KEY, value) WITHOUT ROWID;"
    "CREATE TABLE process(upid INTEGER PRIMARY KEY, pid INTEGER, name TEXT, cmdline TEXT, host TEXT, uid INTEGER,"
    " cgroup TEXT, unit TEXT, rank INTEGER, ns_pid INTEGER);"
    "CREATE INDEX process_by_pid ON process(pid);"
    "CREATE TABLE thread(utid INTEGER PRIMARY KEY, upid INTEGER, pid INTEGER, tid INTEGER, name TEXT, ns_tid INTEGER);"
    "CREATE INDEX thread_by_tid ON thread(upid, tid);"
    "CREATE TABLE track(id INTEGER PRIMARY KEY, name TEXT, kind TEXT, upid INTEGER, utid INTEGER, group_name TEXT);"
    "CREATE INDEX track_by_name ON track(upid, name);"
    "CREATE TABLE label(id INTEGER PRIMARY KEY, name TEXT, domain TEXT, kind TEXT, symbol_id INTEGER);"
    "CREATE TABLE symbol(id INTEGER PRIMARY KEY, name TEXT, file TEXT, line INTEGER, module TEXT, offset INTEGER);"
    "CREATE TABLE stack" STACK_COLUMNS ";"
    "CREATE TABLE jit_method(id INTEGER PRIMARY KEY, upid INTEGER, method_id INTEGER, parent_method_id INTEGER,"
    " name TEXT, file TEXT, module TEXT, address INTEGER, size INTEGER, ts INTEGER, end_ts INTEGER);"
    "CREATE TABLE loss(" GAP_COLUMNS ");"
    "CREATE TABLE stall(" GAP_COLUMNS ");"
    "CREATE TABLE ledger(upid INTEGER PRIMARY KEY, emitted INTEGER, stored INTEGER, dropped INTEGER,"
    " filtered INTEGER, folded INTEGER, evicted INTEGER);"
    "CREATE TABLE diagnostic(upid INTEGER, what TEXT, count INTEGER, PRIMARY KEY(upid, what)) WITHOUT "
    "ROWID;" SEA_CREATE_CHUNK_TABLES "CREATE TABLE late_note(event_id INTEGER, data BLOB);"
    "CREATE INDEX late_note_by_event ON late_note(event_id);"
    "INSERT INTO meta VALUES('required_features', 0);";

static int run(sqlite3 *db, struct sea_error *error, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *sql = sqlite3_vmprintf(format, values);
    va_end(values);
    int rc = sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK ? 0 : sea_fail(error, "%s", sqlite3_errmsg(db));
    sqlite3_free(sql);
    return rc;
}

int sea_schema_create(sqlite3 *db, enum sea_page_size page_bytes, struct sea_error *error)
{
    /* Nothing is worth a journal or a sync before the tables exist. The last row starts the log, which so needs no sync
     * until its first checkpoint. From then on, NORMAL survives a power cut. */
    return run(
        db, error,
        "PRAGMA page_size = %d; PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; PRAGMA auto_vacuum = INCREMENTAL;"
        "BEGIN; PRAGMA application_id = %d; PRAGMA user_version = 1; %s COMMIT;"
        "PRAGMA journal_mode = WAL; INSERT INTO meta VALUES('optional_features', 0);"
        "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608;",
        page_bytes, SEA_APPLICATION_ID, tables);
}

/* Makes it a session of format 2 that requires the feature, and runs the statements. Returns SQLite's code. */
static int add_feature(sqlite3 *db, int feature, const char *statements)
{
    char *sql =
        sea_asprintf("PRAGMA user_version = 2; UPDATE meta SET value = value | %d WHERE key = 'required_features'; %s",
                     feature, statements);
    int rc = sqlite3_exec(db, sql, NULL, NULL, NULL);
    free(sql);
    return rc;
}

/* The table `stack` gives up its name to a virtual table, which shows the stacks of samples too. It is mostly empty,
 * and renaming it would parse the whole schema several times. */
int sea_schema_add_samples(sqlite3 *db)
{
    return add_feature(db, SEA_FEATURE_SAMPLES,
                       "CREATE TABLE stack_row" STACK_COLUMNS
                       "; INSERT INTO stack_row SELECT * FROM stack; DROP TABLE stack;"
                       "CREATE TABLE stack_block(first_id INTEGER PRIMARY KEY, data BLOB)");
}

/* So does `label`, to one that shows the blocks' labels too. */
int sea_schema_add_label_blocks(sqlite3 *db, void *nothing)
{
    (void)nothing;
    return add_feature(db, SEA_FEATURE_LABEL_BLOCKS,
                       "ALTER TABLE label RENAME TO label_row;"
                       "CREATE TABLE label_block(id INTEGER PRIMARY KEY, pairs BLOB, names BLOB)");
}

int sea_schema_add_bins(sqlite3 *db, void *nothing)
{
    (void)nothing;
    return add_feature(db, SEA_FEATURE_BINS, "");
}

int64_t sea_select_int(sqlite3 *db, const char *sql)
{
    sqlite3_stmt *statement;
    int64_t result = 0;
    if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) == SQLITE_OK && sqlite3_step(statement) == SQLITE_ROW)
        result = sqlite3_column_int64(statement, 0);
    sqlite3_finalize(statement);
    return result;
}

/* Views, triggers, virtual tables, generated columns and indexes with expressions all hold SQL of the file's own. */
static bool holds_only_data(sqlite3 *db)
{
    return sea_select_int(db, "SELECT NOT EXISTS (SELECT 1 FROM main.sqlite_schema"
                              " WHERE lower(type) NOT IN ('table', 'index') OR rootpage = 0)") &&
           sea_select_int(db, "SELECT NOT EXISTS (SELECT 1 FROM main.sqlite_schema s, pragma_table_xinfo(s.name) c"
                              "  WHERE c.hidden)"
                              " AND NOT EXISTS (SELECT 1 FROM main.sqlite_schema s, pragma_index_list(s.name) i,"
                              "  pragma_index_xinfo(i.name) c WHERE i.partial OR c.cid = -2)");
}

static int check(sqlite3 *db, const char *path, struct sea_error *error)
{
    int rc = sqlite3_exec(db, "SELECT 1 FROM sqlite_schema", NULL, NULL, NULL);
    if (rc == SQLITE_CORRUPT)
        return sea_fail(error, "%s is damaged or cut short (%s); use another copy of it", path, sqlite3_errmsg(db));
    if (rc != SQLITE_OK && rc != SQLITE_NOTADB)
        return sea_fail(error, "cannot read %s: %s; check that you may read it and its -wal and -shm files", path,
                        sqlite3_errmsg(db));
    if (rc == SQLITE_NOTADB || sea_select_int(db, "PRAGMA application_id") != SEA_APPLICATION_ID)
        return sea_fail(
            error, "%s is not a Seatrace session; give a " SEA_FILE_EXTENSION " file, or a name from 'seactl list'",
            path);
    long long version = sea_select_int(db, "PRAGMA user_version");
    if (version > SEA_FORMAT_VERSION)
        return sea_fail(error,
                        "%s comes from a newer Seatrace (format %lld; this one reads up to %d); upgrade Seatrace", path,
                        version, SEA_FORMAT_VERSION);
    if (!holds_only_data(db))
        return sea_fail(error,
                        "%s holds views, triggers or other SQL of its own, which Seatrace will not run; "
                        "drop them with sqlite3 if you trust the file",
                        path);
    if (sea_select_int(db, "SELECT value FROM meta WHERE key = 'required_features'") & ~(int64_t)SEA_KNOWN_FEATURES)
        return sea_fail(error, "%s needs a feature of a newer Seatrace; upgrade Seatrace", path);
    return 0;
}

int sea_schema_open(const char *path, int flags, sqlite3 **db, struct sea_error *error)
{
    *db = NULL;
    struct stat status;
    if (stat(path, &status) < 0)
        return sea_fail(error, "cannot open %s: %s; check the path", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return sea_fail(error, "%s is not a file; give a " SEA_FILE_EXTENSION " file, or a name from 'seactl list'",
                        path);

    bool is_special = *path == ':' || strncmp(path, "file:", strlen("file:")) == 0; /* to SQLite */
    char *plain = sea_asprintf("%s%s", is_special ? "./" : "", path);
    int rc = sqlite3_open_v2(plain, db, flags | SQLITE_OPEN_NOMUTEX, NULL);
    free(plain);
    if (rc == SQLITE_OK) {
        sqlite3_busy_timeout(*db, READ_PATIENCE_MS);
        sqlite3_db_config(*db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
        sqlite3_db_config(*db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
        sqlite3_db_config(*db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
        sqlite3_db_config(*db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
        sqlite3_exec(*db, "PRAGMA cell_size_check = ON", NULL, NULL, NULL);
        rc = check(*db, path, error);
    } else {
        rc = sea_fail(error, "cannot open %s: %s; check its permissions", path,
                      strerror(sea_errno_of(sqlite3_system_errno(*db))));
    }
    if (rc < 0) {
        sqlite3_close(*db);
        *db = NULL;
    }
    return rc;
}

int sea_schema_seal(sqlite3 *db, const char *reason, struct sea_error *error)
{
    if (sea_select_int(db, "SELECT value = '" SEA_STATE_RECORDING "' FROM meta WHERE key = 'state'") &&
        run(db, error,
            "BEGIN; INSERT INTO loss(ts, reason) SELECT value, 'interrupted' FROM meta WHERE key = 'end_ts';"
            "INSERT OR REPLACE INTO meta VALUES('state', %Q), ('stop_reason', %Q); COMMIT;",
            SEA_STATE_INTERRUPTED, reason) < 0)
        return -1;
    /* On a full disk the tail stays, which readers take too. The last states then wait, as they must follow it. */
    if (run(db, error, "BEGIN") < 0 || sea_tail_store(db) != SQLITE_OK || run(db, error, "COMMIT") < 0) {
        sea_error_set(error, "cannot store the threads' last events: %s", sqlite3_errmsg(db));
        sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
        if (sea_has_table(db, "open_state"))
            return -1;
    }
    if (run(db, error, "BEGIN") < 0 || sea_store_open_states(db) != SQLITE_OK || run(db, error, "COMMIT") < 0)
        return sea_fail(error, "cannot store the threads' last states: %s", sqlite3_errmsg(db));
    sqlite3_busy_timeout(db, SEAL_PATIENCE_MS);
    if (run(db, error, "PRAGMA wal_checkpoint(TRUNCATE)") < 0)
        return -1;
    if (run(db, error, "PRAGMA journal_mode = DELETE") == 0)
        return 0;
    return sqlite3_errcode(db) == SQLITE_BUSY ? 1 : -1;
}

int sea_session_seal(const char *path, const char *reason, struct sea_error *error)
{
    sqlite3 *db;
    if (sea_schema_open(path, SQLITE_OPEN_READWRITE, &db, error) < 0)
        return -1;
    int rc = sea_schema_seal(db, reason, error);
    sqlite3_close(db);
    return rc;
}

static const char *const companions[] = { "-wal", "-shm", "-journal", "" };

uint64_t sea_session_bytes(const char *path)
{
    struct stat status;
    char *log = sea_asprintf("%s-wal", path);
    uint64_t bytes = stat(log, &status) == 0 ? (uint64_t)status.st_size : 0;
    free(log);
    return bytes + (stat(path, &status) == 0 ? (uint64_t)status.st_size : 0);
}

int sea_session_remove(const char *path, struct sea_error *error)
{
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < SEA_COUNT(companions); i++) {
        char *each = sea_asprintf("%s%s", path, companions[i]);
        if (remove(each) < 0 && errno != ENOENT)
            rc = sea_fail(error, "cannot remove %s: %s; check the folder's permissions", each, strerror(errno));
        free(each);
    }
    return rc;
}

void sea_bind(sqlite3_stmt *statement, int index, const struct sea_value *value)
{
    if (value->type == SEA_NULL)
        sqlite3_bind_null(statement, index);
    else if (value->type == SEA_REAL)
        sqlite3_bind_double(statement, index, value->real);
    else if (value->type == SEA_TEXT)
        sqlite3_bind_text(statement, index, value->text, (int)value->bytes, SQLITE_STATIC);
    else if (value->type == SEA_BLOB)
        sqlite3_bind_blob(statement, index, value->text, (int)value->bytes, SQLITE_STATIC);
    else
        sqlite3_bind_int64(statement, index, value->integer);
}

int sea_run_statement(sqlite3_stmt *statement, const struct sea_value *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sea_bind(statement, (int)i + 1, &values[i]);
    sqlite3_step(statement);
    return sqlite3_reset(statement);
}

int sea_execute(sqlite3 *db, const char *sql, const struct sea_value *values, size_t count)
{
    sqlite3_stmt *statement;
    int rc = sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
    if (rc == SQLITE_OK)
        rc = sea_run_statement(statement, values, count);
    sqlite3_finalize(statement);
    return rc;
}

struct sea_bytes sea_blob_at(sqlite3_stmt *row, int column)
{
    const uint8_t *at = sqlite3_column_blob(row, column);
    return (struct sea_bytes){ at, (size_t)sqlite3_column_bytes(row, column) };
}

bool sea_has_table(sqlite3 *db, const char *name)
{
    char *sql = sqlite3_mprintf("SELECT 1 FROM main.sqlite_schema WHERE name = %Q", name);
    bool has = sea_select_int(db, sql);
    sqlite3_free(sql);
    return has;
}

void sea_chunk_row_values(int64_t id, const struct sea_chunk_row *row, struct sea_value values[SEA_CHUNK_ROW_VALUES])
{
    const struct sea_value all[SEA_CHUNK_ROW_VALUES] = {
        sea_int(id),
        sea_int(row->header.first_id),
        sea_int(row->header.events),
        sea_int(row->types),
        sea_int(sea_scale_of(row->ts, row->end_ts)),
        sea_int(row->ts),
        sea_int(row->end_ts),
        sea_int(row->header.depth),
        sea_int_or_null(row->header.parent_id),
        sea_int(row->codec),
    };
    memcpy(values, all, sizeof(all));
}
