#include "options/spec.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "storage/policy/trigger.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#define FIELD(type) (*(type *)((char *)target + spec->offset))
#define SECOND_FIELD(type) (*(type *)((char *)target + spec->second_offset))

const struct sea_option_spec *sea_option_find(const struct sea_option_spec *table, const char *name)
{
    for (; table->name; table++) {
        const char *known = table->name, *typed = name;
        while (*known && *known == (*typed == '_' ? '-' : tolower((unsigned char)*typed)))
            known++, typed++;
        if (!*known && !*typed)
            return table;
    }
    return NULL;
}

bool sea_option_works_here(const struct sea_option_spec *spec)
{
    return !spec->only_on || strcmp(spec->only_on, SEA_SYSTEM_NAME) == 0;
}

int sea_parse_switch(const char *text)
{
    static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };
    for (size_t i = 0; i < SEA_COUNT(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return (int)(i % 2);
    return -1;
}

static int check_number(const struct sea_option_spec *spec, uint64_t value, const char *dashes, struct sea_error *error)
{
    bool is_low = value < spec->least;
    if (!is_low && (!spec->most || value <= spec->most))
        return 0;
    if (spec->type <= SEA_OPTION_COUNT_64)
        return sea_fail(error, "%s%s must be from %" PRIu64 " to %" PRIu64, dashes, spec->name, spec->least,
                        spec->most);
    if (is_low && spec->least == 1)
        return sea_fail(error, "%s%s must be more than 0", dashes, spec->name);
    uint64_t limit = is_low ? spec->least : spec->most;
    return sea_fail(error, "%s%s must be at %s %s", dashes, spec->name, is_low ? "least" : "most",
                    (spec->type == SEA_OPTION_SIZE ? sea_size_text(limit) : sea_duration_text((int64_t)limit)).text);
}

/* `place` counts from 1. */
static int check_item(const struct sea_option_spec *spec, const char *item, size_t place, const char *dashes,
                      struct sea_error *error)
{
    if (spec->most && place > spec->most)
        return sea_fail(error, "%s%s takes at most %" PRIu64 " values; cover several names with a *", dashes,
                        spec->name, spec->most);
    if (spec->most_item_bytes && strlen(item) > spec->most_item_bytes)
        return sea_fail(error, "%s%s takes at most %zu bytes; shorten it with a *", dashes, spec->name,
                        spec->most_item_bytes);
    return spec->check_item ? spec->check_item(item, error) : 0;
}

static int parse_whole(const char *text, uint64_t *value, struct sea_error *error)
{
    char *end;
    *value = strtoull(text, &end, 10);
    return end == text || *end || strchr(text, '-') ? sea_fail(error, "'%s' is not a whole number", text) : 0;
}

static int store_number(const struct sea_option_spec *spec, void *target, const char *text, const char *dashes,
                        struct sea_error *error)
{
    uint64_t value;
    int rc = spec->type == SEA_OPTION_SIZE       ? sea_parse_size(text, &value, error)
             : spec->type == SEA_OPTION_DURATION ? sea_parse_duration(text, (int64_t *)&value, error)
                                                 : parse_whole(text, &value, error);
    if (rc < 0 || check_number(spec, value, dashes, error) < 0)
        return -1;
    if (spec->type <= SEA_OPTION_RATE)
        FIELD(uint32_t) = (uint32_t)value;
    else
        FIELD(uint64_t) = value;
    return 0;
}

static int store_rate(const struct sea_option_spec *spec, void *target, const char *text, const char *dashes,
                      struct sea_error *error)
{
    int is_on = strcmp(text, "1") == 0 ? -1 : sea_parse_switch(text);
    SECOND_FIELD(int) = 0;
    FIELD(uint32_t) = 0;
    if (is_on != 0 && store_number(spec, target, is_on > 0 ? spec->implied : text, dashes, error) < 0)
        return sea_fail(error, "%s%s takes off, or a number from %" PRIu64 " to %" PRIu64 " for each second, not '%s'",
                        dashes, spec->name, spec->least, spec->most, text);
    return 0;
}

static int store_texts(const struct sea_option_spec *spec, void *target, const char *text, const char *dashes,
                       struct sea_error *error)
{
    int is_on = spec->implied ? sea_parse_switch(text) : -1, rc = 0;
    if (is_on == 0)
        return 0;
    size_t earlier = SECOND_FIELD(size_t);
    char *copy = sea_strdup(is_on > 0 ? spec->implied : text);
    for (char *rest = copy, *item; rc == 0 && (item = strsep(&rest, spec->separators ? spec->separators : ""));) {
        if (spec->separators && !*(item = sea_trim(item)))
            continue;
        arrput(FIELD(char **), sea_strdup(item));
        rc = check_item(spec, item, ++SECOND_FIELD(size_t), dashes, error);
    }
    free(copy);
    if (rc == 0 && SECOND_FIELD(size_t) - earlier < spec->least)
        return sea_fail(error, "%s%s names nothing; give it a value, or leave it out", dashes, spec->name);
    return rc;
}

int sea_option_store(const struct sea_option_spec *spec, void *target, const char *text, const char *dashes,
                     struct sea_error *error)
{
    uint64_t pid;
    switch (spec->type) {
    case SEA_OPTION_SWITCH:
        FIELD(int) = sea_parse_switch(text);
        return FIELD(int) < 0 ? sea_fail(error, "write no or yes, not '%s'", text) : 0;
    case SEA_OPTION_OVERFLOW:
        FIELD(int) = strcasecmp(text, "wait") == 0;
        return FIELD(int) || strcasecmp(text, "drop") == 0 ? 0 : sea_fail(error, "write drop or wait, not '%s'", text);
    case SEA_OPTION_EXTENT:
        return sea_parse_extent(text, &FIELD(uint64_t), &SECOND_FIELD(int64_t), error);
    case SEA_OPTION_PIDS:
        if (parse_whole(text, &pid, error) < 0 || !pid || pid > INT32_MAX)
            return sea_fail(error, "%s%s takes a process id, not '%s'; use %sprocess for a name", dashes, spec->name,
                            text, dashes);
        arrput(FIELD(int32_t *), (int32_t)pid);
        SECOND_FIELD(size_t)++;
        return 0;
    case SEA_OPTION_RATE:
        return store_rate(spec, target, text, dashes, error);
    case SEA_OPTION_TEXTS:
        return store_texts(spec, target, text, dashes, error);
    default:
        return store_number(spec, target, text, dashes, error);
    }
}

/* A list gives its length. */
static uint64_t number_of(const struct sea_option_spec *spec, const void *target)
{
    switch (spec->type) {
    case SEA_OPTION_COUNT:
    case SEA_OPTION_RATE:
    case SEA_OPTION_SWITCH:
    case SEA_OPTION_OVERFLOW:
        return FIELD(uint32_t);
    case SEA_OPTION_EXTENT:
        return FIELD(uint64_t) | SECOND_FIELD(uint64_t);
    case SEA_OPTION_PIDS:
    case SEA_OPTION_TEXTS:
        return SECOND_FIELD(size_t);
    default:
        return FIELD(uint64_t);
    }
}

bool sea_option_is_set(const struct sea_option_spec *spec, const void *target)
{
    return number_of(spec, target) != 0;
}

int sea_option_check(const struct sea_option_spec *spec, const void *target, struct sea_error *error)
{
    uint64_t number = number_of(spec, target);
    for (size_t i = 0; spec->type == SEA_OPTION_TEXTS && i < number; i++)
        if (check_item(spec, FIELD(char **)[i], i + 1, "--", error) < 0)
            return -1;
    return number && spec->type <= SEA_OPTION_DURATION ? check_number(spec, number, "--", error) : 0;
}

void sea_options_release(const struct sea_option_spec *table, void *target)
{
    for (const struct sea_option_spec *spec = table; spec->name; spec++) {
        if (spec->type == SEA_OPTION_TEXTS)
            sea_free_texts(FIELD(char **));
        else if (spec->type == SEA_OPTION_PIDS)
            arrfree(FIELD(int32_t *));
    }
}
