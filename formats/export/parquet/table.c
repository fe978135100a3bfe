#include "formats/export/parquet/table.h"

#include "base/buffer.h"
#include "base/units.h"
#include "formats/export/parquet/staging.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>
#include <unistd.h>

#define SCHEMA_KEY "seatrace.schema"
#define SCHEMA_VERSION "1"
#define NS_PER_DAY (24 * 3600 * SEA_NS_PER_SECOND)

enum { ROW_GROUP_ROWS = 1 << 20, ROW_GROUP_BYTES = 6 << 20 };

static const struct {
    const char *declared, *suffix;
    enum sea_parquet_type type;
} types[] = { { "INTEGER", "_int", SEA_PARQUET_INTEGER },
              { "REAL", "_real", SEA_PARQUET_REAL },
              { "TEXT", "_text", SEA_PARQUET_TEXT },
              { "BLOB", "_blob", SEA_PARQUET_BLOB } };

void sea_part_table_open(struct sea_part_table *table, struct sea_part *part, const char *name)
{
    *table = (struct sea_part_table){ .part = part, .name = name };
    SEA_EACH(other, part->set->without)
        table->is_left_out |= strcasecmp(*other, name) == 0;
}

static size_t add_column(struct sea_part_table *table, const char *name, const char *suffix, enum sea_parquet_type type)
{
    struct sea_parquet_column column = { sea_asprintf("%s%s", name, suffix), table->part->pages, { type } };
    arrput(table->columns, column);
    return arrlenu(table->columns) - 1;
}

void sea_part_table_add_field(struct sea_part_table *table, const char *name, const char *type)
{
    size_t known = 0;
    while (known < SEA_COUNT(types) && (!type || strcasecmp(type, types[known].declared) != 0))
        known++;
    bool has_any_type = known == SEA_COUNT(types);
    arrput(table->fields, ((struct sea_field){ arrlenu(table->columns), has_any_type }));
    for (size_t i = 0; i < SEA_COUNT(types); i++)
        if (has_any_type || i == known)
            add_column(table, name, has_any_type ? types[i].suffix : "", types[i].type);
}

/* sea_part_table_end_rows() fills these in the same order. */
void sea_part_table_add_context(struct sea_part_table *table, bool has_time, bool has_process)
{
    if (has_time) {
        table->time_column = add_column(table, "time", "", SEA_PARQUET_TIME);
        add_column(table, "wall_offset_ns", "", SEA_PARQUET_INTEGER);
    }
    if (has_process) {
        table->process_column = add_column(table, "process", "", SEA_PARQUET_TEXT);
        add_column(table, "unit", "", SEA_PARQUET_TEXT);
        add_column(table, "rank", "", SEA_PARQUET_INTEGER);
    }
    table->session_column = add_column(table, "session", "", SEA_PARQUET_TEXT);
    add_column(table, "session_id", "", SEA_PARQUET_TEXT);
    add_column(table, "part", "", SEA_PARQUET_INTEGER);
}

static void check(struct sea_part *part, int rc)
{
    if (rc < 0)
        sea_part_fail(part, "cannot write to %s: %s; nothing was added, so mend that and run this again",
                      part->set->folder, strerror(-rc));
}

static void end_row_group(struct sea_part_table *table)
{
    if (!table->rows || table->part->has_failed)
        return;
    check(table->part, sea_parquet_write_row_group(table->file, table->columns, table->rows));
    table->rows = 0;
    table->row_groups++;
}

static void forget_process(struct sea_part_table *table)
{
    free(table->process);
    free(table->unit);
    free(table->host);
}

static void look_up_process(struct sea_part_table *table, int64_t upid)
{
    struct sea_reader *reader = table->part->reader;
    sqlite3_stmt *row = sea_reader_select(
        reader, "SELECT name, unit, nullif(host, ''), rank FROM (SELECT 1) LEFT JOIN process ON upid = ?", upid, 0);
    sea_part_next_row(table->part, row);
    forget_process(table);
    const char *host = (const char *)sqlite3_column_text(row, 2);
    table->upid = upid;
    table->process = sea_strdup((const char *)sqlite3_column_text(row, 0));
    table->unit = sea_strdup((const char *)sqlite3_column_text(row, 1));
    table->host = sea_strdup(host ? host : sea_reader_summary(reader)->host);
    table->rank = sqlite3_column_type(row, 3) == SQLITE_NULL ? sea_text(NULL) : sea_int(sqlite3_column_int64(row, 3));
    sqlite3_reset(row);
}

static struct sea_parquet_file *find_file(struct sea_part_table *table)
{
    struct sea_part *part = table->part;
    char *key = sea_asprintf("%" PRId64 " %s", table->day, table->host);
    struct sea_parquet_file *file = sea_map_find_or_add(&table->files, key, strlen(key), sizeof(*file));
    free(key);
    if (!file->path) {
        char *date = sea_select_text(part->reader, "SELECT date(? * 86400, 'unixepoch')", table->day);
        file->path = sea_staged_path(part->staging, table->name, date, table->host, part->session_id, part->number);
        free(date);
    }
    return file;
}

int64_t sea_part_day(const struct sea_part *part, int64_t ts)
{
    return sea_floor_divide(ts + part->wall_offset_ns, NS_PER_DAY);
}

struct sea_window sea_part_table_begin_rows(struct sea_part_table *table, int64_t ts, int64_t upid)
{
    int64_t day = sea_part_day(table->part, ts), from = day * NS_PER_DAY - table->part->wall_offset_ns;
    if (!table->file || day != table->day || upid != table->upid) {
        look_up_process(table, upid);
        table->day = day;
        struct sea_parquet_file *file = find_file(table);
        if (file != table->file)
            end_row_group(table);
        table->file = file;
    }
    return (struct sea_window){ from, from + NS_PER_DAY - 1 };
}

struct sea_cell sea_cell_of(struct sea_parquet_column *column, struct sea_value value)
{
    if (value.type == SEA_TEXT || value.type == SEA_BLOB)
        return sea_parquet_intern(column, value.text, value.bytes);
    bool is_null = value.type == SEA_NULL || (value.type == SEA_REAL && isnan(value.real)); /* as in SQL */
    return is_null ? SEA_NULL_CELL : (struct sea_cell){ value.integer };
}

void sea_part_table_put_any(struct sea_parquet_column *columns, struct sea_value value)
{
    char digits[sizeof("18446744073709551615")];
    if (value.type == SEA_UINT && value.bits > INT64_MAX) { /* as in SQL */
        snprintf(digits, sizeof(digits), "%" PRIu64, value.bits);
        value = sea_text(digits);
    }
    enum sea_parquet_type type = value.type == SEA_REAL   ? SEA_PARQUET_REAL
                                 : value.type == SEA_TEXT ? SEA_PARQUET_TEXT
                                 : value.type == SEA_BLOB ? SEA_PARQUET_BLOB
                                                          : SEA_PARQUET_INTEGER;
    for (struct sea_parquet_column *column = columns; column < columns + SEA_COUNT(types); column++)
        sea_parquet_add(column, column->chunk.type == type ? sea_cell_of(column, value) : SEA_NULL_CELL);
}

static void repeat(struct sea_parquet_column *columns, const struct sea_value *values, size_t count, size_t rows)
{
    for (size_t i = 0; i < count; i++)
        sea_parquet_repeat(&columns[i], sea_cell_of(&columns[i], values[i]), rows);
}

void sea_part_table_end_rows(struct sea_part_table *table, size_t count)
{
    struct sea_part *part = table->part;
    const struct sea_value offset = sea_int(part->wall_offset_ns),
                           process[] = { sea_text(table->process), sea_text(table->unit), table->rank },
                           session[] = { sea_text(sea_reader_summary(part->reader)->name), sea_text(part->session_id),
                                         sea_int(part->number) };
    if (table->time_column)
        repeat(&table->columns[table->time_column + 1], &offset, 1, count);
    if (table->process_column)
        repeat(&table->columns[table->process_column], process, SEA_COUNT(process), count);
    repeat(&table->columns[table->session_column], session, SEA_COUNT(session), count);
    table->rows += (int64_t)count;
    part->rows += count;

    size_t bytes = 0;
    SEA_EACH(column, table->columns)
        bytes += sea_parquet_column_bytes(column);
    if (table->rows >= ROW_GROUP_ROWS || bytes >= ROW_GROUP_BYTES)
        end_row_group(table);
}

/* Engines refuse to read a table that has no file, so its first may be empty. */
static bool needs_a_file(const struct sea_part_table *table)
{
    char *folder = sea_asprintf("%s/%s", table->part->set->folder, table->name);
    bool is_missing = access(folder, F_OK) < 0;
    free(folder);
    return is_missing;
}

void sea_part_table_close(struct sea_part_table *table)
{
    struct sea_part *part = table->part;
    if (!table->file && !table->is_left_out && !part->has_failed && needs_a_file(table))
        sea_part_table_begin_rows(table, part->from_ts, 0);
    end_row_group(table);
    for (struct sea_parquet_file *file = sea_map_first(&table->files); file; file = sea_map_next(file)) {
        if (!part->has_failed)
            check(part, sea_parquet_finish(file, table->columns, SCHEMA_KEY, SCHEMA_VERSION));
        sea_parquet_file_release(file);
    }
    sea_map_clear(&table->files);
    SEA_EACH(column, table->columns)
        sea_parquet_column_release(column);
    arrfree(table->columns);
    arrfree(table->fields);
    forget_process(table);
}
