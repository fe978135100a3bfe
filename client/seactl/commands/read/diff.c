#include "analysis/profile/comparison.h"
#include "base/memory.h"
#include "client/seactl/output/progress.h"
#include "client/seactl/report/result.h"
#include "client/seactl/sessions/session.h"

#include <ctype.h>
#include <math.h>

#define AS_NAME(id, name) (name),
static const char *const metrics[] = { SEA_METRICS(AS_NAME) NULL };
static const char *const verdicts[] = { SEA_VERDICTS(AS_NAME) };

struct gate {
    const char *text; /* NULL for none */
    double fraction;
};

/* A number alone could mean 5% or 500%. */
static double parse_percent(const struct sea_command *command, const char *text)
{
    char *end;
    double percent = strtod(text, &end);
    end += strspn(end, " ");
    if (end == text || !(percent >= 0) || isinf(percent) || (strcmp(end, "%") != 0 && (*end || percent > 0)))
        sea_usage_error(command, "--fail-above: '%s' is not a percentage; write one with its sign, such as 5%%", text);
    return percent / 100;
}

/* How many slices of that name the window and the owners have. */
static int count_runs(struct sea_reader *reader, const struct sea_selection *selection, const char *name, double *runs,
                      struct sea_error *error)
{
    struct sea_profile_request request = { { selection->window, .processes = selection->processes,
                                             .progress = selection->progress },
                                           .skips_other_names = true };
    arrput(request.selection.names, (char *)name);
    struct sea_profile *profile;
    int rc = sea_profile_build(reader, &request, &profile, error);
    if (rc == 0 && !profile->slices)
        rc = sea_fail(error, "--per: %s has no slice named '%s'; 'seactl report' lists the names",
                      sea_reader_summary(reader)->path, name);
    if (rc == 0)
        *runs = (double)profile->slices;
    sea_profile_free(profile);
    arrfree(request.selection.names);
    return rc;
}

/* The first session decides whether slices or samples are compared. */
static int read_side(const struct sea_command *command, struct sea_result *result, const char *session, bool is_first,
                     const char *per, struct sea_profile **profile, struct sea_error *error)
{
    struct sea_reader *reader;
    if (sea_open_session(session, &reader, error) < 0)
        return -1;
    sea_reader_group_numbers(reader, result->groups_numbers);
    result->request.selection.window = sea_resolve_window(command, result->window, reader);
    if (is_first)
        sea_result_choose_measure(result, reader);
    sea_progress_begin("reading");
    int rc = sea_profile_build(reader, &result->request, profile, error);
    if (rc == 0 && per)
        rc = count_runs(reader, &result->request.selection, per, &(*profile)->runs, error);
    sea_progress_end();
    if (rc == 0) {
        char *prefix = sea_asprintf("%s: ", session);
        sea_result_check_session(result, reader, prefix);
        sea_result_check_unfinished(result, (*profile)->unfinished, prefix);
        if (result->request.measure && !(*profile)->slices)
            sea_result_warn(result, "%s%s", prefix, sea_result_why_empty(result, reader, NULL));
        free(prefix);
    }
    sea_reader_close(reader);
    return rc;
}

static bool is_above(const struct sea_change *change, struct gate gate)
{
    return gate.text && change->after.value > change->before.value * (1 + gate.fraction);
}

static bool fails(const struct sea_change *change, struct gate gate)
{
    return change->verdict == SEA_VERDICT_SLOWER && is_above(change, gate);
}

static struct sea_value spread_of(const struct sea_change_side *side)
{
    const struct sea_distribution *durations = &side->durations;
    return sea_cell_if(durations->count, sea_int(sea_distribution_quantile(durations, 0.75) -
                                                 sea_distribution_quantile(durations, 0.25)));
}

static void put_change(struct sea_result *result, const struct sea_change *change, const char *metric, struct gate gate)
{
    struct sea_result_table *table = result->tables;
    const struct sea_change_side *before = &change->before, *after = &change->after;
    bool has_ratio = before->value > 0 && after->count;
    double base = has_ratio ? before->value : 1;
    sea_result_put_groups(result, table, change->key, false);
    if (result->request.by & SEA_BY_NAME)
        SEA_PUT(table, sea_text(change->key->name), "name", "NAME");
    sea_result_put_code(result, table, change->key);
    SEA_PUT(table, sea_cell_count(before->count), "count_a", "COUNT A", SEA_NUMBER, 1);
    SEA_PUT(table, sea_cell_count(after->count), "count_b", "COUNT B", SEA_NUMBER, 1);
    SEA_PUT(table, sea_text(metric), "metric");
    char titles[2][16];
    for (size_t side = 0; table->rows == 1 && side < 2; side++) {
        snprintf(titles[side], sizeof(titles[side]), "%s %c", metric, "AB"[side]);
        for (char *letter = titles[side]; *letter; letter++)
            *letter = (char)toupper(*letter);
    }
    SEA_PUT(table, sea_cell_if(before->count, sea_int(llround(before->value))), "a_ns", titles[0], SEA_NS);
    SEA_PUT(table, sea_cell_if(after->count, sea_int(llround(after->value))), "b_ns", titles[1], SEA_NS);
    if (!result->request.measure) {
        SEA_PUT(table, spread_of(before), "spread_a_ns", "SPREAD A", SEA_NS, 3);
        SEA_PUT(table, spread_of(after), "spread_b_ns", "SPREAD B", SEA_NS, 3);
    }
    bool has_totals = metric == metrics[SEA_METRIC_TOTAL];
    SEA_PUT(table, sea_int(before->total), "total_a_ns", has_totals ? NULL : "TOTAL A", SEA_NS, 4);
    SEA_PUT(table, sea_int(after->total), "total_b_ns", has_totals ? NULL : "TOTAL B", SEA_NS, 4);
    SEA_PUT(table, sea_cell_if(has_ratio, sea_cell_real(after->value / base - 1)), "change", "CHANGE", SEA_CHANGE);
    SEA_PUT(table, sea_cell_if(has_ratio && change->verdict != SEA_VERDICT_UNSURE, sea_cell_real(change->noise / base)),
            "noise", "NOISE", SEA_FRACTION);
    SEA_PUT(table, sea_text(verdicts[change->verdict]), "verdict", "VERDICT");
    if (gate.text)
        SEA_PUT(table, sea_int(fails(change, gate)), "fails");
}

enum { MOST_NAMED = 10 };

/* A row that is above the gate's limit, and passes as noise. */
struct doubt {
    char *text;
    double moved;
};

struct findings {
    struct gate gate;
    size_t counts[SEA_COUNT(verdicts)], failures;
    char *worst; /* the name of the failure that lost the most time */
    double worst_moved;
    size_t doubt_count;
    struct doubt doubts[MOST_NAMED]; /* those that lost the most time, in that order */
};

static void note_doubt(struct findings *findings, const struct sea_change *change)
{
    const struct sea_key *key = change->key;
    const char *name = key->name ? key->name : key->thread ? key->thread : key->process ? key->process : "a row";
    double base = fmax(change->before.value, 1);
    struct doubt doubt = { sea_asprintf("%s is %.1f%% slower, but passes --fail-above %s as its noise is %.1f%%", name,
                                        100 * (change->after.value - change->before.value) / base, findings->gate.text,
                                        100 * change->noise / base),
                           change->moved };
    findings->doubt_count++;
    for (struct doubt *place = findings->doubts; doubt.text && place < findings->doubts + MOST_NAMED; place++) {
        if (!place->text || doubt.moved > place->moved) {
            struct doubt displaced = *place;
            *place = doubt;
            doubt = displaced;
        }
    }
    free(doubt.text);
}

static void warn_of_doubts(struct sea_result *result, const struct findings *findings, enum sea_metric metric)
{
    if (!findings->doubt_count)
        return;
    for (size_t i = 0; i < SEA_MIN(findings->doubt_count, MOST_NAMED); i++)
        sea_result_warn(result, "%s", findings->doubts[i].text);
    if (findings->doubt_count > MOST_NAMED)
        sea_result_warn(result, "the same holds for %zu more of the rows", findings->doubt_count - MOST_NAMED);
    sea_result_warn(result, "to lower the noise, record more or on a quieter machine%s",
                    metric == SEA_METRIC_P50 || result->request.measure
                        ? ""
                        : ", or use --metric p50, which a few long slices do not move");
}

static void note_change(void *context, const struct sea_change *change)
{
    struct findings *findings = context;
    findings->counts[change->verdict]++;
    if ((change->verdict == SEA_VERDICT_NOISY || change->verdict == SEA_VERDICT_SAME) &&
        is_above(change, findings->gate))
        note_doubt(findings, change);
    if (fails(change, findings->gate) && (!findings->failures++ || change->moved > findings->worst_moved)) {
        free(findings->worst);
        findings->worst = sea_strdup(change->key->name);
        findings->worst_moved = change->moved;
    }
}

static int list_changes(struct sea_result *result, struct sea_profile *const *profiles, enum sea_metric metric,
                        struct findings *findings, struct sea_error *error)
{
    struct sea_comparison comparison = { profiles, arrlenu(profiles), metric, result->limit, note_change, findings };
    int rc = sea_compare(&comparison, error);
    warn_of_doubts(result, findings, metric);
    result->prints_early = true;
    while (rc == 0 && sea_result_wants_row(result, result->tables, comparison.changes)) {
        struct sea_change change = sea_next_change(&comparison);
        put_change(result, &change, metrics[metric], findings->gate);
    }
    return sea_comparison_end(&comparison, error) < 0 ? -1 : rc;
}

static int show(struct sea_result *result, const struct findings *findings, struct sea_error *error)
{
    const size_t *counts = findings->counts, failures = findings->failures;
    const struct gate gate = findings->gate;
    const char *units = result->request.measure ? "samples" : "finished slices";
    if (counts[SEA_VERDICT_UNSURE])
        sea_result_warn(result, "rows that are 'unsure' have fewer than %d %s, too few to tell a change from noise",
                        SEA_FEWEST_TO_JUDGE, units);
    result->if_empty =
        result->request.measure ? "no samples match in either session" : "no slices match in either session";
    sea_result_print(result, 0);

    int rc = 0;
    if (failures)
        rc = sea_fail(error, "%zu %s slower by more than %s%s%s", failures, failures == 1 ? "row is" : "rows are",
                      gate.text, findings->worst ? ", first " : "", findings->worst ? findings->worst : "");
    else if (gate.text && !counts[SEA_VERDICT_SLOWER] && !counts[SEA_VERDICT_FASTER] && !counts[SEA_VERDICT_NOISY] &&
             !counts[SEA_VERDICT_SAME])
        rc = sea_fail(error,
                      "nothing could be judged, as no row has %d %s in both sessions; check the filters, "
                      "or record more",
                      SEA_FEWEST_TO_JUDGE, units);
    return rc;
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    const char *metric_name = NULL, *per = NULL;
    struct gate gate = { 0 };
    char **reruns = NULL;
    const struct sea_option options[] = {
        { "fail-above", "PERCENT", "exit with 1 if a row is slower by more than this, and more than noise",
          .text = &gate.text },
        { "metric", "METRIC", "what to compare: p50 (the default), p90, p99, mean, total or self (for samples)",
          .text = &metric_name },
        { "per", "NAME", "divide totals by the number of slices with this name, and compare those", .text = &per },
        { "rerun", "SESSION", "another run of A: how far it is from A counts as noise; may be repeated",
          .list = &reruns },
        { .table = sea_result_options() },
        { 0 },
    };
    char **sessions = sea_parse_options(command, argc, argv, options, 2, 2);
    struct sea_result *result = sea_result_begin(command);
    result->request.spills = true;
    enum sea_metric metric = metric_name ? (enum sea_metric)sea_choose(command, "metric", metric_name, metrics)
                             : per       ? SEA_METRIC_TOTAL
                                         : SEA_METRIC_P50;
    if (gate.text)
        gate.fraction = parse_percent(command, gate.text);

    struct sea_error error;
    struct sea_profile **profiles = NULL;
    bool has_failed = false;
    for (size_t i = 0; !has_failed && i < 2 + arrlenu(reruns); i++) {
        arrput(profiles, NULL);
        has_failed =
            read_side(command, result, i < 2 ? sessions[i] : reruns[i - 2], i == 0, per, &profiles[i], &error) < 0;
    }
    if (result->request.measure && !metric_name)
        metric = SEA_METRIC_SELF;
    if (!has_failed && result->request.measure && metric < SEA_METRIC_TOTAL)
        has_failed =
            sea_fail(&error, "samples have no %s, as they do not show single calls; use --metric self or total",
                     metric_name) < 0;
    struct findings findings = { gate };
    has_failed = has_failed || list_changes(result, profiles, metric, &findings, &error) < 0 ||
                 show(result, &findings, &error) < 0;
    free(findings.worst);
    for (size_t i = 0; i < MOST_NAMED; i++)
        free(findings.doubts[i].text);
    SEA_EACH(profile, profiles)
        sea_profile_free(*profile);
    arrfree(profiles);
    arrfree(reruns);
    sea_result_end(result);
    return has_failed ? sea_exit_with(&error) : SEA_EXIT_OK;
}

const struct sea_command sea_command_diff = {
    "diff",
    SEA_SECTION_READ,
    "A B [OPTIONS]",
    "say what got slower or faster from one session to another",
    "Compares each name's durations. SPREAD is the width of their middle half, and NOISE how far\n"
    "the metric may move by chance: only a larger CHANGE is called slower or faster. With --cpu,\n"
    "or if A has no slices, it compares the self time of sampled functions.\n"
    "\n"
    "Examples:\n"
    "  seactl diff before.seadb after.seadb\n"
    "  seactl diff main.seadb branch.seadb --domain engine --fail-above 5%",
    run,
};
