#include "formats/export/job.h"

#include "storage/format/packed_symbols.h"

enum { PAGES_PER_STEP = 4096 };

static int copy(const struct sea_export *job, sqlite3 *into, struct sea_error *error)
{
    sqlite3 *from = sea_reader_db(job->reader);
    /* One snapshot: otherwise each commit of a running session would start the copy again. */
    sqlite3_exec(from, "BEGIN; SELECT 1 FROM meta", NULL, NULL, NULL);
    sqlite3_backup *backup = sqlite3_backup_init(into, "main", from, "main");
    int rc = backup ? SQLITE_OK : sqlite3_errcode(into);
    while (rc == SQLITE_OK && (rc = sqlite3_backup_step(backup, PAGES_PER_STEP)) == SQLITE_OK)
        if (!job->progress(1 - (double)sqlite3_backup_remaining(backup) / sqlite3_backup_pagecount(backup)))
            rc = SQLITE_INTERRUPT;
    sqlite3_backup_finish(backup);
    sqlite3_exec(from, "COMMIT", NULL, NULL, NULL);
    return rc == SQLITE_DONE ? 0 : sea_fail(error, "%s", sqlite3_errstr(rc));
}

static bool is_sealed(sqlite3 *db)
{
    return sea_select_int(db, "SELECT journal_mode = 'delete' AND value = '" SEA_STATE_COMPLETE "'"
                              " FROM pragma_journal_mode, meta WHERE key = 'state'");
}

/* Half of a short profile is its symbols and the empty parts of pages. */
static bool is_worth_packing(sqlite3 *db)
{
    return sea_select_int(db, "PRAGMA user_version") > 1 &&
           sea_select_int(db, "PRAGMA page_count") * sea_select_int(db, "PRAGMA page_size") <=
               SEA_MAX_PACKED_SYMBOL_BYTES / 2;
}

static int write_packed(const struct sea_export *job, struct sea_error *error)
{
    sqlite3 *from = sea_reader_db(job->reader), *into = NULL;
    struct sea_value path = sea_text(job->path);
    int rc = sqlite3_exec(from, "PRAGMA page_size = 1024; PRAGMA synchronous = OFF", NULL, NULL, NULL);
    if (rc == SQLITE_OK)
        rc = sea_execute(from, "VACUUM INTO ?", &path, 1);
    if (rc == SQLITE_OK)
        rc = sqlite3_open_v2(job->path, &into, SQLITE_OPEN_READWRITE, NULL);
    if (rc == SQLITE_OK)
        rc = sqlite3_exec(into, "PRAGMA journal_mode = OFF; PRAGMA trusted_schema = OFF; BEGIN", NULL, NULL, NULL);
    if (rc == SQLITE_OK)
        rc = sea_pack_symbols(into);
    if (rc == SQLITE_OK)
        rc = sqlite3_exec(into, "PRAGMA incremental_vacuum; COMMIT", NULL, NULL, NULL);
    sqlite3_close(into);
    return rc == SQLITE_OK ? 0 : sea_fail(error, "cannot copy the session: %s", sqlite3_errstr(rc));
}

/* A copy has no use until it is whole, so it needs no journal. */
static int write_seadb(const struct sea_export *job, struct sea_error *error)
{
    bool was_sealed = is_sealed(sea_reader_db(job->reader));
    if (was_sealed && is_worth_packing(sea_reader_db(job->reader)))
        return write_packed(job, error);
    sqlite3 *into;
    int rc = sqlite3_open_v2(job->path, &into, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK &&
                     sqlite3_exec(into, "PRAGMA journal_mode = OFF", NULL, NULL, NULL) == SQLITE_OK
                 ? copy(job, into, error)
                 : sea_fail(error, "%s", sqlite3_errmsg(into));
    sqlite3_close(into);
    if (rc < 0)
        return sea_fail(error, "cannot copy the session: %s", error->text);
    return !was_sealed && sea_session_seal(job->path, "copied before it was stopped", error) < 0 ? -1 : 0;
}

const struct sea_format sea_format_seadb = { .name = "seadb",
                                             .extension = SEA_FILE_EXTENSION,
                                             .help = "a copy of the session",
                                             .write = write_seadb,
                                             .holds = SEA_ALL_CONTENTS,
                                             .destination = SEA_TO_FILE,
                                             .is_whole_only = true,
                                             .takes_statistics = true };
