#include "client/seactl/report/result.h"

#include "base/memory.h"
#include "client/seactl/output/json.h"
#include "client/seactl/output/progress.h"
#include "client/seactl/output/terminal.h"

#include <ctype.h>
#include <strings.h>

enum { ROWS_ON_TERMINAL = 50 };
#define ARG_PREFIX "arg:"

static struct sea_result result;
static char **groupings;
static const char *limit, *format;
static bool wants_json, wants_csv, wants_cpu, wants_blocked;

const struct sea_option *sea_result_options(void)
{
    static const struct sea_option options[] = {
        { "cpu", NULL, "functions by their CPU time; the default if there are no slices", .flag = &wants_cpu },
        { "blocked", NULL, "functions by the time that threads were blocked in them", .flag = &wants_blocked },
        { "by", "KEYS", "group by name, domain, kind, rank, process, thread, arg:KEY, line, module or slice",
          .list = &groupings },
        SEA_GROUP_NUMBERS_OPTION(&result.groups_numbers),
        { "name", "GLOB", "only these slices, or the samples in them; each filter may be repeated",
          .list = &result.request.selection.names, .heading = "Filters" },
        { "domain", "GLOB", "only these domains", .list = &result.request.selection.domains },
        { "kind", "KIND", "only task, overlapped, region, frame, wait, ...", .list = &result.request.selection.kinds },
        { "process", "GLOB|PID", "only these processes; 'rank N' is one too",
          .list = &result.request.selection.processes },
        { "thread", "GLOB|TID", "only these threads", .list = &result.request.selection.threads },
        { "arg", "KEY=GLOB", "only slices with this argument, and those inside them",
          .list = &result.request.selection.args },
        SEA_WINDOW_OPTIONS(&result.window),
        { "limit", "N", "at most N rows; 0 for all (50 on a terminal)", 'n', .text = &limit, .heading = "Output" },
        { "format", "FORMAT", "table, csv or json", 'f', .text = &format },
        SEA_JSON_OPTION(&wants_json),
        { "csv", NULL, "print CSV", .flag = &wants_csv },
        { 0 },
    };
    return options;
}

static void read_groupings(const struct sea_command *command)
{
    static const char *const keys[] = { "name",   "domain", "kind", "process", "thread", "line",
                                        "module", "slice",  "rank", "arg:KEY", NULL };
    SEA_EACH(list, groupings) {
        char *rest = *list;
        for (char *key; (key = strsep(&rest, ","));) {
            key += strspn(key, " ");
            if (strncasecmp(key, ARG_PREFIX, strlen(ARG_PREFIX)) == 0 && key[strlen(ARG_PREFIX)])
                arrput(result.request.by_args, key + strlen(ARG_PREFIX));
            else
                result.request.by |= 1U << sea_choose(command, "by", key, keys);
        }
    }
    result.is_grouping_given = groupings;
    if (!groupings)
        result.request.by = SEA_BY_NAME;
    arrfree(groupings);
}

static size_t read_limit(const struct sea_command *command)
{
    if (!limit)
        return result.style == SEA_STYLE_TABLE && sea_output_is_terminal() ? ROWS_ON_TERMINAL : SIZE_MAX;
    char *end;
    size_t rows = strtoul(limit, &end, 10);
    if (!isdigit((unsigned char)*limit) || *end)
        sea_usage_error(command, "--limit: '%s' is not a number of rows; write one such as 20, or 0 for all", limit);
    return rows ? rows : SIZE_MAX;
}

struct sea_result *sea_result_begin(const struct sea_command *command)
{
    if (wants_json + wants_csv + (format != NULL) > 1)
        sea_usage_error(command, "give one of --json, --csv and --format");
    result.style = wants_json ? SEA_STYLE_JSON : wants_csv ? SEA_STYLE_CSV : SEA_STYLE_TABLE;
    if (format)
        result.style = (enum sea_style)sea_choose(command, "format", format,
                                                  (const char *const[]){ "table", "csv", "json", NULL });
    if (wants_cpu && wants_blocked)
        sea_usage_error(command, "give one of --cpu and --blocked");
    result.request.measure = wants_blocked ? SEA_MEASURE_BLOCKED : wants_cpu ? SEA_MEASURE_CPU : SEA_MEASURE_SLICES;
    result.limit = read_limit(command);
    result.is_limit_given = limit;
    read_groupings(command);
    SEA_EACH(condition, result.request.selection.args)
        if (**condition == '=' || !strchr(*condition, '='))
            sea_usage_error(command, "--arg: '%s' is not KEY=VALUE; write one such as user=ann, or 'user=*' for any",
                            *condition);
    result.request.selection.progress = sea_progress;
    result.tables[0].key = "rows";
    return &result;
}

void sea_result_choose_measure(struct sea_result *chosen, struct sea_reader *reader)
{
    struct sea_profile_request *request = &chosen->request;
    if (!request->measure)
        request->measure =
            request->by & (SEA_BY_LINE | SEA_BY_MODULE | SEA_BY_SLICE) ? SEA_MEASURE_CPU : sea_default_measure(reader);
    if (request->by & SEA_BY_LINE)
        request->by |= SEA_BY_NAME;
    if (request->measure != SEA_MEASURE_BLOCKED || sea_has_measure(reader, SEA_MEASURE_BLOCKED) ||
        !sea_reader_has(reader, SEA_THREAD_STATE_TYPES))
        return;
    sea_result_warn(chosen, "the session has no stacks of blocked threads; recording with --kernel adds them");
    if (!chosen->is_grouping_given)
        request->by = SEA_BY_THREAD | (sea_has_measure(reader, SEA_MEASURE_SLICES) ? SEA_BY_SLICE : 0);
}
