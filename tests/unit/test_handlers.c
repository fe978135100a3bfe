/* The ingest's handlers, given calls directly, with no ring, socket or session. SQL reads back what they wrote. */
#include "tests/unit/suite.h"

#include "daemon/producers/ingest/context/deferred.h"
#include "daemon/producers/ingest/context/labels.h"
#include "daemon/producers/ingest/handlers/attributes.h"
#include "daemon/producers/ingest/handlers/definitions.h"
#include "daemon/producers/ingest/handlers/handlers.h"
#include "daemon/producers/ingest/handlers/heap.h"
#include "daemon/producers/ingest/split.h"
#include "storage/sql/tables.h"

#include <stdio.h>
#include <unistd.h>

enum { END_TS = 1000, THREADS = 2 };

static char path[64];
static Sea__Ctl__Start options = SEA__CTL__START__INIT;
static struct sea_sink sink = { .filter = { .options = &options, .groups = UINT32_MAX } };
static struct sea_producer_state producer = { .peer.process = { .pid = 7, .name = "program" } };
static struct sea_ingest_ctx ctx = { .sink = &sink, .producer = &producer };
static struct sea_traced_thread threads[THREADS];
static uint64_t outer, inner; /* labels */

static uint32_t define(enum sea_definition_kind kind, const void *data, size_t bytes)
{
    struct sea_definition definition = { kind, 0, (uint32_t)bytes };
    uint8_t *out = (uint8_t *)sea_region_definitions(&producer.region) + producer.region.control->definition_bytes;
    memcpy(out, &definition, sizeof(definition));
    memcpy(out + sizeof(definition), data, bytes);
    producer.region.control->definition_bytes += sea_definition_size(definition.bytes);
    ck_assert_int_eq(sea_definitions_update(&producer.definitions, &producer.region, SIZE_MAX), 0);
    sea_ingest_take_definitions(&ctx);
    return sea_definition_count(&producer.definitions);
}

static uint32_t string(const char *text)
{
    return define(SEA_DEFINE_STRING, text, strlen(text));
}

static void start(void)
{
    snprintf(path, sizeof(path), "handlers-%d.sea", (int)getpid());
    ck_assert_int_eq(sea_writer_create(path, SEA_SMALL_PAGES, &sink.writer, &(struct sea_error){ 0 }), 0);
    sea_writer_start(sink.writer, "handlers", 0);
    producer.region.layout = sea_layout_for(SEA_MIN_BLOCKS);
    producer.region.control = memset(aligned_alloc(64, producer.region.layout.size), 0, producer.region.layout.size);
    ctx.writer = sink.writer;
    ctx.owner = (struct sea_owner){ .upid = sea_writer_add_process(ctx.writer, &producer.peer.process), .pid = 7 };
    sea_handlers_open(&ctx);
    for (int i = 0; i < THREADS; i++) {
        struct sea_owner *owner = &threads[i].owner;
        *owner = ctx.owner;
        owner->tid = i + 1;
        owner->utid = sea_writer_add_thread(ctx.writer, owner, owner->tid, "thread");
        threads[i].slice_stack.track =
            sea_track_open(ctx.writer, sea_ingest_add_track(&ctx, owner, "thread", "thread", NULL));
    }
    string("stands for the names past the limit");
    outer = sea_label(0, string("outer"));
    inner = sea_label(0, string("inner"));
}

static void give(int thread, int64_t ts, struct sea_record record)
{
    ctx.ledger.stored++;
    sea_handlers_dispatch(&ctx, &(struct sea_call){ record, ts, ts, &threads[thread], &threads[thread].slice_stack });
}

#define GIVE(thread, ts, record_kind, ...) \
    give(thread, ts, (struct sea_record){ SEA_RECORD_##record_kind, __VA_ARGS__ })
#define ID(number) .fields = SEA_FIELD_ID, .id = { number }

static struct sea_reader *reader;

static void finish(void)
{
    struct sea_error error = { 0 };
    sea_deferred_run(&ctx, INT64_MAX);
    for (int i = 0; i < THREADS; i++) {
        sea_heap_end_thread(&ctx, &threads[i]);
        sea_attributes_release(&threads[i]);
        sea_track_close(threads[i].slice_stack.track, END_TS);
    }
    sea_handlers_close(&ctx, END_TS, NULL);
    sea_writer_end(sink.writer, "done");
    sea_writer_commit(sink.writer, END_TS);
    ck_assert_int_eq(sea_writer_close(sink.writer, &error), 0);
    ck_assert_int_eq(sea_reader_open(path, &reader, &error), 0);
    ck_assert_int_eq(sea_sql_add_tables(reader, &error), 0);
    unlink(path);
}

static int print_row(void *text, int count, char **values, char **names)
{
    (void)names;
    for (int i = 0; i < count; i++)
        sqlite3_str_appendf(text, "%s%c", values[i] ? values[i] : "-", i + 1 < count ? ' ' : ';');
    return 0;
}

/* Each row ends with a semicolon, and a null is a dash. */
static void expect(const char *sql, const char *rows)
{
    sqlite3_str *text = sqlite3_str_new(NULL);
    ck_assert_int_eq(sqlite3_exec(sea_reader_db(reader), sql, print_row, text, NULL), SQLITE_OK);
    ck_assert_str_eq(sqlite3_str_length(text) ? sqlite3_str_value(text) : "", rows);
    sqlite3_free(sqlite3_str_finish(text));
}

#define SLICES "SELECT name, ts, dur FROM slice ORDER BY ts"
#define SLICE_ARGS "SELECT name, key, value FROM arg JOIN slice ON id = event_id ORDER BY ts, key"
#define DIAGNOSTICS "SELECT what, count FROM diagnostic"

START_TEST(tasks_nest_and_an_extra_end_is_counted)
{
    start();
    GIVE(0, 10, TASK_BEGIN, .label = outer);
    GIVE(0, 20, TASK_BEGIN, .label = inner);
    GIVE(0, 25, ARG, SEA_ARG_VARIANT(SEA_WIRE_INT, SEA_SCOPE_TASK), .label = outer, .value = 5);
    for (int ts = 30; ts <= 50; ts += 10)
        GIVE(0, ts, TASK_END);
    finish();
    expect("SELECT name, ts, dur, depth FROM slice ORDER BY ts", "outer 10 30 0;inner 20 10 1;");
    expect(SLICE_ARGS, "inner outer 5;");
    expect(DIAGNOSTICS, "unmatched_end 1;");
    ck_assert(ctx.ledger.stored == 5 && ctx.ledger.filtered == 1);
}
END_TEST

START_TEST(a_span_ends_though_its_end_is_read_first)
{
    start();
    GIVE(1, 30, SPAN_END, ID(1));
    sea_deferred_run(&ctx, 5);
    GIVE(0, 10, SPAN_BEGIN, ID(1), .label = outer);
    finish();
    expect(SLICES, "outer 10 20;");
    expect(DIAGNOSTICS, "");
}
END_TEST

START_TEST(closing_ends_what_is_still_open)
{
    start();
    uint32_t track = define(SEA_DEFINE_TRACK, &(struct sea_track_definition){ .name = string("queue") },
                            sizeof(struct sea_track_definition));
    GIVE(0, 10, SPAN_BEGIN, .label = outer);
    GIVE(0, 20, TASK_BEGIN, .label = inner, .track = track);
    GIVE(0, 30, ID_CREATE, ID(9));
    GIVE(0, 40, SPAN_BEGIN, SEA_SPAN_GLOBAL_MARK, .label = inner);
    finish();
    expect("SELECT name, ts, dur, incomplete IS NOT NULL FROM slice ORDER BY ts",
           "outer 10 990 1;inner 20 980 1;object 30 970 1;");
    expect("SELECT name, ts FROM instant", "inner 40;");
}
END_TEST

START_TEST(a_relation_waits_for_the_event_that_bears_its_id)
{
    start();
    GIVE(0, 10, TASK_BEGIN, .label = outer);
    GIVE(0, 11, RELATION, 1, SEA_FIELD_OTHER, .other = { 2 });
    GIVE(0, 12, RELATION, 1, SEA_FIELD_OTHER, .other = { 3 });
    GIVE(1, 20, TASK_BEGIN, ID(2), .label = inner);
    finish();
    expect("SELECT a.name, flow.kind, b.name FROM flow JOIN slice a ON a.id = from_id JOIN slice b ON b.id = to_id",
           "outer dependent_on inner;");
    expect(DIAGNOSTICS, "unknown_id 1;");
}
END_TEST

START_TEST(a_block_may_be_freed_by_another_thread)
{
    start();
    GIVE(1, 30, HEAP, SEA_HEAP_FREE, .id = { 4096 });
    GIVE(1, 40, HEAP, SEA_HEAP_FREE, .id = { 4096 });
    GIVE(0, 10, TASK_BEGIN, .label = outer);
    GIVE(0, 20, HEAP, SEA_HEAP_ALLOCATE, .id = { 4096, 100 });
    finish();
    expect("SELECT ts, bytes, tid FROM heap ORDER BY ts", "20 100 1;30 -100 2;");
    expect("SELECT value FROM counter ORDER BY ts", "100;0;");
    expect(SLICE_ARGS, "outer allocated_bytes 100;");
    expect(DIAGNOSTICS, "unknown_block 1;");
}
END_TEST

START_TEST(a_wait_is_joined_to_the_release_that_ended_it)
{
    start();
    GIVE(0, 10, SYNC_OBJECT, SEA_SYNC_PREPARE, .label = outer, .value = 64);
    GIVE(0, 30, SYNC_OBJECT, SEA_SYNC_ACQUIRED, .label = outer, .value = 64);
    GIVE(1, 20, SYNC_OBJECT, SEA_SYNC_RELEASING, .label = outer, .value = 64);
    finish();
    expect(SLICES, "outer 10 20;");
    expect(SLICE_ARGS, "outer object 64;");
    expect("SELECT flow.kind, ts, tid FROM flow JOIN instant ON id = from_id", "release 20 2;");
}
END_TEST

START_TEST(a_limit_counts_the_tasks_that_it_skips)
{
    start();
    GIVE(0, 10, TASK_BEGIN, .label = outer);
    GIVE(0, 10, LIMIT, .value = UINT64_C(1) << 32 | UINT32_MAX);
    for (int ts = 20; ts < 50; ts += 10) {
        GIVE(0, ts, TASK_BEGIN, .label = inner);
        GIVE(0, ts + 5, TASK_END);
    }
    GIVE(0, 60, TASK_END);
    finish();
    expect(SLICES, "outer 10 50;inner 20 5;");
    expect(SLICE_ARGS, "outer skipped 2;");
    ck_assert_uint_eq(ctx.ledger.filtered, 4);
}
END_TEST

START_TEST(only_the_outermost_task_gets_an_attribute)
{
    start();
    sea_attributes_take(
        &ctx, &threads[0],
        &(struct sea_record){ .fields = SEA_FIELD_VALUE, .label = sea_label(0, string("step")), .value = 3 });
    GIVE(0, 10, TASK_BEGIN, .label = outer);
    GIVE(0, 20, TASK_BEGIN, .label = inner);
    finish();
    expect(SLICE_ARGS, "outer step 3;");
}
END_TEST

START_TEST(a_message_may_be_read_after_its_processing)
{
    start();
    GIVE(1, 20, TASK_BEGIN, .label = inner);
    GIVE(1, 21, MESSAGE, SEA_MESSAGE_PROCESS, .value = 8);
    GIVE(0, 10, MESSAGE, SEA_MESSAGE_SEND, .label = outer, .value = 8);
    finish();
    expect("SELECT a.name, flow.kind, b.name FROM flow JOIN instant a ON a.id = from_id JOIN slice b ON b.id = to_id",
           "outer message inner;");
    ck_assert_uint_eq(sea_map_count(&sink.messages.recent), 0);
}
END_TEST

/* One end of each of so many messages, and then the other end, the last first. */
static void give_backlog(uint64_t count, bool receives_first)
{
    GIVE(1, 10, TASK_BEGIN, .label = inner);
    for (uint64_t i = 0; i < 2 * count; i++) {
        uint64_t id = i < count ? i + 1 : 2 * count - i;
        if ((i < count) == receives_first)
            GIVE(1, 20, MESSAGE, SEA_MESSAGE_PROCESS, .value = id);
        else
            GIVE(0, 20, MESSAGE, SEA_MESSAGE_SEND, .label = outer, .value = id);
    }
}

static void check_backlog(bool receives_first)
{
    start();
    producer.spare_bytes = 1 << 30;
    producer.peer.process.rank = -1;
    give_backlog(136000, receives_first);
    ck_assert_uint_gt(sink.messages.old.next, 0);
    ck_assert_uint_eq(sea_map_count(&sink.messages.recent), 0);
    finish();
    expect("SELECT count(*), (SELECT count(*) FROM diagnostic) FROM flow", "136000 0;");
}

START_TEST(a_long_backlog_of_sends_keeps_its_flows)
{
    check_backlog(false);
}
END_TEST

START_TEST(a_long_backlog_of_receives_keeps_its_flows)
{
    check_backlog(true);
}
END_TEST

START_TEST(messages_past_the_room_for_them_are_counted)
{
    start();
    producer.peer.process.rank = -1;
    give_backlog(136000, false);
    finish();
    expect("SELECT count < 136000 - 131072, count + (SELECT count(*) FROM flow) FROM diagnostic", "1 136000;");
}
END_TEST

START_TEST(an_address_names_the_method_that_was_there_at_the_time)
{
    start();
    struct sea_method_definition method = { .method = 1, .address = 4096, .size = 64, .name = string("compiled") };
    const struct sea_code_definition code = { .address = 4100 };
    define(SEA_DEFINE_METHOD, &method, sizeof(method));
    uint32_t before = define(SEA_DEFINE_CODE, &code, sizeof(code));
    method.step = SEA_METHOD_UNLOAD;
    define(SEA_DEFINE_METHOD, &method, sizeof(method));
    uint32_t after = define(SEA_DEFINE_CODE, &code, sizeof(code));
    GIVE(0, 10, TASK_BEGIN, .label = sea_label(0, before));
    GIVE(0, 20, TASK_BEGIN, .label = sea_label(0, after));
    finish();
    expect("SELECT name FROM slice ORDER BY ts", "compiled;0x1004;");
}
END_TEST

START_TEST(the_size_grows_with_live_blocks_and_falls_with_frees)
{
    enum { BLOCKS = 500 };
    start();
    size_t bytes[2];
    for (uint32_t step = SEA_HEAP_ALLOCATE; step <= SEA_HEAP_FREE; step++) {
        for (uint64_t address = 1; address <= BLOCKS; address++)
            GIVE(0, 10, HEAP, step, .id = { address, 8 });
        sea_deferred_run(&ctx, INT64_MAX);
        bytes[step] = sea_handlers_bytes(&ctx);
    }
    ck_assert_uint_eq(bytes[SEA_HEAP_ALLOCATE] - bytes[SEA_HEAP_FREE], (size_t)BLOCKS * SEA_BYTES_PER_ENTRY);
    finish();
}
END_TEST

START_TEST(a_marker_has_its_name_once_a_delayed_definition_has_come)
{
    static struct sea_ring_batch batch = { .count = 2, .long_starts = { 1 } };
    static struct sea_split split;
    start();
    uint64_t late = sea_label(0, sea_label_name(inner) + 1);
    sea_record_encode(batch.words, &(struct sea_record){ SEA_RECORD_MARKER, SEA_SCOPE_THREAD, .label = late }, 0);
    producer.region.control->definitions_delayed = 1;
    sea_split(&split, &ctx, &batch, batch.words, batch.words + batch.count, SEA_SPLIT_OUTSIDE_TASK);
    ck_assert_uint_eq(string("late"), sea_label_name(late));
    sea_split(&split, &ctx, &batch, batch.words, batch.words + batch.count, SEA_SPLIT_OUTSIDE_TASK);
    ck_assert_uint_eq(*split.first, sea_other_record(SEA_OP_INSTANT, sea_ingest_label(&ctx, late, SEA_KIND_THREAD), 0));
    finish();
}
END_TEST

SEA_TEST_MAIN(tasks_nest_and_an_extra_end_is_counted, a_span_ends_though_its_end_is_read_first,
              closing_ends_what_is_still_open, a_relation_waits_for_the_event_that_bears_its_id,
              a_block_may_be_freed_by_another_thread, a_wait_is_joined_to_the_release_that_ended_it,
              a_limit_counts_the_tasks_that_it_skips, only_the_outermost_task_gets_an_attribute,
              a_message_may_be_read_after_its_processing, a_long_backlog_of_sends_keeps_its_flows,
              a_long_backlog_of_receives_keeps_its_flows, messages_past_the_room_for_them_are_counted,
              an_address_names_the_method_that_was_there_at_the_time,
              the_size_grows_with_live_blocks_and_falls_with_frees,
              a_marker_has_its_name_once_a_delayed_definition_has_come)
