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

static const struct detail {
    const char *key, *title, *sql;
} details[] = {
    { "processes", "Processes",
      "SELECT p.pid, CASE l.upid WHEN 0 THEN '(kernel)' WHEN -1 THEN '(evicted)' ELSE p.name END AS name,"
      " (SELECT count(*) FROM thread t WHERE t.upid = p.upid) AS threads, l.stored AS events, l.dropped AS lost"
      " FROM ledger l LEFT JOIN process p USING (upid) ORDER BY l.upid" },
    { "losses", "Losses",
      "SELECT pid, reason, count(*) AS gaps, sum(events) AS events FROM loss GROUP BY upid, reason ORDER BY upid, "
      "reason" },
    { "waits", "Waits for the daemon",
      "SELECT pid, count(*) AS waits, sum(dur) AS total_ns FROM stall GROUP BY upid ORDER BY upid" },
    { "diagnostics", "Calls that were cut or ignored",
      "SELECT p.pid, d.what, d.count, CASE d.what" SEA_DIAGNOSTICS(
          AS_CASE) " END AS meaning"
                   " FROM diagnostic d LEFT JOIN process p USING (upid) ORDER BY d.upid, d.what" },
};

static void add_cells(struct sea_table *table, sqlite3_stmt *row)
{
    int columns = sqlite3_column_count(row);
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

static json_t *row_json(sqlite3_stmt *row)
{
    json_t *object = json_object();
    for (int i = 0; i < sqlite3_column_count(row); i++)
        json_object_set_new(object, sqlite3_column_name(row, i),
                            sqlite3_column_type(row, i) == SQLITE_INTEGER
                                ? json_integer(sqlite3_column_int64(row, i))
                                : sea_json_from((const char *)sqlite3_column_text(row, i)));
    return object;
}

/* Into the array, or else onto standard output. */
static int show_detail(struct sea_reader *reader, const struct detail *detail, json_t *array, struct sea_error *error)
{
    sqlite3 *db = sea_reader_db(reader);
    sqlite3_stmt *row;
    struct sea_table table = { 0 };
    int rc = sqlite3_prepare_v2(db, detail->sql, -1, &row, NULL);
    while (row && (rc = sqlite3_step(row)) == SQLITE_ROW) {
        if (array) {
            json_array_append_new(array, row_json(row));
            continue;
        }
        if (!table.columns)
            printf("\n%s:\n", detail->title);
        add_cells(&table, row);
    }
    sea_table_finish(&table);
    rc = sea_reader_check(reader, rc, error);
    sqlite3_finalize(row);
    return rc;
}

static json_t *summary_json(const struct sea_summary *summary)
{
    const struct sea_ledger *ledger = &summary->ledger;
    return json_pack(
        "{so so so so so so so sI sI sI sI sI sI sI sb sI s{sI sI sI sI sI sI}}", "name", sea_json_from(summary->name),
        "state", sea_json_from(summary->state), "stop_reason", sea_json_from(summary->stop_reason), "path",
        sea_json_from(summary->path), "host", sea_json_from(summary->host), "clock", sea_json_from(summary->clock),
        "boot_id", sea_json_from(summary->boot_id), "owner", (json_int_t)summary->owner, "start_ts",
        (json_int_t)summary->start_ts, "end_ts", (json_int_t)summary->end_ts, "start_wall_ns",
        (json_int_t)summary->start_wall_ns, "duration_ns", (json_int_t)(summary->end_ts - summary->start_ts), "events",
        (json_int_t)ledger->stored, "lost", (json_int_t)ledger->dropped, "has_uncounted_loss",
        summary->has_uncounted_loss, "size_bytes", (json_int_t)sea_session_bytes(summary->path), "ledger", "emitted",
        (json_int_t)summary->emitted, "stored", (json_int_t)ledger->stored, "dropped", (json_int_t)ledger->dropped,
        "filtered", (json_int_t)ledger->filtered, "folded", (json_int_t)ledger->folded, "evicted",
        (json_int_t)ledger->evicted);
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
    json_t *info = as_json ? summary_json(sea_reader_summary(reader)) : NULL;
    if (!info)
        print_summary(sea_reader_summary(reader));
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < SEA_COUNT(details); i++) {
        json_t *rows = info ? json_array() : NULL;
        rc = show_detail(reader, &details[i], rows, &error);
        json_object_set_new(info, details[i].key, rows);
    }
    if (info && rc == 0)
        sea_json_print(info);
    else
        json_decref(info);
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
