#include "storage/export/json_text.h"

#include <math.h>
#include <stdio.h>

enum { LONGEST_NUMBER = 32 };

void sea_json_string(char **out, const char *text)
{
    arrput(*out, '"');
    if (text)
        sea_text_append_json(out, text, strlen(text));
    arrput(*out, '"');
}

/* printf would take most of an export's time. */
SEA_HOT void put_decimal(char **out, bool is_negative, uint64_t magnitude, int decimals)
{
    char digits[2 * LONGEST_NUMBER], *end = digits + LONGEST_NUMBER, *at = end;
    for (int i = 0; i < decimals; i++, magnitude /= 10)
        *--at = (char)('0' + magnitude % 10);
    if (decimals)
        *--at = '.';
    do {
        *--at = (char)('0' + magnitude % 10);
    } while (magnitude /= 10);
    if (is_negative)
        *--at = '-';
    /* A copy of fixed size needs no call. */
    memcpy(arraddnptr(*out, LONGEST_NUMBER), at, LONGEST_NUMBER);
    stbds_header(*out)->length -= (size_t)(LONGEST_NUMBER - (end - at));
}

void sea_json_int(char **out, int64_t value)
{
    put_decimal(out, value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value, 0);
}

void sea_json_time(char **out, int64_t ns)
{
    put_decimal(out, ns < 0, ns < 0 ? -(uint64_t)ns : (uint64_t)ns, 3);
}

void sea_json_duration(char **out, int64_t ns)
{
    sea_json_time(out, ns);
    /* Perfetto reads a duration as a double and truncates its product by 1000. Where that would lose a nanosecond,
     * a tenth of one more keeps it, for readers that round too. */
    if ((int64_t)((double)ns / 1000 * 1000) < ns)
        arrput(*out, '1');
}

static void put_real(char **out, double real)
{
    if (!isfinite(real)) {
        sea_json_raw(out, isnan(real) ? "\"NaN\"" : real > 0 ? "\"Infinity\"" : "\"-Infinity\"");
        return;
    }
    char text[LONGEST_NUMBER];
    snprintf(text, sizeof(text), "%.15g", real);
    if (strtod(text, NULL) != real)
        snprintf(text, sizeof(text), "%.17g", real);
    sea_json_raw(out, text);
    if (!strpbrk(text, ".e"))
        sea_json_raw(out, ".0");
}

void sea_json_value(char **out, const struct sea_value *value)
{
    if (value->type == SEA_NULL) {
        sea_json_raw(out, "null");
    } else if (value->type == SEA_INT) {
        sea_json_int(out, value->integer);
    } else if (value->type == SEA_REAL) {
        put_real(out, value->real);
    } else if (value->type == SEA_TEXT || value->type == SEA_BLOB) {
        arrput(*out, '"');
        sea_text_append_json(out, value->text, value->bytes);
        arrput(*out, '"');
    } else {
        put_decimal(out, false, value->bits, 0);
    }
}
