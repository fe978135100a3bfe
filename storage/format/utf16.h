/* utf16.h: SQLite converts UTF-16, as Windows has no iconv(). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether two bytes are UTF-16's byte order mark. */
bool sea_is_utf16_mark(const void *bytes);
/* `text` begins with the mark. Returns UTF-8 and a zero, for the caller to free, and sets `*bytes` to its length. */
char *sea_from_utf16(const void *text, size_t *bytes);
