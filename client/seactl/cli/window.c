#include "client/seactl/cli/window.h"

#include "base/memory.h"
#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <time.h>

enum { FIRST_YEAR = 1970, LAST_YEAR = 2200 }; /* nanoseconds since 1970 overflow soon after */

/* Each of these returns what follows, or NULL, as they do for NULL. */
static const char *after_one_of(const char *text, const char *letters)
{
    return text && *text && strchr(letters, *text) ? text + 1 : NULL;
}

static const char *after_number(const char *text, int least, int most, int *number)
{
    if (!text)
        return NULL;
    text += strspn(text, " \t");
    const char *start = text;
    *number = 0;
    for (int room = most; room && isdigit((unsigned char)*text); room /= 10)
        *number = *number * 10 + (*text++ - '0');
    return text > start && *number >= least && *number <= most ? text : NULL;
}

/* Z, +01, +0130 or +01:30. */
static bool parse_zone(const char *text, int *seconds_east)
{
    int hours = 0, minutes = 0;
    text += strspn(text, " \t");
    const char *rest = after_one_of(text, "Zz");
    if (!rest && (rest = after_number(after_one_of(text, "+-"), 0, 99, &hours)) && rest != text + strlen("+01"))
        return false;
    if (rest && *rest && rest != text + strlen("Z"))
        rest = after_number(rest + (*rest == ':'), 0, 59, &minutes);
    *seconds_east = (*text == '-' ? -60 : 60) * (hours * 60 + minutes);
    return rest && !*rest;
}

static bool parse_date(const char *text, int64_t *wall_ns)
{
    struct tm date = { .tm_isdst = -1 };
    const char *rest = after_number(text, FIRST_YEAR, LAST_YEAR, &date.tm_year);
    rest = after_number(after_one_of(rest, "-"), 1, 12, &date.tm_mon);
    rest = after_number(after_one_of(rest, "-"), 1, 31, &date.tm_mday);
    if (after_one_of(rest, "Tt ")) {
        rest = after_number(rest + 1, 0, 23, &date.tm_hour);
        rest = after_number(after_one_of(rest, ":"), 0, 59, &date.tm_min);
    }
    if (after_one_of(rest, ":"))
        rest = after_number(rest + 1, 0, 61, &date.tm_sec);
    if (!rest)
        return false;
    date.tm_year -= 1900;
    date.tm_mon--;
    int64_t fraction = 0;
    if (*rest == '.' || *rest == ',')
        for (int64_t weight = SEA_NS_PER_SECOND / 10; isdigit((unsigned char)*++rest); weight /= 10)
            fraction += (*rest - '0') * weight;
    int seconds_east = 0;
    if (*rest && !parse_zone(rest, &seconds_east))
        return false;
    *wall_ns = (*rest ? timegm(&date) - seconds_east : mktime(&date)) * SEA_NS_PER_SECOND + fraction;
    return true;
}

static bool parse_point(const char *text, const struct sea_summary *summary, int64_t *ts)
{
    int64_t ns;
    if (*text == '@') {
        char *end;
        errno = 0;
        *ts = strtoll(text + 1, &end, 10);
        return end != text + 1 && !*end && !errno;
    }
    if (parse_date(text, &ns))
        return !__builtin_sub_overflow(ns, summary->start_wall_ns, &ns) &&
               !__builtin_add_overflow(summary->start_ts, ns, ts);
    if (sea_parse_duration(text + (*text == '-' || *text == '+'), &ns, &(struct sea_error){ 0 }) < 0)
        return false;
    ns = SEA_MIN(ns, SEA_MAX_TIME);
    *ts = *text == '-' ? summary->end_ts - ns : summary->start_ts + ns;
    return true;
}

static int64_t resolve(const struct sea_command *command, const char *option, const char *text,
                       const struct sea_summary *summary)
{
    int64_t ts;
    if (!parse_point(text, summary, &ts))
        sea_usage_error(command,
                        "--%s: '%s' is not a time; write 1.5s from the start, -10s from the end, @NS, "
                        "or a date such as 2026-03-01T14:30:00",
                        option, text);
    return sea_clamp_time(ts);
}

struct sea_window sea_resolve_window(const struct sea_command *command, struct sea_window_text text,
                                     const struct sea_reader *reader)
{
    const struct sea_summary *summary = sea_reader_summary(reader);
    struct sea_window window = SEA_ALL_TIME;
    if (text.from)
        window.from = resolve(command, "from", text.from, summary);
    if (text.to)
        window.to = resolve(command, "to", text.to, summary);
    if (window.from > window.to)
        sea_usage_error(command, "--from %s is later than --to %s", text.from, text.to);
    if (window.from > summary->end_ts || window.to < summary->start_ts)
        sea_log("that time lies outside the session, which began at %s and lasted %s",
                sea_date_text(summary->start_wall_ns).text,
                sea_duration_text(summary->end_ts - summary->start_ts).text);
    return window;
}
