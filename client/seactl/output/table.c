#include "client/seactl/output/table.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

enum { ROWS_HELD = 2000, GAP = 2, MOST_PADDED = 72 };

static void print_held(struct sea_table *table)
{
    size_t columns = arrlenu(table->columns);
    for (size_t i = 0; columns && i < arrlenu(table->cells); i++) {
        const struct sea_table_column *column = &table->columns[i % columns];
        bool is_last = i % columns == columns - 1;
        int padding = (int)(column->width - SEA_MIN(sea_text_width(table->cells[i]), column->width));
        if (column->is_right_aligned)
            printf("%*s%s%*s", padding, "", table->cells[i], is_last ? 0 : GAP, "");
        else
            printf("%s%*s", table->cells[i], is_last ? 0 : padding + GAP, "");
        if (is_last)
            putchar('\n');
        free(table->cells[i]);
    }
    sea_array_clear(table->cells);
}

static void add(struct sea_table *table, struct sea_table_column *column, const char *text)
{
    char *cell = sea_text_printable(text);
    size_t width = sea_text_width(cell);
    /* One long name pushes the rest of its own row aside, and does not widen every other. */
    if (width <= MOST_PADDED || width <= table->most_padded)
        column->width = SEA_MAX(column->width, width);
    arrput(table->cells, cell);
}

void sea_table_column(struct sea_table *table, const char *title, bool is_right_aligned)
{
    arrput(table->columns, ((struct sea_table_column){ 0, is_right_aligned }));
    add(table, &arrlast(table->columns), title);
}

void sea_table_columns(struct sea_table *table, ...)
{
    va_list titles;
    va_start(titles, table);
    for (const char *title; (title = va_arg(titles, const char *));)
        sea_table_column(table, title + (*title == '>'), *title == '>');
    va_end(titles);
}

void sea_table_cell(struct sea_table *table, const char *format, ...)
{
    size_t columns = arrlenu(table->columns);
    va_list values;
    va_start(values, format);
    char *text;
    if (!columns || vasprintf(&text, format, values) < 0)
        abort();
    va_end(values);
    add(table, &table->columns[arrlenu(table->cells) % columns], text);
    free(text);
    if (arrlenu(table->cells) == ROWS_HELD * columns)
        print_held(table);
}

void sea_table_finish(struct sea_table *table)
{
    print_held(table);
    arrfree(table->cells);
    arrfree(table->columns);
}
