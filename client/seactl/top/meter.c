/* From the growing totals of a session's call paths to what each interval has added. */
#include "client/seactl/top/top.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/units.h"
#include "client/seactl/sessions/control.h"
#include "storage/format/durations.h"
#include "storage/read/numbered_names.h"
#include "storage/read/reader.h"

/* The rows of processes that have ended stay in a session, so one that has this many is replaced. */
enum { MAX_ROWS = 200000, MAX_STACKS = 50000, COMMIT_SLACK_MS = 250 };

struct path {
    const struct path *parent;
    uint32_t label;
    bool is_recursive;
    uint64_t count, total_ns, self_ns;
    uint8_t *durations; /* an stb_ds array */
};

struct tally {
    uint64_t emitted, dropped;
};

struct bucket {
    int64_t ns, count;
};

struct group {
    struct sea_top_task task;
    uint64_t all_ns;
    struct bucket *buckets; /* the counts of now, and those of before with a minus */
};

struct sea_meter {
    Sea__Ctl__Start *options;
    char *name;
    struct sea_reader *reader;
    struct sea_map paths, tallies, functions;
    bool groups_numbers;
    struct sea_map first_labels; /* by a grouped name and its domain */
    int64_t ts;
    uint64_t lost;
};

static int open_session(struct sea_meter *meter, struct sea_error *error)
{
    Sea__Ctl__Reply *reply = sea_start_session(meter->options, error);
    if (!reply)
        return -1;
    meter->name = sea_strdup(reply->sessions[0]->name);
    int rc = sea_reader_open(reply->sessions[0]->path, &meter->reader, error);
    sea_reply_free(reply);
    meter->ts = 0;
    return rc;
}

static void close_session(struct sea_meter *meter)
{
    sea_reader_close(meter->reader);
    if (meter->name)
        sea_reply_free(sea_ask_about(SEA__CTL__REQUEST__COMMAND_STOP, meter->name, &(struct sea_error){ 0 }));
    for (struct path *path = sea_map_first(&meter->paths); path; path = sea_map_next(path))
        arrfree(path->durations);
    sea_map_clear(&meter->paths);
    sea_map_clear(&meter->tallies);
    sea_map_clear(&meter->first_labels);
    sea_map_clear(&meter->functions);
    free(meter->name);
    meter->reader = NULL;
    meter->name = NULL;
}

int sea_meter_start(Sea__Ctl__Start *options, bool groups_numbers, struct sea_meter **out, struct sea_error *error)
{
    struct sea_meter *meter = SEA_NEW(struct sea_meter);
    options->aggregate = options->transient = true;
    meter->options = options;
    meter->groups_numbers = groups_numbers;
    if (open_session(meter, error) < 0) {
        sea_meter_stop(meter);
        return -1;
    }
    *out = meter;
    return 0;
}

void sea_meter_stop(struct sea_meter *meter)
{
    close_session(meter);
    free(meter);
}

static char *text_at(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return sea_strdup(text ? text : "");
}

/* Returns how far the column has risen above `*last`, and updates that. */
static uint64_t rise(sqlite3_stmt *row, int column, uint64_t *last)
{
    uint64_t before = *last;
    *last = (uint64_t)sqlite3_column_int64(row, column);
    return *last - before;
}

static void add_buckets(struct group *group, const uint8_t *durations, int sign)
{
    struct sea_bytes rest = { durations, arrlenu(durations) };
    int64_t ns = 0;
    for (uint64_t count; sea_durations_next(&rest, &ns, &count);)
        arrput(group->buckets, ((struct bucket){ ns, sign * (int64_t)count }));
}

#define SELECT_PATHS \
    "SELECT c.id, c.parent_id, c.label, c.count, c.total_ns, c.self_ns, c.durations, c.upid, p.pid, p.name," \
    " coalesce(l.name, s.name), l.domain FROM call_path c JOIN label l ON l.id = c.label" \
    " LEFT JOIN symbol s ON s.id = l.symbol_id LEFT JOIN process p ON p.upid = c.upid ORDER BY c.id"
enum { ID, PARENT, LABEL, COUNT, TOTAL, SELF, DURATIONS, UPID, PID, PROCESS, NAME, DOMAIN_NAME };

static char *name_at(const struct sea_meter *meter, sqlite3_stmt *row)
{
    return meter->groups_numbers ? sea_group_numbers(text_at(row, NAME)) : text_at(row, NAME);
}

/* The first label of a group stands for all. */
static uint32_t label_at(struct sea_meter *meter, sqlite3_stmt *row)
{
    uint32_t label = (uint32_t)sqlite3_column_int64(row, LABEL);
    if (!meter->groups_numbers)
        return label;
    char *name = name_at(meter, row), *domain = text_at(row, DOMAIN_NAME);
    char *key = sea_asprintf("%zu %s%s", strlen(name), name, domain);
    uint32_t *first = sea_map_find_or_add(&meter->first_labels, key, strlen(key), sizeof(*first));
    free(name);
    free(domain);
    free(key);
    return *first = *first ? *first : label;
}

static struct path *path_of(struct sea_meter *meter, sqlite3_stmt *row)
{
    int64_t id = sqlite3_column_int64(row, ID), parent = sqlite3_column_int64(row, PARENT);
    struct path *path = sea_map_find(&meter->paths, &id, sizeof(id));
    if (path)
        return path;
    path = sea_map_add(&meter->paths, &id, sizeof(id), sizeof(*path));
    path->parent = sea_map_find(&meter->paths, &parent, sizeof(parent));
    path->label = label_at(meter, row);
    for (const struct path *outer = path->parent; outer && !path->is_recursive; outer = outer->parent)
        path->is_recursive = outer->label == path->label;
    return path;
}

static void take_path(struct sea_meter *meter, sqlite3_stmt *row, struct sea_map *groups)
{
    struct path *path = path_of(meter, row);
    uint64_t calls = rise(row, COUNT, &path->count), total_ns = rise(row, TOTAL, &path->total_ns);
    if (!calls)
        return;
    const int64_t key[] = { sqlite3_column_int64(row, UPID), path->label };
    struct group *group = sea_map_find_or_add(groups, key, sizeof(key), sizeof(*group));
    if (!group->task.name)
        group->task = (struct sea_top_task){ name_at(meter, row), text_at(row, DOMAIN_NAME), text_at(row, PROCESS),
                                             sqlite3_column_int(row, PID) };
    group->task.calls += calls;
    group->task.self_ns += rise(row, SELF, &path->self_ns);
    group->task.total_ns += path->is_recursive ? 0 : total_ns;
    group->all_ns += total_ns;

    add_buckets(group, path->durations, -1);
    const uint8_t *durations = sqlite3_column_blob(row, DURATIONS);
    size_t bytes = (size_t)sqlite3_column_bytes(row, DURATIONS);
    sea_array_clear(path->durations);
    if (bytes)
        memcpy(arraddnptr(path->durations, bytes), durations, bytes);
    add_buckets(group, path->durations, 1);
}

/* Within a bucket the negative counts come first, so that a running sum never overshoots. */
static int by_duration(const void *first, const void *second)
{
    const struct bucket *a = first, *b = second;
    return a->ns != b->ns ? (a->ns > b->ns) - (a->ns < b->ns) : (a->count > b->count) - (a->count < b->count);
}

static uint64_t p99_of(struct bucket *buckets)
{
    if (!buckets)
        return 0;
    qsort(buckets, arrlenu(buckets), sizeof(*buckets), by_duration);
    int64_t count = 0;
    SEA_EACH(bucket, buckets)
        count += bucket->count;
    int64_t rank = count - count / 100;
    SEA_EACH(bucket, buckets)
        if (count && (rank -= bucket->count) <= 0)
            return (uint64_t)bucket->ns;
    return 0;
}

static int read_tasks(struct sea_meter *meter, sqlite3 *db, struct sea_top_frame *frame)
{
    struct sea_map groups = { 0 };
    sqlite3_stmt *row;
    int rc = sqlite3_prepare_v2(db, SELECT_PATHS, -1, &row, NULL);
    if (rc != SQLITE_OK)
        return rc;
    while (sqlite3_step(row) == SQLITE_ROW)
        take_path(meter, row, &groups);
    for (struct group *group = sea_map_first(&groups); group; group = sea_map_next(group)) {
        group->task.mean_ns = group->all_ns / group->task.calls;
        group->task.p99_ns = p99_of(group->buckets);
        arrput(frame->tasks, group->task);
        arrfree(group->buckets);
    }
    sea_map_clear(&groups);
    return sqlite3_finalize(row);
}

static int by_activity(const void *first, const void *second)
{
    const struct sea_top_process *a = first, *b = second;
    return a->lost != b->lost ? (a->lost < b->lost) - (a->lost > b->lost)
                              : (a->events < b->events) - (a->events > b->events);
}

static int read_processes(struct sea_meter *meter, sqlite3 *db, struct sea_top_frame *frame)
{
    sqlite3_stmt *row;
    int rc = sqlite3_prepare_v2(db, "SELECT upid, emitted, dropped, pid, name FROM ledger JOIN process USING (upid)",
                                -1, &row, NULL);
    if (rc != SQLITE_OK)
        return rc;
    while (sqlite3_step(row) == SQLITE_ROW) {
        int64_t upid = sqlite3_column_int64(row, 0);
        struct tally *tally = sea_map_find_or_add(&meter->tallies, &upid, sizeof(upid), sizeof(*tally));
        uint64_t events = rise(row, 1, &tally->emitted), lost = rise(row, 2, &tally->dropped);
        if (events)
            arrput(frame->processes,
                   ((struct sea_top_process){ text_at(row, 4), sqlite3_column_int(row, 3), events, lost }));
        frame->events += events;
        frame->lost += lost;
    }
    if (frame->processes)
        qsort(frame->processes, arrlenu(frame->processes), sizeof(*frame->processes), by_activity);
    frame->lost_in_all = meter->lost += frame->lost;
    return sqlite3_finalize(row);
}

static int read_frame(struct sea_meter *meter, int64_t interval_ns, struct sea_top_frame *frame,
                      struct sea_error *error)
{
    sqlite3 *db = sea_reader_db(meter->reader);
    sqlite3_exec(db, "BEGIN", NULL, NULL, NULL);
    int64_t ts = sea_select_int(db, "SELECT value FROM meta WHERE key = 'end_ts'");
    if (!meter->ts)
        meter->ts = sea_select_int(db, "SELECT value FROM meta WHERE key = 'start_ts'");
    frame->ns = ts - meter->ts;
    int rc = frame->ns >= SEA_MAX(interval_ns - COMMIT_SLACK_MS * SEA_NS_PER_MS, COMMIT_SLACK_MS * SEA_NS_PER_MS);
    if (rc && (read_tasks(meter, db, frame) != SQLITE_OK || read_processes(meter, db, frame) != SQLITE_OK))
        rc = sea_fail(error, "cannot read the session %s: %s; see the daemon's log", meter->name, sqlite3_errmsg(db));
    if (rc > 0 && sea_read_functions(meter->reader, &meter->functions, frame, error) < 0)
        rc = -1;
    if (rc)
        meter->ts = ts;
    sqlite3_exec(db, "COMMIT", NULL, NULL, NULL);
    return rc;
}

int sea_meter_read(struct sea_meter *meter, int64_t interval_ns, struct sea_top_frame *frame, struct sea_error *error)
{
    Sea__Ctl__Reply *reply = sea_ask_about(SEA__CTL__REQUEST__COMMAND_FIND, meter->name, error);
    if (!reply || sea_map_count(&meter->paths) + sea_map_count(&meter->tallies) > MAX_ROWS ||
        sea_select_int(sea_reader_db(meter->reader), "SELECT count(*) FROM stack_weight") > MAX_STACKS) {
        /* The daemon has been restarted, or has given up on us while we were suspended. */
        sea_reply_free(reply);
        close_session(meter);
        return open_session(meter, error);
    }
    *frame = (struct sea_top_frame){ .connected = reply->sessions[0]->processes };
    sea_reply_free(reply);
    int rc = read_frame(meter, interval_ns, frame, error);
    if (rc < 0)
        sea_top_frame_release(frame);
    return rc;
}

void sea_top_frame_release(struct sea_top_frame *frame)
{
    SEA_EACH(process, frame->processes)
        free(process->name);
    SEA_EACH(task, frame->tasks) {
        free(task->name);
        free(task->domain);
        free(task->process);
    }
    SEA_EACH(function, frame->functions) {
        free(function->name);
        free(function->module);
        free(function->process);
    }
    arrfree(frame->functions);
    arrfree(frame->processes);
    arrfree(frame->tasks);
}
