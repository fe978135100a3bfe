#include "base/memory.h"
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

static void check_options(const struct sea_command *command, const struct sea_format *format,
                          const struct sea_export *job, struct sea_window_text window)
{
    if (format->is_whole_only && (window.from || window.to || job->processes || job->domains || job->min_duration_ns ||
                                  job->only_complete || job->without_args))
        sea_usage_error(command, "the format %s holds the whole session, so it takes no --from, --to or other filter",
                        format->name);
    if (job->table && strcmp(format->name, "csv") != 0)
        sea_usage_error(command, "--table is for -f csv, not %s", format->name);
    if (job->weighs_allocations && !format->is_flame_graph)
        sea_usage_error(command, "--allocations is for -f pprof and -f folded, not %s", format->name);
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
    const struct sea_option options[] = {
        { "output", "FILE", "where to write; - is standard output, and FILE.gz is compressed (./NAME.json)", 'o',
          .text = &path },
        { "format", "FORMAT", "one of those above (by the extension of FILE, else json)", 'f', .text = &format_name },
        SEA_WINDOW_OPTIONS(&window),
        { "pid", "PID", "only this process", .list = &pids },
        { "process", "GLOB", "only processes of this name", .list = &job.processes },
        { "domain", "GLOB", "only these ITT domains", .list = &job.domains },
        { "min-duration", "TIME", "leave out slices shorter than this", .duration_ns = &job.min_duration_ns },
        { "complete-only", NULL, "leave out slices whose begin or end was not seen", .flag = &job.only_complete },
        { "no-args", NULL, "leave out arguments", .flag = &job.without_args },
        { "table", "NAME", "for csv: which table to write (slice)", .text = &job.table },
        { "allocations", NULL, "for pprof and folded: weigh allocated bytes, not time",
          .flag = &job.weighs_allocations },
        { 0 },
    };
    const char *session = *sea_parse_options(command, argc, argv, options, 0, 1);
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
    "Open json or perfetto at https://ui.perfetto.dev. What a format cannot hold is said.\n"
    "\n"
    "Formats:\n"
    "  json      .json      Chrome trace events: Perfetto, chrome://tracing, speedscope\n"
    "  perfetto  .pftrace   Perfetto's own format, for large sessions\n"
    "  systrace  .systrace  ftrace text, for Android's tools\n"
    "  ctf       .ctf       a folder for Babeltrace and Trace Compass\n"
    "  btf       .btf       Best Trace Format, for Trace Compass\n"
    "  qt        .qtd       Qt Creator's QML profiler\n"
    "  gv        .gv        a call graph, for Graphviz\n"
    "  dgml      .dgml      the same, for Visual Studio\n"
    "  stat      .stat.csv  Intel SEAPI's statistics of tasks\n"
    "  pprof     .pprof     time and allocations, for go tool pprof\n"
    "  folded    .folded    stacks, for flame graphs\n"
    "  sqlite    .sqlite    all tables, as plain rows\n"
    "  csv       .csv       one table\n"
    "  seadb     .seadb     a copy of the session\n"
    "  perfmap   .map       JIT-compiled methods, for perf\n"
    "  projections .projections   a folder for Charm++ Projections\n"
    "\n"
    "Examples:\n"
    "  seactl export demo -o demo.pftrace\n"
    "  seactl export demo --from -2s --process 'worker*' -o last-seconds.json.gz\n"
    "  seactl export demo -f gv -o - | dot -Tsvg > calls.svg",
    run,
};
