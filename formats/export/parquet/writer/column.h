/* column.h: filling one column of a row group. */
#pragma once

#include "base/map.h"
#include "formats/export/parquet/writer/page_queue.h"

/* Zeroed but for its name, its queue and its chunk's type, it is empty. It must not move once it has cells. */
struct sea_parquet_column {
    char *name;
    struct sea_page_queue *queue;
    struct sea_parquet_chunk chunk;
    struct sea_parquet_page page;
    size_t room;            /* for rows in the page; 0 while it has none */
    struct sea_map indexes; /* into the dictionary */
    char *dictionary;
};

/* Valid until the row group ends. In text, a byte that is not UTF-8 becomes \xNN, as readers refuse it. */
struct sea_cell sea_parquet_intern(struct sea_parquet_column *column, const char *bytes, size_t size);

void sea_parquet_repeat(struct sea_parquet_column *column, struct sea_cell cell, size_t count);
void sea_parquet_make_room(struct sea_parquet_column *column);

SEA_HOT void sea_parquet_add(struct sea_parquet_column *column, struct sea_cell cell)
{
    if (column->page.rows == column->room)
        sea_parquet_make_room(column);
    column->page.is_present[column->page.rows++] = !cell.is_null;
    column->page.values[column->page.count] = cell.value;
    column->page.count += !cell.is_null;
}

/* Adds `cell`, an expression, for each `i` below `total`. Unlike sea_parquet_add(), it keeps its place in registers. */
#define SEA_PARQUET_ADD_EACH(column, i, total, cell) \
    for (size_t i = 0; i < (total);) { \
        if ((column)->page.rows == (column)->room) \
            sea_parquet_make_room(column); \
        size_t stop = SEA_MIN(total, i + (column)->room - (column)->page.rows); \
        uint8_t *flag = (column)->page.is_present + (column)->page.rows; \
        int64_t *place = (column)->page.values + (column)->page.count; \
        for ((column)->page.rows += stop - i; i < stop; i++) { \
            struct sea_cell added = (cell); \
            *place = added.value; \
            place += (*flag++ = !added.is_null); \
        } \
        (column)->page.count = (size_t)(place - (column)->page.values); \
    }

/* The memory that ending the row group would free. */
size_t sea_parquet_column_bytes(const struct sea_parquet_column *column);
/* Empties the column into the file. */
void sea_parquet_column_write(struct sea_parquet_column *column, struct sea_parquet_output *output);
void sea_parquet_column_release(struct sea_parquet_column *column);
