#include "client/seactl/window.h"

#include "base/memory.h"
#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <time.h>

enum { LAST_YEAR = 2200 - 1900 }; /* nanoseconds since 1970 overflow soon after */

static bool parse_date(const char *text, int64_t *wall_ns)
{
    struct tm date = { .tm_isdst = -1 }, zone = { 0 };
    const char *rest = strptime(text, "%Y-%m-%d", &date);
    if (rest && *rest && strchr("Tt ", *rest))
        rest = strptime(rest + 1, "%H:%M", &date);
    if (rest && *rest == ':')
        rest = strptime(rest + 1, "%S", &date);
    if (!rest || date.tm_year < 70 || date.tm_year > LAST_YEAR)
        return false;
    int64_t fraction = 0;
    if (*rest == '.' || *rest == ',')
        for (int64_t weight = SEA_NS_PER_SECOND / 10; isdigit((unsigned char)*++rest); weight /= 10)
            fraction += (*rest - '0') * weight;
    bool is_local = !*rest;
    if (!is_local && strcmp(rest, "z") != 0 && (!(rest = strptime(rest, "%z", &zone)) || *rest))
        return false;
    *wall_ns = (is_local ? mktime(&date) : timegm(&date) - zone.tm_gmtoff) * SEA_NS_PER_SECOND + fraction;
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
    return SEA_MAX(SEA_MIN(ts, SEA_MAX_TIME), -SEA_MAX_TIME);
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
