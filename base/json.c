#include "base/json.h"

#include "base/units.h"

#include <math.h>

enum { LONGEST_NUMBER = 32, EIGHT_DIGITS = 100000000 };

void sea_json_string(char **out, const char *text)
{
    arrput(*out, '"');
    if (text)
        sea_text_append_json(out, text, strlen(text));
    arrput(*out, '"');
}

/* printf would take most of an export's time. This gives eight digits at once, the first in the lowest byte, by halving
 * the lanes of one word. */
SEA_HOT uint64_t eight_digits(uint64_t value)
{
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t high = fours * 10486 >> 20 & 0x0000007f0000007f; /* each divided by 100 */
    uint64_t twos = high | (fours - 100 * high) << 16;
    high = twos * 103 >> 10 & 0x000f000f000f000f; /* each divided by 10 */
    return high | (twos - 10 * high) << 8;
}

/* Writes eight bytes, of which all but `skipped` count. */
SEA_HOT uint8_t *put_digits(uint8_t *at, uint64_t digits, unsigned skipped)
{
    digits = (digits | 0x3030303030303030) >> 8 * skipped;
    memcpy(at, &digits, sizeof(digits));
    return at + sizeof(digits) - skipped;
}

SEA_HOT uint8_t *put_small(uint8_t *at, uint64_t value)
{
    uint64_t digits = eight_digits(value);
    return put_digits(at, digits, (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8);
}

SEA_HOT uint8_t *put_unsigned(uint8_t *at, uint64_t value)
{
    if (__builtin_expect(value < EIGHT_DIGITS, 1))
        return put_small(at, value);
    uint64_t upper = value / EIGHT_DIGITS;
    at = upper < EIGHT_DIGITS ? put_small(at, upper)
                              : put_digits(put_small(at, upper / EIGHT_DIGITS), eight_digits(upper % EIGHT_DIGITS), 0);
    return put_digits(at, eight_digits(value % EIGHT_DIGITS), 0);
}

SEA_HOT void put_decimal(char **out, bool is_negative, uint64_t magnitude, bool is_in_thousandths)
{
    uint8_t *at = sea_append_begin(out, LONGEST_NUMBER);
    *at = '-';
    at = put_unsigned(at + is_negative, is_in_thousandths ? magnitude / 1000 : magnitude);
    if (is_in_thousandths) {
        uint32_t rest = (uint32_t)(magnitude % 1000);
        *at++ = '.';
        *at++ = (uint8_t)('0' + rest / 100);
        *at++ = (uint8_t)('0' + rest / 10 % 10);
        *at++ = (uint8_t)('0' + rest % 10);
    }
    sea_append_end(out, at);
}

void sea_json_int(char **out, int64_t value)
{
    put_decimal(out, value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value, false);
}

void sea_json_uint(char **out, uint64_t value)
{
    put_decimal(out, false, value, false);
}

void sea_json_time(char **out, int64_t ns)
{
    put_decimal(out, ns < 0, ns < 0 ? -(uint64_t)ns : (uint64_t)ns, true);
}

void sea_json_duration(char **out, int64_t ns)
{
    sea_json_time(out, ns);
    /* Perfetto reads a duration as a double and truncates its product by 1000. Where that would lose a nanosecond,
     * a tenth of one more keeps it, for readers that round too. */
    if ((int64_t)((double)ns / 1000 * 1000) < ns)
        arrput(*out, '1');
}

void sea_json_real(char **out, double real)
{
    if (!isfinite(real)) {
        sea_append_text(out, isnan(real) ? "\"NaN\"" : real > 0 ? "\"Infinity\"" : "\"-Infinity\"");
        return;
    }
    struct sea_short_text digits = sea_real_text(real);
    sea_append_text(out, digits.text);
    if (!strpbrk(digits.text, ".e"))
        sea_append_text(out, ".0");
}

void sea_json_key(char **out, const char *key)
{
    if (arrlen(*out) && !strchr("{[:", arrlast(*out)))
        arrput(*out, ',');
    if (key) {
        sea_json_string(out, key);
        arrput(*out, ':');
    }
}

void sea_json_open(char **out, const char *key, char bracket)
{
    sea_json_key(out, key);
    arrput(*out, bracket);
}

void sea_json_text(char **out, const char *text)
{
    char *valid = text ? sea_text_valid(text) : NULL;
    if (valid)
        sea_json_string(out, valid);
    else
        sea_append_text(out, "null");
    free(valid);
}

void sea_json_bool(char **out, bool value)
{
    sea_append_text(out, value ? "true" : "false");
}
