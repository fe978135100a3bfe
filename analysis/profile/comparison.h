/* comparison.h: what changed between two flat profiles, and whether it is more than noise.
 *
 * The noise is three standard errors, and never less than 2% or 50 ns a slice. A percentile's error comes from the
 * durations at the ranks around it. The slices of one run are not independent, so n slices count as at most 4 sqrt(n),
 * and at most 100. A function's error comes from the number of its samples, and its noise is at least 5%. */
#pragma once

#include "analysis/profile/row_sorter.h"

#define SEA_METRICS(X) X(P50, "p50") X(P90, "p90") X(P99, "p99") X(MEAN, "mean") X(TOTAL, "total") X(SELF, "self")
#define SEA_AS_METRIC(id, name) SEA_METRIC_##id,
enum sea_metric { SEA_METRICS(SEA_AS_METRIC) };

// clang-format off
#define SEA_VERDICTS(X) \
    X(SLOWER, "slower") \
    X(FASTER, "faster") \
    X(ADDED, "added") \
    X(REMOVED, "removed") \
    X(NOISY, "noisy") \
    X(UNSURE, "unsure") \
    X(SAME, "same")
// clang-format on
#define SEA_AS_VERDICT(id, name) SEA_VERDICT_##id,
enum sea_verdict { SEA_VERDICTS(SEA_AS_VERDICT) };

enum { SEA_FEWEST_TO_JUDGE = 5 };

struct sea_change {
    const struct sea_key *key; /* of either profile; processes and threads are matched by their names */
    struct sea_change_side {
        uint64_t count;
        int64_t total, self;
        struct sea_distribution durations;
        double value; /* of the metric */
        double runs;  /* as in its profile; `total`, `self` and their metrics are for one */
        bool is_of_samples;
    } before, after;
    double noise; /* nanoseconds by which the values may differ by chance */
    double moved; /* the time gained or lost: self time for that metric, and else the total */
    enum sea_verdict verdict;
};

struct sea_comparison {
    struct sea_profile *const *profiles; /* of before, of after, and of any reruns of before; their rows are used up */
    size_t count;
    enum sea_metric metric; /* profiles of samples have only SEA_METRIC_TOTAL and SEA_METRIC_SELF */
    size_t limit;           /* of the changes that will be asked for */
    void (*observe)(void *context, const struct sea_change *change); /* sees each in any order, unless it is NULL */
    void *context;

    size_t changes; /* once it is made */
    struct sea_row_sorter *sorter;
    struct sea_sorted_row row;
};

/* Makes a comparison whose first part is filled in. Whatever it returns, sea_comparison_end() must follow. */
int sea_compare(struct sea_comparison *comparison, struct sea_error *error);
/* By the time gained or lost. Each lasts until the next call. It is blank at the end, and after a failure. */
struct sea_change sea_next_change(struct sea_comparison *comparison);
/* Reports such a failure. */
int sea_comparison_end(struct sea_comparison *comparison, struct sea_error *error);
