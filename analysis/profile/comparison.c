#include "analysis/profile/comparison.h"

#include "base/map.h"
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

static void append_text(char **identity, const char *text)
{
    arrput(*identity, text != NULL);
    if (text)
        sea_append(identity, text, strlen(text) + 1);
}

/* An stb_ds array. */
static char *identity_of(const struct sea_key *key)
{
    const char *texts[] = { key->name,   key->domain, key->kind,   key->process,
                            key->thread, key->file,   key->module, key->slice };
    char *identity = NULL;
    for (size_t i = 0; i < SEA_COUNT(texts) + SEA_MAX_ARG_KEYS; i++)
        append_text(&identity, i < SEA_COUNT(texts) ? texts[i] : key->args[i - SEA_COUNT(texts)]);
    sea_append(&identity, &key->line, sizeof(key->line));
    sea_append(&identity, &(int64_t){ key->upid ? 0 : key->rank_from_1 }, sizeof(int64_t));
    return identity;
}

static int64_t for_one_run(const struct sea_profile *profile, int64_t ns)
{
    return profile->runs > 1 ? llround((double)ns / profile->runs) : ns;
}

static void gather(struct sea_map *changes, const struct sea_profile *profile, bool is_after)
{
    SEA_EACH(node, profile->nodes[0]->children) {
        char *identity = identity_of((*node)->key);
        struct sea_change *change = sea_map_find_or_add(changes, identity, arrlenu(identity), sizeof(*change));
        arrfree(identity);
        change->key = (*node)->key;
        struct sea_change_side *side = is_after ? &change->after : &change->before;
        side->count += (*node)->count;
        side->runs = profile->runs;
        side->is_of_samples = profile->is_of_samples;
        sea_accumulate(&side->total, for_one_run(profile, (*node)->total));
        sea_accumulate(&side->self, for_one_run(profile, (*node)->self));
        sea_distribution_merge(&side->durations, &(*node)->durations);
    }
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

/* One rerun is one sample of how runs differ, and the next may differ by more. */
static void widen_noise(struct sea_map *changes, const struct sea_profile *rerun, enum sea_metric metric)
{
    struct sea_map rerun_rows = { 0 };
    gather(&rerun_rows, rerun, false);
    for (struct sea_change *row = sea_map_first(&rerun_rows); row; row = sea_map_next(row)) {
        char *identity = identity_of(row->key);
        struct sea_change *change = sea_map_find(changes, identity, arrlenu(identity));
        arrfree(identity);
        double margins[2];
        estimate(&row->before, metric, margins);
        if (change) {
            estimate(&change->before, metric, margins);
            change->noise = fmax(change->noise, 2 * fabs(row->before.value - change->before.value));
        }
        sea_distribution_release(&row->before.durations);
    }
    sea_map_clear(&rerun_rows);
}

static int weightiest_first(const void *left, const void *right)
{
    const struct sea_change *a = left, *b = right;
    if (a->moved != b->moved)
        return a->moved < b->moved ? 1 : -1;
    return (a->after.value < b->after.value) - (a->after.value > b->after.value);
}

struct sea_change *sea_compare(struct sea_profile *const *profiles, size_t count, enum sea_metric metric)
{
    struct sea_map gathered = { 0 };
    gather(&gathered, profiles[0], false);
    gather(&gathered, profiles[1], true);
    for (size_t i = 2; i < count; i++)
        widen_noise(&gathered, profiles[i], metric);
    struct sea_change *changes = NULL;
    for (struct sea_change *change = sea_map_first(&gathered); change; change = sea_map_next(change)) {
        judge(change, metric);
        arrput(changes, *change);
    }
    sea_map_clear(&gathered);
    if (changes)
        qsort(changes, arrlenu(changes), sizeof(*changes), weightiest_first);
    return changes;
}

void sea_changes_free(struct sea_change *changes)
{
    SEA_EACH(change, changes) {
        sea_distribution_release(&change->before.durations);
        sea_distribution_release(&change->after.durations);
    }
    arrfree(changes);
}
