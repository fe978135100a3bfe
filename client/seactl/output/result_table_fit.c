/* A result table as aligned text: readable units, and no line wider than the terminal. */
#include "client/seactl/output/result_table.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "client/seactl/output/table.h"
#include "client/seactl/output/terminal.h"

#include <inttypes.h>

enum { GAP = 2, ROOMY_WORDS = 28, LONG_WORDS = 64, LEAST_WORDS = 6 };
#define ELLIPSIS "~"

static char *cell_text(struct sea_value value, enum sea_unit unit, int64_t origin)
{
    if (value.type == SEA_NULL || value.type == SEA_TEXT)
        return sea_text_printable(value.type == SEA_TEXT ? value.text : "-");
    double real = value.type == SEA_REAL ? value.real : (double)value.integer;
    switch (unit) {
    case SEA_NS:
        return sea_strdup(sea_duration_text(value.integer).text);
    case SEA_MOMENT:
        return sea_asprintf("%.6fs", (double)(value.integer - origin) / (double)SEA_NS_PER_SECOND);
    case SEA_BYTES:
        return sea_strdup(sea_size_text(value.bits).text);
    case SEA_FRACTION:
    case SEA_CHANGE:
        return sea_asprintf(unit == SEA_CHANGE ? "%+.1f%%" : "%.1f%%", 100 * real);
    default:
        return value.type == SEA_REAL ? sea_asprintf("%.1f", real) : sea_asprintf("%" PRId64, value.integer);
    }
}

/* Cuts valid UTF-8 between characters. */
static void shorten(char *text, size_t width)
{
    if (sea_text_width(text) <= width)
        return;
    size_t kept = 0, used = strlen(ELLIPSIS);
    for (char letter[5] = "";;) {
        size_t length = 1;
        while (length < sizeof(letter) - 1 && (text[kept + length] & 0xc0) == 0x80)
            length++;
        memcpy(letter, text + kept, length);
        letter[length] = '\0';
        if ((used += sea_text_width(letter)) > width)
            break;
        kept += length;
    }
    memcpy(text + kept, ELLIPSIS, sizeof(ELLIPSIS));
}

/* With text cut to `most_words`. A width of 0 is a column that is left out. */
static size_t line_width(const struct sea_result_table *table, const size_t *widths, size_t most_words)
{
    size_t sum = 0;
    for (size_t i = 0; i < arrlenu(table->columns); i++)
        if (widths[i])
            sum += (sum ? GAP : 0) + (table->columns[i].unit == SEA_WORDS ? SEA_MIN(widths[i], most_words) : widths[i]);
    return sum;
}

/* Leaves out spare columns until text has some room, and returns how wide text may be. */
static size_t fit(const struct sea_result_table *table, size_t *widths, size_t limit)
{
    size_t wanted_by_long = 0;
    for (size_t i = 0; i < arrlenu(table->columns); i++)
        if (table->columns[i].is_long && widths[i] > ROOMY_WORDS)
            wanted_by_long += SEA_MIN(widths[i], LONG_WORDS) - ROOMY_WORDS;
    while (line_width(table, widths, ROOMY_WORDS) + wanted_by_long > limit) {
        int most = 0;
        for (size_t i = 0; i < arrlenu(table->columns); i++)
            most = SEA_MAX(most, widths[i] ? table->columns[i].spare : 0);
        if (!most)
            break;
        for (size_t i = 0; i < arrlenu(table->columns); i++)
            widths[i] = table->columns[i].spare == most ? 0 : widths[i];
    }
    size_t most_words = limit;
    while (most_words > LEAST_WORDS && line_width(table, widths, most_words) > limit)
        most_words--;
    return most_words;
}

void sea_result_table_print(const struct sea_result_table *table, int64_t origin)
{
    size_t columns = arrlenu(table->columns), limit = sea_output_columns();
    size_t *widths = sea_zalloc(columns * sizeof(*widths));
    char **texts = NULL;
    for (size_t i = 0; i < columns * (table->rows + 1); i++) {
        const struct sea_result_column *column = &table->columns[i % columns];
        char *text = !column->title ? NULL
                                    : cell_text(i < columns ? sea_text(column->title) : table->cells[i - columns],
                                                column->unit, origin);
        if (text)
            widths[i % columns] = SEA_MAX(widths[i % columns], sea_text_width(text));
        arrput(texts, text);
    }
    for (size_t i = 0; i < columns; i++)
        widths[i] = sea_result_table_shows(table, i) ? widths[i] : 0;
    size_t most_words = limit ? fit(table, widths, limit) : SIZE_MAX;
    struct sea_table aligned = { .most_padded = limit };
    for (size_t i = 0; i < arrlenu(texts); i++) {
        bool is_words = table->columns[i % columns].unit == SEA_WORDS, is_shown = texts[i] && widths[i % columns];
        if (is_shown && is_words)
            shorten(texts[i], most_words);
        if (is_shown && i < columns)
            sea_table_column(&aligned, texts[i], !is_words);
        else if (is_shown)
            sea_table_cell(&aligned, "%s", texts[i]);
        free(texts[i]);
    }
    sea_table_finish(&aligned);
    arrfree(texts);
    free(widths);
}
