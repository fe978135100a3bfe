#include "base/memory.h"
#include "client/seactl/os/os.h"
#include "client/seactl/output/file.h"
#include "client/seactl/output/progress.h"
#include "client/seactl/report/views.h"
#include "client/seactl/sessions/session.h"
#include "client/seactl/view/html_report.h"

#include <ctype.h>

/* What a view can use, beside the window. */
enum { GROUPS = 1, ORDER = 2, NAMES = 4, OWNERS = 8, ARGS = 16, KINDS = 32, BUDGET = 64, STATISTICS = 128, PAGE = 256 };
enum { SAMPLES = 512 };
enum { FILTERS = NAMES | OWNERS | ARGS | KINDS, PROFILE = GROUPS | ORDER | FILTERS | STATISTICS | SAMPLES };

struct view {
    const char *option;
    bool is_chosen;
    sea_view *fill;
    unsigned uses;
    const char *if_empty; /* may be NULL for a view of a profile */
};

struct choices {
    bool tree, locks, heap, leaks, frames, outliers, rollup, html, threads;
    const char *slowest, *path, *imbalance, *order, *parallel;
};

static int write_page(struct sea_report *report, struct sea_error *error)
{
    const char *path = report->page_path ? report->page_path : "-";
    if (sea_is_same_file(path, sea_reader_summary(report->reader)->path))
        return sea_fail(error, "%s is the session itself; choose another name with -o", path);
    struct sea_output output;
    if (sea_output_open(&output, path, error) < 0)
        return -1;
    const struct sea_profile_request *request = &report->result->request;
    if (sea_write_html_report(report->reader, &request->selection, request->measure, output.stream, error) == 0)
        return sea_output_commit(&output, error);
    sea_output_abandon(&output);
    return -1;
}

static struct view choose_view(const struct sea_command *command, const struct choices *choices,
                               const struct sea_report *report)
{
    const struct view views[] = {
        { "--tree", choices->tree, sea_view_tree, PROFILE },
        { report->callers ? "--callers" : "--callees", report->callers || report->callees, sea_view_calls, PROFILE,
          "no slice or function has that name; 'seactl report' alone lists the names" },
        { "--slowest", choices->slowest, sea_view_slowest, FILTERS,
          "no slice has that name; 'seactl report' alone lists the names" },
        { "--path", choices->path, sea_view_path, 0, "the slice takes no time within the window" },
        { "--imbalance", choices->imbalance, sea_view_imbalance, FILTERS | STATISTICS | SAMPLES,
          "no name ran on more than one of them" },
        { "--locks", choices->locks, sea_view_locks, NAMES | OWNERS,
          "no thread waited for a lock that ITT's sync calls describe" },
        { "--heap", choices->heap, sea_view_heap, NAMES | OWNERS,
          "no allocations match; 'seactl record --heap' records malloc and free" },
        { "--leaks", choices->leaks, sea_view_leaks, NAMES | OWNERS, "no recorded allocation was left unfreed" },
        { "--frames", choices->frames, sea_view_frames, FILTERS | BUDGET,
          "no frames match; --kind task --name NAME takes a task for the frame" },
        { "--outliers", choices->outliers, sea_view_outliers, FILTERS | BUDGET, "no frame is over its budget" },
        { "--messages", report->messages, sea_view_messages, OWNERS,
          "no messages were sent or processed; 'record --with mpi' records MPI's, and seatrace.h has calls for "
          "others" },
        { "--parallel", choices->parallel, sea_view_parallel, OWNERS,
          "nothing ran in parallel; record with --with mpi or --with openmp" },
        { "--rollup", choices->rollup, sea_view_rollup, NAMES | OWNERS,
          "no slices match; 'seactl info' shows what the session holds" },
        { "--threads", choices->threads, sea_view_threads, OWNERS },
        { "--html", choices->html, write_page, FILTERS | STATISTICS | PAGE | SAMPLES },
    };
    struct view chosen = { "the report by name", false,
                           report->result->request.measure ? sea_view_flat : sea_view_default, PROFILE };
    for (size_t i = 0; i < SEA_COUNT(views); i++) {
        if (views[i].is_chosen && chosen.is_chosen)
            sea_usage_error(command, "%s and %s are different views; give one of them", chosen.option, views[i].option);
        if (views[i].is_chosen)
            chosen = views[i];
    }
    return chosen;
}

static void refuse_unused(const struct sea_command *command, const struct view *view, const struct choices *choices,
                          const struct sea_report *report)
{
    const struct sea_selection *selection = &report->result->request.selection;
    const struct {
        const char *option;
        bool is_given;
        unsigned use;
    } options[] = {
        { "--by", report->result->is_grouping_given, GROUPS },
        { report->result->request.measure == SEA_MEASURE_CPU ? "--cpu" : "--blocked", report->result->request.measure,
          SAMPLES },
        { "--sort", choices->order, ORDER },
        { "--name", selection->names, choices->slowest ? 0 : NAMES },
        { "--domain", selection->domains, NAMES },
        { "--process", selection->processes, OWNERS },
        { "--thread", selection->threads, OWNERS },
        { "--arg", selection->args, ARGS },
        { "--kind", selection->kinds, KINDS },
        { "--budget", report->budget, BUDGET },
        { "--output", report->page_path, PAGE },
    };
    for (size_t i = 0; i < SEA_COUNT(options); i++)
        if (options[i].is_given && !(view->uses & options[i].use))
            sea_usage_error(command, "%s does not apply to %s", options[i].option, view->option);
    if (view->uses & PAGE && (report->result->style != SEA_STYLE_TABLE || report->result->is_limit_given))
        sea_usage_error(command, "--html writes a whole page, so it takes no --json, --csv, --format or --limit");
}

static void apply_choices(const struct sea_command *command, const struct choices *choices, struct sea_report *report)
{
    struct sea_profile_request *request = &report->result->request;
    if (choices->order)
        report->order = sea_choose(command, "sort", choices->order, sea_report_orders);
    if (report->messages)
        report->order = sea_choose(command, "messages", report->messages, sea_message_tables);
    if (choices->parallel)
        report->order = sea_choose(command, "parallel", choices->parallel, sea_parallel_tables);
    if (choices->slowest)
        arrput(request->selection.names, (char *)choices->slowest);
    if (choices->imbalance)
        request->by |=
            sea_choose(command, "imbalance", choices->imbalance, (const char *const[]){ "thread", "process", NULL })
                ? SEA_BY_PROCESS
                : SEA_BY_THREAD;
    if (!choices->path)
        return;
    char *end;
    report->slice_id = strtoll(choices->path, &end, 10);
    if (!isdigit((unsigned char)*choices->path) || *end)
        sea_usage_error(command, "--path: '%s' is not a slice's id; --slowest NAME lists some", choices->path);
}

static void choose_measure(const struct sea_command *command, const struct view *view, const struct choices *choices,
                           struct sea_report *report)
{
    sea_result_choose_measure(report->result, report->reader);
    if (!report->result->request.measure)
        return;
    if (choices->order)
        sea_choose(command, "sort", choices->order, (const char *const[]){ "total", "self", "count", "name", NULL });
    else if (!view->is_chosen)
        report->order = SEA_ORDER_BY_SELF;
}

static int show(const struct view *view, struct sea_report *report, struct sea_error *error)
{
    const struct sea_summary *summary = sea_reader_summary(report->reader);
    if (!(view->uses & STATISTICS) && sea_is_aggregate(report->reader))
        return sea_fail(error,
                        "%s was recorded with --aggregate, so it has no events for %s; record without --aggregate",
                        summary->path, view->option);
    report->result->if_empty =
        view->uses & SAMPLES ? sea_result_why_empty(report->result, report->reader, view->if_empty) : view->if_empty;
    sea_result_check_session(report->result, report->reader, "");
    sea_progress_begin("reading");
    int rc = view->fill(report, error);
    sea_progress_end();
    if (rc == 0)
        sea_result_print(report->result, summary->start_ts);
    return rc;
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    struct sea_report report = { .is_printed = true };
    struct choices choices = { 0 };
    const struct sea_option options[] = {
        { "sort", "COLUMN", "total (the default), self, count, mean, p50, p99, max or name", .text = &choices.order },
        { .table = sea_result_options() },
        { "tree", NULL, "a row for each call path", .flag = &choices.tree, .heading = "Views" },
        { "callers", "NAME", "what called NAME", .text = &report.callers },
        { "callees", "NAME", "what NAME called", .text = &report.callees },
        { "slowest", "NAME", "its longest instances, and the critical path of the first", .text = &choices.slowest },
        { "path", "ID", "the critical path of one slice", .text = &choices.path },
        { "imbalance", "process", "how unevenly threads, or processes, share each name", .implied = "thread",
          .text = &choices.imbalance },
        { "locks", NULL, "the waits for each lock", .flag = &choices.locks },
        { "heap", NULL, "allocations by task", .flag = &choices.heap },
        { "leaks", NULL, "what was never freed, by task and stack", .flag = &choices.leaks },
        { "frames", NULL, "frame rates and times, and the longest outliers", .flag = &choices.frames },
        { "outliers", NULL, "those outliers alone", .flag = &choices.outliers },
        { "messages", "TABLE", "latency, who talks to whom (matrix) and who is busy (processes)", .implied = "all",
          .text = &report.messages },
        { "parallel", "TABLE", "work and waiting of ranks and regions, and who caused the waits", .implied = "all",
          .text = &choices.parallel },
        { "rollup", NULL, "each name with its workers, CPU time and implementations", .flag = &choices.rollup },
        { "threads", NULL, "each thread's states, and who woke it most", .flag = &choices.threads },
        { "html", NULL, "one self-contained page with the table and a flame graph", .flag = &choices.html },
        { "output", "FILE", "where to write that page (standard output)", 'o', .text = &report.page_path },
        { "budget", "DURATION", "a longer frame is an outlier (twice the median)", .duration_ns = &report.budget },
        { 0 },
    };
    const char *session = *sea_parse_options(command, argc, argv, options, 0, 1);
    report.result = sea_result_begin(command);
    struct view view = choose_view(command, &choices, &report);
    refuse_unused(command, &view, &choices, &report);
    apply_choices(command, &choices, &report);

    struct sea_error error;
    int rc = sea_open_session(session, &report.reader, &error);
    if (rc == 0) {
        sea_reader_group_numbers(report.reader, report.result->groups_numbers);
        report.result->request.selection.window = sea_resolve_window(command, report.result->window, report.reader);
        if (view.uses & SAMPLES)
            choose_measure(command, &view, &choices, &report);
        rc = show(&view, &report, &error);
    }
    sea_reader_close(report.reader);
    sea_result_end(report.result);
    return rc < 0 ? sea_exit_with(&error) : SEA_EXIT_OK;
}

const struct sea_command sea_command_report = {
    "report",
    SEA_SECTION_READ,
    "[SESSION] [VIEW] [OPTIONS]",
    "say where the time went",
    "Without a view, a row for each name. TOTAL counts recursion once, SELF leaves out the slices\n"
    "inside, and percentiles are within 1%. With kernel data, the time splits into running,\n"
    "runnable and blocked. With --cpu, or if there are no slices, the rows are sampled functions.\n"
    "Without SESSION, your latest session, in the daemon or in the current folder.\n"
    "\n"
    "Examples:\n"
    "  seactl report demo --sort self\n"
    "  seactl report demo --tree --process 'worker-*' --from -10s\n"
    "  seactl report demo --by thread,name --csv\n"
    "  seactl report --cpu --name request --by line\n"
    "  seactl report demo --slowest request",
    run,
};
