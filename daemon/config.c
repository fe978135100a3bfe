#include "daemon/config.h"

#include "base/memory.h"
#include "base/units.h"
#include "proto/region.h"

#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const struct setting {
    const char *section, *key;
    size_t offset;
    bool is_size;
    uint64_t least, most;
} settings[] = {
    { "buffers", "size", offsetof(struct sea_config, buffer_bytes), true, SEA_MIN_BUFFER_BYTES, SEA_MAX_BUFFER_BYTES },
    { "quotas", "connections", offsetof(struct sea_config, user_connections), false, 1, UINT32_MAX },
    { "quotas", "memory", offsetof(struct sea_config, user_memory_bytes), true, 1 << 20, INT64_MAX },
    { "quotas", "sessions", offsetof(struct sea_config, user_sessions), false, 0, UINT32_MAX },
    { "quotas", "disk", offsetof(struct sea_config, user_disk_bytes), true, 0, INT64_MAX },
};

struct parse {
    struct sea_config config;
    struct sea_error error;
};

struct sea_config sea_config_defaults(void)
{
    return (struct sea_config){ SEA_DEFAULT_BUFFER_BYTES, 2048, UINT64_C(1) << 30, 8, UINT64_C(4) << 30 };
}

static int parse_value(const struct setting *setting, const char *text, uint64_t *value, struct sea_error *error)
{
    char *end = NULL;
    if (setting->is_size && sea_parse_size(text, value, error) < 0)
        return -1;
    if (!setting->is_size && (*value = strtoull(text, &end, 10), end == text || *end))
        return sea_fail(error, "'%s' is not a whole number", text);
    if (*value < setting->least || *value > setting->most)
        return sea_fail(error, "%s must be from %llu to %llu", setting->key, (unsigned long long)setting->least,
                        (unsigned long long)setting->most);
    return 0;
}

static int on_line(void *context, const char *section, const char *key, const char *text)
{
    struct parse *parse = context;
    if (*parse->error.text)
        return false;
    for (const struct setting *setting = settings; setting < settings + SEA_COUNT(settings); setting++)
        if (strcasecmp(section, setting->section) == 0 && strcasecmp(key, setting->key) == 0)
            return parse_value(setting, text, (uint64_t *)((char *)&parse->config + setting->offset), &parse->error) ==
                   0;
    sea_error_set(&parse->error, "[%s] has no setting '%s'; check the spelling", section, key);
    return false;
}

int sea_config_load(struct sea_config *config, const char *path, struct sea_error *error)
{
    struct parse parse = { sea_config_defaults() };
    const char *file = path ? path : SEA_DEFAULT_CONFIG_PATH;
    int line = ini_parse(file, on_line, &parse);
    if (line < 0 && (path || errno != ENOENT))
        return sea_fail(error, "cannot read %s: %s; check the path", file, strerror(errno));
    if (line > 0)
        return sea_fail(error, "%s:%d: %s", file, line,
                        *parse.error.text ? parse.error.text : "write [section] or name = value");
    *config = parse.config;
    return 0;
}
