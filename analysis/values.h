/* values.h: arguments and their values as text. */
#pragma once

#include "base/json.h"
#include "base/units.h"
#include "storage/format/chunk.h"

void sea_json_value(char **out, const struct sea_value *value);

/* The caller frees these. A value is for people, so a real is rounded to 15 digits, and a null gives NULL. */
char *sea_value_text(const struct sea_value *value);
/* As in SQL, with its index in an array. `name` is that of the argument's label. */
char *sea_arg_key(const char *name, const struct sea_annotation *arg);
