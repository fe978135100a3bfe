/* Comma-separated values: any one table, or SEAPI's statistics of tasks. */
#include "base/csv.h"
#include "analysis/values.h"
#include "formats/export/graph/graph.h"
#include "formats/export/sql/rows.h"

#include <inttypes.h>
#include <math.h>

static void put_text(const struct sea_export *job, char **out, const char *text)
{
    char *field = sea_csv_field(text, strlen(text));
    job->state->defused += field[*field == '"'] == '\'' && *text != '\'';
    sea_append_text(out, field);
    free(field);
}

static void put_real(char **out, double real)
{
    if (isinf(real))
        sea_append_text(out, real > 0 ? "inf" : "-inf");
    else
        sea_json_value(out, &(struct sea_value){ SEA_REAL, .real = real });
}

static void put_statistics(const struct sea_export *job, char **out, const struct sea_graph *graph)
{
    sea_append_text(out, "domain,name,min,max,avg,total,count\n");
    SEA_EACH(each, graph->vertices) {
        const struct sea_vertex *task = *each;
        put_text(job, out, task->domain);
        arrput(*out, ',');
        put_text(job, out, task->name);
        sea_append_format(out, ",%" PRId64 ",%" PRId64 ",", task->min, task->max);
        put_real(out, sea_vertex_mean(task));
        sea_append_format(out, ",%" PRId64 ",%" PRIu64 "\n", task->total, task->count);
        sea_export_flush(job, out);
    }
}

static int write_stat(const struct sea_export *job, struct sea_error *error)
{
    return sea_export_graph(job, true, put_statistics, error);
}

struct csv {
    const struct sea_export *job;
    char *out;
};

static int put_header(void *context, const char *table, sqlite3_stmt *row, struct sea_error *error)
{
    (void)table, (void)error;
    struct csv *csv = context;
    for (int i = 0, count = sqlite3_column_count(row); i < count; i++) {
        put_text(csv->job, &csv->out, sqlite3_column_name(row, i));
        arrput(csv->out, i + 1 < count ? ',' : '\n');
    }
    return 0;
}

static int put_row(void *context, sqlite3_stmt *row, struct sea_error *error)
{
    (void)error;
    struct csv *csv = context;
    for (int i = 0, count = sqlite3_column_count(row); i < count; i++) {
        int type = sqlite3_column_type(row, i);
        if (type == SQLITE_INTEGER)
            sea_json_int(&csv->out, sqlite3_column_int64(row, i));
        else if (type == SQLITE_FLOAT)
            put_real(&csv->out, sqlite3_column_double(row, i));
        else if (type == SQLITE_BLOB)
            for (int at = 0; at < sqlite3_column_bytes(row, i); at++)
                sea_append_format(&csv->out, "%02x", ((const uint8_t *)sqlite3_column_blob(row, i))[at]);
        else if (type != SQLITE_NULL)
            put_text(csv->job, &csv->out, sea_or_empty(sea_column_text(row, i)));
        arrput(csv->out, i + 1 < count ? ',' : '\n');
    }
    sea_export_flush(csv->job, &csv->out);
    return 0;
}

static const struct sea_format_option table_option = { "table", "NAME", "which table to write (slice)" };

static int write_csv(const struct sea_export *job, struct sea_error *error)
{
    const char *table = sea_export_option(job, &table_option);
    if (!table && sea_export_need_events(job, error) < 0)
        return -1;
    struct csv csv = { job };
    int rc = sea_export_rows(job, table ? table : "slice", &(struct sea_row_sink){ put_header, put_row, &csv }, error);
    sea_export_write(job, &csv.out);
    arrfree(csv.out);
    /* Whoever names a table knows that there are others. */
    if (table)
        job->state->omits = 0;
    return rc < 0 || table ? rc : sea_export_scan(job, NULL, NULL, error);
}

const struct sea_format sea_format_stat = { .name = "stat",
                                            .extension = ".stat.csv",
                                            .help = "Intel SEAPI's statistics of tasks",
                                            .write = write_stat,
                                            .holds = SEA_TYPE_BIT(SEA_SLICE),
                                            .takes_statistics = true };

const struct sea_format sea_format_csv = { .name = "csv",
                                           .extension = ".csv",
                                           .help = "one table",
                                           .write = write_csv,
                                           .holds = SEA_TYPE_BIT(SEA_SLICE),
                                           .options = { &table_option },
                                           .takes_statistics = true };
