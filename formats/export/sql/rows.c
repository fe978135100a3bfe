#include "formats/export/sql/rows.h"

#include "storage/sql/columns.h"
#include "storage/sql/tables.h"

#include <inttypes.h>
#include <strings.h>

enum { ROWS_PER_REPORT = 4096 };

struct filters {
    const struct sea_export *job;
    int64_t last_upid;
    bool wants_last;
};

static void wants_process(sqlite3_context *result, int count, sqlite3_value **values)
{
    (void)count;
    struct filters *filters = sqlite3_user_data(result);
    int64_t upid = sqlite3_value_int64(*values);
    if (upid != filters->last_upid)
        filters->wants_last = sea_export_wants_process(filters->job, (uint32_t)(filters->last_upid = upid));
    sqlite3_result_int(result, filters->wants_last);
}

static void wants_domain(sqlite3_context *result, int count, sqlite3_value **values)
{
    (void)count;
    const struct filters *filters = sqlite3_user_data(result);
    sqlite3_result_int(result, sea_patterns_match(filters->job->domains, (const char *)sqlite3_value_text(*values)));
}

static void wants_event(sqlite3_context *result, int count, sqlite3_value **values)
{
    (void)count;
    const struct filters *filters = sqlite3_user_data(result);
    sqlite3_result_int(result, sea_export_wants_id(filters->job, sqlite3_value_int64(*values)));
}

/* With no filters, takes the functions away again. */
static void define_functions(sqlite3 *db, struct filters *filters)
{
    static const struct {
        const char *name;
        void (*call)(sqlite3_context *result, int count, sqlite3_value **values);
    } functions[] = { { "wants_process", wants_process },
                      { "wants_domain", wants_domain },
                      { "wants_event", wants_event } };
    for (size_t i = 0; i < SEA_COUNT(functions); i++)
        sqlite3_create_function(db, functions[i].name, 1, SQLITE_UTF8 | SQLITE_DIRECTONLY, filters,
                                filters ? functions[i].call : NULL, NULL, NULL);
}

static bool has_column(sqlite3_stmt *columns, const char *name)
{
    for (int i = 0; i < sqlite3_column_count(columns); i++)
        if (strcmp(sqlite3_column_name(columns, i), name) == 0)
            return true;
    return false;
}

/* A filter applies to any table that has its column. */
static void add_conditions(char **sql, const struct sea_export *job, const char *table, sqlite3_stmt *columns)
{
    bool is_windowed = !sea_is_all_time(job->window);
    if (is_windowed && has_column(columns, "ts"))
        sea_append_format(sql, " AND ts <= %" PRId64 " AND %s >= %" PRId64, job->window.to,
                          has_column(columns, "dur")      ? "ts + coalesce(dur, 0)"
                          : has_column(columns, "end_ts") ? "coalesce(end_ts, 1 << 62)"
                                                          : "ts",
                          job->window.from);
    if (arrlen(job->processes) && has_column(columns, "upid"))
        sea_append_format(sql, " AND (wants_process(upid)%s)", strcmp(table, "loss") == 0 ? " OR upid IS NULL" : "");
    if (arrlen(job->domains) && has_column(columns, "domain"))
        sea_append_text(sql, " AND wants_domain(domain)");
    if (strcmp(table, "slice") == 0 && (job->min_duration_ns || job->only_complete))
        sea_append_format(sql, " AND dur >= %" PRId64 "%s", job->min_duration_ns,
                          job->only_complete ? " AND incomplete IS NULL" : "");
    if (strcmp(table, "arg") == 0 && job->without_args)
        sea_append_text(sql, " AND 0");
    static const char *const references[] = { "event_id", "to_id", "from_id" };
    for (size_t i = 0; i < SEA_COUNT(references); i++)
        if ((is_windowed || job->state->is_filtered) && has_column(columns, references[i]))
            sea_append_format(sql, " AND wants_event(%s)", references[i]);
}

static int copy_table(const struct sea_export *job, const char *table, const struct sea_row_sink *sink, double done,
                      struct sea_error *error)
{
    sqlite3 *db = sea_reader_db(job->reader);
    sqlite3_stmt *row;
    char *sql = NULL;
    sea_append_format(&sql, "SELECT * FROM %s WHERE 1", table);
    int status = sqlite3_prepare_v2(db, sql, (int)arrlen(sql), &row, NULL), rc = 0;
    if (status == SQLITE_OK) {
        add_conditions(&sql, job, table, row);
        sqlite3_finalize(row);
        status = sqlite3_prepare_v2(db, sql, (int)arrlen(sql), &row, NULL);
    }
    if (status == SQLITE_OK)
        rc = sink->begin_table(sink->context, table, row, error);
    for (uint64_t count = 1; row && rc == 0 && (status = sqlite3_step(row)) == SQLITE_ROW; count++)
        if ((rc = sink->add_row(sink->context, row, error)) == 0 && count % ROWS_PER_REPORT == 0)
            rc = sea_export_go_on(job, done, error);
    if (rc == 0 && status != SQLITE_DONE)
        rc = sea_fail(error, "cannot read the table %s: %s", table, sqlite3_errmsg(db));
    sqlite3_finalize(row);
    arrfree(sql);
    return rc;
}

static int no_such_table(const char *table, const char **tables, struct sea_error *error)
{
    char *list = NULL;
    SEA_EACH(known, tables)
        sea_append_format(&list, "%s%s", list ? ", " : "", *known);
    sea_error_set(error, "there is no table '%s'; use one of %.*s", table, (int)arrlen(list), list);
    arrfree(list);
    return -1;
}

int sea_export_rows(const struct sea_export *job, const char *table, const struct sea_row_sink *sink,
                    struct sea_error *error)
{
    if (sea_sql_add_tables(job->reader, error) < 0)
        return -1;
    const char **tables = NULL;
    for (const struct sea_sql_table *each = sea_sql_tables; each->name; each++)
        arrput(tables, each->name);
    for (const char *const *each = sea_sql_plain_tables; *each; each++)
        if (sea_sql_has_plain_table(job->reader, *each))
            arrput(tables, *each);
    struct filters filters = { job, .last_upid = -1 };
    define_functions(sea_reader_db(job->reader), &filters);
    int rc = 0;
    bool is_found = false;
    for (size_t i = 0; rc == 0 && i < arrlenu(tables); i++) {
        if (table && strcasecmp(table, tables[i]) != 0)
            continue;
        is_found = true;
        rc = copy_table(job, tables[i], sink, table ? 0 : (double)i / (double)arrlenu(tables), error);
    }
    if (!is_found)
        rc = no_such_table(table, tables, error);
    define_functions(sea_reader_db(job->reader), NULL);
    arrfree(tables);
    return rc;
}
