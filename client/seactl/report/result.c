#include "client/seactl/report/result.h"

#include "base/memory.h"
#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>

void sea_result_warn(struct sea_result *result, const char *format, ...)
{
    struct sea_error warning;
    va_list values;
    va_start(values, format);
    vsnprintf(warning.text, sizeof(warning.text), format, values);
    va_end(values);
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

void sea_result_check_session(struct sea_result *result, struct sea_reader *reader, const char *prefix)
{
    const struct sea_summary *summary = sea_reader_summary(reader);
    struct gaps lost = find_gaps(reader, SELECT_GAPS("loss"), &result->request.selection);
    if (lost.has_any) {
        char *count = sea_asprintf("%" PRId64 "%s", lost.events, lost.has_uncounted ? " or more" : "");
        sea_result_warn(result, "%s%s events were lost, so counts and totals may be too low; 'seactl info' says why",
                        prefix, lost.events ? count : "an unknown number of");
        free(count);
    }
    sea_result_check_mismatches(result, reader, prefix);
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
    if (summary->ledger.evicted)
        sea_result_warn(result,
                        "%s%" PRIu64
                        " older events left the ring; their time counts as self time of the slices that were open then",
                        prefix, summary->ledger.evicted);
    if (summary->ledger.folded && !sea_is_aggregate(reader))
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

bool sea_result_wants_row(struct sea_result *result, struct sea_sheet *sheet, size_t count)
{
    sheet->is_blank = !count;
    if (sheet->rows < SEA_MIN(SEA_MAX(count, 1), result->limit)) {
        sea_sheet_begin_row(sheet);
        return true;
    }
    if (count > sheet->rows && !result->is_limit_given)
        sea_result_warn(result, "these are %zu of %zu rows; --limit 0 shows all", sheet->rows, count);
    return false;
}

static void put_owner(struct sea_sheet *sheet, const char *key, const char *title, const char *name, const char *id_key,
                      int32_t id, bool has_id)
{
    SEA_PUT(sheet, sea_text(name), key, has_id ? NULL : title);
    if (!has_id)
        return;
    SEA_PUT(sheet, sea_int_or_null(id), id_key);
    SEA_GIVE(sheet, id ? sea_asprintf("%" PRId32 " %s", id, name ? name : "") : NULL, NULL, title);
}

void sea_result_put_groups(const struct sea_result *result, struct sea_sheet *sheet, const struct sea_key *key,
                           bool has_ids)
{
    unsigned by = result->request.by;
    if (by & SEA_BY_PROCESS) {
        put_owner(sheet, "process", "PROCESS", key->process, "pid", key->pid, has_ids);
    } else if (by & SEA_BY_THREAD) {
        put_owner(sheet, "process", NULL, key->process, "pid", key->pid, has_ids);
    }
    if (by & SEA_BY_THREAD)
        put_owner(sheet, "thread", "THREAD", key->thread, "tid", key->tid, has_ids);
    if (by & SEA_BY_DOMAIN)
        SEA_PUT(sheet, sea_text(key->domain), "domain", "DOMAIN");
    if (by & SEA_BY_KIND)
        SEA_PUT(sheet, sea_text(key->kind), "kind", "KIND");
    for (size_t i = 0; i < arrlenu(result->request.by_args); i++) {
        char *column = sea_asprintf("arg:%s", result->request.by_args[i]);
        SEA_PUT(sheet, sea_text(key->args[i]), column, result->request.by_args[i]);
        free(column);
    }
}

static void print_json(const struct sea_result *result)
{
    puts("{");
    for (size_t i = 0; i < SEA_COUNT(result->sheets) && result->sheets[i].key; i++) {
        printf("  \"%s\": ", result->sheets[i].key);
        sea_sheet_print_json(&result->sheets[i]);
        puts(",");
    }
    fputs("  \"warnings\": [", stdout);
    SEA_EACH(warning, result->warnings) {
        fputs(warning == result->warnings ? "" : ", ", stdout);
        sea_print_json_value(sea_text(*warning));
    }
    puts("]\n}");
}

void sea_result_print(const struct sea_result *result, int64_t origin)
{
    if (result->style == SEA_STYLE_JSON)
        print_json(result);
    else if (result->style == SEA_STYLE_CSV)
        sea_sheet_print_csv(&result->sheets[0]);
    for (size_t i = 0; result->style == SEA_STYLE_TABLE && i < SEA_COUNT(result->sheets); i++) {
        const struct sea_sheet *sheet = &result->sheets[i];
        if (!sheet->rows || sheet->is_blank)
            continue;
        if (i)
            printf("\n%s:\n", sheet->caption);
        sea_sheet_print_table(sheet, origin);
    }
    fflush(stdout);
    if (result->sheets[0].is_blank)
        sea_log("%s", result->if_empty);
    SEA_EACH(warning, result->warnings)
        sea_log("%s", *warning);
}

void sea_result_end(struct sea_result *result)
{
    for (size_t i = 0; i < SEA_COUNT(result->sheets); i++)
        sea_sheet_release(&result->sheets[i]);
    SEA_EACH(warning, result->warnings)
        free(*warning);
    struct sea_selection *selection = &result->request.selection;
    char **lists[] = { result->warnings, result->request.by_args, selection->names,   selection->domains,
                       selection->kinds, selection->processes,    selection->threads, selection->args };
    for (size_t i = 0; i < SEA_COUNT(lists); i++)
        arrfree(lists[i]);
}
