/* table.h: aligned columns on standard output, safe for a terminal whatever the cells hold. */
#pragma once

#include "base/units.h"

#include <stdbool.h>
#include <stddef.h>

/* Empty when zeroed. */
struct sea_table {
    struct sea_table_column {
        size_t width;
        bool is_right_aligned;
    } * columns;
    struct sea_table_cell {
        size_t bytes, width;
    } * cells;
    char *texts;        /* of the cells, one after another */
    size_t most_padded; /* if set, cells up to this width are aligned even if they are long */
};

void sea_table_column(struct sea_table *table, const char *title, bool is_right_aligned);
/* Titles up to a NULL. One that starts with '>' is right-aligned. */
void sea_table_columns(struct sea_table *table, ...) __attribute__((sentinel));
/* Cells fill the rows from left to right. A long table is printed as it grows. */
void sea_table_cell(struct sea_table *table, const char *format, ...) SEA_PRINTF(2);
void sea_table_text(struct sea_table *table, const char *text);
/* Quicker, for that many bytes of printable ASCII. */
void sea_table_number(struct sea_table *table, const struct sea_short_text *number, size_t bytes);
void sea_table_finish(struct sea_table *table);
