/* A made-up logger hands its events over as ETW does, late and CPU by CPU, on a clock that the test moves. */
#include "base/memory.h"
#include "daemon/kernel/etw/choice.h"
#include "daemon/kernel/etw/recorder.h"
#include "formats/etw/classes.h"
#include "storage/sql/tables.h"
#include "tests/unit/suite.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>
#include <uv.h>

/* Times are milliseconds, which are also the ticks. */
enum { START = 1000, MS = 1000000, CALLER = 8 };
enum { STARTS = 1, ENDS, EXISTS };
enum { READY = 1, TERMINATED = 4, WAITING };

#define STATES \
    "SELECT tid || ' ' || state || ' ' || (ts / 1000000) || '+' || (dur / 1000000) || coalesce(' ' || incomplete, '')" \
    " FROM thread_state "

static const struct sea_etw_clock millisecond_clock = { 1000, 0 };
static Sea__Ctl__Start options = SEA__CTL__START__INIT;
static struct sea_sink sink;
static struct sea_inbox *inbox;
static struct sea_recorder *recorder;
static struct sea_reader *reader;
static struct sea_error error;
static char path[64];

static int64_t born_at;

static int64_t earliest_start(void *context, int32_t pid, int64_t now)
{
    (void)context;
    (void)pid;
    (void)now;
    return born_at;
}

static void start_with(size_t inbox_bytes)
{
    snprintf(path, sizeof(path), "etw-recorder-%d.seadb", getpid());
    ck_assert_int_eq(sea_writer_create(path, SEA_SMALL_PAGES, &sink.writer, &error), 0);
    sink.start_ts = (int64_t)START * MS;
    sink.filter.options = &options;
    sink.threads = (struct sea_thread_registry){ sink.writer, sink.start_ts };
    sea_registry_listen(&sink.threads, (struct sea_registry_listener){ .earliest_start = earliest_start });
    sea_writer_start(sink.writer, "test", sink.start_ts);
    inbox = sea_inbox_new(millisecond_clock, inbox_bytes);
    recorder = sea_recorder_open(inbox, millisecond_clock, &sink, CALLER);
}

static void start(void)
{
    options.n_kernel = 1;
    start_with(1 << 20);
}

static void read_at(int64_t ms)
{
    sea_recorder_read(recorder, ms * MS, SIZE_MAX);
}

/* All that has been put is stored. */
static void read_all_at(int64_t ms)
{
    read_at(ms);
    read_at(ms + 2 * SEA_INBOX_HOLD_NS / MS);
}

static void finish(int64_t ms)
{
    sea_recorder_end_at(recorder, ms * MS);
    sea_recorder_close(recorder);
    sea_registry_leave(&sink.threads, NULL, ms * MS);
    sea_inbox_free(inbox);
    sea_writer_end(sink.writer, "done");
    sea_writer_commit(sink.writer, ms * MS);
    ck_assert_int_eq(sea_writer_close(sink.writer, &error), 0);
    ck_assert_int_eq(sea_reader_open(path, &reader, &error), 0);
    ck_assert_int_eq(sea_sql_add_tables(reader, &error), 0);
    unlink(path);
}

/* The rows of one column, with commas between them. */
static const char *ask(const char *sql)
{
    static struct sea_error rows;
    sqlite3_stmt *statement;
    *rows.text = '\0';
    ck_assert_msg(sqlite3_prepare_v2(sea_reader_db(reader), sql, -1, &statement, NULL) == SQLITE_OK, "%s",
                  sqlite3_errmsg(sea_reader_db(reader)));
    while (sqlite3_step(statement) == SQLITE_ROW)
        sea_error_set(&rows, "%s%s%s", rows.text, *rows.text ? ", " : "", sqlite3_column_text(statement, 0));
    ck_assert_int_eq(sqlite3_finalize(statement), SQLITE_OK);
    return rows.text;
}

static void put(enum sea_etw_class class, uint8_t opcode, uint8_t version, int64_t ms, uint16_t cpu,
                struct sea_bytes payload)
{
    sea_inbox_put(inbox,
                  &(struct sea_etw_event){ ms, sea_etw_classes[class].guid, .pid = SEA_ETW_NO_ID, .tid = SEA_ETW_NO_ID,
                                           .cpu = cpu, .version = version, .opcode = opcode, .pointer_bytes = 8,
                                           .is_classic = true, .payload = payload });
}

#define BYTES(object) ((struct sea_bytes){ (const uint8_t *)&(object), sizeof(object) })

/* Its name and its command line are one letter. */
static void process(int64_t ms, uint8_t opcode, uint32_t pid, uint32_t parent, char letter)
{
    const struct __attribute__((packed)) {
        uint64_t key;
        uint32_t pid, parent, session, status;
        uint64_t directory;
        uint32_t no_sid;
        char name[2];
        uint16_t cmdline[2];
    } payload = { .pid = pid, .parent = parent, .name = { letter }, .cmdline = { (uint16_t)letter } };
    put(SEA_ETW_PROCESS, opcode, 3, ms, 0, BYTES(payload));
}

static void thread(int64_t ms, uint8_t opcode, uint32_t pid, uint32_t tid)
{
    const uint32_t payload[18] = { pid, tid };
    put(SEA_ETW_THREAD, opcode, 3, ms, 0, BYTES(payload));
}

static void change(int64_t ms, uint16_t cpu, uint32_t previous, uint32_t state, uint32_t next)
{
    const uint32_t payload[6] = { next, previous, 0, state << 16 };
    put(SEA_ETW_THREAD, SEA_ETW_CSWITCH, 2, ms, cpu, BYTES(payload));
}

static void wake(int64_t ms, uint16_t cpu, uint32_t tid)
{
    const uint32_t payload[2] = { tid };
    put(SEA_ETW_THREAD, SEA_ETW_READY_THREAD, 2, ms, cpu, BYTES(payload));
}

/* A process with one thread, whose tid is the pid and one. */
static void program(int64_t ms, uint8_t opcode, uint32_t pid, uint32_t parent, char letter)
{
    process(ms, opcode, pid, parent, letter);
    thread(ms, opcode, pid, pid + 1);
}

static void run(int64_t ms, uint32_t tid, uint32_t end_state)
{
    change(ms, 0, 0, READY, tid);
    change(ms + 1, 0, tid, end_state, 0);
}

static struct sea_owner register_process(int32_t pid, int64_t born_ms, int64_t ms)
{
    const struct sea_process facts = { pid, pid, -1, .name = "registered" };
    born_at = born_ms * MS;
    return (struct sea_owner){ sea_registry_register_process(&sink.threads, &facts, ms * MS), .pid = pid };
}

static void register_thread(struct sea_owner owner, int32_t tid, const char *name, int64_t ms)
{
    owner.tid = tid;
    sea_registry_register_thread(&sink.threads, &owner, tid, name, ms * MS);
}

START_TEST(a_quiet_cpus_events_are_waited_for)
{
    start();
    program(900, EXISTS, 100, 4, 'a');
    program(900, EXISTS, 200, 4, 'b');
    change(1020, 0, 0, READY, 101);
    change(1030, 0, 101, WAITING, 0);
    read_at(1040);
    read_at(2000);
    change(1005, 1, 0, READY, 201);
    wake(1010, 1, 101);
    read_at(2010);
    change(3001, 1, 201, WAITING, 0);
    finish(3000);
    ck_assert_str_eq(ask(STATES "WHERE tid = 101 OR state = 'running' ORDER BY tid, ts"),
                     "101 sleeping 1000+10 begin, 101 runnable 1010+10, 101 running 1020+10, "
                     "101 sleeping 1030+1970 end, 201 running 1005+1995 end");
    ck_assert_str_eq(ask("SELECT t.tid FROM thread_state s JOIN thread t ON t.utid = s.waker_utid"), "201");
    ck_assert_str_eq(ask("SELECT count(*) FROM loss"), "0");
    ck_assert_str_eq(ask("SELECT stored = (SELECT count(*) FROM thread_state) FROM ledger"), "1");
}
END_TEST

START_TEST(an_event_that_comes_too_late_is_a_loss)
{
    start();
    program(900, EXISTS, 100, 4, 'a');
    run(1100, 101, WAITING);
    read_all_at(1200);
    wake(1050, 1, 101);
    finish(9000);
    ck_assert_str_eq(ask("SELECT format('%d+%d %d %s', ts / 1e6, dur / 1e6, events, reason) FROM loss"),
                     "1050+51 1 kernel_overrun");
    ck_assert_str_eq(ask("SELECT what || count FROM diagnostic"), "etw_event_late1");
}
END_TEST

START_TEST(no_state_is_written_across_a_loss)
{
    start();
    program(900, EXISTS, 100, 4, 'a');
    change(1100, 1, 0, READY, 101);
    change(1250, 1, 101, WAITING, 0);
    change(1260, 1, 0, READY, 101);
    change(1400, 1, 101, TERMINATED, 0);
    sea_recorder_lose(recorder, INT64_C(1200) * MS, INT64_C(1300) * MS, 7);
    finish(2000);
    ck_assert_str_eq(ask(STATES "WHERE ts >= 1100e6 ORDER BY ts"),
                     "101 running 1100+100 end, 101 running 1300+100 begin");
    ck_assert_str_eq(ask("SELECT events || ' ' || dropped FROM loss, ledger"), "7 7");
    ck_assert_uint_eq(sink.dropped, 7);
}
END_TEST

START_TEST(a_warning_of_loss_counts_though_no_counter_moved)
{
    start();
    put(SEA_ETW_LOST_EVENT, 33, 0, INT64_C(1) << 40, 0, (struct sea_bytes){ 0 });
    finish(2000);
    ck_assert_str_eq(ask("SELECT format('%d+%d %d', ts / 1e6, dur / 1e6, events IS NULL) FROM loss"), "1000+1000 1");
}
END_TEST

#define NAMES_OF_RUNS \
    "SELECT coalesce(p.name, '?') || '/' || coalesce(t.name, '?') FROM sched s JOIN thread t USING (utid)" \
    " JOIN process p ON p.upid = s.upid ORDER BY ts"

START_TEST(a_collector_and_etw_share_rows_whoever_comes_first)
{
    start();
    program(900, EXISTS, 100, 4, 'a');
    run(1100, 101, WAITING);
    read_all_at(1200);
    register_thread(register_process(100, 0, 5000), 101, "second", 5000);
    register_thread(register_process(200, 5090, 5110), 201, "first", 5105);
    program(5100, STARTS, 200, 4, 'b');
    run(5104, 201, WAITING);
    finish(6000);
    ck_assert_str_eq(ask(NAMES_OF_RUNS), "registered/second, registered/first");
    ck_assert_str_eq(ask("SELECT count(*) FROM process UNION ALL SELECT count(*) FROM thread"), "2, 2");
}
END_TEST

START_TEST(a_reused_pid_goes_to_the_process_that_had_it_then)
{
    start();
    program(900, EXISTS, 100, 4, 'a');
    run(1100, 101, WAITING);
    read_all_at(1200);
    register_thread(register_process(100, 5250, 5310), 101, "mine", 5305);
    for (int64_t ms = 5100; ms <= 5500; ms += 200) {
        program(ms - 10, ENDS, 100, 4, 'x');
        program(ms, STARTS, 100, 4, 'b');
        run(ms + 4, 101, WAITING);
    }
    finish(6000);
    ck_assert_str_eq(ask(NAMES_OF_RUNS), "a/?, b/?, registered/mine, b/?");
    ck_assert_str_eq(ask("SELECT count(DISTINCT upid) FROM sched"), "4");
}
END_TEST

START_TEST(a_reused_tid_goes_to_the_thread_that_had_it_then)
{
    start();
    process(900, EXISTS, 100, 4, 'a');
    struct sea_owner owner = register_process(100, 0, 1001);
    register_thread(owner, 7, "two", 1205);
    register_thread(owner, 7, "one", 1105);
    for (int64_t ms = 1100; ms <= 1300; ms += 100) {
        thread(ms, STARTS, 100, 7);
        run(ms + 5, 7, TERMINATED);
        thread(ms + 5, ENDS, 100, 7);
    }
    finish(2000);
    ck_assert_str_eq(ask(NAMES_OF_RUNS), "registered/one, registered/two, registered/?");
}
END_TEST

static void run_family(void)
{
    static const uint32_t tids[] = { CALLER + 1, 101, 201, 301, 401, 501 };
    program(900, EXISTS, CALLER, 4, 'c');
    program(900, EXISTS, 100, 200, 'o'); /* its parent has gone, and another has the pid */
    program(900, EXISTS, 200, CALLER, 'n');
    program(1010, STARTS, 300, 200, 'k');
    program(1010, STARTS, 400, CALLER, 'r');
    program(1020, STARTS, 500, 400, 'g');
    for (size_t i = 0; i < SEA_COUNT(tids); i++)
        run(1100 + 10 * (int64_t)i, tids[i], WAITING);
    change(1200, 0, 0, READY, 101);
    wake(1201, 0, 301);
    finish(2000);
}

START_TEST(a_filter_follows_children_and_only_names_others)
{
    options.processes = (char *[]){ "n" };
    options.n_processes = 1;
    start();
    run_family();
    ck_assert_str_eq(ask("SELECT DISTINCT pid FROM thread_state ORDER BY 1"), "200, 300");
    ck_assert_str_eq(ask("SELECT name || ':' || coalesce(cmdline, '') FROM process ORDER BY pid"), "o:, n:n, k:k");
}
END_TEST

START_TEST(record_takes_what_its_caller_starts)
{
    options.kernel_follows_caller = true;
    start();
    run_family();
    ck_assert_str_eq(ask("SELECT DISTINCT pid FROM thread_state ORDER BY 1"), "400, 500");
}
END_TEST

static void traced(int64_t ms, uint32_t tid, char name, uint8_t opcode, uint32_t activity)
{
    const uint8_t schema[] = { 8, 0, 0, (uint8_t)name, 0, 'n', 0, 8 }, traits[] = { 4, 0, 'P', 0 };
    const uint32_t payload = (uint32_t)ms;
    sea_inbox_put(inbox, &(struct sea_etw_event){ ms,
                                                  { 1 },
                                                  { activity },
                                                  .pid = 100,
                                                  .tid = tid,
                                                  .opcode = opcode,
                                                  .payload = BYTES(payload),
                                                  BYTES(schema),
                                                  BYTES(traits) });
}

START_TEST(a_provider_alone_gives_slices_and_instants)
{
    start_with(1 << 20);
    program(1010, STARTS, 100, 4, 'a');
    traced(1100, 101, 'z', ENDS, 0);
    traced(1110, 101, 'a', STARTS, 0);
    traced(1120, 101, 'b', STARTS, 0);
    traced(1125, 101, 'i', 0, 0);
    traced(1130, 101, 'b', ENDS, 0);
    traced(1140, 101, 's', STARTS, 1);
    traced(1150, 102, 's', ENDS, 1);
    traced(1160, 102, 'u', STARTS, 2);
    finish(2000);
    ck_assert_str_eq(ask("SELECT format('%s %s %d %d+%d %s', name, kind, depth, ts / 1e6, dur / 1e6, incomplete)"
                         " FROM slice WHERE domain = 'P' AND pid = 100 ORDER BY ts"),
                     "z task 0 1000+100 begin, a task 0 1110+890 end, b task 1 1120+10 , s overlapped 0 1140+10 , "
                     "u overlapped 0 1160+840 end");
    ck_assert_str_eq(ask("SELECT name FROM track WHERE kind = 'overlapped'"), "P");
    ck_assert_str_eq(ask("SELECT name || tid || key || value FROM instant JOIN arg ON event_id = id"), "i101n1125");
    ck_assert_str_eq(ask("SELECT count(*) FROM kernel_event UNION ALL SELECT stored FROM ledger"), "0, 8");
}
END_TEST

static void seapi_task(char name, uint64_t tid, int64_t from_ms, int64_t to_ms)
{
    const struct __attribute__((packed)) {
        char domain[2], name[2], ids[32], meta[1];
        uint64_t duration, pid, tid, time;
    } payload = { "d", { name }, .duration = (uint64_t)(to_ms - from_ms) * MS, 100, tid, (uint64_t)to_ms * MS };
    const struct sea_etw_guid provider = {
        0x13863eeb, 0x81b3, 0x4f34, { 0x89, 0x62, 0xfa, 0xca, 0xfb, 0x23, 0x04, 0x75 }
    };
    sea_inbox_put(inbox, &(struct sea_etw_event){ to_ms, provider, .id = 1, .pid = 100, .tid = (uint32_t)tid,
                                                  .payload = BYTES(payload) });
}

START_TEST(seapis_tasks_get_their_parents)
{
    start_with(1 << 20);
    program(1010, STARTS, 100, 4, 'a');
    seapi_task('a', 101, 1100, 1110);
    seapi_task('d', 101, 1130, 1140);
    seapi_task('x', 102, 1135, 1145);
    seapi_task('c', 101, 1130, 1150);
    read_all_at(1160);
    sea_writer_commit(sink.writer, (int64_t)1160 * MS);
    seapi_task('e', 101, 1160, 9170);
    seapi_task('b', 101, 1120, 9180);
    finish(10000);
    ck_assert_str_eq(
        ask("SELECT s.name || coalesce(p.name, '') FROM slice s LEFT JOIN slice p ON p.id = s.parent_id ORDER BY 1"),
        "a, b, cb, dc, eb, x");
}
END_TEST

enum { FLOOD = 20000 };

static void flood(void *is_done)
{
    for (int64_t i = 0; i < FLOOD; i++)
        run(START + 2 * i, 101, WAITING);
    *(atomic_bool *)is_done = true;
}

START_TEST(a_full_inbox_holds_etw_back_and_loses_nothing)
{
    options.n_kernel = 1;
    start_with(64 << 10);
    program(900, EXISTS, 100, 4, 'a');
    atomic_bool is_done = false;
    uv_thread_t etw;
    ck_assert_int_eq(uv_thread_create(&etw, flood, &is_done), 0);
    uv_sleep(100);
    ck_assert(!is_done);
    while (!is_done)
        read_at(START + 2 * FLOOD);
    uv_thread_join(&etw);
    finish(START + 2 * FLOOD);
    ck_assert_str_eq(ask("SELECT count(*) FROM sched WHERE dur = 1e6 UNION ALL SELECT count(*) FROM loss"), "20000, 0");
}
END_TEST

/* Or the error. */
static const char *parsed(const char *provider)
{
    struct sea_etw_choice choice;
    options.etw_providers = (char *[]){ (char *)provider };
    options.n_etw_providers = 1;
    if (sea_etw_choose(&options, &choice, &error) == 0) {
        const struct sea_etw_provider *it = choice.providers;
        sea_error_set(&error, "%d %s %x-%x-%x-%x-%x %llx %d", it->known_by, it->known_by == SEA_BY_GUID ? "" : it->name,
                      it->guid.first, it->guid.second, it->guid.third, it->guid.rest[0], it->guid.rest[7],
                      (unsigned long long)it->keywords, it->level);
    }
    sea_etw_choice_release(&choice);
    return error.text;
}

START_TEST(providers_are_read_as_people_write_them)
{
    static const char *const cases[][2] = {
        { " Windows Kernel", "1 Windows Kernel 0-0-0-0-0 ffffffffffffffff 5" },
        { "*My.Source:0X8000000000000010:Info", "2 My.Source 0-0-0-0-0 8000000000000010 4" },
        { "{22FB2CD6-0e7b-422b-a0c7-2fad1fd0e716}::255", "0  22fb2cd6-e7b-422b-a0-16 ffffffffffffffff 255" },
        { "22fb2cd6-0e7b-422b-a0c7-2fad1fd0e716:4", "0  22fb2cd6-e7b-422b-a0-16 4 5" },
        { "P:*:0x2", "1 P 0-0-0-0-0 ffffffffffffffff 2" },
        { "P:10", "the keywords are" },
        { "P:-1", "the keywords are" },
        { "P:0x10000000000000000", "the keywords are" },
        { "P::256", "the level is" },
        { "P::loud", "the level is" },
        { "{22fb2cd6-0e7b-422b-a0c7-2fad1fd0e71g}", "write NAME" },
        { "P:1:2:stack", "write NAME" },
        { "*", "write NAME" },
    };
    for (size_t i = 0; i < SEA_COUNT(cases); i++)
        ck_assert_msg(strstr(parsed(cases[i][0]), cases[i][1]), "%s gives %s", cases[i][0], error.text);
}
END_TEST

SEA_TEST_MAIN(a_quiet_cpus_events_are_waited_for, an_event_that_comes_too_late_is_a_loss,
              no_state_is_written_across_a_loss, a_warning_of_loss_counts_though_no_counter_moved,
              a_collector_and_etw_share_rows_whoever_comes_first, a_reused_pid_goes_to_the_process_that_had_it_then,
              a_reused_tid_goes_to_the_thread_that_had_it_then, a_filter_follows_children_and_only_names_others,
              record_takes_what_its_caller_starts, a_provider_alone_gives_slices_and_instants,
              seapis_tasks_get_their_parents, a_full_inbox_holds_etw_back_and_loses_nothing,
              providers_are_read_as_people_write_them)
