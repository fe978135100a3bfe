/* A ring goes on past the end of its ids, and has the symbols of its events and few others. */
#include "tests/unit/suite.h"

#include "base/memory.h"
#include "storage/policy/policy.h"
#include "storage/read/stacks.h"
#include "storage/write/recent_names.h"
#include "storage/write/samples.h"
#include "storage/write/track_private.h"

#include <unistd.h>
#include <uv.h>

enum { STEPS = 600, SAMPLES = 40, STEP_NS = 1000, KEPT_STEPS = 40 };

static struct sea_writer *writer;
static struct sea_reader *reader;

static int signal_done(sqlite3 *db, void *done)
{
    (void)db;
    uv_sem_post(*(uv_sem_t **)done);
    return SQLITE_OK;
}

static void commit(int64_t ts)
{
    uv_sem_t done;
    uv_sem_init(&done, 0);
    sea_writer_commit(writer, ts);
    sea_write_queue_call_between(sea_writer_queue(writer), signal_done, &(uv_sem_t *){ &done }, sizeof(void *));
    uv_sem_wait(&done);
    uv_sem_destroy(&done);
    ck_assert(!sea_writer_is_full(writer));
}

static uint32_t symbol_for(int64_t number)
{
    char name[32];
    snprintf(name, sizeof(name), "%lld", (long long)number);
    return sea_writer_symbol(writer, &(struct sea_symbol){ name });
}

static int64_t number_of(uint32_t symbol)
{
    return strtoll(sea_reader_symbol(reader, symbol)->name, NULL, 10);
}

static void begin_with_stack(struct sea_track *track, int64_t ts, uint32_t symbol)
{
    char name[32];
    snprintf(name, sizeof(name), "%lld", (long long)ts);
    int64_t id = sea_track_begin(track, ts, sea_writer_recent_label(writer, name, NULL, "task", 0), 0);
    struct sea_value stack = { SEA_STACK, .bits = sea_writer_recent_stack(writer, &symbol, 1) };
    sea_track_add_annotation(track, id, &(struct sea_annotation){ SEA_ANNOTATION_ARG, 1, .value = stack });
}

static struct sea_track *open_thread(void)
{
    return sea_track_open(writer, sea_writer_add_track(writer, &(struct sea_owner){ 0 }, "thread", NULL, NULL));
}

/* Each event's label and innermost symbol are called by its time. A sample's outer one is used only now and then. */
static void write_steps(void)
{
    uint32_t rare = symbol_for(-1), first = symbol_for(1);
    struct sea_track *lasting = open_thread();
    begin_with_stack(lasting, 1, first);
    sea_writer_release_symbol(writer, first);
    for (int64_t step = 1; step <= STEPS; step++) {
        struct sea_track *thread = open_thread(), *samples = sea_sample_track_open(writer, &(struct sea_owner){ 0 });
        for (int64_t ts = step * STEP_NS; ts < step * STEP_NS + SAMPLES; ts++) {
            uint32_t symbols[] = { symbol_for(ts), rare };
            begin_with_stack(thread, ts, *symbols);
            sea_track_end(thread, ts, 0);
            uint32_t stack = sea_writer_sample_stack(writer, symbols, step == 1 || step > STEPS - 2 ? 2 : 1);
            sea_track_sample(samples, &(struct sea_sample){ ts, 1, stack });
            sea_writer_release_symbol(writer, *symbols);
            if (!sea_random_below(1000))
                sea_writer_forget_sample_stacks(writer);
        }
        sea_writer_end_method(writer, sea_writer_add_method(writer, &(struct sea_jit_method){ 0 }), step * STEP_NS);
        sea_track_close(thread, (step + 1) * STEP_NS);
        sea_track_close(samples, (step + 1) * STEP_NS);
        commit((step + 1) * STEP_NS);
    }
    ck_assert(sea_writer_has_evicted(writer, (int64_t)(STEPS - KEPT_STEPS - 1) * STEP_NS));
    ck_assert(!sea_writer_has_evicted(writer, (int64_t)(STEPS - KEPT_STEPS) * STEP_NS));
    ck_assert_uint_eq(sea_map_count(&writer->symbols.held), 1);
    sea_track_close(lasting, (int64_t)(STEPS + 1) * STEP_NS);
}

static void check_event(const struct sea_batch *batch, const struct sea_event *event)
{
    if (event->type == SEA_SAMPLE) {
        struct sea_stack_node node = sea_reader_stack(reader, event->stack);
        ck_assert_int_eq(number_of(node.symbol), event->ts);
        if (event->ts / STEP_NS > STEPS - 2)
            ck_assert_int_eq(number_of(sea_reader_stack(reader, node.caller).symbol), -1);
        return;
    }
    ck_assert_int_eq(strtoll(sea_reader_label(reader, event->label)->name, NULL, 10), event->ts);
    sqlite3_stmt *row = sea_reader_select(reader, "SELECT symbol_id FROM stack WHERE id = ?",
                                          sea_batch_annotation(batch, event->first_annotation)->value.integer, 0);
    ck_assert_int_eq(sqlite3_step(row), SQLITE_ROW);
    ck_assert_int_eq(number_of((uint32_t)sqlite3_column_int64(row, 0)), event->ts);
    sqlite3_reset(row);
}

START_TEST(ids_go_round_and_symbols_leave_with_their_events)
{
    char folder[] = "/tmp/sea-ring-XXXXXX", *path = sea_asprintf("%s/ring.seadb", mkdtemp(folder));
    struct sea_error error;
    ck_assert_int_eq(sea_writer_create(path, SEA_SMALL_PAGES, &writer, &error), 0);
    /* The samples' ids lie around the middle of their range, where a reader divides them. */
    const uint32_t half = 6000;
    sea_id_pool_init(&writer->track_ids, 1, 400);
    sea_id_pool_init(&writer->label_ids, 1, 2 * half);
    sea_id_pool_init(&writer->symbol_ids, 1, 2 * half);
    sea_id_pool_init(&writer->stack_ids, 1, 2 * half);
    sea_id_pool_init(&writer->sample_stack_ids, SEA_MIDDLE_SAMPLE_STACK - half, SEA_MIDDLE_SAMPLE_STACK + half - 1);
    sea_writer_start(writer, "ring", 0);
    sea_writer_set_policy(writer, &(struct sea_storage_policy){ .ring_ns = (int64_t)KEPT_STEPS * STEP_NS }, 0);
    writer->recent.generation_bytes = writer->most_stack_bytes = 16 << 10;
    write_steps();
    ck_assert(writer->label_ids.rounds && writer->track_ids.rounds && writer->symbol_ids.rounds &&
              writer->stack_ids.rounds && writer->sample_stack_ids.rounds);
    sea_writer_end(writer, SEA_STOPPED_ON_REQUEST);
    sea_writer_commit(writer, (int64_t)(STEPS + 1) * STEP_NS);
    ck_assert_msg(sea_writer_close(writer, &error) == 0 && sea_reader_open(path, &reader, &error) == 0, "%s",
                  error.text);

    int64_t events = 0;
    struct sea_scan *scan = sea_scan_start(reader, SEA_ALL_TIME, ~0U);
    for (const struct sea_batch *batch; sea_scan_next(scan, &batch, &error) > 0; events += arrlen(batch->events))
        SEA_EACH(event, batch->events)
            check_event(batch, event);
    sea_scan_end(scan);
    ck_assert_int_eq(events, 2 * SAMPLES * (KEPT_STEPS + 1) + 1);
    ck_assert_int_lt(sea_select_int(sea_reader_db(reader), "SELECT count(*) FROM symbol"), events);
    ck_assert_int_eq(sea_select_int(sea_reader_db(reader), "SELECT count(*) FROM jit_method"), KEPT_STEPS + 1);
    ck_assert_int_gt(sea_select_int(sea_reader_db(reader), "SELECT max(first_id % (1 << 40)) FROM chunk"), 0);
    sea_reader_close(reader);
    unlink(path);
    rmdir(folder);
    free(path);
}
END_TEST

SEA_TEST_MAIN(ids_go_round_and_symbols_leave_with_their_events)
