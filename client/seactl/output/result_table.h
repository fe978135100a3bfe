/* result_table.h: a result's rows, printed as a table that fits the terminal, as CSV or as JSON. */
#pragma once

#include "client/seactl/output/table.h"
#include "storage/read/reader.h"

enum sea_style { SEA_STYLE_TABLE, SEA_STYLE_CSV, SEA_STYLE_JSON };

/* How a table shows a cell. CSV and JSON have the plain value. */
enum sea_unit { SEA_WORDS, SEA_NUMBER, SEA_NS, SEA_MOMENT, SEA_BYTES, SEA_FRACTION, SEA_CHANGE };

struct sea_result_column {
    const char *key;   /* in CSV and JSON; NULL leaves it out of them */
    const char *title; /* in a table; likewise */
    enum sea_unit unit;
    int spare;        /* a narrow terminal does without the highest first, and never without 0 */
    bool is_long;     /* its text is the point of the row, and worth the room of more spare columns */
    bool hides_zeros; /* a table leaves it out if it has nothing else */
};

/* Empty when zeroed. The first row's cells define the columns, and so a result table without rows has a blank one. */
struct sea_result_table {
    const char *key, *caption;
    struct sea_result_column *columns;
    struct sea_value *cells; /* of the rows that are not printed yet */
    size_t rows, printed_rows;
    bool is_blank;
    bool is_long; /* so it is printed in parts, and more may follow */

    /* As aligned text. */
    struct sea_table aligned;
    size_t *widths, most_words;
};

void sea_result_table_begin_row(struct sea_result_table *table);
/* Copies text, and the column's key and title. The column is NULL after the first row. */
void sea_result_table_put(struct sea_result_table *table, const struct sea_result_column *column,
                          struct sea_value value);
/* The same for text that it frees. */
void sea_result_table_give(struct sea_result_table *table, const struct sea_result_column *column, char *text);
#define SEA_COLUMN(table, ...) ((table)->rows == 1 ? &(struct sea_result_column){ __VA_ARGS__ } : NULL)
#define SEA_PUT(table, value, ...) sea_result_table_put(table, SEA_COLUMN(table, __VA_ARGS__), value)
#define SEA_GIVE(table, text, ...) sea_result_table_give(table, SEA_COLUMN(table, __VA_ARGS__), text)

static inline struct sea_value sea_cell_count(uint64_t count)
{
    return (struct sea_value){ SEA_INT, .bits = count };
}

static inline struct sea_value sea_cell_real(double real)
{
    return (struct sea_value){ SEA_REAL, .real = real };
}

static inline struct sea_value sea_cell_if(bool is_known, struct sea_value value)
{
    return is_known ? value : sea_text(NULL);
}

/* Whether a table that has the room shows the column. */
bool sea_result_table_shows(const struct sea_result_table *table, size_t column);
/* Prints the rows that it holds and lets go of them, and then ends the table unless it is long. JSON is an array of
 * objects, one to a line. Aligned text shows moments from `origin`. */
void sea_result_table_print(struct sea_result_table *table, enum sea_style style, int64_t origin);
/* For that function. */
void sea_result_table_align(struct sea_result_table *table, int64_t origin);
void sea_result_table_release(struct sea_result_table *table);

/* One value, with nothing after it. */
void sea_print_csv_value(struct sea_value value);
void sea_print_json_value(struct sea_value value);
