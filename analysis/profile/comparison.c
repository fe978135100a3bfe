#include "analysis/profile/comparison.h"

#include "base/memory.h"

#include <math.h>

/* Slices of one run share its caches, clock speed and neighbours, so they say less about the next run than as many
 * independent ones would: n count as 4 * sqrt(n) at most, and never as more than this. */
#define MOST_INDEPENDENT 100.0
#define DEVIATIONS 3.0
/* What no number of slices resolves: two percentiles that are each within 1%, and the cost of reading the clock. */
#define LEAST_RELATIVE_NOISE 0.02
#define LEAST_NOISE_NS 50.0
/* The same work takes this much more or less CPU time from run to run. */
#define LEAST_SAMPLED_NOISE 0.05
/* A larger change is not called the same, though it may be noise. */
#define MOST_RELATIVE_SAMENESS 0.1

static int64_t for_one_run(const struct sea_profile *profile, int64_t ns)
{
    return profile->runs > 1 ? llround((double)ns / profile->runs) : ns;
}

/* It borrows the node's durations. */
static struct sea_change_side side_of(const struct sea_profile *profile, const struct sea_node *node)
{
    return (struct sea_change_side){ node->count,
                                     for_one_run(profile, node->total),
                                     for_one_run(profile, node->self),
                                     node->durations,
                                     .runs = profile->runs,
                                     profile->is_of_samples };
}

static double calls_per_run(const struct sea_change_side *side)
{
    return side->count ? (double)side->count / side->runs : 0;
}

/* Sets the side's value, and gives how far the true one may lie from it, below and above. */
static void estimate(struct sea_change_side *side, enum sea_metric metric, double margins[2])
{
    static const double fractions[] = { [SEA_METRIC_P50] = 0.5, [SEA_METRIC_P90] = 0.9, [SEA_METRIC_P99] = 0.99 };
    const struct sea_distribution *durations = &side->durations;
    double count = fmax((double)durations->count, 1),
           independent = fmin(fmin(count, 4 * sqrt(count)), MOST_INDEPENDENT);
    if (metric <= SEA_METRIC_P99) { /* from the ranks around it, which assumes no shape */
        double fraction = fractions[metric], reach = DEVIATIONS * sqrt(fraction * (1 - fraction) / independent);
        side->value = (double)sea_distribution_quantile(durations, fraction);
        margins[0] = side->value - (double)sea_distribution_quantile(durations, fraction - reach);
        margins[1] = (double)sea_distribution_quantile(durations, fraction + reach) - side->value;
        return;
    }
    bool is_mean = metric == SEA_METRIC_MEAN;
    side->value =
        is_mean ? sea_distribution_mean(durations) : (double)(metric == SEA_METRIC_TOTAL ? side->total : side->self);
    /* The number of samples that hit a function has a Poisson distribution. */
    double deviation = side->is_of_samples ? sqrt(side->value * (double)side->total / (double)SEA_MAX(side->count, 1))
                                           : sea_distribution_deviation(durations) / sqrt(independent) *
                                                 (is_mean ? 1 : calls_per_run(side));
    margins[0] = margins[1] = DEVIATIONS * deviation;
}

/* A function that few samples hit in one session may well have run in the other too. */
static bool is_unsure(const struct sea_change *change)
{
    const struct sea_change_side *before = &change->before, *after = &change->after;
    if (before->is_of_samples || after->is_of_samples)
        return SEA_MAX(before->count, after->count) < SEA_FEWEST_TO_JUDGE;
    return before->count && after->count &&
           SEA_MIN(before->durations.count, after->durations.count) < SEA_FEWEST_TO_JUDGE;
}

static void judge(struct sea_change *change, enum sea_metric metric)
{
    double before[2], after[2];
    estimate(&change->before, metric, before);
    estimate(&change->after, metric, after);
    double difference = change->after.value - change->before.value;
    bool is_slower = difference > 0;
    change->moved =
        fabs(metric == SEA_METRIC_SELF ? difference : (double)change->after.total - (double)change->before.total);
    double least = LEAST_NOISE_NS * (metric >= SEA_METRIC_TOTAL ? calls_per_run(&change->before) : 1);
    least =
        fmax(least, (change->before.is_of_samples ? LEAST_SAMPLED_NOISE : LEAST_RELATIVE_NOISE) * change->before.value);
    change->noise = fmax(change->noise, fmax(least, hypot(before[is_slower], after[!is_slower])));
    if (is_unsure(change))
        change->verdict = SEA_VERDICT_UNSURE;
    else if (!change->before.count || !change->after.count)
        change->verdict = change->after.count ? SEA_VERDICT_ADDED : SEA_VERDICT_REMOVED;
    else if (fabs(difference) > change->noise)
        change->verdict = is_slower ? SEA_VERDICT_SLOWER : SEA_VERDICT_FASTER;
    else if (fabs(difference) > fmax(least, MOST_RELATIVE_SAMENESS * change->before.value))
        change->verdict = SEA_VERDICT_NOISY;
    else
        change->verdict = SEA_VERDICT_SAME;
}

static double value_of(const struct sea_profile *profile, const struct sea_node *node, enum sea_metric metric)
{
    struct sea_change_side side = side_of(profile, node);
    estimate(&side, metric, (double[2]){ 0 });
    return side.value;
}

static struct sea_change change_of(const struct sea_comparison *comparison, const struct sea_node nodes[2],
                                   double noise)
{
    struct sea_change change = { nodes->key, side_of(comparison->profiles[0], &nodes[0]),
                                 side_of(comparison->profiles[1], &nodes[1]), noise };
    judge(&change, comparison->metric);
    return change;
}

static bool is_before(const struct sea_sorted_row *row, struct sea_sort_key order)
{
    return row && (row->order.ts != order.ts ? row->order.ts < order.ts : row->order.tie < order.tie);
}

static bool is_at(const struct sea_sorted_row *row, struct sea_sort_key order)
{
    return row && row->order.ts == order.ts && row->order.tie == order.tie;
}

/* Adds the change that the first of the profiles' next rows belongs to. */
static void add_change(struct sea_comparison *comparison, const struct sea_sorted_row **rows)
{
    struct sea_profile *const *profiles = comparison->profiles;
    const struct sea_sorted_row *first = rows[!rows[0] || is_before(rows[1], rows[0]->order)];
    const struct sea_sort_key order = first->order;
    struct sea_node nodes[2];
    for (size_t i = 0; i < 2; i++)
        nodes[i] = is_at(rows[i], order) ? *rows[i]->nodes : (struct sea_node){ .key = &first->key };
    /* One rerun is one sample of how runs differ, and the next may differ by more. */
    double noise = 0;
    for (size_t i = 2; i < comparison->count; i++) {
        while (is_before(rows[i], order))
            rows[i] = sea_profile_next_row(profiles[i], true);
        if (is_at(rows[i], order))
            noise = fmax(noise, 2 * fabs(value_of(profiles[i], rows[i]->nodes, comparison->metric) -
                                         value_of(profiles[0], nodes, comparison->metric)));
    }
    struct sea_change change = change_of(comparison, nodes, noise);
    if (comparison->observe)
        comparison->observe(comparison->context, &change);
    sea_row_sorter_add_ranked(comparison->sorter, (struct sea_rank){ change.moved, change.after.value }, nodes, 2,
                              noise);
    for (size_t i = 0; i < 2; i++)
        if (is_at(rows[i], order))
            rows[i] = sea_profile_next_row(profiles[i], true);
}

int sea_compare(struct sea_comparison *comparison, struct sea_error *error)
{
    comparison->sorter = sea_row_sorter_new(comparison->limit);
    const struct sea_sorted_row **rows = sea_zalloc(comparison->count * sizeof(*rows));
    for (size_t i = 0; i < comparison->count; i++)
        rows[i] = sea_profile_next_row(comparison->profiles[i], true);
    while (rows[0] || rows[1])
        add_change(comparison, rows);
    free(rows);
    comparison->changes = sea_row_sorter_count(comparison->sorter);
    for (size_t i = 0; i < comparison->count; i++)
        if (sea_profile_check_rows(comparison->profiles[i], error) < 0)
            return -1;
    return sea_row_sorter_check(comparison->sorter, error);
}

struct sea_change sea_next_change(struct sea_comparison *comparison)
{
    if (sea_row_sorter_next(comparison->sorter, &comparison->row))
        return change_of(comparison, comparison->row.nodes, comparison->row.extra);
    static const struct sea_key no_key;
    return (struct sea_change){ &no_key };
}

int sea_comparison_end(struct sea_comparison *comparison, struct sea_error *error)
{
    int rc = comparison->sorter ? sea_row_sorter_check(comparison->sorter, error) : 0;
    sea_row_sorter_free(comparison->sorter);
    sea_sorted_row_release(&comparison->row);
    return rc;
}
