/* Samples under each storage policy, beside random nested slices whose truth the test keeps. */
#include "storage/policy/policy.h"
#include "storage/sql/tables.h"
#include "storage/write/samples.h"
#include "tests/unit/suite.h"

#include <unistd.h>

enum { STEPS = 40000, STEP_NS = 1000, SYMBOLS = 40, MOST_FRAMES = 6, LOST = 7, KERNEL_EVENTS = 5 };

/* By the step. A stack is spelled as a number, with a digit of base SYMBOLS + 1 for each frame. */
static struct truth {
    int64_t slice_id, weight, stack;
    bool is_blocked;
} truths[STEPS];

static void write_step(struct sea_writer *writer, struct sea_track *thread, struct sea_track *samples, int64_t step)
{
    /* Long stretches have no begin, so that slices outlive their chunks and some commits hold only ends. */
    uint64_t choice = sea_random_below(step / 500 % 2 ? 400 : 4);
    if (choice == 0 && sea_track_depth(thread))
        sea_track_end(thread, step * STEP_NS, 0);
    else if (choice == 1 && sea_track_depth(thread) < 8)
        sea_track_begin(thread, step * STEP_NS, sea_writer_label(writer, "work", NULL, "task", 0), 0);
    struct truth *truth = &truths[step];
    *truth = (struct truth){ sea_track_top(thread) ? sea_track_top(thread)->id : 0, (int64_t)sea_random_below(STEP_NS),
                             .is_blocked = sea_random_below(10) == 0 };
    uint32_t symbols[MOST_FRAMES];
    size_t count = sea_random_below(MOST_FRAMES + 1);
    for (size_t i = 0; i < count; i++) {
        symbols[i] = 1 + (uint32_t)sea_random_below(SYMBOLS);
        truth->stack = truth->stack * (SYMBOLS + 1) + symbols[i];
    }
    sea_track_sample(samples,
                     &(struct sea_sample){ step * STEP_NS, truth->weight,
                                           sea_writer_sample_stack(writer, symbols, count), truth->is_blocked });
    sea_writer_set_sample_ledger(writer, &(struct sea_ledger){ .stored = (uint64_t)step + 1, .dropped = LOST });
}

static struct sea_reader *record(struct sea_storage_policy policy, int64_t steps)
{
    struct sea_error error;
    struct sea_writer *writer;
    char *path = sea_asprintf("samples-%d.seadb", (int)getpid());
    ck_assert_int_eq(sea_writer_create(path, SEA_SMALL_PAGES, &writer, &error), 0);
    sea_writer_start(writer, "test", 0);
    sea_writer_set_policy(writer, &policy, 0);
    struct sea_owner owner = { sea_writer_add_process(writer, &(struct sea_process){ .pid = 1 }) };
    owner.utid = sea_writer_add_thread(writer, &owner, 1, NULL);
    sea_writer_stack(writer, (uint32_t[]){ 1, 2 }, 2);
    sea_writer_set_ledger(writer, 0, &(struct sea_ledger){ .filtered = KERNEL_EVENTS });
    struct sea_track *thread = sea_track_open(writer, sea_writer_add_track(writer, &owner, "thread", NULL, NULL));
    struct sea_track *samples = steps ? sea_sample_track_open(writer, &owner) : NULL;
    for (int64_t step = 0; step < steps; step++) {
        write_step(writer, thread, samples, step);
        if (sea_random_below(200) == 0)
            sea_writer_commit(writer, step * STEP_NS);
    }
    sea_writer_stack(writer, (uint32_t[]){ 3 }, 1);
    sea_track_close(thread, steps * STEP_NS);
    if (samples)
        sea_track_close(samples, steps * STEP_NS);
    sea_writer_commit(writer, steps * STEP_NS);
    ck_assert_int_eq(sea_writer_close(writer, &error), 0);
    struct sea_reader *reader;
    ck_assert_int_eq(sea_reader_open(path, &reader, &error), 0);
    ck_assert_int_eq(sea_sql_add_tables(reader, &error), 0);
    sqlite3_exec(sea_reader_db(reader), "BEGIN", NULL, NULL, NULL); /* which saves locking for each statement */
    remove(path);
    free(path);
    return reader;
}

static int64_t ask(struct sea_reader *reader, const char *sql)
{
    return sea_select_int(sea_reader_db(reader), sql);
}

static int64_t spell_stack(struct sea_reader *reader, int64_t id)
{
    int64_t number = 0;
    sqlite3_stmt *frame = sea_reader_select(reader, "SELECT symbol_id FROM stack WHERE id = ? ORDER BY depth", id, 0);
    while (sqlite3_step(frame) == SQLITE_ROW)
        number = number * (SYMBOLS + 1) + sqlite3_column_int64(frame, 0);
    sqlite3_reset(frame);
    return number;
}

/* Returns how many there are. */
static int64_t check_samples(struct sea_reader *reader)
{
    sqlite3_stmt *row = sea_reader_select(reader,
                                          "SELECT ts, weight, stack_id, slice_id, 0 FROM sample UNION ALL"
                                          " SELECT ts, dur, stack_id, slice_id, 1 FROM blocked_sample",
                                          0, 0);
    int64_t count = 0, wrong = 0;
    for (; sqlite3_step(row) == SQLITE_ROW; count++) {
        const struct truth *truth = &truths[sqlite3_column_int64(row, 0) / STEP_NS];
        wrong += sqlite3_column_int64(row, 1) != truth->weight ||
                 spell_stack(reader, sqlite3_column_int64(row, 2)) != truth->stack ||
                 sqlite3_column_int64(row, 3) != truth->slice_id || sqlite3_column_int(row, 4) != truth->is_blocked;
    }
    ck_assert_int_eq(sqlite3_reset(row), SQLITE_OK);
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_eq(ask(reader, "SELECT stored FROM ledger WHERE upid = 0"), count);
    ck_assert_int_eq(ask(reader, "SELECT emitted FROM ledger WHERE upid = 0"), STEPS + LOST + KERNEL_EVENTS);
    ck_assert_int_eq(spell_stack(reader, 1), 1 * (SYMBOLS + 1) + 2);
    ck_assert_int_eq(spell_stack(reader, 2), 3);
    return count;
}

START_TEST(each_sample_has_its_weight_stack_and_innermost_slice)
{
    struct sea_reader *reader = record((struct sea_storage_policy){ 0 }, STEPS);
    ck_assert_int_eq(check_samples(reader), STEPS);
    ck_assert_int_eq(ask(reader, "SELECT count(DISTINCT id) - 2 FROM stack"),
                     ask(reader, "SELECT count(DISTINCT stack_id) FROM (SELECT stack_id FROM sample UNION ALL"
                                 " SELECT stack_id FROM blocked_sample)"));
    ck_assert_int_eq(ask(reader, "PRAGMA user_version"), 2);
    sea_reader_close(reader);
}

START_TEST(a_ring_evicts_stacks_and_keeps_those_of_its_samples)
{
    enum { RING_BYTES = 256 << 10 };
    struct sea_reader *reader = record((struct sea_storage_policy){ .ring_bytes = RING_BYTES }, STEPS);
    int64_t count = check_samples(reader);
    ck_assert_int_gt(count, STEPS / 20);
    ck_assert_int_lt(count, STEPS / 2);
    ck_assert_int_gt(ask(reader, "SELECT min(first_id) FROM stack_block"), SEA_FIRST_SAMPLE_STACK);
    ck_assert_int_le(ask(reader, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"), RING_BYTES);
    sea_reader_close(reader);
}

START_TEST(an_aggregate_sums_the_weights_of_each_stack)
{
    struct sea_reader *reader = record((struct sea_storage_policy){ .aggregates = true }, STEPS);
    uint64_t checksum = 0;
    for (size_t i = 0; i < STEPS; i++)
        checksum += (uint64_t)truths[i].weight * (uint64_t)(2 * truths[i].stack + truths[i].is_blocked + 1);
    sqlite3_stmt *row = sea_reader_select(reader, "SELECT weight, stack_id, blocked FROM stack_weight", 0, 0);
    while (sqlite3_step(row) == SQLITE_ROW)
        checksum -= (uint64_t)sqlite3_column_int64(row, 0) *
                    (uint64_t)(2 * spell_stack(reader, sqlite3_column_int64(row, 1)) + sqlite3_column_int(row, 2) + 1);
    ck_assert_uint_eq(checksum, 0);
    ck_assert_int_eq(ask(reader, "SELECT folded FROM ledger WHERE upid = 0"), STEPS);
    ck_assert_int_eq(ask(reader, "SELECT count(*) FROM chunk"), 0);
    sea_reader_close(reader);
}

START_TEST(a_session_without_samples_stays_format_1)
{
    struct sea_reader *reader = record((struct sea_storage_policy){ 0 }, 0);
    ck_assert_int_eq(ask(reader, "PRAGMA user_version"), 1);
    ck_assert_int_eq(ask(reader, "SELECT count(*) FROM stack"), 3);
    sea_reader_close(reader);
}

SEA_TEST_MAIN(each_sample_has_its_weight_stack_and_innermost_slice, a_ring_evicts_stacks_and_keeps_those_of_its_samples,
              an_aggregate_sums_the_weights_of_each_stack, a_session_without_samples_stays_format_1)
