#include "client/collector/seapi.h"

#include "client/collector/itt/emit.h"
#include "client/collector/process.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_FILTER_BYTES = 256 << 10 };

static struct sea_seapi_settings settings;
static struct sea_endpoint own_daemon;
static int32_t recorded_pid; /* a recorder has been started for it, whether or not that worked */
static const char *filter;

static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value ? value : "";
}

__attribute__((constructor)) static void read_variables(void)
{
    struct sea_shield shield;
    sea_os_shield(&shield);
    const char *prefix = variable("INTEL_SEA_SAVE_TO");
    sea_os_absolute_path(settings.prefix, sizeof(settings.prefix), prefix, strlen(prefix));
    snprintf(settings.ring_seconds, sizeof(settings.ring_seconds), "%s", variable("INTEL_SEA_RING"));
    if (*variable("INTEL_SEA_FILTER"))
        filter = sea_os_load_file(variable("INTEL_SEA_FILTER"), MAX_FILTER_BYTES);
    sea_os_keep_recorder_environment();
    sea_os_unshield(&shield);
}

static bool has_recorder(void)
{
    return recorded_pid == sea_os_pid() && *own_daemon.path;
}

bool sea_seapi_saves(void)
{
    return *settings.prefix || has_recorder();
}

const struct sea_endpoint *sea_seapi_daemon(void)
{
    return has_recorder() ? &own_daemon : NULL;
}

int sea_seapi_connect(void)
{
    if (recorded_pid != sea_os_pid()) {
        recorded_pid = sea_os_pid();
        int rc = sea_os_start_recorder(&settings, &own_daemon);
        if (rc < 0) {
            *own_daemon.path = '\0';
            sea_os_debug("cannot start the recorder for INTEL_SEA_SAVE_TO", -rc);
            sea_os_leave_note(&settings,
                              rc == -ECHILD   ? "not recorded: this is the first process of its container, and its "
                                                "recorder would end with it; run it with 'seactl record --'\n"
                              : rc == -ENOENT ? "not recorded: seactl is not installed beside the collector; link to "
                                                "libseatrace.so instead of copying it\n"
                                              : "not recorded: the recorder did not start; set INTEL_SEA_VERBOSE=1 to "
                                                "see why\n");
        }
    }
    return has_recorder() ? sea_endpoint_connect(&own_daemon) : -ENOENT;
}

/* The file has a domain on each line, after a '#' if it is switched off. */
static void apply_filter(struct itt_domain *domain)
{
    size_t length = domain->name ? strlen(domain->name) : 0;
    const char *line = filter + (strncmp(filter, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    for (; length && *line; line += strspn(line, "\r\n")) {
        size_t line_length = strcspn(line, "\r\n");
        if (*line == '#' && line_length == length + 1 && memcmp(line + 1, domain->name, length) == 0)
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
    sea_emit(&(struct sea_record){ SEA_RECORD_MARKER, SEA_REACH_PROCESS, .label = label }, SEA_NOW, NULL);
}

static void change_settings(bool is_folder, const char *text, size_t length)
{
    struct sea_shield shield;
    sea_lock(&shield);
    if (sea_link_current() && !has_recorder()) {
        sea_os_debug("__sea_set_folder and __sea_set_ring do nothing while a daemon's sessions decide", 0);
    } else {
        if (is_folder)
            sea_os_absolute_path(settings.prefix, sizeof(settings.prefix), text, length);
        else
            snprintf(settings.ring_seconds, sizeof(settings.ring_seconds), "%.*s", (int)length, text);
        int rc = has_recorder() ? sea_os_tell_recorder(&settings, &own_daemon) : 0;
        if (rc < 0)
            sea_os_debug("the recorder has not taken the new settings", -rc);
        sea_link_connect_now();
    }
    sea_unlock(&shield);
}

static void metadata_str_add(struct itt_domain *domain, struct sea_id id, struct itt_string *key, const char *text,
                             size_t length);
SEA_NEXT(metadata_str_add);

static bool obey(const char *command, const char *text, size_t length)
{
    length = strnlen(text, length && length < sizeof(settings.prefix) ? length : sizeof(settings.prefix));
    bool is_folder = strcmp(command, "__sea_set_folder") == 0;
    if (strcmp(command, "__sea_cut") == 0)
        cut(text, length);
    else if (is_folder || strcmp(command, "__sea_set_ring") == 0)
        change_settings(is_folder, text, length);
    else if (strcmp(command, "__sea_ftrace_sync") == 0)
        sea_mirror_clock();
    else
        return false;
    return true;
}

static void metadata_str_add(struct itt_domain *domain, struct sea_id id, struct itt_string *key, const char *text,
                             size_t length)
{
    bool may_be_command = key && key->text && *key->text == '_' && !sea_id_is_set(&id);
    if (sea_likely(!may_be_command) || !obey(key->text, text ? text : "", length))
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
