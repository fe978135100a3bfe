#include "client/seactl/output/result_table.h"

#include "analysis/values.h"
#include "base/csv.h"
#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

void sea_result_table_begin_row(struct sea_result_table *table)
{
    table->rows++;
}

void sea_result_table_put(struct sea_result_table *table, struct sea_result_column column, struct sea_value value)
{
    if (table->rows == 1) {
        column.key = sea_strdup(column.key);
        column.title = sea_strdup(column.title);
        arrput(table->columns, column);
    }
    if (value.type == SEA_TEXT)
        value.text = sea_strdup(value.text);
    arrput(table->cells, value);
}

void sea_result_table_give(struct sea_result_table *table, struct sea_result_column column, char *text)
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

void sea_result_table_release(struct sea_result_table *table)
{
    SEA_EACH(cell, table->cells)
        if (cell->type == SEA_TEXT)
            free((char *)cell->text);
    SEA_EACH(column, table->columns) {
        free((char *)column->key);
        free((char *)column->title);
    }
    arrfree(table->cells);
    arrfree(table->columns);
}

static void print_plain(struct sea_value value)
{
    if (value.type == SEA_INT)
        printf("%" PRId64, value.integer);
    else if (value.type == SEA_REAL)
        fputs(sea_real_text(value.real).text, stdout);
    for (uint32_t i = 0; value.type == SEA_BLOB && i < value.bytes; i++)
        printf("%02x", (uint8_t)value.text[i]);
}

void sea_print_csv_value(struct sea_value value)
{
    char *field = value.type == SEA_TEXT ? sea_csv_field(value.text, value.bytes) : NULL;
    if (field)
        fputs(field, stdout);
    else
        print_plain(value);
    free(field);
}

void sea_print_json_value(struct sea_value value)
{
    char *json = NULL;
    if (value.type == SEA_TEXT) {
        sea_json_value(&json, &value);
        fwrite(json, 1, arrlenu(json), stdout);
    } else if (value.type == SEA_NULL || (value.type == SEA_REAL && !isfinite(value.real))) {
        fputs("null", stdout);
    } else {
        fputs(value.type == SEA_BLOB ? "\"" : "", stdout);
        print_plain(value);
        fputs(value.type == SEA_BLOB ? "\"" : "", stdout);
    }
    arrfree(json);
}

void sea_result_table_print_csv(const struct sea_result_table *table)
{
    size_t columns = arrlenu(table->columns);
    for (size_t line = 0; line <= (table->is_blank ? 0 : table->rows); line++) {
        const char *separator = "";
        for (size_t i = 0; i < columns; i++) {
            if (!table->columns[i].key)
                continue;
            fputs(separator, stdout);
            sea_print_csv_value(line ? table->cells[(line - 1) * columns + i] : sea_text(table->columns[i].key));
            separator = ",";
        }
        putchar('\n');
    }
}

void sea_result_table_print_json(const struct sea_result_table *table)
{
    size_t columns = arrlenu(table->columns), rows = table->is_blank ? 0 : table->rows;
    putchar('[');
    for (size_t row = 0; row < rows; row++) {
        const char *separator = row ? ",\n    {" : "\n    {";
        for (size_t i = 0; i < columns; i++) {
            if (!table->columns[i].key)
                continue;
            fputs(separator, stdout);
            sea_print_json_value(sea_text(table->columns[i].key));
            fputs(": ", stdout);
            sea_print_json_value(table->cells[row * columns + i]);
            separator = ", ";
        }
        putchar('}');
    }
    fputs(rows ? "\n  ]" : "]", stdout);
}
