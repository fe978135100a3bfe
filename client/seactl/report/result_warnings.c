/* What a session lacks, as warnings beside a result. */
#include "client/seactl/report/result.h"

#include "analysis/values.h"
#include "analysis/waits/messages.h"
#include "base/memory.h"
#include "base/units.h"
#include "client/seactl/sessions/session.h"
#include "proto/diagnostics.h"
#include "storage/write/samples.h"

#include <inttypes.h>
#include <stdio.h>

void sea_result_warn(struct sea_result *result, const char *format, ...)
{
    struct sea_error warning = SEA_FORMATTED(format);
    arrput(result->warnings, sea_strdup(warning.text));
}

struct gaps {
    int64_t events, ns;
    bool has_any, has_uncounted;
};

#define SELECT_GAPS(table) \
    "SELECT events, ts, dur, upid, utid FROM " table " WHERE coalesce(ts <= ?2 AND ts + dur >= ?1, ts <= ?2, 1)"

static struct gaps find_gaps(struct sea_reader *reader, const char *sql, const struct sea_selection *selection)
{
    struct gaps gaps = { 0 };
    sqlite3_stmt *row = sea_reader_select(reader, sql, selection->window.from, selection->window.to);
    while (sqlite3_step(row) == SQLITE_ROW) {
        uint32_t upid = (uint32_t)sqlite3_column_int64(row, 3), utid = (uint32_t)sqlite3_column_int64(row, 4);
        /* A gap that names no thread, or no process, may concern any. */
        struct sea_selection owners = { .processes = upid ? selection->processes : NULL,
                                        .threads = utid ? selection->threads : NULL };
        if (!sea_selects_owner(&owners, reader, upid, utid))
            continue;
        gaps.has_any = true;
        gaps.has_uncounted |= sqlite3_column_type(row, 0) == SQLITE_NULL;
        sea_accumulate(&gaps.events, sqlite3_column_int64(row, 0));
        sea_accumulate(&gaps.ns, sqlite3_column_int64(row, 2));
    }
    sqlite3_reset(row);
    return gaps;
}

struct mismatch {
    struct sea_reader *reader;
    char *open, *ended;
};

/* Ends the scan at the first. */
static int find_mismatch(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    struct mismatch *found = context;
    SEA_EACH(event, batch->events) {
        const struct sea_annotation *open =
            event->type == SEA_INSTANT ? sea_find_arg(found->reader, batch, event, "open") : NULL;
        const struct sea_annotation *ended = open ? sea_find_arg(found->reader, batch, event, "ended") : NULL;
        if (ended && sea_pattern_matches(SEA_MISMATCH_NAME, sea_reader_label(found->reader, event->label)->name)) {
            *found = (struct mismatch){ NULL, sea_value_text(&open->value), sea_value_text(&ended->value) };
            return sea_fail(error, "found");
        }
    }
    return 0;
}

/* Names both regions of the first end that was not for the open one. */
static void check_mismatches(struct sea_result *result, struct sea_reader *reader, const char *prefix)
{
    int64_t count =
        sea_select_int(sea_reader_db(reader), "SELECT sum(count) FROM diagnostic WHERE what = 'mismatched_end'");
    struct mismatch found = { reader };
    if (count)
        sea_selection_scan(reader, &(struct sea_selection){ SEA_ALL_TIME }, SEA_TYPE_BIT(SEA_INSTANT), find_mismatch,
                           &found, &(struct sea_error){ 0 });
    if (found.ended)
        sea_result_warn(
            result,
            "%sthe program ended '%.100s' while the open region was '%.100s'; the instants named '" SEA_MISMATCH_NAME
            "' show all %" PRId64 " such ends",
            prefix, found.ended, found.open ? found.open : "(none)", count);
    free(found.open);
    free(found.ended);
}

void sea_result_check_session(struct sea_result *result, struct sea_reader *reader, const char *prefix)
{
    const struct sea_summary *summary = sea_reader_summary(reader);
    bool is_of_samples = result->request.measure;
    struct gaps lost = find_gaps(
        reader, is_of_samples ? SELECT_GAPS("loss") : SELECT_GAPS("loss") " AND reason IS NOT '" SEA_SAMPLES_LOST "'",
        &result->request.selection);
    if (lost.has_any) {
        char *count = sea_asprintf("%" PRId64 "%s", lost.events, lost.has_uncounted ? " or more" : "");
        sea_result_warn(result, "%s%s events were lost, so counts and totals may be too low; 'seactl info' says why",
                        prefix, lost.events ? count : "an unknown number of");
        free(count);
    }
    check_mismatches(result, reader, prefix);
    struct gaps stalled = find_gaps(reader, SELECT_GAPS("stall"), &result->request.selection);
    if (stalled.has_any)
        sea_result_warn(
            result,
            "%sthreads waited %s for the recorder, which is in their durations; a larger --buffer-size shortens that",
            prefix, sea_duration_text(stalled.ns).text);
    if (strcmp(summary->state, SEA_STATE_RECORDING) == 0)
        sea_result_warn(result, "%sthe session is still recording; this is what it has stored so far", prefix);
    else if (strcmp(summary->state, SEA_STATE_INTERRUPTED) == 0)
        sea_result_warn(result, "%sthe session was interrupted, so its last moments are missing", prefix);
    if (summary->ledger.evicted && is_of_samples)
        sea_result_warn(result, "%s%" PRIu64 " older events left the ring; this covers its last %s", prefix,
                        summary->ledger.evicted, sea_duration_text(summary->end_ts - summary->start_ts).text);
    else if (summary->ledger.evicted)
        sea_result_warn(result,
                        "%s%" PRIu64
                        " older events left the ring; their time counts as self time of the slices that were open then",
                        prefix, summary->ledger.evicted);
    if (summary->ledger.folded && !is_of_samples && !sea_is_aggregate(reader))
        sea_result_warn(result,
                        "%s%" PRIu64
                        " events of small or deep tasks were folded; their time counts as their parents' self time",
                        prefix, summary->ledger.folded);
}

void sea_result_check_unfinished(struct sea_result *result, uint64_t unfinished, const char *prefix)
{
    if (unfinished)
        sea_result_warn(result,
                        "%s%" PRIu64
                        " %s unfinished, with no begin or no end: counts and totals have the part that was seen, "
                        "and means and percentiles leave it out",
                        prefix, unfinished, unfinished == 1 ? "slice is" : "slices are");
}

const char *sea_result_why_empty(const struct sea_result *result, struct sea_reader *reader, const char *otherwise)
{
    const struct sea_profile_request *request = &result->request;
    bool has_any = sea_has_measure(reader, request->measure);
    if (request->measure == SEA_MEASURE_BLOCKED && !has_any && !sea_reader_has(reader, SEA_THREAD_STATE_TYPES))
        return SEA_NO_THREAD_STATES;
    if (request->measure == SEA_MEASURE_CPU && !has_any)
        return sea_why_no_samples(reader);
    if (!request->measure && !has_any)
        return sea_reader_summary(reader)->ledger.stored
                   ? "the session has no slices; 'seactl info' shows what it holds"
                   : sea_why_no_events(reader);
    if (otherwise)
        return otherwise;
    if (!request->measure)
        return "no slices match; 'seactl info' shows what the session holds";
    if (arrlen(request->selection.names))
        return "no samples lie in a slice of that name; --callers and --callees take the name of a function";
    return request->measure == SEA_MEASURE_CPU ? "no samples match the window and the filters"
                                               : "no thread that matches the window and the filters was blocked";
}
