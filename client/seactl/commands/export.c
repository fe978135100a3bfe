#include "base/memory.h"
#include "client/seactl/exporting.h"
#include "client/seactl/session.h"
#include "client/seactl/window.h"

#include <ctype.h>

/* The name comes from the file, which may be a stranger's, so it must not choose the folder. */
static char *default_path(const struct sea_reader *reader, const struct sea_format *format)
{
    const char *name = sea_reader_summary(reader)->name;
    char *path = sea_asprintf("./%.100s%s", isalnum((unsigned char)*name) ? name : "session", format->extension);
    for (char *slash; (slash = strchr(path + strlen("./"), '/'));)
        *slash = '_';
    return path;
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    const char *format_name = NULL, *path = NULL;
    struct sea_window_text window = { 0 };
    const struct sea_option options[] = {
        { "output", "FILE", "where to write; - is standard output (./NAME.json)", 'o', .text = &path },
        { "format", "FORMAT", "json, seadb or perfmap (by the extension of FILE, else json)", 'f',
          .text = &format_name },
        SEA_WINDOW_OPTIONS(&window),
        { 0 },
    };
    const char *session = *sea_parse_options(command, argc, argv, options, 0, 1);
    const struct sea_format *format = sea_choose_format(command, format_name, path);
    if (format->is_whole_only && (window.from || window.to))
        sea_usage_error(command, "the format %s holds the whole session, so it takes no --from or --to", format->name);

    struct sea_error error;
    struct sea_export job = { 0 };
    if (sea_open_session(session, &job.reader, &error) < 0)
        return sea_exit_with(&error);
    job.window = sea_resolve_window(command, window, job.reader);
    char *named_after_session = default_path(job.reader, format);
    int rc = sea_write_export(job, format, path ? path : named_after_session, &error);
    free(named_after_session);
    sea_reader_close(job.reader);
    return rc < 0 ? sea_exit_with(&error) : SEA_EXIT_OK;
}

const struct sea_command sea_command_export = {
    "export",
    SEA_SECTION_READ,
    "[SESSION] [-f FORMAT] [-o FILE] [--from TIME] [--to TIME]",
    "write a session for a viewer",
    "SESSION is a name from 'seactl list' or a .seadb file; without it, your latest session.\n"
    "Open the JSON at https://ui.perfetto.dev.\n"
    "\n"
    "Examples:\n"
    "  seactl export demo -o demo.json\n"
    "  seactl export demo --from -2s -o - | gzip > last-seconds.json.gz",
    run,
};
