/* What a session lacks, as warnings beside a result. */
#include "client/seactl/report/result.h"

#include "analysis/values.h"
#include "analysis/waits/messages.h"
#include "analysis/warnings.h"
#include "base/memory.h"
#include "client/seactl/sessions/session.h"
#include "proto/diagnostics.h"

#include <inttypes.h>
#include <stdio.h>

void sea_result_warn(struct sea_result *result, const char *format, ...)
{
    struct sea_error warning = SEA_FORMATTED(format);
    arrput(result->warnings, sea_strdup(warning.text));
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

#define MUTED_NAMES \
    "SELECT coalesce(l.name, s.name) AS name FROM label l LEFT JOIN symbol s ON s.id = l.symbol_id" \
    " WHERE l.kind = 'muted' GROUP BY 1 ORDER BY min(l.id)"

static void check_muted(struct sea_result *result, struct sea_reader *reader, const char *prefix)
{
    enum { NAMED = 5 };
    int64_t count = sea_select_int(sea_reader_db(reader), "SELECT count(*) FROM (" MUTED_NAMES ")");
    char *names =
        !count ? NULL
               : sea_select_text(
                     reader, "SELECT group_concat(substr(name, 1, 50), ', ') FROM (" MUTED_NAMES " LIMIT ?)", NAMED);
    if (count)
        sea_result_warn(result,
                        "%s%" PRId64
                        " short, frequent %s muted (%s%s), so %s later calls count as self time of the callers; "
                        "the instants of scope 'muted' name them, and 'record --no-mute' keeps all",
                        prefix, count, count == 1 ? "function was" : "functions were", names ? names : "?",
                        count > NAMED ? ", ..." : "", count == 1 ? "its" : "their");
    free(names);
}

void sea_result_check_session(struct sea_result *result, struct sea_reader *reader, const char *prefix)
{
    char **warnings = sea_session_warnings(reader, &result->request.selection,
                                           result->request.measure ? SEA_OF_SAMPLES : SEA_OF_SLICES);
    SEA_EACH(warning, warnings)
        sea_result_warn(result, "%s%s", prefix, *warning);
    sea_free_texts(warnings);
    check_mismatches(result, reader, prefix);
    check_muted(result, reader, prefix);
    if (!result->request.measure && result->request.by & SEA_BY_NAME && sea_reader_has_numbered_names(reader))
        sea_result_warn(result, "%smany names differ only by a number; --group-numbers shows them as one", prefix);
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
