/* repair.h: makes valid JSON of one token that is not. */
#pragma once

#include "base/cursor.h"

#define SEA_JSON_SPACE " \t\r\n"

/* Appends the token at the start of `text` as a string. Returns its length in `text`, or 0 if its end is unclear. */
size_t sea_json_repair(struct sea_bytes text, bool is_key, char **out);
/* As strspn(), from that offset on. */
size_t sea_json_count_among(struct sea_bytes text, size_t from, const char *letters);
