#include "client/collector/seapi/seapi.h"

#include "client/collector/itt/emit.h"
#include "client/collector/mirror/ftrace.h"
#include "proto/channel.h"

enum { MAX_FILTER_BYTES = 256 << 10 };

static const char *filter;

__attribute__((constructor)) static void load_filter(void)
{
    struct sea_critical_section section;
    sea_os_enter_critical(&section);
    filter = sea_os_load_named_file("INTEL_SEA_FILTER", MAX_FILTER_BYTES);
    sea_os_leave_critical(&section);
}

/* The file has a domain on each line, after a '#' if it is switched off. */
void sea_seapi_filter(struct itt_domain *domain)
{
    if (!filter)
        return;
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

/* A cut is a marker, so that no event falls between two files. sea_runtool converts from one to the next. */
static void cut(const char *name, size_t length)
{
    uint64_t label = sea_label(sea_text_id(SEA_DEFINE_DOMAIN, SEA_CUT_DOMAIN), sea_lasting_name(name, length));
    sea_emit(&(struct sea_record){ SEA_RECORD_MARKER, SEA_SCOPE_PROCESS, .label = label }, SEA_NOW, NULL);
}

bool sea_seapi_obey(const char *command, const char *text, size_t length)
{
    length = strnlen(text, length && length < SEA_MAX_SEAPI_ARGUMENT_BYTES ? length : SEA_MAX_SEAPI_ARGUMENT_BYTES);
    bool is_folder = strcmp(command, "__sea_set_folder") == 0;
    if (strcmp(command, "__sea_cut") == 0)
        cut(text, length);
    else if (is_folder || strcmp(command, "__sea_set_ring") == 0)
        sea_seapi_change_settings(is_folder, text, length);
    else if (strcmp(command, "__sea_ftrace_sync") == 0)
        sea_ftrace_write_clock();
    else
        return false;
    return true;
}
