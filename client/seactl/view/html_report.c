#include "client/seactl/view/html_report.h"

#include "client/seactl/view/assets.h"
#include "client/seactl/view/view.h"

#include <inttypes.h>
#include <uv.h>

/* One file cannot import another, so the page is these modules in one, each after those that it needs. */
static const char *const modules[] = { "format.js", "dom.js", "colors.js", "flame.js", "statistics.js", "report.js" };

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
static int put_data(const char *text, size_t bytes, void *stream)
{
    for (size_t i = 0; i < bytes; i++) {
        if (text[i] == '<')
            fputs("\\u003c", stream);
        else
            putc(text[i], stream);
    }
    return 0;
}

static void add_filter(json_t *filters, const char *what, char **patterns)
{
    SEA_EACH(pattern, patterns)
        json_array_append_new(filters, json_pack("[so]", what, sea_json_from(*pattern)));
}

static json_t *session_json(struct sea_reader *reader, const struct sea_selection *selection)
{
    const struct sea_summary *summary = sea_reader_summary(reader);
    json_t *filters = json_array();
    add_filter(filters, "Name", selection->names);
    add_filter(filters, "Domain", selection->domains);
    add_filter(filters, "Kind", selection->kinds);
    add_filter(filters, "Process", selection->processes);
    add_filter(filters, "Thread", selection->threads);
    add_filter(filters, "Argument", selection->args);
    return json_pack("{so so so ss sI sI sI sI sb sI sI so}", "name", sea_json_from(summary->name), "host",
                     sea_json_from(summary->host), "state", sea_json_from(summary->state), "started",
                     sea_date_text(summary->start_wall_ns).text, "from",
                     (json_int_t)(SEA_MAX(selection->window.from, summary->start_ts) - summary->start_ts), "to",
                     (json_int_t)(SEA_MIN(selection->window.to, summary->end_ts) - summary->start_ts), "events",
                     (json_int_t)summary->ledger.stored, "lost", (json_int_t)summary->ledger.dropped,
                     "hasUncountedLoss", summary->has_uncounted_loss, "processes", (json_int_t)summary->processes,
                     "threads", (json_int_t)summary->threads, "filters", filters);
}

int sea_write_html_report(struct sea_reader *reader, const struct sea_selection *selection, FILE *stream,
                          struct sea_error *error)
{
    uint64_t nonce;
    int rc = uv_random(NULL, NULL, &nonce, sizeof(nonce), 0, NULL);
    if (rc < 0)
        return sea_fail(error, "cannot get random bytes for the page: %s", uv_strerror(rc));
    json_t *table = sea_profile_json(reader, selection, SEA_FLAT, error);
    json_t *tree = table ? sea_profile_json(reader, selection, SEA_TREE, error) : NULL;
    if (!tree) {
        json_decref(table);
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
    json_t *data = json_pack("{so so so}", "session", session_json(reader, selection), "table", table, "tree", tree);
    json_dump_callback(data, put_data, stream, JSON_COMPACT);
    json_decref(data);
    fprintf(stream, "</script>\n<script type=\"module\" nonce=\"%016" PRIx64 "\">\n", nonce);
    for (size_t i = 0; i < SEA_COUNT(modules); i++)
        put_module(sea_asset_text(modules[i]), stream);
    fputs("</script>\n", stream);
    return 0;
}
