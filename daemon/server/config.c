#include "daemon/server/config.h"

#include "base/memory.h"
#include "daemon/catalog/naming.h"
#include "daemon/kernel/check.h"
#include "daemon/server/config_lines.h"
#include "daemon/session/filter.h"
#include "options/session.h"
#include "proto/region.h"

#include <strings.h>

enum { MAX_BOOT_SESSIONS = 64 };

#define FIELD(kind, field) .type = SEA_OPTION_##kind, .offset = offsetof(struct sea_config, field)

static const struct sea_option_spec buffers[] = {
    { "size", FIELD(SIZE, buffer_bytes), .least = SEA_MIN_BUFFER_BYTES, .most = SEA_MAX_BUFFER_BYTES },
    { 0 },
};
static const struct sea_option_spec quotas[] = {
    { "connections", FIELD(COUNT_64, user_connections), .least = 1, .most = UINT32_MAX },
    { "memory", FIELD(SIZE, user_memory_bytes), .least = 1 << 20 },
    { "sessions", FIELD(COUNT_64, user_sessions), .most = UINT32_MAX },
    { "disk", FIELD(SIZE, user_disk_bytes) },
    { 0 },
};
static const struct sea_option_spec retention[] = {
    { "max-age", FIELD(DURATION, retention_age_ns) },
    { "max-size", FIELD(SIZE, retention_bytes) },
    { 0 },
};

static const struct section {
    const char *name;
    const struct sea_option_spec *specs;
} sections[] = {
    { "buffers", buffers }, { "quotas", quotas }, { "retention", retention }, { "session", sea_session_specs }
};

struct given {
    const struct sea_option_spec *spec;
    size_t session; /* counted from 1; 0 for the daemon's own settings */
    int line;
};

struct parse {
    struct sea_config config;
    bool checks_machine;
    const struct section *section;
    struct given *given; /* an stb_ds array, of the settings that may not be repeated */
    int session_lines[MAX_BOOT_SESSIONS];
};

struct sea_config sea_config_defaults(void)
{
    return (struct sea_config){ .buffer_bytes = SEA_DEFAULT_BUFFER_BYTES,
                                .user_connections = 2048,
                                .user_memory_bytes = UINT64_C(1) << 30,
                                .user_sessions = 8,
                                .user_disk_bytes = UINT64_C(4) << 30 };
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
    options.name = sea_strdup(name);
    parse->session_lines[arrlen(parse->config.boot_sessions)] = line;
    arrput(parse->config.boot_sessions, options);
    return 0;
}

static int begin_section(struct parse *parse, const char *heading, int line, struct sea_error *error)
{
    size_t length = strcspn(heading, " \t");
    const char *rest = heading + length + strspn(heading + length, " \t");
    parse->section = NULL;
    for (size_t i = 0; i < SEA_COUNT(sections); i++)
        if (strncasecmp(sections[i].name, heading, length) == 0 && !sections[i].name[length])
            parse->section = &sections[i];
    if (parse->section && parse->section->specs == sea_session_specs)
        return begin_session(parse, rest, line, error);
    if (!parse->section || *rest)
        return sea_fail(error, "there is no section [%.100s]; write [buffers], [quotas], [retention] or [session NAME]",
                        heading);
    return 0;
}

static int refuse_key(const struct section *section, const char *key, struct sea_error *error)
{
    sea_error_set(error, "[%s] has no setting '%.100s'; it has", section->name, key);
    for (const struct sea_option_spec *spec = section->specs; spec->name; spec++)
        if (sea_option_works_here(spec))
            sea_error_set(error, "%s %s", error->text, spec->name);
    return -1;
}

static int check_is_first(struct parse *parse, struct given setting, struct sea_error *error)
{
    SEA_EACH(earlier, parse->given)
        if (earlier->spec == setting.spec && earlier->session == setting.session)
            return sea_fail(error, "%s is set on line %d too; remove one of them", setting.spec->name, earlier->line);
    arrput(parse->given, setting);
    return 0;
}

static int take_line(void *context, const struct sea_config_line *line, struct sea_error *error)
{
    struct parse *parse = context;
    if (!line->key)
        return begin_section(parse, line->section, line->number, error);
    if (!parse->section)
        return sea_fail(error, "'%.100s' is in no section; put its [section] above it", line->key);
    const struct sea_option_spec *spec = sea_option_find(parse->section->specs, line->key);
    if (!spec)
        return refuse_key(parse->section, line->key, error);
    if (!line->value)
        return sea_fail(error, "%s has no value; give one, or remove the line", spec->name);
    size_t session = parse->section->specs == sea_session_specs ? arrlenu(parse->config.boot_sessions) : 0;
    if (spec->type < SEA_OPTION_EXTENT &&
        check_is_first(parse, (struct given){ spec, session, line->number }, error) < 0)
        return -1;
    void *target = session ? (void *)&arrlast(parse->config.boot_sessions) : &parse->config;
    if (sea_option_store(spec, target, line->value, "", error) < 0)
        return -1;
    return session && parse->checks_machine ? sea_check_session_system(target, error) : 0;
}

static int check_machine(const Sea__Ctl__Start *options, struct sea_error *error)
{
    struct sea_filter filter;
    int rc = sea_filter_init(&filter, options, &(struct sea_peer){ .is_privileged = true }, error);
    sea_filter_release(&filter);
    return rc < 0 ? -1 : sea_kernel_check_options(options, error);
}

int sea_config_load(struct sea_config *config, const char *path, unsigned flags, struct sea_error *error)
{
    struct parse parse = { .config = sea_config_defaults(), .checks_machine = flags & SEA_CONFIG_CHECK_MACHINE };
    int rc = sea_config_read_lines(path, flags & SEA_CONFIG_MAY_BE_ABSENT, take_line, &parse, error);
    for (size_t i = 0; rc == 0 && i < arrlenu(parse.config.boot_sessions); i++) {
        const Sea__Ctl__Start *options = &parse.config.boot_sessions[i];
        if (sea_check_session_options(options, error) < 0 ||
            (parse.checks_machine && check_machine(options, error) < 0))
            rc = sea_fail(error, "%s:%d: %s", path, parse.session_lines[i], error->text);
    }
    arrfree(parse.given);
    sea_config_release(rc < 0 ? &parse.config : config);
    if (rc == 0)
        *config = parse.config;
    return rc;
}

void sea_config_release(struct sea_config *config)
{
    SEA_EACH(session, config->boot_sessions) {
        sea_options_release(sea_session_specs, session);
        free(session->name);
    }
    arrfree(config->boot_sessions);
}
