/* Each storage policy, on one thread whose tasks take 10, 20, ... 100 ns. */
#include "storage/format/schema.h"
#include "storage/policy/policy.h"
#include "storage/write/track.h"
#include "tests/unit/suite.h"

#include <unistd.h>

enum { TASKS = 10, PERIOD_NS = 1000 };

/* Commits after each task. Returns the finished session, whose file is removed already. */
static sqlite3 *record(struct sea_storage_policy policy)
{
    struct sea_error error;
    struct sea_writer *writer;
    char *path = sea_asprintf("policy-%d.seadb", (int)getpid());
    ck_assert_int_eq(sea_writer_create(path, SEA_SMALL_PAGES, &writer, &error), 0);
    sea_writer_start(writer, "test", 0);
    sea_writer_set_policy(writer, &policy, 0);
    struct sea_owner owner = { sea_writer_add_process(writer, &(struct sea_process){ .pid = 1 }) };
    struct sea_track *track = sea_track_open(writer, sea_writer_add_track(writer, &owner, "thread", NULL, NULL));
    uint32_t label = sea_writer_label(writer, "work", NULL, "task", 0);
    for (int64_t i = 1; i <= TASKS; i++) {
        sea_track_begin(track, i * PERIOD_NS, label, 0);
        sea_track_end(track, i * PERIOD_NS + 10 * i, 0);
        sea_writer_set_ledger(writer, owner.upid, &(struct sea_ledger){ .stored = 2 * (uint64_t)i });
        if (i == TASKS)
            sea_track_close(track, (i + 1) * PERIOD_NS);
        sea_writer_commit(writer, (i + 1) * PERIOD_NS);
    }
    ck_assert_int_eq(sea_writer_close(writer, &error), 0);
    sqlite3 *db;
    ck_assert_int_eq(sea_schema_open(path, SQLITE_OPEN_READONLY, &db, &error), 0);
    remove(path);
    free(path);
    return db;
}

static void check_ledger_and_close(sqlite3 *db, int stored_tasks, int folded_tasks, int evicted_tasks)
{
    ck_assert_int_eq(sea_select_int(db, "SELECT stored / 2 FROM ledger"), stored_tasks);
    ck_assert_int_eq(sea_select_int(db, "SELECT folded / 2 FROM ledger"), folded_tasks);
    ck_assert_int_eq(sea_select_int(db, "SELECT evicted / 2 FROM ledger"), evicted_tasks);
    sqlite3_close(db);
}

START_TEST(short_tasks_count_as_folded)
{
    check_ledger_and_close(record((struct sea_storage_policy){ .min_duration_ns = 75 }), 3, 7, 0);
}

START_TEST(an_aggregate_has_statistics_and_no_chunks)
{
    sqlite3 *db = record((struct sea_storage_policy){ .aggregates = true });
    ck_assert_int_eq(sea_select_int(db, "SELECT total_ns FROM call_path"), 550);
    ck_assert_int_eq(sea_select_int(db, "SELECT count(*) FROM chunk"), 0);
    check_ledger_and_close(db, 0, TASKS, 0);
}

static void add_duration(void *sum, const struct sea_hit *hit)
{
    *(int64_t *)sum += hit->end_ts - hit->ts;
}

START_TEST(a_ring_evicts_old_commits_and_reports_slow_tasks)
{
    const struct sea_trigger slow = { SEA_TYPE_BIT(SEA_SLICE), SEA_ABOVE, 85, "work" };
    int64_t sum = 0;
    sqlite3 *db = record((struct sea_storage_policy){
        .ring_ns = 3500, .triggers = &slow, .trigger_count = 1, .on_hit = add_duration, .context = &sum });
    ck_assert_int_eq(sum, 90 + 100);
    ck_assert_int_eq(sea_select_int(db, "SELECT sum(events) FROM chunk"), 4);
    check_ledger_and_close(db, 4, 0, 6);
}

SEA_TEST_MAIN(short_tasks_count_as_folded, an_aggregate_has_statistics_and_no_chunks,
              a_ring_evicts_old_commits_and_reports_slow_tasks)
