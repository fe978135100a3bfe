/* json_text.h: JSON tokens, appended to an stb_ds array of char. An export writes hundreds of millions of them. */
#pragma once

#include "base/text.h"
#include "formats/export/buffer.h"

/* Null is written as the empty string. */
void sea_json_string(char **out, const char *text);
void sea_json_int(char **out, int64_t value);
/* Nanoseconds as microseconds, exactly. */
void sea_json_time(char **out, int64_t ns);
void sea_json_duration(char **out, int64_t ns);
/* What JSON has no number for becomes the string "NaN", "Infinity" or "-Infinity". */
void sea_json_value(char **out, const struct sea_value *value);
