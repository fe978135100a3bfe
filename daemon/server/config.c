#include "daemon/server/config.h"

#include "base/memory.h"
#include "base/units.h"
#include "daemon/catalog/naming.h"
#include "daemon/server/config_lines.h"
#include "daemon/session/filter.h"
#include "proto/region.h"
#include "proto/storage_policy.h"
#include "storage/policy/trigger.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum { MAX_BOOT_SESSIONS = 64 };

enum kind {
    COUNT,
    COUNT_32,
    BYTES,
    DURATION,
    YES_OR_NO,
    DROP_OR_WAIT,
    /* These may be repeated. */
    EXTENT,
    PATTERNS,
    TRIGGERS,
    WORDS,
    KERNEL_GROUPS,
};

struct setting {
    const char *section, *key;
    enum kind kind;
    size_t offset;
    uint64_t least, most;
    size_t count_offset; /* of a list */
    const char *only_on; /* elsewhere it is not listed */
};

#define SESSION "session"
#define OF_DAEMON(field) offsetof(struct sea_config, field)
#define OF_SESSION(field) offsetof(Sea__Ctl__Start, field)
#define LIST(field) OF_SESSION(field), .count_offset = OF_SESSION(n_##field)

static const struct setting settings[] = {
    { "buffers", "size", BYTES, OF_DAEMON(buffer_bytes), SEA_MIN_BUFFER_BYTES, SEA_MAX_BUFFER_BYTES },
    { "quotas", "connections", COUNT, OF_DAEMON(user_connections), 1, UINT32_MAX },
    { "quotas", "memory", BYTES, OF_DAEMON(user_memory_bytes), 1 << 20, INT64_MAX },
    { "quotas", "sessions", COUNT, OF_DAEMON(user_sessions), 0, UINT32_MAX },
    { "quotas", "disk", BYTES, OF_DAEMON(user_disk_bytes), 0, INT64_MAX },
    { "retention", "max-age", DURATION, OF_DAEMON(retention_age_ns) },
    { "retention", "max-size", BYTES, OF_DAEMON(retention_bytes), 0, INT64_MAX },
    { SESSION, "domain", PATTERNS, LIST(domains) },
    { SESSION, "process", PATTERNS, LIST(processes) },
    { SESSION, "unit", PATTERNS, LIST(units) },
    { SESSION, "cgroup", PATTERNS, LIST(cgroups) },
    { SESSION, "without", WORDS, LIST(without) },
    { SESSION, "duration", DURATION, OF_SESSION(duration_ns) },
    { SESSION, "max-size", BYTES, OF_SESSION(max_bytes), 0, INT64_MAX },
    { SESSION, "buffer-size", BYTES, OF_SESSION(buffer_bytes), SEA_MIN_BUFFER_BYTES, SEA_MAX_BUFFER_BYTES },
    { SESSION, "overflow", DROP_OR_WAIT, OF_SESSION(wait_when_full) },
    { SESSION, "stacks", YES_OR_NO, OF_SESSION(stacks) },
    { SESSION, "kernel", KERNEL_GROUPS, LIST(kernel) },
    { SESSION, "etw-provider", PATTERNS, LIST(etw_providers), .only_on = "Windows" },
    { SESSION, "etw-mirror", YES_OR_NO, OF_SESSION(etw_mirror), .only_on = "Windows" },
    { SESSION, "min-duration", DURATION, OF_SESSION(min_duration_ns) },
    { SESSION, "max-depth", COUNT_32, OF_SESSION(max_depth), 1, INT32_MAX },
    { SESSION, "aggregate", YES_OR_NO, OF_SESSION(aggregate) },
    { SESSION, "ring", EXTENT },
    { SESSION, "trigger", TRIGGERS, LIST(triggers) },
    { SESSION, "before", DURATION, OF_SESSION(before_ns) },
    { SESSION, "after", DURATION, OF_SESSION(after_ns) },
    { SESSION, "trigger-interval", DURATION, OF_SESSION(trigger_interval_ns) },
    { SESSION, "trigger-keep", COUNT_32, OF_SESSION(trigger_keep), 1, INT32_MAX },
};
static const struct setting *const settings_end = settings + SEA_COUNT(settings);

struct parse {
    struct sea_config config;
    const char *section;
    int set_on_line[SEA_COUNT(settings)], session_lines[MAX_BOOT_SESSIONS];
};

struct sea_config sea_config_defaults(void)
{
    return (struct sea_config){ SEA_DEFAULT_BUFFER_BYTES, 2048, UINT64_C(1) << 30, 8, UINT64_C(4) << 30 };
}

static char *keep(struct sea_config *config, const char *text, size_t length)
{
    arrput(config->texts, sea_asprintf("%.*s", (int)length, text));
    return arrlast(config->texts);
}

static int parse_amount(const struct setting *setting, const char *text, uint64_t *value, struct sea_error *error)
{
    if (setting->kind == BYTES && sea_parse_size(text, value, error) < 0)
        return -1;
    if (setting->kind != BYTES && text[strspn(text, "0123456789")])
        return sea_fail(error, "'%s' is not a whole number", text);
    if (setting->kind != BYTES)
        *value = strtoull(text, NULL, 10);
    if (*value >= setting->least && *value <= setting->most)
        return 0;
    if (setting->kind != BYTES)
        return sea_fail(error, "%s must be from %" PRIu64 " to %" PRIu64, setting->key, setting->least, setting->most);
    if (*value < setting->least)
        return sea_fail(error, "%s must be at least %s", setting->key, sea_size_text(setting->least).text);
    return sea_fail(error, "%s must be at most %s", setting->key, sea_size_text(setting->most).text);
}

/* The words come in pairs, of which the second means true. */
static int parse_choice(const char *const *words, const char *text, protobuf_c_boolean *value, struct sea_error *error)
{
    for (size_t i = 0; words[i]; i++) {
        *value = i % 2 == 1;
        if (strcasecmp(text, words[i]) == 0)
            return 0;
    }
    return sea_fail(error, "write %s or %s, not '%s'", words[0], words[1], text);
}

static int add_to_list(struct sea_config *config, const struct setting *setting, char *target, const char *text)
{
    const char *separators = setting->kind >= WORDS ? ", \t" : "";
    char ***list = (char ***)(target + setting->offset);
    while (*(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        arrput(*list, keep(config, text, length));
        text += length;
    }
    *(size_t *)(target + setting->count_offset) = arrlenu(*list);
    return 0;
}

static int parse_ring(const char *text, Sea__Ctl__Start *session, struct sea_error *error)
{
    return sea_parse_extent(text, &session->ring_bytes, (int64_t *)&session->ring_ns, error);
}

static int store(struct sea_config *config, const struct setting *setting, void *target, const char *text,
                 struct sea_error *error)
{
    static const char *const truths[] = { "no", "yes", "false", "true", "off", "on", "0", "1", NULL };
    static const char *const overflows[] = { "drop", "wait", NULL };
    void *field = (char *)target + setting->offset;
    uint64_t count = 0;
    protobuf_c_boolean is_on;
    switch (setting->kind) {
    case COUNT:
    case BYTES:
        return parse_amount(setting, text, field, error);
    case COUNT_32:
        return parse_amount(setting, text, &count, error) < 0 ? -1 : (*(uint32_t *)field = (uint32_t)count, 0);
    case DURATION:
        return sea_parse_duration(text, field, error);
    case YES_OR_NO:
    case DROP_OR_WAIT:
        return parse_choice(setting->kind == YES_OR_NO ? truths : overflows, text, field, error);
    case EXTENT:
        return parse_ring(text, target, error);
    case TRIGGERS:
        return sea_trigger_parse(text, &(struct sea_trigger){ 0 }, error) < 0
                   ? -1
                   : add_to_list(config, setting, target, text);
    case KERNEL_GROUPS:
        if (parse_choice(truths, text, &is_on, error) == 0)
            text = is_on ? "sched" : "";
        return add_to_list(config, setting, target, text);
    default:
        return add_to_list(config, setting, target, text);
    }
}

static int check_session(const Sea__Ctl__Start *options, struct sea_error *error)
{
    struct sea_filter filter;
    int rc = sea_filter_init(&filter, options, &(struct sea_peer){ .is_privileged = true }, error);
    sea_filter_release(&filter);
    return rc;
}

static int begin_session(struct parse *parse, const char *name, int line, struct sea_error *error)
{
    if (!*name)
        return sea_fail(error, "the session has no name; write [session NAME]");
    if (sea_check_session_name(name, error) < 0)
        return -1;
    SEA_EACH(other, parse->config.boot_sessions)
        if (strcmp(other->name, name) == 0)
            return sea_fail(error, "there is a [session %s] already; give this one another name", name);
    if (arrlen(parse->config.boot_sessions) == MAX_BOOT_SESSIONS)
        return sea_fail(error, "there may be %d sessions in the file; remove some", MAX_BOOT_SESSIONS);
    Sea__Ctl__Start options = SEA__CTL__START__INIT;
    options.name = keep(&parse->config, name, strlen(name));
    parse->session_lines[arrlen(parse->config.boot_sessions)] = line;
    arrput(parse->config.boot_sessions, options);
    for (const struct setting *setting = settings; setting < settings_end; setting++)
        if (strcmp(setting->section, SESSION) == 0)
            parse->set_on_line[setting - settings] = 0;
    return 0;
}

static int begin_section(struct parse *parse, const char *heading, int line, struct sea_error *error)
{
    heading += strspn(heading, " \t");
    size_t length = strcspn(heading, " \t");
    const char *rest = heading + length + strspn(heading + length, " \t");
    parse->section = NULL;
    for (const struct setting *setting = settings; setting < settings_end; setting++)
        if (strncasecmp(setting->section, heading, length) == 0 && !setting->section[length])
            parse->section = setting->section;
    if (parse->section && strcmp(parse->section, SESSION) == 0) {
        for (length = strlen(rest); length && isspace((unsigned char)rest[length - 1]);)
            length--;
        return begin_session(parse, keep(&parse->config, rest, length), line, error);
    }
    if (!parse->section || *rest)
        return sea_fail(error, "there is no section [%s]; write [buffers], [quotas], [retention] or [session NAME]",
                        heading);
    return 0;
}

static bool is_same_key(const char *key, const char *typed)
{
    while (*key && *key == (*typed == '_' ? '-' : tolower((unsigned char)*typed)))
        key++, typed++;
    return !*key && !*typed;
}

static const struct setting *find_setting(const char *section, const char *key, struct sea_error *error)
{
    sea_error_set(error, "[%s] has no setting '%s'; it has", section, key);
    for (const struct setting *setting = settings; setting < settings_end; setting++) {
        if (strcmp(setting->section, section) != 0)
            continue;
        if (is_same_key(setting->key, key))
            return setting;
        if (!setting->only_on || strcmp(setting->only_on, SEA_SYSTEM_NAME) == 0)
            sea_error_set(error, "%s %s", error->text, setting->key);
    }
    return NULL;
}

static int take_line(void *context, const struct sea_config_line *line, struct sea_error *error)
{
    struct parse *parse = context;
    if (!line->key)
        return begin_section(parse, line->section, line->number, error);
    if (!parse->section)
        return sea_fail(error, "'%s' is in no section; put its [section] above it", line->key);
    const struct setting *setting = find_setting(parse->section, line->key, error);
    if (!setting)
        return -1;
    if (!*line->value)
        return sea_fail(error, "%s has no value; give one, or remove the line", setting->key);
    int *earlier = &parse->set_on_line[setting - settings];
    if (*earlier && setting->kind < EXTENT)
        return sea_fail(error, "%s is set on line %d too; remove one of them", setting->key, *earlier);
    *earlier = line->number;
    if (strcmp(setting->section, SESSION) != 0)
        return store(&parse->config, setting, &parse->config, line->value, error);
    Sea__Ctl__Start *session = &arrlast(parse->config.boot_sessions);
    return store(&parse->config, setting, session, line->value, error) < 0 ? -1 : check_session(session, error);
}

int sea_config_load(struct sea_config *config, const char *path, bool may_be_absent, struct sea_error *error)
{
    struct parse parse = { sea_config_defaults() };
    int rc = sea_config_read_lines(path, may_be_absent, take_line, &parse, error);
    for (size_t i = 0; rc == 0 && i < arrlenu(parse.config.boot_sessions); i++) {
        const char *fault = sea_policy_fault(&parse.config.boot_sessions[i]);
        if (fault)
            rc = sea_fail(error, "%s:%d: %s", path, parse.session_lines[i], fault);
    }
    sea_config_release(rc < 0 ? &parse.config : config);
    if (rc == 0)
        *config = parse.config;
    return rc;
}

void sea_config_release(struct sea_config *config)
{
    SEA_EACH(session, config->boot_sessions)
        for (const struct setting *setting = settings; setting < settings_end; setting++)
            if (setting->count_offset)
                arrfree(*(char ***)((char *)session + setting->offset));
    SEA_EACH(text, config->texts)
        free(*text);
    arrfree(config->boot_sessions);
    arrfree(config->texts);
}
