#include "storage/policy/trigger.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

enum {
    SLICES = SEA_TYPE_BIT(SEA_SLICE),
    MARKERS = SEA_TYPE_BIT(SEA_INSTANT),
    COUNTERS = SEA_TYPE_BIT(SEA_COUNTER),
    ANY_ORDER = SEA_BELOW | SEA_EQUAL | SEA_ABOVE,
};

enum extent { NO_EXTENT, SIZE, DURATION };

static enum extent read_extent(const char *text, uint64_t *bytes, int64_t *ns, struct sea_error *error)
{
    bool is_size = strpbrk(text, "bkmgtBKMGT") && sea_parse_size(text, bytes, error) == 0;
    bool is_duration = sea_parse_duration(text, ns, error) == 0;
    if (is_size && is_duration && !strchr(text, 'M')) {
        sea_error_set(error, "'%s' could be minutes or mebibytes; end it with min or M", text);
        return NO_EXTENT;
    }
    sea_error_set(error, "'%s' is neither a size, such as 256M, nor a duration, such as 30s", text);
    return is_size ? SIZE : is_duration ? DURATION : NO_EXTENT;
}

int sea_parse_extent(const char *text, uint64_t *bytes, int64_t *ns, struct sea_error *error)
{
    uint64_t size = 0;
    int64_t duration = 0;
    enum extent extent = read_extent(text, &size, &duration, error);
    if (extent == NO_EXTENT)
        return -1;
    if (extent == SIZE ? !size : !duration)
        return sea_fail(error, "'%s' leaves room for nothing; give more than 0", text);
    if (extent == SIZE)
        *bytes = size;
    else
        *ns = duration;
    return 0;
}

static char *read_prefix(char *text, unsigned *types)
{
    static const struct {
        const char *word;
        unsigned types;
    } prefixes[] = { { "task:", SLICES }, { "marker:", MARKERS }, { "counter:", COUNTERS } };
    for (size_t i = 0; i < SEA_COUNT(prefixes); i++) {
        size_t length = strlen(prefixes[i].word);
        if (strncasecmp(text, prefixes[i].word, length) == 0 && text[length] != ':') { /* task::run is a name */
            *types = prefixes[i].types;
            return text + length;
        }
    }
    return text;
}

static bool is_sign(const char *text, const char *at)
{
    return strchr("<=>", *at) && (at == text || at[-1] != '\\');
}

/* Cuts the text at its last run of signs, so that a name such as push<int>::run needs no escapes. Returns the rest. */
static char *read_comparison(char *text, unsigned *orders, struct sea_error *error)
{
    char *rest = text + strlen(text);
    while (rest > text && !is_sign(text, rest - 1))
        rest--;
    char *signs = rest;
    while (signs > text && is_sign(text, signs - 1))
        signs--;
    static const struct {
        const char *signs;
        unsigned orders;
    } comparisons[] = {
        { ">", SEA_ABOVE }, { ">=", SEA_ABOVE | SEA_EQUAL },
        { "<", SEA_BELOW }, { "<=", SEA_BELOW | SEA_EQUAL },
        { "=", SEA_EQUAL }, { "==", SEA_EQUAL },
    };
    int length = (int)(rest - signs);
    for (size_t i = 0; i < SEA_COUNT(comparisons); i++) {
        if (strlen(comparisons[i].signs) == (size_t)length &&
            memcmp(signs, comparisons[i].signs, (size_t)length) == 0 && (signs == text || signs[-1] != '!')) {
            *orders = comparisons[i].orders;
            *signs = '\0';
            return rest;
        }
    }
    int negation = signs > text && signs[-1] == '!';
    sea_error_set(error, "'%.*s' is not a comparison; use >, >=, <, <= or =, and a backslash before a sign in a name",
                  length + negation, signs - negation);
    return NULL;
}

/* A duration is a slice's, and a number or a size is a counter's. */
static int read_limit(const char *text, struct sea_trigger *trigger, struct sea_error *error)
{
    if (!*text)
        return sea_fail(error, "a limit is missing at its end; add one such as 20ms or 100, or put a backslash before "
                               "each < = > of the name");
    char *end;
    unsigned types = COUNTERS;
    trigger->limit = strtold(text, &end);
    if (!*end && strpbrk(text, ".eE")) /* round as the counter's own double was */
        trigger->limit = strtod(text, NULL);
    if (*end || !isfinite(trigger->limit)) {
        uint64_t bytes = 0;
        int64_t ns = 0;
        enum extent extent = read_extent(text, &bytes, &ns, error);
        if (extent == NO_EXTENT && strstr(error->text, "neither"))
            return sea_fail(error, "'%s' is neither a duration, such as 20ms, nor a counter's value, such as 100",
                            text);
        if (extent == NO_EXTENT)
            return -1;
        types = extent == SIZE ? COUNTERS : SLICES;
        trigger->limit = extent == SIZE ? (long double)bytes : (long double)ns;
    }
    if (trigger->types == MARKERS)
        return sea_fail(error, "a marker has no duration or value; leave out '%s' and its sign", text);
    if (trigger->types == SLICES && types != SLICES)
        return sea_fail(error, "'%s' is not a duration; write one with its unit, such as 20ms", text);
    if (trigger->types == COUNTERS && types != COUNTERS)
        return sea_fail(error, "'%s' is a duration, and a counter has a number", text);
    trigger->types = types;
    return 0;
}

static bool has_sign(const char *text)
{
    for (const char *at = text; *at; at++)
        if (is_sign(text, at))
            return true;
    return false;
}

static int parse(char *text, struct sea_trigger *trigger, struct sea_error *error)
{
    if (strcasecmp(text, "crash") == 0)
        return 0;
    char *name = read_prefix(text, &trigger->types);
    if (has_sign(name)) {
        char *limit = read_comparison(name, &trigger->orders, error);
        if (!limit || read_limit(sea_trim(limit), trigger, error) < 0)
            return -1;
    } else if (trigger->types == COUNTERS) {
        return sea_fail(error, "a counter needs a limit, as in counter:queue>100");
    } else {
        trigger->types = trigger->types ? trigger->types : SLICES | MARKERS;
        trigger->orders = ANY_ORDER;
    }
    name = sea_trim(name);
    if (!*name)
        return sea_fail(error, "a name is missing at its start; write one as in decode>20ms, or * for any");
    snprintf(trigger->pattern, sizeof(trigger->pattern), "%s", name);
    return 0;
}

int sea_trigger_parse(const char *text, struct sea_trigger *trigger, struct sea_error *error)
{
    *trigger = (struct sea_trigger){ 0 };
    if (strlen(text) >= SEA_MAX_TRIGGER_BYTES)
        return sea_fail(error, "--trigger '%.40s...' is longer than %d bytes; shorten the name with a *", text,
                        SEA_MAX_TRIGGER_BYTES - 1);
    char *copy = sea_strdup(text);
    int rc = parse(sea_trim(copy), trigger, error);
    free(copy);
    return rc < 0 ? sea_fail(error, "--trigger '%s': %s", text, error->text) : 0;
}

char *sea_trigger_describe(const struct sea_trigger *trigger)
{
    static const char *const orders[] = { [SEA_BELOW] = "less than",
                                          [SEA_BELOW | SEA_EQUAL] = "at most",
                                          [SEA_EQUAL] = "exactly",
                                          [SEA_ABOVE] = "more than",
                                          [SEA_ABOVE | SEA_EQUAL] = "at least" };
    if (!trigger->types)
        return sea_strdup("a process crashes");
    if (trigger->types == COUNTERS)
        return sea_asprintf("the counter %s is %s %.15Lg", trigger->pattern, orders[trigger->orders], trigger->limit);
    if (trigger->orders != ANY_ORDER)
        return sea_asprintf("a task %s takes %s %s", trigger->pattern, orders[trigger->orders],
                            sea_duration_text((int64_t)trigger->limit).text);
    return sea_asprintf("there is a %s %s",
                        trigger->types == SLICES    ? "task"
                        : trigger->types == MARKERS ? "marker"
                                                    : "task or marker",
                        trigger->pattern);
}

bool sea_trigger_names(const struct sea_trigger *trigger, const char *name)
{
    return name && trigger->types && (strcmp(trigger->pattern, name) == 0 || fnmatch(trigger->pattern, name, 0) == 0);
}
