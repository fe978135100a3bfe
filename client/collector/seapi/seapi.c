#include "client/collector/seapi/seapi.h"

#include "client/collector/itt/emit.h"

enum { MAX_FILTER_BYTES = 256 << 10, MAX_ARGUMENT_BYTES = sizeof(((struct sea_seapi_settings *)0)->prefix) };

static const char *filter;

__attribute__((constructor)) static void load_filter(void)
{
    struct sea_critical_section section;
    sea_os_enter_critical(&section);
    filter = sea_os_load_named_file("INTEL_SEA_FILTER", MAX_FILTER_BYTES);
    sea_os_leave_critical(&section);
}

/* The file has a domain on each line, after a '#' if it is switched off. */
static void apply_filter(struct itt_domain *domain)
{
    const char *name = sea_domain_text(domain);
    size_t length = name ? strlen(name) : 0;
    const char *line = filter + (strncmp(filter, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    for (; length && *line; line += strspn(line, "\r\n")) {
        size_t line_length = strcspn(line, "\r\n");
        if (*line == '#' && line_length == length + 1 && memcmp(line + 1, name, length) == 0)
            domain->flags = 0;
        line += line_length;
    }
}

void sea_seapi_filter_domains(const struct itt_global *global)
{
    for (struct itt_domain *domain = global->domains; filter && domain; domain = domain->next)
        apply_filter(domain);
}

static struct itt_domain *domain_create(const char *name);
SEA_NEXT(domain_create);
static struct itt_domain *domain_create(const char *name)
{
    struct itt_domain *domain = next_domain_create(name);
    apply_filter(domain);
    return domain;
}

/* A cut is a marker, so that no event falls between two files. sea_runtool converts from one to the next. */
static void cut(const char *name, size_t length)
{
    uint64_t label =
        sea_label(sea_text_id(SEA_DEFINE_DOMAIN, SEA_CUT_DOMAIN), sea_intern_text(SEA_DEFINE_STRING, name, length)->id);
    sea_emit(&(struct sea_record){ SEA_RECORD_MARKER, SEA_SCOPE_PROCESS, .label = label }, SEA_NOW, NULL);
}

static void metadata_str_add(struct itt_domain *domain, struct sea_id id, struct itt_string *key, const char *text,
                             size_t length);
SEA_NEXT(metadata_str_add);

static bool obey(const char *command, const char *text, size_t length)
{
    length = strnlen(text, length && length < MAX_ARGUMENT_BYTES ? length : MAX_ARGUMENT_BYTES);
    bool is_folder = strcmp(command, "__sea_set_folder") == 0;
    if (strcmp(command, "__sea_cut") == 0)
        cut(text, length);
    else if (is_folder || strcmp(command, "__sea_set_ring") == 0)
        sea_seapi_change_settings(is_folder, text, length);
    else if (strcmp(command, "__sea_ftrace_sync") == 0)
        sea_mirror_clock();
    else
        return false;
    return true;
}

static void metadata_str_add(struct itt_domain *domain, struct sea_id id, struct itt_string *key, const char *text,
                             size_t length)
{
    const char *command = sea_string_text(key);
    bool may_be_command = command && *command == '_' && !sea_id_is_set(&id);
    if (sea_likely(!may_be_command) || !obey(command, text ? text : "", length))
        next_metadata_str_add(domain, id, key, text, length);
}

void *sea_interpose(const struct sea_interposer *table, const char *name, void *function)
{
    for (; function && table->name; table++) {
        if (strcmp(table->name, name) == 0) {
            if (!__atomic_load_n((void **)table->next, __ATOMIC_ACQUIRE)) /* other modules are calling through it */
                __atomic_store_n((void **)table->next, function, __ATOMIC_RELEASE);
            return (void *)table->function;
        }
    }
    return function;
}

void *sea_seapi_interpose(const char *name, void *function)
{
    static const struct sea_interposer always[] = { SEA_INTERPOSER(metadata_str_add), { 0 } };
    static const struct sea_interposer filtering[] = { SEA_INTERPOSER(domain_create), { 0 } };
    function = sea_interpose(always, name, function);
    return sea_mirror_interpose(name, filter ? sea_interpose(filtering, name, function) : function);
}
