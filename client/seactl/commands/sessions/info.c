#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "client/seactl/cli/options.h"
#include "client/seactl/output/json.h"
#include "client/seactl/output/table.h"
#include "client/seactl/sessions/session.h"
#include "proto/diagnostics.h"

#include <ctype.h>
#include <inttypes.h>

#define AS_CASE(name, meaning) " WHEN '" name "' THEN '" meaning "'"

#define MEANING "CASE d.what" SEA_DIAGNOSTICS(AS_CASE) " END AS meaning"
#define DIAGNOSTICS_THAT(are) \
    " FROM diagnostic d LEFT JOIN process p USING (upid) WHERE d.what " are \
    " ('clock_shifted_ns', 'clock_stepped_ns') ORDER BY d.upid, d.what"

static const struct detail {
    const char *key, *title, *sql;
} details[] = {
    { "processes", "Processes",
      /* A process's samples and kernel events count in the ledger of upid 0. */
      "WITH seen AS (SELECT k.upid, sum(c.events * (k.kind = '" SEA_SAMPLE_TRACK "')) AS samples,"
      "  sum(c.events * (k.kind = '" SEA_KERNEL_TRACK "')) AS kernel_events"
      "  FROM track k JOIN chunk c ON c.first_id >= k.id << 40 AND c.first_id < (k.id + 1) << 40"
      "  WHERE k.upid AND k.kind IN ('" SEA_SAMPLE_TRACK "', '" SEA_KERNEL_TRACK "') GROUP BY k.upid)"
      " SELECT p.pid, CASE upid WHEN 0 THEN iif((SELECT max(samples) FROM seen), '(samples, kernel)', '(kernel)')"
      " WHEN -1 THEN '(evicted)' ELSE p.name END AS name,"
      " (SELECT count(*) FROM thread t WHERE t.upid = p.upid) AS threads, coalesce(l.stored, 0) AS events,"
      " coalesce(l.dropped, 0) AS lost, coalesce(samples, 0) AS samples, coalesce(kernel_events, 0) AS kernel_events,"
      " p.rank FROM (SELECT upid FROM ledger UNION SELECT upid FROM seen UNION SELECT upid FROM track WHERE upid AND "
      "kind = "
      "'" SEA_SAMPLE_TRACK "')"
      " LEFT JOIN ledger l USING (upid) LEFT JOIN seen USING (upid) LEFT JOIN process p USING (upid) ORDER BY upid" },
    { "sampling", "Sampling",
      "SELECT value AS method, (SELECT value FROM meta WHERE key = 'sample_hz') AS hz,"
      " (SELECT value FROM meta WHERE key = 'sample_unseen') AS unseen FROM meta WHERE key = 'sample_method'" },
    { "losses", "Losses",
      "SELECT pid, reason, count(*) AS gaps, sum(events) AS events FROM loss GROUP BY upid, reason ORDER BY upid, "
      "reason" },
    { "waits", "Waits for the daemon",
      "SELECT pid, count(*) AS waits, sum(dur) AS total_ns FROM stall GROUP BY upid ORDER BY upid" },
    { "diagnostics", "Calls that were cut or ignored",
      "SELECT p.pid, d.what, d.count, " MEANING DIAGNOSTICS_THAT("NOT IN") },
    { "clock_corrections", "Clock corrections",
      "SELECT p.pid, d.what, d.count AS ns, " MEANING DIAGNOSTICS_THAT("IN") },
};

static void add_cells(struct sea_table *table, sqlite3_stmt *row, int columns)
{
    for (int i = (int)arrlen(table->columns); i < columns; i++) {
        char *title = sea_strdup(sqlite3_column_name(row, i));
        for (char *letter = title; *letter; letter++)
            *letter = (char)toupper(*letter);
        sea_table_column(table, title, sqlite3_column_type(row, i) != SQLITE_TEXT);
        free(title);
    }
    for (int i = 0; i < columns; i++) {
        const char *text = (const char *)sqlite3_column_text(row, i);
        sea_table_cell(table, "%s", text ? text : "?");
    }
}

/* Into an open array of JSON, or for NULL onto standard output. */
static int show_detail(struct sea_reader *reader, const struct detail *detail, char **array, struct sea_error *error)
{
    sqlite3 *db = sea_reader_db(reader);
    sqlite3_stmt *row;
    struct sea_table table = { 0 };
    int rc = sqlite3_prepare_v2(db, detail->sql, -1, &row, NULL);
    bool hides_rank = detail == details && !sea_select_int(db, "SELECT 1 FROM process WHERE rank NOTNULL");
    while (row && (rc = sqlite3_step(row)) == SQLITE_ROW) {
        if (array) {
            sea_json_open(array, NULL, '{');
            sea_json_add_columns(array, row);
            sea_json_close(array, '}');
            continue;
        }
        if (!table.columns)
            printf("\n%s:\n", detail->title);
        add_cells(&table, row, sqlite3_column_count(row) - hides_rank);
    }
    sea_table_finish(&table);
    rc = sea_reader_check(reader, rc, error);
    sqlite3_finalize(row);
    return rc;
}

static void add_summary(char **out, const struct sea_summary *summary)
{
    const struct sea_ledger *ledger = &summary->ledger;
    sea_json_add(out, "name", summary->name);
    sea_json_add(out, "state", summary->state);
    sea_json_add(out, "stop_reason", summary->stop_reason);
    sea_json_add(out, "path", summary->path);
    sea_json_add(out, "host", summary->host);
    sea_json_add(out, "clock", summary->clock);
    sea_json_add(out, "boot_id", summary->boot_id);
    sea_json_add(out, "owner", summary->owner);
    sea_json_add(out, "start_ts", summary->start_ts);
    sea_json_add(out, "end_ts", summary->end_ts);
    sea_json_add(out, "start_wall_ns", summary->start_wall_ns);
    sea_json_add(out, "duration_ns", summary->end_ts - summary->start_ts);
    sea_json_add(out, "events", ledger->stored);
    sea_json_add(out, "lost", ledger->dropped);
    sea_json_add(out, "has_uncounted_loss", summary->has_uncounted_loss);
    sea_json_add(out, "size_bytes", sea_session_bytes(summary->path));
    sea_json_open(out, "ledger", '{');
    sea_json_add(out, "emitted", summary->emitted);
    sea_json_add(out, "stored", ledger->stored);
    sea_json_add(out, "dropped", ledger->dropped);
    sea_json_add(out, "filtered", ledger->filtered);
    sea_json_add(out, "folded", ledger->folded);
    sea_json_add(out, "evicted", ledger->evicted);
    sea_json_close(out, '}');
}

static void print_fact(const char *title, char *text)
{
    char *shown = sea_text_printable(text);
    printf("%-9s%s\n", title, shown);
    free(shown);
    free(text);
}

static void print_summary(const struct sea_summary *summary)
{
    const struct sea_ledger *ledger = &summary->ledger;
    print_fact("Session", sea_strdup(summary->name));
    print_fact("State", *summary->stop_reason ? sea_asprintf("%s (%s)", summary->state, summary->stop_reason)
                                              : sea_strdup(summary->state));
    print_fact("File", sea_asprintf("%s (%s)", summary->path, sea_size_text(sea_session_bytes(summary->path)).text));
    print_fact("Time", sea_asprintf("%s from %s on %s", sea_duration_text(summary->end_ts - summary->start_ts).text,
                                    sea_date_text(summary->start_wall_ns).text, summary->host));
    print_fact("Events",
               sea_asprintf("%" PRIu64 " emitted = %" PRIu64 " stored + %" PRIu64 " lost + %" PRIu64
                            " filtered + %" PRIu64 " folded + %" PRIu64 " evicted%s",
                            summary->emitted, ledger->stored, ledger->dropped, ledger->filtered, ledger->folded,
                            ledger->evicted, summary->has_uncounted_loss ? "; an unknown number more were lost" : ""));
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    bool as_json = false;
    const char *session =
        *sea_parse_options(command, argc, argv, (struct sea_option[]){ SEA_JSON_OPTION(&as_json), { 0 } }, 0, 1);
    struct sea_error error;
    struct sea_reader *reader;
    if (sea_open_session(session, &reader, &error) < 0)
        return sea_exit_with(&error);
    char *json = NULL;
    sea_json_open(&json, NULL, '{');
    if (as_json)
        add_summary(&json, sea_reader_summary(reader));
    else
        print_summary(sea_reader_summary(reader));
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < SEA_COUNT(details); i++) {
        sea_json_open(&json, details[i].key, '[');
        rc = show_detail(reader, &details[i], as_json ? &json : NULL, &error);
        sea_json_close(&json, ']');
    }
    sea_json_close(&json, '}');
    if (as_json && rc == 0)
        sea_json_print(json);
    else
        arrfree(json);
    sea_reader_close(reader);
    return rc < 0 ? sea_exit_with(&error) : SEA_EXIT_OK;
}

const struct sea_command sea_command_info = {
    "info",
    SEA_SECTION_SESSIONS,
    "[SESSION] [--json]",
    "show what a session holds, and what it lost",
    "SESSION is a name from 'seactl list' or a .seadb file; without it, your latest session.\n"
    "\n"
    "Examples:\n"
    "  seactl info demo\n"
    "  seactl info ./demo.seadb --json",
    run,
};
