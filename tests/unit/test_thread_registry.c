/* Linux's forks and execs, a producer and a second source all tell of the same threads, in either order. */
#include "base/memory.h"
#include "base/os.h"
#include "formats/ftrace/tasks.h"
#include "storage/read/reader.h"
#include "tests/unit/suite.h"

#include <stdio.h>
#include <unistd.h>

enum { SHELL = 10, CHILD = 20 };

#define THREADS \
    "SELECT group_concat(format('%d:%d %s/%s', upid, tid, p.name, t.name), ', ')" \
    " FROM thread t JOIN process p USING (upid)"

static struct sea_thread_registry registry;
static struct sea_tasks tasks;
static struct sea_error error;
static char path[64];
static int64_t start_ts;

static int32_t find_thread(void *context, int32_t tid, char comm[SEA_COMM_BYTES])
{
    (void)context;
    snprintf(comm, SEA_COMM_BYTES, "sh");
    return tid;
}

static bool describe(void *context, struct sea_process *facts)
{
    (void)context;
    if (!facts->name)
        facts->name = sea_strdup("sh");
    return true;
}

static void start(void)
{
    snprintf(path, sizeof(path), "thread-registry-%d.seadb", getpid());
    ck_assert_int_eq(sea_writer_create(path, SEA_SMALL_PAGES, &registry.writer, &error), 0);
    registry.start_ts = start_ts = sea_now_ns();
    sea_writer_start(registry.writer, "test", start_ts);
    tasks = (struct sea_tasks){ &registry, { find_thread, describe, describe }, true, start_ts };
    sea_registry_listen(&registry, (struct sea_registry_listener){ &tasks });
}

static void finish_and_expect(const char *sql, const char *expected)
{
    sea_registry_leave(&registry, &tasks, sea_now_ns());
    ck_assert_uint_eq(sea_map_count(&registry.threads) + sea_map_count(&registry.processes), 0);
    sea_writer_end(registry.writer, "done");
    sea_writer_commit(registry.writer, sea_now_ns());
    ck_assert_int_eq(sea_writer_close(registry.writer, &error), 0);
    struct sea_reader *reader;
    sqlite3_stmt *rows;
    ck_assert_int_eq(sea_reader_open(path, &reader, &error), 0);
    ck_assert_int_eq(sqlite3_prepare_v2(sea_reader_db(reader), sql, -1, &rows, NULL), SQLITE_OK);
    ck_assert_int_eq(sqlite3_step(rows), SQLITE_ROW);
    ck_assert_str_eq((const char *)sqlite3_column_text(rows, 0), expected);
    sqlite3_finalize(rows);
    sea_reader_close(reader);
    unlink(path);
}

static struct sea_known_thread *fork_child(void)
{
    return sea_tasks_fork(&tasks, start_ts + 2, sea_tasks_get(&tasks, SHELL, start_ts + 1, true), CHILD, false);
}

static struct sea_owner register_child(const char *program)
{
    const struct sea_process facts = { CHILD, CHILD, -1, .name = (char *)program };
    return (struct sea_owner){ sea_registry_register_process(&registry, &facts, sea_now_ns()), 0, CHILD, CHILD };
}

static void register_thread(struct sea_owner owner, const char *name)
{
    sea_registry_register_thread(&registry, &owner, CHILD, name, sea_now_ns());
}

START_TEST(a_producer_takes_the_rows_of_a_fork)
{
    start();
    struct sea_known_thread *child = fork_child();
    register_thread(register_child("app"), "main");
    sea_tasks_rename(&tasks, child, (char[SEA_COMM_BYTES]){ "ignored" });
    finish_and_expect(THREADS, "1:10 sh/sh, 2:20 app/main");
}
END_TEST

START_TEST(a_fork_takes_the_rows_of_a_producer)
{
    start();
    register_thread(register_child("app"), "main");
    fork_child();
    finish_and_expect(THREADS, "1:20 app/main, 2:10 sh/sh");
}
END_TEST

START_TEST(a_thread_that_is_registered_after_its_exec_keeps_its_first_row)
{
    start();
    fork_child();
    struct sea_owner first = register_child("first");
    sea_tasks_exec(&tasks, sea_now_ns() + 1, CHILD, CHILD, "second");
    register_thread(first, "one");
    register_thread(register_child("second"), "two");
    finish_and_expect(THREADS, "1:10 sh/sh, 2:20 first/one, 3:20 second/two");
}
END_TEST

START_TEST(two_sources_share_a_kernel_track_and_may_leave_in_turn)
{
    start();
    sea_registry_listen(&registry, (struct sea_registry_listener){ &error });
    const struct sea_kernel_thread *states = fork_child()->states;
    ck_assert_ptr_eq(sea_registry_kernel_thread(&registry, sea_registry_find_thread(&registry, CHILD)), states);
    sea_registry_leave(&registry, &error, sea_now_ns());
    ck_assert_ptr_eq(sea_tasks_get(&tasks, CHILD, sea_now_ns(), true)->states, states);
    finish_and_expect(THREADS, "1:10 sh/sh, 2:20 sh/sh");
}
END_TEST

START_TEST(the_dead_are_kept_for_a_while_and_then_freed)
{
    start();
    sea_registry_end_thread(&registry, fork_child(), start_ts + 3);
    sea_tasks_prune(&tasks, start_ts + SEA_KEEP_DEAD_NS);
    ck_assert_ptr_nonnull(sea_registry_find_thread(&registry, CHILD));
    sea_tasks_prune(&tasks, start_ts + 2 * SEA_KEEP_DEAD_NS);
    sea_tasks_prune(&tasks, start_ts + 3 * SEA_KEEP_DEAD_NS);
    ck_assert_ptr_null(sea_registry_find_thread(&registry, CHILD));
    ck_assert_ptr_null(sea_registry_find_process(&registry, CHILD));
    ck_assert_ptr_nonnull(sea_registry_find_thread(&registry, SHELL));
    finish_and_expect("SELECT count(*) FROM thread", "2");
}
END_TEST

SEA_TEST_MAIN(a_producer_takes_the_rows_of_a_fork, a_fork_takes_the_rows_of_a_producer,
              a_thread_that_is_registered_after_its_exec_keeps_its_first_row,
              two_sources_share_a_kernel_track_and_may_leave_in_turn, the_dead_are_kept_for_a_while_and_then_freed)
