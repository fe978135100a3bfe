/* table.h: one table of a part. It splits the rows into files by date and host, and adds the columns that let a row
 * stand alone. Rows are added column by column, between begin_rows() and end_rows(). */
#pragma once

#include "formats/export/parquet/part.h"
#include "formats/export/parquet/writer/file.h"

/* A column of the SQL table. One with no declared type becomes a Parquet column for each type of value. */
struct sea_field {
    size_t column;
    bool has_any_type;
};

struct sea_part_table {
    struct sea_part *part;
    const char *name;
    bool is_left_out; /* its rows must not be added */
    struct sea_field *fields;
    struct sea_parquet_column *columns;
    size_t time_column, process_column, session_column; /* the first two are 0 if it has none */
    uint32_t row_groups;                                /* that have ended, and their cells with them */
    int64_t rows;                                       /* in the open one */

    struct sea_map files; /* by day and host */
    struct sea_parquet_file *file;
    int64_t day, upid;
    char *process, *unit, *host;
    struct sea_value rank;
};

/* Then add the fields, and last the context. */
void sea_part_table_open(struct sea_part_table *table, struct sea_part *part, const char *name);
/* `type` is SQL's, and NULL or empty for any. */
void sea_part_table_add_field(struct sea_part_table *table, const char *name, const char *type);
void sea_part_table_add_context(struct sea_part_table *table, bool has_time, bool has_process);
void sea_part_table_close(struct sea_part_table *table);

/* For rows of one process, or 0, and of the day that holds `ts`. Returns that day's times. */
struct sea_window sea_part_table_begin_rows(struct sea_part_table *table, int64_t ts, int64_t upid);
void sea_part_table_end_rows(struct sea_part_table *table, size_t count);

struct sea_cell sea_cell_of(struct sea_parquet_column *column, struct sea_value value);
void sea_part_table_put_any(struct sea_parquet_column *columns, struct sea_value value);

SEA_HOT void sea_part_table_put(struct sea_part_table *table, size_t field, struct sea_value value)
{
    struct sea_parquet_column *column = &table->columns[table->fields[field].column];
    if (table->fields[field].has_any_type)
        sea_part_table_put_any(column, value);
    else if (value.type == SEA_NULL)
        sea_parquet_add(column, SEA_NULL_CELL);
    else
        sea_parquet_add(column,
                        value.type == SEA_INT ? (struct sea_cell){ value.integer } : sea_cell_of(column, value));
}

static inline int64_t sea_floor_divide(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

SEA_HOT struct sea_cell sea_time_cell(int64_t wall_ns)
{
    return (struct sea_cell){ sea_floor_divide(wall_ns, 1000) };
}

static inline void sea_part_table_put_time(struct sea_part_table *table, int64_t ts)
{
    sea_parquet_add(&table->columns[table->time_column], sea_time_cell(ts + table->part->wall_offset_ns));
}

/* Days since 1970, in UTC. */
int64_t sea_part_day(const struct sea_part *part, int64_t ts);
