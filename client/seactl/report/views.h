/* views.h: each view of `seactl report` fills the result's result tables. */
#pragma once

#include "analysis/waits/critical_path.h"
#include "client/seactl/report/result.h"

struct sea_report {
    struct sea_result *result;
    struct sea_reader *reader;
    const char *callers, *callees, *page_path, *messages;
    int64_t budget, slice_id;
    int order; /* an index into sea_report_orders, or into the view's tables */
    bool wants_summary;
    bool is_printed; /* by sea_result_print(), so that a long table need not wait for its end */
};

extern const char *const sea_report_orders[], *const sea_message_tables[], *const sea_parallel_tables[];
enum { SEA_ORDER_BY_SELF = 1 };

typedef int sea_view(struct sea_report *report, struct sea_error *error);
sea_view sea_view_flat, sea_view_tree, sea_view_calls, sea_view_imbalance;
sea_view sea_view_locks, sea_view_heap, sea_view_leaks;
sea_view sea_view_slowest, sea_view_path, sea_view_frames, sea_view_outliers;
sea_view sea_view_messages, sea_view_parallel, sea_view_rollup, sea_view_threads;

/* What a report shows if no view is chosen: the rows by name. A session without slices adds, or has only, its threads.
 */
sea_view sea_view_default;
/* Fills the result's summary. `flat` is the profile of its request, by name. */
void sea_summarize(struct sea_report *report, const struct sea_profile *flat);
/* A sentence on what may have caused the longest step of a slice's path, or NULL. The caller frees it. */
char *sea_suspect_text(struct sea_reader *reader, const struct sea_instance *slice, const struct sea_path *path);
/* Its first few rows, for the end of a recording. Returns whether there are any. */
bool sea_print_top_rows(struct sea_reader *reader);

/* Warns of unfinished slices, and of names that are shown as one. */
void sea_check_profile(struct sea_result *result, const struct sea_profile *profile);

/* Columns that several views have. */
void sea_put_durations(struct sea_result_table *table, const struct sea_distribution *durations);
void sea_put_states(struct sea_result_table *table, const struct sea_state_times *states);
/* The same, and what is left of `total`. */
void sea_put_all_states(struct sea_result_table *table, const struct sea_state_times *states, int64_t total);
void sea_put_process(struct sea_result_table *table, struct sea_reader *reader, uint32_t upid);
/* A table names the process by its rank, if it has one. `prefix` begins the keys. */
void sea_put_party(struct sea_result_table *table, struct sea_reader *reader, uint32_t upid, const char *prefix,
                   const char *title);
