/* The view of threads, and the default view, which falls back on it. */
#include "client/seactl/report/views.h"

#include "analysis/threads.h"
#include "base/buffer.h"

#include <inttypes.h>

enum { THREADS_BESIDE_FUNCTIONS = 10, TOP_ROWS = 5 };

/* The caller frees it. */
static char *wakers_text(struct sea_reader *reader, const struct sea_thread_summary *thread)
{
    char *list = NULL;
    for (const struct sea_waker *waker = thread->wakers; waker < thread->wakers + SEA_TOP_WAKERS && waker->count;
         waker++) {
        const struct sea_track_info *track = sea_reader_track(reader, waker->track);
        char *name = sea_thread_name(reader, track->utid);
        sea_append_text(&list, list ? ", " : "");
        if (waker->track)
            sea_append_format(&list, "%" PRId32 "%s%s", track->tid, name ? " " : "", name ? name : "");
        sea_append_format(&list, "%s (%" PRIu64 ")", waker->track ? "" : "interrupts", waker->count);
        free(name);
    }
    char *text = list ? sea_asprintf("%.*s", (int)arrlen(list), list) : NULL;
    arrfree(list);
    return text;
}

static void put_thread(struct sea_result_table *table, struct sea_reader *reader,
                       const struct sea_thread_summary *thread, bool has_wakers)
{
    sea_put_process(table, reader, thread->owner.upid);
    SEA_GIVE(table, sea_thread_name(reader, thread->owner.utid), "thread", "THREAD");
    SEA_PUT(table, sea_int_or_null(thread->owner.tid), "tid", "TID", SEA_NUMBER);
    sea_put_states(table, &thread->states);
    SEA_PUT(table, sea_cell_count(thread->wakeups), "wakeups", "WAKEUPS", SEA_NUMBER, 2);
    SEA_PUT(table, sea_cell_count(thread->preemptions), "preemptions", "PREEMPTED", SEA_NUMBER, 3);
    SEA_GIVE(table, wakers_text(reader, thread), "wakers", has_wakers ? "WOKEN BY" : NULL);
}

static int add_threads(struct sea_report *report, struct sea_result_table *table, size_t most, struct sea_error *error)
{
    struct sea_thread_summary *threads;
    int rc = sea_summarize_threads(report->reader, &report->result->request.selection, &threads, error);
    bool has_wakers = false;
    SEA_EACH(thread, threads)
        has_wakers |= thread->wakers[0].count > 0;
    for (size_t i = 0; rc == 0 && sea_result_wants_row(report->result, table, SEA_MIN(arrlenu(threads), most)); i++)
        put_thread(table, report->reader, threads ? &threads[i] : &(struct sea_thread_summary){ 0 }, has_wakers);
    if (arrlenu(threads) > most)
        table->caption = "The busiest threads (--threads lists all)";
    arrfree(threads);
    return rc;
}

int sea_view_threads(struct sea_report *report, struct sea_error *error)
{
    report->result->if_empty =
        sea_reader_has(report->reader, SEA_THREAD_STATE_TYPES) ? "no thread matches" : SEA_NO_THREAD_STATES;
    return add_threads(report, report->result->tables, SIZE_MAX, error);
}

static bool has_only_states(const struct sea_report *report)
{
    return !report->result->request.measure && !sea_has_measure(report->reader, SEA_MEASURE_SLICES) &&
           sea_reader_has(report->reader, SEA_THREAD_STATE_TYPES);
}

int sea_view_default(struct sea_report *report, struct sea_error *error)
{
    struct sea_result *result = report->result;
    if (has_only_states(report))
        return sea_view_threads(report, error);
    report->wants_summary = !result->is_grouping_given && !report->order && result->style != SEA_STYLE_CSV;
    if (sea_view_flat(report, error) < 0)
        return -1;
    if (!result->request.measure || result->is_grouping_given ||
        !sea_reader_has(report->reader, SEA_THREAD_STATE_TYPES))
        return 0;
    result->tables[1] = (struct sea_result_table){ "threads", "Threads" };
    return add_threads(report, &result->tables[1], THREADS_BESIDE_FUNCTIONS, error);
}

bool sea_print_top_rows(struct sea_reader *reader)
{
    struct sea_result result = { { { SEA_ALL_TIME }, .by = SEA_BY_NAME }, .limit = TOP_ROWS };
    sea_result_choose_measure(&result, reader);
    struct sea_report report = { &result, reader, .order = result.request.measure ? SEA_ORDER_BY_SELF : 0,
                                 .wants_summary = true };
    sea_view *fill = has_only_states(&report) ? sea_view_threads : sea_view_flat;
    bool has_rows = fill(&report, &(struct sea_error){ 0 }) == 0 && !result.tables[0].is_blank;
    if (has_rows) {
        putchar('\n');
        sea_result_print_summary(&result);
        sea_result_table_print(result.tables, SEA_STYLE_TABLE, 0);
    }
    sea_result_end(&result);
    return has_rows;
}
