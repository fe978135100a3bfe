#include "client/seactl/output/result_table.h"

#include "analysis/values.h"
#include "base/csv.h"
#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

void sea_sheet_begin_row(struct sea_sheet *sheet)
{
    sheet->rows++;
}

void sea_sheet_put(struct sea_sheet *sheet, struct sea_sheet_column column, struct sea_value value)
{
    if (sheet->rows == 1)
        arrput(sheet->columns, ((struct sea_sheet_column){ sea_strdup(column.key), sea_strdup(column.title),
                                                           column.unit, column.spare }));
    if (value.type == SEA_TEXT)
        value.text = sea_strdup(value.text);
    arrput(sheet->cells, value);
}

void sea_sheet_give(struct sea_sheet *sheet, struct sea_sheet_column column, char *text)
{
    sea_sheet_put(sheet, column, sea_text(text));
    free(text);
}

void sea_sheet_release(struct sea_sheet *sheet)
{
    SEA_EACH(cell, sheet->cells)
        if (cell->type == SEA_TEXT)
            free((char *)cell->text);
    SEA_EACH(column, sheet->columns) {
        free((char *)column->key);
        free((char *)column->title);
    }
    arrfree(sheet->cells);
    arrfree(sheet->columns);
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
    if (value.type == SEA_NULL || (value.type == SEA_REAL && !isfinite(value.real))) {
        fputs("null", stdout);
        return;
    }
    const char *quote = value.type == SEA_TEXT || value.type == SEA_BLOB ? "\"" : "";
    char *inside = NULL;
    if (value.type == SEA_TEXT)
        sea_text_append_json(&inside, value.text, value.bytes);
    printf("%s%.*s", quote, (int)arrlen(inside), inside ? inside : "");
    print_plain(value);
    fputs(quote, stdout);
    arrfree(inside);
}

void sea_sheet_print_csv(const struct sea_sheet *sheet)
{
    size_t columns = arrlenu(sheet->columns);
    for (size_t line = 0; line <= (sheet->is_blank ? 0 : sheet->rows); line++) {
        const char *separator = "";
        for (size_t i = 0; i < columns; i++) {
            if (!sheet->columns[i].key)
                continue;
            fputs(separator, stdout);
            sea_print_csv_value(line ? sheet->cells[(line - 1) * columns + i] : sea_text(sheet->columns[i].key));
            separator = ",";
        }
        putchar('\n');
    }
}

void sea_sheet_print_json(const struct sea_sheet *sheet)
{
    size_t columns = arrlenu(sheet->columns), rows = sheet->is_blank ? 0 : sheet->rows;
    putchar('[');
    for (size_t row = 0; row < rows; row++) {
        const char *separator = row ? ",\n    {" : "\n    {";
        for (size_t i = 0; i < columns; i++) {
            if (!sheet->columns[i].key)
                continue;
            fputs(separator, stdout);
            sea_print_json_value(sea_text(sheet->columns[i].key));
            fputs(": ", stdout);
            sea_print_json_value(sheet->cells[row * columns + i]);
            separator = ", ";
        }
        putchar('}');
    }
    fputs(rows ? "\n  ]" : "]", stdout);
}
