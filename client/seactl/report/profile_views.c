/* The views of a profile: flat, as a tree, callers and callees, and imbalance. */
#include "client/seactl/report/views.h"

#include "analysis/profile/imbalance.h"
#include "analysis/profile/row_sorter.h"
#include "base/memory.h"

#include <math.h>

enum { MOST_INDENTS = 8, MOST_FUNCTION_INDENTS = 32 };
enum order { BY_TOTAL, BY_SELF = SEA_ORDER_BY_SELF, BY_COUNT, BY_MEAN, BY_P50, BY_P99, BY_MAX, BY_NAME };
const char *const sea_report_orders[] = { "total", "self", "count", "mean", "p50", "p99", "max", "name", NULL };

struct row {
    const struct sea_node *node;
    const struct sea_key *key;
    const char *relation;
    struct sea_rank rank;
};

void sea_put_durations(struct sea_result_table *table, const struct sea_distribution *durations)
{
    bool any = durations->count;
    SEA_PUT(table, sea_cell_if(any, sea_int(llround(sea_distribution_mean(durations)))), "mean_ns", "MEAN", SEA_NS, 4);
    SEA_PUT(table, sea_cell_if(any, sea_int(llround(sea_distribution_deviation(durations)))), "stddev_ns");
    SEA_PUT(table, sea_cell_if(any, sea_int(durations->min)), "min_ns");
    SEA_PUT(table, sea_cell_if(any, sea_int(sea_distribution_quantile(durations, 0.5))), "p50_ns", "P50", SEA_NS, 2);
    SEA_PUT(table, sea_cell_if(any, sea_int(sea_distribution_quantile(durations, 0.9))), "p90_ns");
    SEA_PUT(table, sea_cell_if(any, sea_int(sea_distribution_quantile(durations, 0.99))), "p99_ns", "P99", SEA_NS, 2);
    SEA_PUT(table, sea_cell_if(any, sea_int(durations->max)), "max_ns", "MAX", SEA_NS, 3);
}

void sea_put_states(struct sea_result_table *table, const struct sea_state_times *states)
{
    bool any = states->running || states->runnable || states->blocked;
    SEA_PUT(table, sea_cell_if(any, sea_int(states->running)), "running_ns", "RUNNING", SEA_NS);
    SEA_PUT(table, sea_cell_if(any, sea_int(states->runnable)), "runnable_ns", "RUNNABLE", SEA_NS);
    SEA_PUT(table, sea_cell_if(any, sea_int(states->blocked)), "blocked_ns", "BLOCKED", SEA_NS);
}

void sea_put_all_states(struct sea_result_table *table, const struct sea_state_times *states, int64_t total)
{
    int64_t known = states->running;
    sea_accumulate(&known, states->runnable);
    sea_accumulate(&known, states->blocked);
    sea_put_states(table, states);
    SEA_PUT(table, sea_cell_if(known, sea_int(SEA_MAX(total, known) - known)), "unknown_ns", "UNKNOWN", SEA_NS,
            .hides_zeros = true);
}

static double rank_of(const struct sea_node *node, enum order order)
{
    switch (order) {
    case BY_TOTAL:
        return (double)node->total;
    case BY_SELF:
        return (double)node->self;
    case BY_COUNT:
        return (double)node->count;
    case BY_MEAN:
        return sea_distribution_mean(&node->durations);
    case BY_NAME:
        return 0;
    default:
        return (double)sea_distribution_quantile(&node->durations, order == BY_P50 ? 0.5 : order == BY_P99 ? 0.99 : 1);
    }
}

/* Functions go by their total next, as many have no time of their own. */
static struct sea_rank rank_in(const struct sea_report *report, const struct sea_node *node)
{
    bool breaks_ties_by_total = report->result->request.measure && report->order == BY_SELF;
    return (struct sea_rank){ rank_of(node, (enum order)report->order),
                              breaks_ties_by_total ? (double)node->total : 0 };
}

static int highest_first(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->rank.first != b->rank.first)
        return a->rank.first < b->rank.first ? 1 : -1;
    if (a->rank.second != b->rank.second)
        return a->rank.second < b->rank.second ? 1 : -1;
    int by_name = a->key->name && b->key->name ? strcmp(a->key->name, b->key->name) : 0;
    return by_name ? by_name : (a->node->index > b->node->index) - (a->node->index < b->node->index);
}

/* Puts the rows from `first` on in the report's order. */
static void sort(const struct sea_report *report, struct row *rows, size_t first)
{
    for (size_t i = first; i < arrlenu(rows); i++)
        rows[i].rank = rank_in(report, rows[i].node);
    if (first < arrlenu(rows))
        qsort(rows + first, arrlenu(rows) - first, sizeof(*rows), highest_first);
}

static void add_children(const struct sea_report *report, struct row **rows, const struct sea_node *parent,
                         const char *relation)
{
    size_t first = arrlenu(*rows);
    SEA_EACH(child, parent->children)
        arrput(*rows, ((struct row){ *child, (*child)->key, relation }));
    sort(report, *rows, first);
}

/* Past a few levels a number stands for the indent, which would leave no room for the name. */
static char *indented(const char *name, uint32_t depth, bool is_function)
{
    int step = is_function ? 1 : 2, most = is_function ? MOST_FUNCTION_INDENTS : MOST_INDENTS; /* stacks are deep */
    if (depth <= (uint32_t)most)
        return sea_asprintf("%*s%s", step * (int)depth, "", name);
    return sea_asprintf("%*u %s", step * most + 1, depth, name);
}

static void put_name(struct sea_result_table *table, const struct sea_profile_request *request, const struct row *row)
{
    const struct sea_node *node = row->node;
    if (request->shape == SEA_TREE) {
        uint32_t depth = node->depth ? node->depth - 1 : 0;
        SEA_PUT(table, sea_int(node->index), "id");
        SEA_PUT(table, sea_int_or_null(depth ? node->parent->index : 0), "parent_id");
        SEA_PUT(table, sea_int(depth), "depth");
        SEA_PUT(table, sea_text(row->key->name), "name");
        SEA_GIVE(table, indented(row->key->name ? row->key->name : "", depth, request->measure), NULL, "NAME",
                 .is_long = request->measure);
    } else if (request->by & SEA_BY_NAME) {
        SEA_PUT(table, sea_text(row->key->name), "name", "NAME", .is_long = request->measure);
    }
}

/* The name comes last, as those of C++ are long. */
static void put_function(const struct sea_result *result, struct sea_result_table *table,
                         const struct sea_profile *profile, const struct row *row)
{
    const struct sea_node *node = row->node;
    SEA_PUT(table, sea_cell_count(node->count), "count");
    SEA_PUT(table, sea_int(node->self), "self_ns", "SELF", SEA_NS, 2);
    SEA_PUT(table, sea_cell_real(sea_profile_share(profile, node, node->self)), "self_share", "SELF%", SEA_FRACTION);
    SEA_PUT(table, sea_int(node->total), "total_ns", "TOTAL", SEA_NS, 3);
    SEA_PUT(table, sea_cell_real(sea_profile_share(profile, node, node->total)), "share", "SHARE", SEA_FRACTION);
    sea_result_put_code(result, table, row->key);
    put_name(table, &result->request, row);
}

static void put_row(struct sea_report *report, const struct sea_profile *profile, const struct row *row)
{
    struct sea_result_table *table = report->result->tables;
    const struct sea_node *node = row->node;
    if (report->result->request.shape == SEA_CALLS)
        SEA_PUT(table, sea_text(row->relation), "relation", "RELATION");
    sea_result_put_groups(report->result, table, row->key, true);
    if (profile->is_of_samples) {
        put_function(report->result, table, profile, row);
        return;
    }
    put_name(table, &report->result->request, row);
    SEA_PUT(table, sea_cell_count(node->count), "count", "COUNT", SEA_NUMBER);
    SEA_PUT(table, sea_cell_count(node->unfinished), "unfinished");
    SEA_PUT(table, sea_int(node->total), "total_ns", "TOTAL", SEA_NS);
    SEA_PUT(table, sea_int(node->self), "self_ns", "SELF", SEA_NS);
    sea_put_durations(table, &node->durations);
    SEA_PUT(table, sea_cell_real(sea_profile_share(profile, node, node->total)), "share", "SHARE", SEA_FRACTION, 1);
    SEA_PUT(table, sea_cell_real(sea_profile_share(profile, node, node->self)), "self_share");
    if (profile->has_states)
        sea_put_all_states(table, &node->states, node->total);
    if (profile->shows_where)
        SEA_PUT(table, sea_text(row->key->is_off_thread ? "off threads" : "on threads"), "where", "WHERE");
}

/* A node has no more time than its parent, so the heaviest ones make a tree. */
static double least_total_shown(const struct sea_profile *profile, size_t limit)
{
    if (arrlenu(profile->nodes) - 1 <= limit)
        return 0;
    size_t count = arrlenu(profile->nodes);
    struct row *all = sea_zalloc(count * sizeof(*all));
    for (size_t i = 0; i < count; i++)
        all[i] =
            (struct row){ profile->nodes[i], profile->nodes[i]->key, .rank = { (double)profile->nodes[i]->total } };
    qsort(all, count, sizeof(*all), highest_first);
    double least = all[limit - 1].rank.first;
    free(all);
    return least;
}

/* The rows that the limit will cut come last. */
static void list_tree(const struct sea_report *report, const struct sea_profile *profile, struct row **rows)
{
    struct row *pending = NULL, *children = NULL, *light = NULL;
    double least_total = least_total_shown(profile, report->result->limit);
    for (const struct sea_node *node = profile->nodes[0];;) {
        add_children(report, &children, node, NULL);
        while (arrlen(children))
            arrput(pending, arrpop(children));
        if (!arrlen(pending))
            break;
        struct row row = arrpop(pending), **list = (double)row.node->total >= least_total ? rows : &light;
        arrput(*list, row);
        node = row.node;
    }
    SEA_EACH(row, light)
        arrput(*rows, *row);
    arrfree(light);
    arrfree(pending);
    arrfree(children);
}

static void list_calls(const struct sea_report *report, const struct sea_profile *profile, struct row **rows)
{
    struct row *subjects = NULL;
    add_children(report, &subjects, profile->nodes[0], NULL);
    SEA_EACH(subject, subjects) {
        bool shows_callers = report->callers && sea_pattern_matches(report->callers, subject->key->name);
        bool shows_callees = report->callees && sea_pattern_matches(report->callees, subject->key->name);
        size_t first = arrlenu(*rows);
        for (size_t i = 0; shows_callers && i < arrlenu(profile->nodes); i++) {
            const struct sea_node *call = profile->nodes[i];
            if (call->depth == 2 && call->key == subject->key)
                arrput(*rows, ((struct row){ call, call->parent->key, "caller" }));
        }
        sort(report, *rows, first);
        if (shows_callers || shows_callees)
            arrput(*rows, ((struct row){ subject->node, subject->key, "itself" }));
        if (shows_callees)
            add_children(report, rows, subject->node, "callee");
    }
    arrfree(subjects);
}

void sea_check_profile(struct sea_result *result, const struct sea_profile *profile)
{
    sea_result_check_unfinished(result, profile->unfinished, "");
    if (profile->other_names)
        sea_result_warn(result, "the %zu names with the least time are shown as one, " SEA_OTHER_NAMES,
                        profile->other_names);
}

static int build(struct sea_report *report, enum sea_shape shape, struct sea_profile **profile, struct sea_error *error)
{
    struct sea_profile_request *request = &report->result->request;
    request->shape = shape;
    request->by |= shape == SEA_FLAT ? 0 : SEA_BY_NAME;
    if (request->measure && request->by & SEA_BY_NAME)
        request->by |= SEA_BY_MODULE;
    request->splits_states = true;
    request->spills = shape == SEA_FLAT;
    request->kept_names[0] = report->callers;
    request->kept_names[1] = report->callees;
    if (sea_profile_build(report->reader, request, profile, error) < 0)
        return -1;
    sea_check_profile(report->result, *profile);
    if (report->wants_summary)
        sea_summarize(report, *profile);
    report->result->prints_early = report->is_printed;
    return 0;
}

static int show(struct sea_report *report, enum sea_shape shape,
                void (*list)(const struct sea_report *, const struct sea_profile *, struct row **),
                struct sea_error *error)
{
    struct sea_result *result = report->result;
    struct sea_profile *profile;
    if (build(report, shape, &profile, error) < 0)
        return -1;
    struct row *rows = NULL;
    list(report, profile, &rows);
    const struct row blank = { profile->nodes[0], profile->nodes[0]->key };
    for (size_t i = 0; sea_result_wants_row(result, result->tables, arrlenu(rows)); i++)
        put_row(report, profile, rows ? &rows[i] : &blank);
    arrfree(rows);
    sea_profile_free(profile);
    return 0;
}

int sea_view_flat(struct sea_report *report, struct sea_error *error)
{
    struct sea_result *result = report->result;
    struct sea_profile *profile;
    if (build(report, SEA_FLAT, &profile, error) < 0)
        return -1;
    struct sea_row_sorter *sorter = sea_row_sorter_new(result->limit);
    for (const struct sea_sorted_row *row; (row = sea_profile_next_row(profile, false));)
        sea_row_sorter_add_ranked(sorter, rank_in(report, row->nodes), row->nodes, 1, 0);
    int rc = sea_profile_check_rows(profile, error) < 0 ? -1 : sea_row_sorter_check(sorter, error);
    struct sea_sorted_row row = { .nodes[0].key = &row.key };
    while (rc == 0 && sea_result_wants_row(result, result->tables, sea_row_sorter_count(sorter))) {
        if (!sea_row_sorter_next(sorter, &row))
            rc = sea_row_sorter_check(sorter, error);
        put_row(report, profile, &(struct row){ row.nodes, &row.key });
    }
    sea_sorted_row_release(&row);
    sea_row_sorter_free(sorter);
    sea_profile_free(profile);
    return rc;
}

int sea_view_tree(struct sea_report *report, struct sea_error *error)
{
    return show(report, SEA_TREE, list_tree, error);
}

int sea_view_calls(struct sea_report *report, struct sea_error *error)
{
    return show(report, SEA_CALLS, list_calls, error);
}

int sea_view_imbalance(struct sea_report *report, struct sea_error *error)
{
    struct sea_result *result = report->result;
    struct sea_imbalances found;
    if (sea_find_imbalance(report->reader, &result->request, &found, error) < 0)
        return -1;
    sea_check_profile(result, found.profile);
    bool by_thread = result->request.by & SEA_BY_THREAD;
    const struct sea_imbalance blank = { found.profile->nodes[0]->key };
    struct sea_result_table *table = result->tables;
    for (size_t i = 0; sea_result_wants_row(result, table, arrlenu(found.rows)); i++) {
        const struct sea_imbalance *row = found.rows ? &found.rows[i] : &blank;
        SEA_PUT(table, sea_text(row->overloaded->name), "name", "NAME");
        SEA_PUT(table, sea_int(row->members), "members", by_thread ? "THREADS" : "PROCESSES", SEA_NUMBER, 1);
        SEA_PUT(table, sea_int(row->least), "min_ns", "MIN", SEA_NS, 2);
        SEA_PUT(table, sea_int(llround(row->mean)), "mean_ns", "MEAN", SEA_NS);
        SEA_PUT(table, sea_int(row->most), "max_ns", "MAX", SEA_NS);
        SEA_PUT(table, sea_cell_real(row->mean > 0 ? (double)row->most / row->mean - 1 : 0), "imbalance", "IMBALANCE",
                SEA_FRACTION);
        sea_result_put_groups(result, table, row->overloaded, true);
        SEA_PUT(table, sea_int(llround(SEA_MIN(row->waited, (double)SEA_MAX_TIME))), "waited_ns", "OTHERS WAITED",
                SEA_NS);
    }
    sea_imbalances_release(&found);
    return 0;
}
