/* json.h: writing JSON to an stb_ds array of char. An export writes hundreds of millions of values. */
#pragma once

#include "base/buffer.h"
#include "base/text.h"

/* Each function of this group writes one value and no punctuation around it. */

/* NULL is the empty string, and an invalid byte becomes the text \xNN. */
void sea_json_string(char **out, const char *text);
/* NULL is null, and an invalid byte becomes U+FFFD. */
void sea_json_text(char **out, const char *text);
void sea_json_bool(char **out, bool value);
void sea_json_int(char **out, int64_t value);
void sea_json_uint(char **out, uint64_t value);
/* What JSON has no number for becomes the string "NaN", "Infinity" or "-Infinity". */
void sea_json_real(char **out, double real);
/* Nanoseconds as microseconds, exactly. */
void sea_json_time(char **out, int64_t ns);
void sea_json_duration(char **out, int64_t ns);

/* Objects and arrays. `key` is NULL for an array's item, for the outermost value, and after sea_json_key(). */

/* Writes what comes before a value: a comma, if the text so far needs one, and the key. */
void sea_json_key(char **out, const char *key);
void sea_json_open(char **out, const char *key, char bracket);
#define sea_json_close(out, bracket) arrput(*(out), bracket)

/* Writes the key and a value, as the value's C type says. A comparison is an int in C, so cast it to bool. */
#define sea_json_add(out, key, value) (sea_json_key(out, key), SEA_JSON_WRITER(value)(out, value))
/* clang-format off */
#define SEA_JSON_WRITER(value) \
    _Generic((value), char *: sea_json_text, const char *: sea_json_text, bool: sea_json_bool, double: sea_json_real, \
             uint64_t: sea_json_uint, default: sea_json_int)
/* clang-format on */
