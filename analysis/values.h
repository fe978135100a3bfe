/* values.h: finding an event's arguments, and their keys and values as text. */
#pragma once

#include "base/json.h"
#include "base/units.h"
#include "storage/read/reader.h"

/* The event's first argument with that key, or NULL. */
const struct sea_annotation *sea_find_arg(struct sea_reader *reader, const struct sea_batch *batch,
                                          const struct sea_event *event, const char *key);

void sea_json_value(char **out, const struct sea_value *value);

/* The caller frees the text. A value is for people, so a real is rounded to 15 digits, and a null gives NULL. */
char *sea_value_text(const struct sea_value *value);
char *sea_hex_text(const void *bytes, size_t count);
/* As in SQL, with its index in an array. `name` is that of the argument's label. */
char *sea_arg_key(const char *name, const struct sea_annotation *arg);
