#include "client/seactl/output/result_table.h"

#include "analysis/values.h"
#include "base/csv.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>

void sea_result_table_begin_row(struct sea_result_table *table)
{
    table->rows++;
}

void sea_result_table_put(struct sea_result_table *table, const struct sea_result_column *column,
                          struct sea_value value)
{
    if (column) {
        arrput(table->columns, *column);
        arrlast(table->columns).key = sea_strdup(column->key);
        arrlast(table->columns).title = sea_strdup(column->title);
    }
    if (value.type == SEA_TEXT)
        value.text = sea_strdup(value.text);
    arrput(table->cells, value);
}

void sea_result_table_give(struct sea_result_table *table, const struct sea_result_column *column, char *text)
{
    sea_result_table_put(table, column, sea_text(text));
    free(text);
}

bool sea_result_table_shows(const struct sea_result_table *table, size_t column)
{
    bool is_wanted = !table->columns[column].hides_zeros;
    for (size_t i = column; !is_wanted && i < arrlenu(table->cells); i += arrlenu(table->columns))
        is_wanted = table->cells[i].type == SEA_INT && table->cells[i].integer;
    return is_wanted && table->columns[column].title;
}

static void clear_cells(struct sea_result_table *table)
{
    SEA_EACH(cell, table->cells)
        if (cell->type == SEA_TEXT)
            free((char *)cell->text);
    sea_array_clear(table->cells);
}

void sea_result_table_release(struct sea_result_table *table)
{
    clear_cells(table);
    free(table->widths);
    SEA_EACH(column, table->columns) {
        free((char *)column->key);
        free((char *)column->title);
    }
    arrfree(table->cells);
    arrfree(table->columns);
}

static void append_plain(char **out, struct sea_value value)
{
    if (value.type == SEA_INT)
        sea_json_int(out, value.integer);
    else if (value.type == SEA_REAL)
        sea_append_text(out, sea_real_text(value.real).text);
    for (uint32_t i = 0; value.type == SEA_BLOB && i < value.bytes; i++)
        sea_append_format(out, "%02x", (uint8_t)value.text[i]);
}

static void append_csv(char **out, struct sea_value value)
{
    char *field = value.type == SEA_TEXT ? sea_csv_field(value.text, value.bytes) : NULL;
    if (field)
        sea_append_text(out, field);
    else
        append_plain(out, value);
    free(field);
}

static void append_json(char **out, struct sea_value value)
{
    if (value.type == SEA_TEXT) {
        sea_json_value(out, &value);
    } else if (value.type == SEA_NULL || (value.type == SEA_REAL && !isfinite(value.real))) {
        sea_append_text(out, "null");
    } else {
        sea_append_text(out, value.type == SEA_BLOB ? "\"" : "");
        append_plain(out, value);
        sea_append_text(out, value.type == SEA_BLOB ? "\"" : "");
    }
}

static void print_and_free(char *text)
{
    if (text)
        fwrite(text, 1, arrlenu(text), stdout);
    arrfree(text);
}

void sea_print_csv_value(struct sea_value value)
{
    char *text = NULL;
    append_csv(&text, value);
    print_and_free(text);
}

void sea_print_json_value(struct sea_value value)
{
    char *text = NULL;
    append_json(&text, value);
    print_and_free(text);
}

/* What a column has written for the row above. Sorted rows repeat their numbers, and real ones are slow to format. */
struct above {
    struct sea_value value;
    size_t start, end;
};

static void append_cell(char **out, enum sea_style style, const char *key, struct sea_value value, struct above *above)
{
    size_t start = arrlenu(*out), bytes = above->end - above->start;
    if (bytes && value.type == above->value.type && value.type <= SEA_REAL && value.bits == above->value.bits) {
        char *copy = arraddnptr(*out, bytes);
        memcpy(copy, *out + above->start, bytes);
        return;
    }
    if (style == SEA_STYLE_JSON) {
        append_json(out, sea_text(key));
        sea_append_text(out, ": ");
    }
    (style == SEA_STYLE_JSON ? append_json : append_csv)(out, value);
    *above = (struct above){ value, start, arrlenu(*out) };
}

static void append_csv_header(char **out, const struct sea_result_table *table)
{
    SEA_EACH(column, table->columns) {
        sea_append_text(out, column->key && *out ? "," : "");
        append_csv(out, sea_text(column->key));
    }
    arrput(*out, '\n');
}

static void print_data(const struct sea_result_table *table, enum sea_style style)
{
    bool is_json = style == SEA_STYLE_JSON;
    size_t columns = arrlenu(table->columns), cells = table->is_blank ? 0 : arrlenu(table->cells);
    struct above *above = sea_zalloc((columns + 1) * sizeof(*above));
    char *out = NULL;
    if (!table->printed_rows && is_json)
        arrput(out, '[');
    else if (!table->printed_rows)
        append_csv_header(&out, table);
    for (size_t row = 0; row < cells; row += columns) {
        const char *separator = !is_json ? "" : row || table->printed_rows ? ",\n    {" : "\n    {";
        for (size_t i = 0; i < columns; i++) {
            if (!table->columns[i].key)
                continue;
            sea_append_text(&out, separator);
            append_cell(&out, style, table->columns[i].key, table->cells[row + i], &above[i]);
            separator = is_json ? ", " : ",";
        }
        arrput(out, is_json ? '}' : '\n');
    }
    if (is_json && !table->is_long)
        sea_append_text(&out, table->rows && !table->is_blank ? "\n  ]" : "]");
    print_and_free(out);
    free(above);
}

void sea_result_table_print(struct sea_result_table *table, enum sea_style style, int64_t origin)
{
    if (style == SEA_STYLE_TABLE)
        sea_result_table_align(table, origin);
    else
        print_data(table, style);
    if (style == SEA_STYLE_TABLE && !table->is_long)
        sea_table_finish(&table->aligned);
    table->printed_rows = table->rows;
    clear_cells(table);
}
