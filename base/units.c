#include "base/units.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

struct unit {
    const char *names; /* each followed by a space */
    uint64_t scale;
};

static const struct unit sizes[] = {
    { " b byte bytes ", 1 },     { "k kb kib ", 1ULL << 10 }, { "m mb mib ", 1ULL << 20 },
    { "g gb gib ", 1ULL << 30 }, { "t tb tib ", 1ULL << 40 }, { 0 },
};

static const struct unit durations[] = {
    { "ns ", 1 },
    { "us \xc2\xb5s \xce\xbcs ", 1000 },
    { "ms ", SEA_NS_PER_MS },
    { "s sec secs second seconds ", SEA_NS_PER_SECOND },
    { "m min mins minute minutes ", 60 * SEA_NS_PER_SECOND },
    { "h hr hour hours ", 3600 * SEA_NS_PER_SECOND },
    { "d day days ", 86400 * SEA_NS_PER_SECOND },
    { 0 },
};

static uint64_t scale_of(const struct unit *units, const char *name, size_t length)
{
    for (; units->names; units++)
        for (const char *each = units->names; *each; each = strchr(each, ' ') + 1)
            if (strncasecmp(each, name, length) == 0 && each[length] == ' ')
                return units->scale;
    return 0;
}

/* Reads a decimal number and its unit, exactly, and returns what follows; or NULL. */
static const char *parse_amount(const char *text, const struct unit *units, uint64_t *amount)
{
    unsigned __int128 digits = 0, divisor = 1;
    int count = 0;
    bool after_point = false;
    for (text += strspn(text, " \t"); isdigit((uint8_t)*text) || (*text == '.' && !after_point); text++) {
        if (*text == '.') {
            after_point = true;
            continue;
        }
        digits = digits * 10 + (unsigned)(*text - '0');
        divisor *= after_point ? 10 : 1;
        if (++count > 22)
            return NULL;
    }
    text += strspn(text, " \t");
    size_t length = strcspn(text, "0123456789. \t\r\n");
    uint64_t scale = count && !digits && !length ? 1 : scale_of(units, text, length);
    if (!count || !scale || digits * scale / divisor > INT64_MAX)
        return NULL;
    *amount = (uint64_t)(digits * scale / divisor);
    return text + length + strspn(text + length, " \t\r\n");
}

int sea_parse_size(const char *text, uint64_t *bytes, struct sea_error *error)
{
    const char *rest = parse_amount(text, sizes, bytes);
    if (!rest || *rest)
        return sea_fail(error, "'%s' is not a size; write one such as 4096, 64K, 256M or 2G", text);
    return 0;
}

int sea_parse_duration(const char *text, int64_t *ns, struct sea_error *error)
{
    *ns = 0;
    const char *rest = text;
    do {
        uint64_t part;
        rest = parse_amount(rest, durations, &part);
        if (!rest || __builtin_add_overflow(*ns, part, ns))
            return sea_fail(error, "'%s' is not a duration; write one with its unit, such as 250ms, 1.5s or 2h", text);
    } while (*rest);
    return 0;
}

struct sea_short_text sea_size_text(uint64_t bytes)
{
    static const char *const names[] = { "B", "KiB", "MiB", "GiB", "TiB" };
    struct sea_short_text out;
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < SEA_COUNT(names); unit++)
        amount /= 1024;
    snprintf(out.text, sizeof(out.text), "%.*f %s", unit && amount < 100 ? 1 : 0, amount, names[unit]);
    return out;
}

struct sea_short_text sea_duration_text(int64_t ns)
{
    static const struct {
        const char *name;
        double ns, from_ns;
    } steps[] = { { "d", 86400e9, 172800e9 }, { "h", 3600e9, 7200e9 }, { "min", 60e9, 120e9 }, { "s", 1e9, 1e9 },
                  { "ms", 1e6, 1e6 },         { "us", 1e3, 1e3 },      { "ns", 1, 0 } };
    struct sea_short_text out;
    size_t step = 0;
    while (step + 1 < SEA_COUNT(steps) && (double)ns < steps[step].from_ns)
        step++;
    double amount = (double)ns / steps[step].ns;
    int decimals = step + 1 == SEA_COUNT(steps) || amount >= 100 ? 0 : amount >= 10 ? 1 : 2;
    snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, amount, steps[step].name);
    return out;
}

struct sea_short_text sea_real_text(double real)
{
    struct sea_short_text result;
    snprintf(result.text, sizeof(result.text), "%.15g", real);
    if (strtod(result.text, NULL) != real)
        snprintf(result.text, sizeof(result.text), "%.17g", real);
    return result;
}

struct sea_short_text sea_date_text(int64_t wall_ns)
{
    struct sea_short_text out = { "" };
    struct tm local;
    time_t seconds = wall_ns / SEA_NS_PER_SECOND;
    if (!localtime_r(&seconds, &local))
        return out;
    size_t length = strftime(out.text, sizeof(out.text), "%Y-%m-%dT%H:%M:%S", &local);
    int minutes_east = (int)(timegm(&local) - seconds) / 60; /* on Windows, %z is the zone's name */
    snprintf(out.text + length, sizeof(out.text) - length, "%+05d", minutes_east / 60 * 100 + minutes_east % 60);
    return out;
}
