#include "client/seactl/output/table.h"

#include "base/buffer.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

enum { ROWS_HELD = 2000, GAP = 2, MOST_PADDED = 72 };

static void print_held(struct sea_table *table)
{
    /* The cells are put into lines of spaces. */
    size_t padded_bytes = 0, columns = arrlenu(table->columns);
    SEA_EACH(column, table->columns)
        padded_bytes += column->width + GAP;
    size_t room = columns ? (arrlenu(table->cells) / columns + 1) * padded_bytes + arrlenu(table->texts) : 0;
    char *lines = memset(sea_realloc(NULL, room), ' ', room), *out = lines;
    const char *text = table->texts;
    const struct sea_table_column *column = table->columns;
    SEA_EACH(cell, table->cells) {
        size_t padding = column->width - SEA_MIN(cell->width, column->width);
        if (cell->bytes)
            memcpy(out + (column->is_right_aligned ? padding : 0), text, cell->bytes);
        bool is_last = column == table->columns + columns - 1;
        out += cell->bytes + (!is_last ? padding + GAP : column->is_right_aligned ? padding : 0);
        if (is_last)
            *out++ = '\n';
        text += cell->bytes;
        column = is_last ? table->columns : column + 1;
    }
    fwrite(lines, 1, (size_t)(out - lines), stdout);
    free(lines);
    sea_array_clear(table->cells);
    sea_array_clear(table->texts);
}

/* Its text is in place. */
SEA_HOT void add_cell(struct sea_table *table, struct sea_table_column *column, struct sea_table_cell cell)
{
    /* One long name pushes the rest of its own row aside, and does not widen every other. */
    if (cell.width <= MOST_PADDED || cell.width <= table->most_padded)
        column->width = SEA_MAX(column->width, cell.width);
    arrput(table->cells, cell);
}

static struct sea_table_cell put_text(struct sea_table *table, const char *text)
{
    size_t plain = sea_text_plain_bytes(text, strlen(text)); /* those are as wide as they are long */
    char *escaped = text[plain] ? sea_text_printable(text) : NULL;
    const struct sea_table_cell cell = { escaped ? strlen(escaped) : plain, escaped ? sea_text_width(escaped) : plain };
    sea_append(&table->texts, escaped ? escaped : text, cell.bytes);
    free(escaped);
    return cell;
}

void sea_table_column(struct sea_table *table, const char *title, bool is_right_aligned)
{
    arrput(table->columns, ((struct sea_table_column){ 0, is_right_aligned }));
    add_cell(table, &arrlast(table->columns), put_text(table, title));
}

void sea_table_columns(struct sea_table *table, ...)
{
    va_list titles;
    va_start(titles, table);
    for (const char *title; (title = va_arg(titles, const char *));)
        sea_table_column(table, title + (*title == '>'), *title == '>');
    va_end(titles);
}

SEA_HOT void add_to_row(struct sea_table *table, struct sea_table_cell cell)
{
    uint32_t columns = (uint32_t)arrlenu(table->columns);
    if (!columns)
        abort();
    add_cell(table, &table->columns[(uint32_t)arrlenu(table->cells) % columns], cell);
    if (arrlenu(table->cells) == (size_t)ROWS_HELD * columns)
        print_held(table);
}

void sea_table_text(struct sea_table *table, const char *text)
{
    add_to_row(table, put_text(table, text));
}

void sea_table_number(struct sea_table *table, const struct sea_short_text *number, size_t bytes)
{
    uint8_t *out = memcpy(sea_append_begin(&table->texts, sizeof(*number)), number, sizeof(*number));
    sea_append_end(&table->texts, out + bytes);
    add_to_row(table, (struct sea_table_cell){ bytes, bytes });
}

void sea_table_cell(struct sea_table *table, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *text;
    if (vasprintf(&text, format, values) < 0)
        abort();
    va_end(values);
    sea_table_text(table, text);
    free(text);
}

void sea_table_finish(struct sea_table *table)
{
    print_held(table);
    arrfree(table->cells);
    arrfree(table->texts);
    arrfree(table->columns);
}
