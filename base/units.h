/* units.h: sizes, durations and dates as people write and read them. */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define SEA_NS_PER_MS INT64_C(1000000)
#define SEA_NS_PER_SECOND INT64_C(1000000000)

/* "4096", "64M", "64 MiB", "1.5gb": powers of 1024, in any letter case. */
int sea_parse_size(const char *text, uint64_t *bytes, struct sea_error *error);
/* "250ms", "1.5s", "2 min", "1h30m". A number alone is refused, unless it is 0. */
int sea_parse_duration(const char *text, int64_t *ns, struct sea_error *error);

/* Returned by value, so that a call can be an argument of printf: sea_size_text(bytes).text */
struct sea_short_text {
    char text[40];
};
struct sea_short_text sea_size_text(uint64_t bytes);
struct sea_short_text sea_duration_text(int64_t ns);
/* A real with 15 digits, or with 17 where fewer would read back as another number. */
struct sea_short_text sea_real_text(double real);
/* ISO 8601 in local time, to the second. */
struct sea_short_text sea_date_text(int64_t wall_ns);
