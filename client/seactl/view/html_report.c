#include "client/seactl/view/html_report.h"

#include "analysis/waits/parallel.h"
#include "client/seactl/view/assets.h"
#include "client/seactl/view/view.h"

#include <inttypes.h>
#include <uv.h>

/* One file cannot import another, so the page is these modules in one, each after those that it needs. */
static const char *const modules[] = {
    "core/format.js", "core/dom.js",         "core/colors.js",     "panel/table.js",         "panel/call_tree.js",
    "panel/flame.js", "panel/statistics.js", "panel/functions.js", "panel/report_tables.js", "report.js"
};

static void put_module(const char *text, FILE *stream)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        if (strncmp(text, "import ", strlen("import ")) != 0)
            fprintf(stream, "%.*s\n", (int)length, text);
        text += length + (text[length] == '\n');
    }
}

/* With no '<', no name can end the element. */
static void put_data(const char *json, FILE *stream)
{
    SEA_EACH(at, json) {
        if (*at == '<')
            fputs("\\u003c", stream);
        else
            putc(*at, stream);
    }
}

static void add_filter(char **out, const char *what, char **patterns)
{
    SEA_EACH(pattern, patterns) {
        sea_json_open(out, NULL, '[');
        sea_json_add(out, NULL, what);
        sea_json_add(out, NULL, *pattern);
        sea_json_close(out, ']');
    }
}

static void add_session(char **out, struct sea_reader *reader, const struct sea_selection *selection)
{
    const struct sea_summary *summary = sea_reader_summary(reader);
    sea_json_open(out, "session", '{');
    sea_json_add(out, "name", summary->name);
    sea_json_add(out, "host", summary->host);
    sea_json_add(out, "state", summary->state);
    struct sea_short_text date = sea_date_text(summary->start_wall_ns);
    sea_json_add(out, "started", summary->start_wall_ns ? date.text : NULL);
    sea_json_add(out, "from", SEA_MAX(selection->window.from, summary->start_ts) - summary->start_ts);
    sea_json_add(out, "to", SEA_MIN(selection->window.to, summary->end_ts) - summary->start_ts);
    sea_json_add(out, "events", summary->ledger.stored);
    sea_json_add(out, "lost", summary->ledger.dropped);
    sea_json_add(out, "folded", summary->ledger.folded);
    sea_json_add(out, "evicted", summary->ledger.evicted);
    sea_json_add(out, "hasUncountedLoss", summary->has_uncounted_loss);
    sea_json_add(out, "processes", summary->processes);
    sea_json_add(out, "threads", summary->threads);
    sea_json_open(out, "filters", '[');
    add_filter(out, "Name", selection->names);
    add_filter(out, "Domain", selection->domains);
    add_filter(out, "Kind", selection->kinds);
    add_filter(out, "Process", selection->processes);
    add_filter(out, "Thread", selection->threads);
    add_filter(out, "Argument", selection->args);
    sea_json_close(out, ']');
    sea_json_close(out, '}');
}

static bool has_ranks(struct sea_reader *reader)
{
    sqlite3_stmt *row = sea_reader_select(reader, "SELECT upid FROM process", 0, 0);
    bool is_found = false;
    while (!is_found && sqlite3_step(row) == SQLITE_ROW)
        is_found = sea_process_rank(reader, (uint32_t)sqlite3_column_int64(row, 0)) >= 0;
    sqlite3_reset(row);
    return is_found;
}

/* Those that apply to the session. --parallel cannot choose slices. */
static int add_reports(char **out, struct sea_reader *reader, const struct sea_selection *selection,
                       struct sea_error *error)
{
    bool has_all =
        !selection->names && !selection->domains && !selection->kinds && !selection->args && !sea_is_aggregate(reader);
    int rc = has_all ? sea_json_add_report(out, "plain", reader, selection, SEA_BY_NAME, error) : 0;
    if (rc == 0 && has_ranks(reader))
        rc = sea_json_add_report(out, "ranks", reader, selection, SEA_BY_RANK | SEA_BY_NAME, error);
    if (rc == 0 && has_all && sea_has_waits(reader))
        rc = sea_json_add_report(out, "parallel", reader, selection, SEA_PARALLEL_TABLES, error);
    return rc;
}

int sea_write_html_report(struct sea_reader *reader, const struct sea_selection *selection, enum sea_measure measure,
                          FILE *stream, struct sea_error *error)
{
    uint64_t nonce;
    int rc = uv_random(NULL, NULL, &nonce, sizeof(nonce), 0, NULL);
    if (rc < 0)
        return sea_fail(error, "cannot get random bytes for the page: %s", uv_strerror(rc));
    char *json = NULL;
    sea_json_open(&json, NULL, '{');
    if (sea_json_add_profile(&json, measure ? "functions" : "table", reader,
                             (struct sea_profile_request){ *selection, SEA_FLAT, .measure = measure }, error) < 0 ||
        sea_json_add_profile(&json, "tree", reader,
                             (struct sea_profile_request){ *selection, SEA_TREE, .measure = measure }, error) < 0 ||
        (!measure && add_reports(&json, reader, selection, error) < 0)) {
        arrfree(json);
        return -1;
    }
    fprintf(stream,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; script-src 'nonce-%016" PRIx64
            "'; style-src 'nonce-%016" PRIx64 "'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width\">\n<title>Seatrace report</title>\n"
            "<style nonce=\"%016" PRIx64 "\">\n%s</style>\n<body class=\"report\">\n"
            "<noscript>This report draws itself with the script that it holds. Allow scripts to see it.</noscript>\n"
            "<script type=\"application/json\" id=\"data\">",
            nonce, nonce, nonce, sea_asset_text("common.css"));
    sea_json_add(&json, "isOfBlocked", (bool)(measure == SEA_MEASURE_BLOCKED));
    add_session(&json, reader, selection);
    sea_json_close(&json, '}');
    put_data(json, stream);
    arrfree(json);
    fprintf(stream, "</script>\n<script type=\"module\" nonce=\"%016" PRIx64 "\">\n", nonce);
    for (size_t i = 0; i < SEA_COUNT(modules); i++)
        put_module(sea_asset_text(modules[i]), stream);
    fputs("</script>\n", stream);
    return 0;
}
