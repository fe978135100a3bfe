/* A database of plain tables, which any SQLite can read. */
#include "formats/export/sql/rows.h"

struct copy {
    sqlite3 *db;
    sqlite3_stmt *insert;
};

static int check(const struct copy *copy, int status, struct sea_error *error)
{
    if (status == SQLITE_OK)
        return 0;
    return sea_fail(error, "cannot write the database: %s; make room, or write less with --from and --to",
                    sqlite3_errmsg(copy->db));
}

/* The declarations may be a stranger's, so only the known ones are passed on. */
static const char *type_of(sqlite3_stmt *columns, int index)
{
    const char *type = sea_or_empty(sqlite3_column_decltype(columns, index));
    return strcmp(type, "INTEGER") == 0 || strcmp(type, "TEXT") == 0 || strcmp(type, "REAL") == 0 ? type : "";
}

static int begin_table(void *context, const char *table, sqlite3_stmt *columns, struct sea_error *error)
{
    struct copy *copy = context;
    sqlite3_str *create = sqlite3_str_new(copy->db), *insert = sqlite3_str_new(copy->db);
    sqlite3_str_appendf(create, "CREATE TABLE %s(", table);
    sqlite3_str_appendf(insert, "INSERT INTO %s VALUES(", table);
    for (int i = 0, count = sqlite3_column_count(columns); i < count; i++) {
        const char *after = i + 1 < count ? ", " : ")";
        sqlite3_str_appendf(create, "\"%w\" %s%s", sqlite3_column_name(columns, i), type_of(columns, i), after);
        sqlite3_str_appendf(insert, "?%s", after);
    }
    sqlite3_finalize(copy->insert);
    copy->insert = NULL;
    int status = sqlite3_exec(copy->db, sqlite3_str_value(create), NULL, NULL, NULL);
    if (status == SQLITE_OK)
        status = sqlite3_prepare_v2(copy->db, sqlite3_str_value(insert), -1, &copy->insert, NULL);
    sqlite3_free(sqlite3_str_finish(create));
    sqlite3_free(sqlite3_str_finish(insert));
    return check(copy, status, error);
}

static int add_row(void *context, sqlite3_stmt *row, struct sea_error *error)
{
    struct copy *copy = context;
    for (int i = 0, count = sqlite3_column_count(row); i < count; i++)
        sqlite3_bind_value(copy->insert, i + 1, sqlite3_column_value(row, i));
    sqlite3_step(copy->insert);
    return check(copy, sqlite3_reset(copy->insert), error);
}

static int write_sqlite(const struct sea_export *job, struct sea_error *error)
{
    struct copy copy = { 0 };
    int status = sqlite3_open_v2(job->path, &copy.db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (status == SQLITE_OK) /* the file gets its name only once it is whole */
        status = sqlite3_exec(copy.db, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN", NULL, NULL, NULL);
    bool failed = check(&copy, status, error) < 0 ||
                  sea_export_rows(job, NULL, &(struct sea_row_sink){ begin_table, add_row, &copy }, error) < 0 ||
                  check(&copy, sqlite3_exec(copy.db, "COMMIT", NULL, NULL, NULL), error) < 0;
    sqlite3_finalize(copy.insert);
    sqlite3_close(copy.db);
    return failed ? -1 : 0;
}

const struct sea_format sea_format_sqlite = { .name = "sqlite",
                                              .extension = ".sqlite",
                                              .help = "all tables, as plain rows",
                                              .write = write_sqlite,
                                              .holds = SEA_ALL_CONTENTS,
                                              .destination = SEA_TO_FILE,
                                              .takes_statistics = true };
