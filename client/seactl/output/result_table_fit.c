/* A result table as aligned text: readable units, and no line wider than the terminal. */
#include "client/seactl/output/result_table.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "client/seactl/output/terminal.h"

#include <inttypes.h>

enum { GAP = 2, ROOMY_WORDS = 28, LONG_WORDS = 64, LEAST_WORDS = 6, KNOWN_NUMBERS = 256 };
#define ELLIPSIS "~"

static struct sea_short_text number_text(struct sea_value value, enum sea_unit unit, int64_t origin)
{
    double real = value.type == SEA_REAL ? value.real : (double)value.integer;
    struct sea_short_text out = { "-" };
    if (value.type == SEA_NULL)
        return out;
    if (unit == SEA_NS)
        out = sea_duration_text(value.integer);
    else if (unit == SEA_BYTES)
        out = sea_size_text(value.bits);
    else if (unit == SEA_MOMENT)
        snprintf(out.text, sizeof(out.text), "%.6fs", (double)(value.integer - origin) / (double)SEA_NS_PER_SECOND);
    else if (unit == SEA_FRACTION || unit == SEA_CHANGE)
        snprintf(out.text, sizeof(out.text), unit == SEA_CHANGE ? "%+.1f%%" : "%.1f%%", 100 * real);
    else if (value.type == SEA_REAL)
        snprintf(out.text, sizeof(out.text), "%.1f", real);
    else
        snprintf(out.text, sizeof(out.text), "%" PRId64, value.integer);
    return out;
}

/* Sorted rows repeat their numbers, and formatting them would take most of a long report's time. */
struct numbers {
    int64_t origin;
    struct known_number {
        uint64_t bits;
        unsigned form; /* its type and unit, or 0 */
        unsigned bytes;
        struct sea_short_text text;
    } known[KNOWN_NUMBERS];
};

/* It lasts until the next call. */
SEA_HOT const struct known_number *know(struct numbers *numbers, struct sea_value value, enum sea_unit unit)
{
    unsigned form = (value.type + 1) | unit << 8;
    struct known_number *known = &numbers->known[((value.bits + unit) * 0x9e3779b97f4a7c15U >> 32) % KNOWN_NUMBERS];
    if (known->bits != value.bits || known->form != form) {
        *known = (struct known_number){ value.bits, form, 0, number_text(value, unit, numbers->origin) };
        known->bytes = (unsigned)strlen(known->text.text);
    }
    return known;
}

/* It is not yet safe to print. */
static const char *cell_text(struct numbers *numbers, struct sea_value value, enum sea_unit unit)
{
    return value.type == SEA_TEXT ? value.text : know(numbers, value, unit)->text.text;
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

static size_t width_of(const char *text)
{
    char *printable = sea_text_printable(text);
    size_t width = sea_text_width(printable);
    free(printable);
    return width;
}

/* A long table's first rows settle which columns it has, and how wide text may be. */
static void lay_out(struct sea_result_table *table, struct numbers *numbers)
{
    size_t columns = arrlenu(table->columns), limit = sea_output_columns();
    size_t *widths = table->widths = sea_zalloc(columns * sizeof(*widths));
    for (size_t i = 0; i < columns; i++) {
        const struct sea_result_column *column = &table->columns[i];
        if (!(table->is_long ? column->title != NULL : sea_result_table_shows(table, i)))
            continue;
        widths[i] = width_of(column->title);
        for (size_t cell = i; cell < arrlenu(table->cells); cell += columns) {
            size_t width = width_of(cell_text(numbers, table->cells[cell], column->unit));
            widths[i] = SEA_MAX(widths[i], width);
        }
    }
    table->most_words = limit ? fit(table, widths, limit) : 0;
    table->aligned.most_padded = limit;
}

static void add_text(struct sea_result_table *table, enum sea_unit unit, const char *text, bool is_title)
{
    char *cut = unit == SEA_WORDS && table->most_words ? sea_text_printable(text) : NULL;
    if (cut)
        shorten(cut, table->most_words);
    if (is_title)
        sea_table_column(&table->aligned, cut ? cut : text, unit != SEA_WORDS);
    else
        sea_table_text(&table->aligned, cut ? cut : text);
    free(cut);
}

void sea_result_table_align(struct sea_result_table *table, int64_t origin)
{
    size_t columns = arrlenu(table->columns);
    struct numbers numbers = { origin };
    if (!table->widths) {
        lay_out(table, &numbers);
        for (size_t i = 0; i < columns; i++)
            if (table->widths[i])
                add_text(table, table->columns[i].unit, table->columns[i].title, true);
    }
    for (size_t row = 0; row < arrlenu(table->cells); row += columns) {
        for (size_t i = 0; i < columns; i++) {
            enum sea_unit unit = table->columns[i].unit;
            struct sea_value value = table->cells[row + i];
            if (!table->widths[i])
                continue;
            if (value.type == SEA_TEXT || unit == SEA_WORDS) {
                add_text(table, unit, cell_text(&numbers, value, unit), false);
            } else {
                const struct known_number *number = know(&numbers, value, unit);
                sea_table_number(&table->aligned, &number->text, number->bytes);
            }
        }
    }
}
