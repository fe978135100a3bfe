#include "client/seactl/sessions/metrics.h"

#include "base/buffer.h"
#include "base/os.h"
#include "base/text.h"
#include "base/units.h"
#include "client/seactl/sessions/control.h"
#include "storage/read/reader.h"

#include <math.h>
#include <uv.h>

enum { EVENTS, LOST, EVICTED, LAG, BYTES, PROCESSES, SESSION_METRICS };

struct metric {
    const char *name, *help; /* a name that ends in _total is a counter's */
};

static const struct metric session_metrics[SESSION_METRICS] = {
    [EVENTS] = { "session_events_total", "Events that processes have emitted to the session." },
    [LOST] = { "session_lost_events_total", "Events that were dropped before they could be stored." },
    [EVICTED] = { "session_evicted_events", "Stored events that a ring has evicted." },
    [LAG] = { "session_lag_seconds", "Time since the moment up to which the session's file is written." },
    [BYTES] = { "session_size_bytes", "Size of the session's file." },
    [PROCESSES] = { "session_processes", "Processes that the session is recording." },
};

static void describe(struct metric metric)
{
    printf("# HELP seatrace_%s %s\n# TYPE seatrace_%s %s\n", metric.name, metric.help, metric.name,
           sea_has_suffix(metric.name, "_total") ? "counter" : "gauge");
}

/* `label` may be NULL. */
static void print_sample(const char *name, const char *label, const char *text, double value)
{
    printf("seatrace_%s", name);
    if (label) {
        char *valid = sea_text_valid(text);
        printf("{%s=\"", label);
        for (const char *at = valid; *at; at++)
            printf(strchr("\\\"\n", *at) ? "\\%c" : "%c", *at == '\n' ? 'n' : *at);
        printf("\"}");
        free(valid);
    }
    printf(" %.16g\n", value);
}

static void print_gauge(const char *name, const char *help, double value)
{
    describe((struct metric){ name, help });
    print_sample(name, NULL, NULL, value);
}

/* What only the file can tell is NaN if it cannot be read. A ring counts its old losses as evicted, which would make
 * the counter of losses fall. */
static void measure(const Sea__Ctl__Session *session, double values[SESSION_METRICS])
{
    values[EVENTS] = values[LOST] = values[EVICTED] = values[LAG] = NAN;
    values[BYTES] = (double)session->size_bytes;
    values[PROCESSES] = session->processes;
    struct sea_reader *reader;
    struct sea_error error;
    if (sea_reader_open(session->path, &reader, &error) < 0) {
        sea_log("%s", error.text);
        return;
    }
    sqlite3_stmt *row = sea_reader_select(
        reader,
        "SELECT total(emitted), total(dropped) + old, total(evicted) - old, max(?1 - end_wall_ns, 0) / 1e9"
        " FROM (SELECT total(count) AS old FROM diagnostic WHERE what = 'lost_before_ring'),"
        " (SELECT max(value) AS end_wall_ns FROM meta WHERE key IN ('start_wall_ns', 'end_wall_ns')) LEFT JOIN ledger",
        sea_wall_ns(), 0);
    if (sqlite3_step(row) == SQLITE_ROW)
        for (int i = EVENTS; i <= LAG; i++)
            values[i] = sqlite3_column_double(row, i);
    sqlite3_reset(row);
    sea_reader_close(reader);
}

static void print_sessions(const Sea__Ctl__Reply *status)
{
    double(*values)[SESSION_METRICS] = sea_zalloc((status->n_sessions + 1) * sizeof(*values));
    for (size_t i = 0; i < status->n_sessions; i++)
        measure(status->sessions[i], values[i]);
    for (size_t metric = 0; metric < SESSION_METRICS; metric++) {
        describe(session_metrics[metric]);
        for (size_t i = 0; i < status->n_sessions; i++)
            if (!isnan(values[i][metric]))
                print_sample(session_metrics[metric].name, "session", status->sessions[i]->name, values[i][metric]);
    }
    free(values);
}

static void print_disk(const Sea__Ctl__Reply *list, const char *state_dir)
{
    static const char *const states[] = { SEA_STATE_RECORDING, SEA_STATE_COMPLETE, SEA_STATE_INTERRUPTED };
    double bytes = 0;
    describe((struct metric){ "sessions", "Sessions that the daemon keeps, by their state." });
    for (size_t state = 0; state < SEA_COUNT(states); state++) {
        double count = 0;
        for (size_t i = 0; i < list->n_sessions; i++) {
            bool is_in_state = strcmp(list->sessions[i]->state, states[state]) == 0;
            count += is_in_state;
            bytes += is_in_state ? (double)list->sessions[i]->size_bytes : 0;
        }
        print_sample("sessions", "state", states[state], count);
    }
    print_gauge("disk_used_bytes", "Size of all sessions.", bytes);
    uv_fs_t request;
    if (uv_fs_statfs(NULL, &request, state_dir, NULL) == 0) {
        const uv_statfs_t *disk = request.ptr;
        print_gauge("disk_free_bytes", "Room that is left where the sessions are stored.",
                    (double)disk->f_bavail * (double)disk->f_bsize);
    }
    uv_fs_req_cleanup(&request);
}

void sea_print_metrics(void)
{
    struct sea_error error;
    Sea__Ctl__Reply *status = sea_ask_for(SEA__CTL__REQUEST__COMMAND_STATUS, &error);
    Sea__Ctl__Reply *list = status ? sea_ask_for(SEA__CTL__REQUEST__COMMAND_LIST, &error) : NULL;
    print_gauge("up", "Whether the daemon answers.", list != NULL);
    if (list) {
        describe((struct metric){ "build_info", "The daemon's version, as a label." });
        print_sample("build_info", "version", status->daemon_version, 1);
        print_gauge("processes", "Processes that are connected to the daemon.", (double)status->n_processes);
        print_disk(list, status->state_dir);
        print_sessions(status);
    } else {
        sea_log("%s", error.text);
    }
    sea_reply_free(list);
    sea_reply_free(status);
}
