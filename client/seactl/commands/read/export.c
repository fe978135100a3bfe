#include "base/buffer.h"
#include "client/seactl/cli/window.h"
#include "client/seactl/sessions/exporting.h"
#include "client/seactl/sessions/session.h"

#include <ctype.h>

/* The name comes from the file, which may be a stranger's, so it must not choose the folder. */
static char *default_path(const struct sea_reader *reader, const struct sea_format *format)
{
    const char *name = sea_reader_summary(reader)->name;
    char *path = sea_asprintf("./%.100s%s", isalnum((unsigned char)*name) ? name : "session", format->extension);
    for (char *slash; (slash = strpbrk(path + strlen("./"), SEA_NOT_IN_FILE_NAMES));)
        *slash = '_';
    return path;
}

static void add_pids(const struct sea_command *command, char **pids, struct sea_export *job)
{
    SEA_EACH(pid, pids) {
        if (!**pid || (*pid)[strspn(*pid, "0123456789")])
            sea_usage_error(command, "--pid takes a process id, not '%s'; use --process for a name", *pid);
        arrput(job->processes, *pid);
    }
}

static bool takes(const struct sea_format *format, const struct sea_format_option *option)
{
    for (size_t i = 0; i < SEA_COUNT(format->options); i++)
        if (format->options[i] == option)
            return true;
    return false;
}

struct names {
    char text[256];
};

static struct names formats_that_take(const struct sea_format_option *option, const char *prefix)
{
    struct names names = { "" };
    for (const struct sea_format *const *format = sea_formats; *format; format++) {
        size_t used = strlen(names.text);
        if (takes(*format, option))
            snprintf(names.text + used, sizeof(names.text) - used, "%s%s%s", used ? " and " : "", prefix,
                     (*format)->name);
    }
    return names;
}

/* Gives the job a setting for each option that any format has, and returns the parser's table for them. */
static struct sea_option *add_settings(struct sea_export *job)
{
    for (const struct sea_format *const *format = sea_formats; *format; format++)
        for (size_t i = 0; i < SEA_COUNT((*format)->options) && (*format)->options[i]; i++)
            if (!sea_export_setting(job, (*format)->options[i]))
                arrput(job->settings, (struct sea_export_setting){ (*format)->options[i] });
    struct sea_option *table = NULL;
    SEA_EACH(setting, job->settings) {
        const struct sea_format_option *option = setting->option;
        char *help = sea_asprintf("for %s: %s", formats_that_take(option, "").text, option->help);
        arrput(table, ((struct sea_option){ option->name, option->value_name, help,
                                            .text = option->value_name ? &setting->value : NULL,
                                            .flag = option->value_name ? NULL : &setting->is_on }));
    }
    arrput(table, (struct sea_option){ 0 });
    return table;
}

/* The command's help, with a line for each format before the examples. */
static char *details_with_formats(const char *details)
{
    const char *examples = strstr(details, "\nExamples:");
    char *text = NULL;
    sea_append(&text, details, (size_t)(examples - details));
    for (const struct sea_format *const *format = sea_formats; *format; format++)
        sea_append_format(&text, "  %-12s %-13s %s\n", (*format)->name, (*format)->extension, (*format)->help);
    sea_append_format(&text, "  %-12s %-13s %s\n", sea_format_html.name, sea_format_html.extension,
                      sea_format_html.help);
    sea_append(&text, examples, strlen(examples) + 1);
    return text;
}

static void check_options(const struct sea_command *command, const struct sea_format *format,
                          const struct sea_export *job, struct sea_window_text window)
{
    if (format->is_whole_only && (window.from || window.to || job->processes || job->domains || job->min_duration_ns ||
                                  job->only_complete || job->without_args))
        sea_usage_error(command, "the format %s holds the whole session, so it takes no --from, --to or other filter",
                        format->name);
    SEA_EACH(setting, job->settings)
        if (sea_export_option(job, setting->option) && !takes(format, setting->option))
            sea_usage_error(command, "--%s is for %s, not %s", setting->option->name,
                            formats_that_take(setting->option, "-f ").text, format->name);
}

static int write_session(const struct sea_command *command, const char *session, struct sea_window_text window,
                         struct sea_export job, const struct sea_format *format, const char *path)
{
    struct sea_error error;
    if (sea_open_session(session, &job.reader, &error) < 0)
        return sea_exit_with(&error);
    job.window = sea_resolve_window(command, window, job.reader);
    char *named_after_session = default_path(job.reader, format);
    int rc = sea_write_export(job, format, path ? path : named_after_session, &error);
    free(named_after_session);
    sea_reader_close(job.reader);
    return rc < 0 ? sea_exit_with(&error) : SEA_EXIT_OK;
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    const char *format_name = NULL, *path = NULL;
    struct sea_window_text window = { 0 };
    static struct sea_export job;
    static char **pids;
    static struct sea_option *format_options;
    static struct sea_command described;
    described = *command;
    described.details = details_with_formats(command->details);
    format_options = add_settings(&job);
    const struct sea_option options[] = {
        { "output", "FILE", "where to write; - is standard output, and FILE.gz is compressed (./NAME.json)", 'o',
          .text = &path },
        { "format", "FORMAT", "one of those above (by the extension of FILE, else json)", 'f', .text = &format_name },
        { "pid", "PID", "only this process", .list = &pids, .heading = "What to write" },
        { "process", "GLOB", "only processes of this name", .list = &job.processes },
        { "domain", "GLOB", "only these domains", .list = &job.domains },
        SEA_WINDOW_OPTIONS(&window),
        { "min-duration", "TIME", "leave out slices shorter than this", .duration_ns = &job.min_duration_ns },
        { "complete-only", NULL, "leave out slices whose begin or end was not seen", .flag = &job.only_complete },
        { "no-args", NULL, "leave out arguments", .flag = &job.without_args },
        { .table = format_options },
        { 0 },
    };
    const char *session = *sea_parse_options(&described, argc, argv, options, 0, 1);
    const struct sea_format *format = sea_choose_format(command, format_name, path);
    add_pids(command, pids, &job);
    check_options(command, format, &job, window);
    return write_session(command, session, window, job, format, path);
}

const struct sea_command sea_command_export = {
    "export",
    SEA_SECTION_READ,
    "[SESSION] [-f FORMAT] [-o FILE] [--from TIME] [--to TIME] [OPTIONS]",
    "write a session for a viewer",
    "SESSION is a name from 'seactl list' or a .seadb file; without it, your latest session.\n"
    "Open json or perfetto at https://ui.perfetto.dev. A warning names what the format cannot hold.\n"
    "\n"
    "Formats:\n"
    "\n"
    "Examples:\n"
    "  seactl export demo -o demo.pftrace\n"
    "  seactl export demo --from -2s --process 'worker*' -o last-seconds.json.gz\n"
    "  seactl export demo -f gv -o - | dot -Tsvg > calls.svg",
    run,
};
