/* wide_text.h: wide text as UTF-8, with no locale and no allocation. */
#pragma once

#include "proto/record.h"

/* Writes up to `limit` units of wide text, in whole characters. Returns the length, or `room` if they did not fit. */
int sea_write_utf8(char *out, size_t room, const wchar_t *text, size_t limit);

/* Has room for a character past the limit on text, so that whoever takes it sees that it must be cut. */
struct sea_narrow_text {
    char bytes[SEA_MAX_TEXT_BYTES + 8];
};

/* Wide text as UTF-8, or NULL for NULL. A length of 0 means all of it. */
const char *sea_narrow(struct sea_narrow_text *out, const wchar_t *text, size_t length);
