/* comparison.h: what changed between two flat profiles, and whether it is more than noise. */
#pragma once

#include "analysis/profile/profile.h"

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

/* The profiles are of before, of after, and of any reruns of before. Gives an stb_ds array, which borrows from them, by
 * the time gained or lost. Profiles of samples have only the metrics SEA_METRIC_TOTAL and SEA_METRIC_SELF. */
struct sea_change *sea_compare(struct sea_profile *const *profiles, size_t count, enum sea_metric metric);
void sea_changes_free(struct sea_change *changes);
