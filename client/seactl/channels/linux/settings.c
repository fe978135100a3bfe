#include "client/seactl/channels/linux/settings.h"

#include "base/memory.h"
#include "base/text.h"
#include "options/session.h"

#include <ctype.h>
#include <string.h>

struct setting {
    enum sea_setting_source source;
    char *value;
};

/* A key alone means yes. */
static int parse_switch(const char *value)
{
    return *value ? sea_parse_switch(value) : 1;
}

/* A channel is about its own process, so its only filter is by domain. */
static const struct sea_option_spec *session_option(const char *key)
{
    const struct sea_option_spec *spec = sea_option_find(sea_session_specs, key);
    return spec && (!spec->is_filter || strcmp(key, "domain") == 0) ? spec : NULL;
}

/* The other values are checked by the `seactl start` that gets them. */
static int check(const char *key, const char *value, struct sea_error *error)
{
    const struct sea_option_spec *option = session_option(key);
    if (!option && strcmp(key, "output") != 0 && strcmp(key, "format") != 0 && strcmp(key, "report") != 0)
        return sea_fail(error,
                        "a channel has no key '%s'; use output, format, report, domain, or an option of 'seactl start' "
                        "that is no filter",
                        key);
    if (option && option->type == SEA_OPTION_SWITCH && parse_switch(value) < 0)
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
        const struct sea_option_spec *option = session_option(sea_map_key(setting));
        bool is_switch = option && (option->type == SEA_OPTION_SWITCH || option->implied);
        if (!option || (is_switch && parse_switch(setting->value) == 0))
            continue;
        if (is_switch && parse_switch(setting->value) > 0) {
            arrput(*words, sea_asprintf("--%s", option->name));
            continue;
        }
        char *values = sea_strdup(setting->value); /* a key cannot be repeated, so commas stand for that */
        for (char *rest = values, *value;
             (value = strtok_r(rest, option->type >= SEA_OPTION_EXTENT ? "," : "", &rest));)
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
