#include "client/seactl/channels/linux/settings.h"

#include "base/memory.h"
#include "base/text.h"
#include "client/seactl/cli/session_options.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

struct setting {
    enum sea_setting_source source;
    char *value;
};

static bool is_among(const char *word, const char *const *words)
{
    while (*words && strcasecmp(*words, word) != 0)
        words++;
    return *words;
}

static bool is_yes(const char *value)
{
    return is_among(value, (const char *const[]){ "", "yes", "true", "on", "1", NULL });
}

static bool is_no(const char *value)
{
    return is_among(value, (const char *const[]){ "no", "false", "off", "0", NULL });
}

/* A channel is about its own process, so of the filters it has only the first, which is by domain. */
static const struct sea_option *session_option(const char *key)
{
    for (const struct sea_option *option = sea_session_options(); option->name || option->table; option++) {
        const struct sea_option *each = option->table ? option->table : option;
        if (strcmp(each->name, key) == 0)
            return each;
    }
    return NULL;
}

static int check(const char *key, const char *value, struct sea_error *error)
{
    const struct sea_option *option = session_option(key);
    if (!option && !is_among(key, (const char *const[]){ "output", "format", "report", NULL }))
        return sea_fail(error,
                        "a channel has no key '%s'; use output, format, report, domain, or an option of 'seactl start' "
                        "that is no filter",
                        key);
    if (option && option->flag && !is_yes(value) && !is_no(value))
        return sea_fail(error, "a channel's '%s' is yes or no, not '%s'", key, value);
    return 0;
}

int sea_settings_put(struct sea_map *settings, enum sea_setting_source source, const char *key, const char *value,
                     struct sea_error *error)
{
    char *plain = sea_strdup(key);
    for (char *at = plain; *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    int rc = check(plain, value, error);
    struct setting *setting = rc < 0 ? NULL : sea_map_find_or_add(settings, plain, strlen(plain) + 1, sizeof(*setting));
    if (setting && setting->source <= source) {
        free(setting->value);
        *setting = (struct setting){ source, sea_strdup(value) };
    }
    free(plain);
    return rc;
}

int sea_settings_parse(struct sea_map *settings, const char *text, struct sea_error *error)
{
    char *copy = sea_strdup(text);
    int rc = 0;
    for (char *rest = copy, *value; rc == 0 && (value = strsep(&rest, ";\n"));) {
        const char *key = sea_trim(strsep(&value, "="));
        if (*key || value)
            rc = sea_settings_put(settings, SEA_FROM_ENVIRONMENT, key, value ? sea_trim(value) : "", error);
    }
    free(copy);
    return rc;
}

const char *sea_setting(const struct sea_map *settings, const char *key)
{
    const struct setting *setting = sea_map_find(settings, key, strlen(key) + 1);
    return setting ? setting->value : NULL;
}

void sea_settings_as_options(const struct sea_map *settings, char ***words)
{
    for (const struct setting *setting = sea_map_first(settings); setting; setting = sea_map_next(setting)) {
        const struct sea_option *option = session_option(sea_map_key(setting));
        bool is_switch = option && (option->flag || option->implied);
        if (!option || (is_switch && is_no(setting->value)))
            continue;
        if (is_switch && is_yes(setting->value)) {
            arrput(*words, sea_asprintf("--%s", option->name));
            continue;
        }
        char *values = sea_strdup(setting->value);
        for (char *rest = values, *value; (value = strtok_r(rest, option->list ? "," : "", &rest));)
            arrput(*words, sea_asprintf("--%s=%s", option->name, sea_trim(value)));
        free(values);
    }
}

void sea_settings_release(struct sea_map *settings)
{
    for (struct setting *setting = sea_map_first(settings); setting; setting = sea_map_next(setting))
        free(setting->value);
    sea_map_clear(settings);
}
