/* Whatever is written to a track is read back, wherever the chunks happen to be cut. */
#include "tests/unit/suite.h"

#include "base/memory.h"
#include "storage/format/schema.h"
#include "storage/read/reader.h"
#include "storage/write/track.h"

#include <stdio.h>
#include <unistd.h>
#include <uv.h>

enum { STEPS = 40000, TEXT_BYTES = 40 };

static const char text[TEXT_BYTES] = "any bytes: \0\1\377 \" \\";

struct expected {
    struct sea_event event;
    uint64_t annotation_count, note_sum;
};

struct model {
    struct sea_writer *writer;
    struct sea_reader *live;
    struct sea_track *track;
    struct expected *events;
    size_t *open;
    struct sea_span *spans;
    int64_t first_id, now;
};

static uint64_t digest(const struct sea_annotation *annotation)
{
    if (annotation->type == SEA_ANNOTATION_FLOW)
        return annotation->label + 3 * (uint64_t)annotation->from.id + 5 * (uint64_t)annotation->from.ts +
               7 * (uint64_t)annotation->to.ts;
    if (annotation->value.type == SEA_TEXT)
        return annotation->label + 3 * annotation->value.bytes +
               (memcmp(annotation->value.text, text, annotation->value.bytes) != 0);
    return annotation->label + 3 * annotation->value.type + 5 * annotation->value.bits + 7 * annotation->element;
}

static void add_annotation(struct model *model)
{
    size_t count = arrlenu(model->events), index = count - 1 - sea_random_bits(16) % count;
    struct sea_annotation annotation = { SEA_ANNOTATION_ARG, (uint32_t)sea_random_bits(20),
                                         .element = sea_random_below(3),
                                         .value = { SEA_INT + sea_random_below(3), .bits = sea_random_bits(64) } };
    if (sea_random_below(4) == 0)
        annotation.value = (struct sea_value){ SEA_TEXT, sea_random_below(TEXT_BYTES), .text = text };
    else if (sea_random_below(4) == 0)
        annotation =
            (struct sea_annotation){ SEA_ANNOTATION_FLOW, 1, .from = { model->first_id, model->events[0].event.ts },
                                     .to = { model->first_id + (int64_t)index, model->events[index].event.ts } };
    sea_writer_add_annotation(model->writer, model->first_id + (int64_t)index, &annotation);
    model->events[index].annotation_count++;
    model->events[index].note_sum += digest(&annotation);
}

static void add_event(struct model *model)
{
    struct sea_event event = { .ts = model->now, .label = 1 + (uint32_t)sea_random_bits(24), .type = SEA_SLICE };
    int64_t elsewhen = model->now - (int64_t)sea_random_bits(36);
    uint32_t choice = sea_random_below(6);
    if (choice == 0) {
        event.type = SEA_INSTANT;
        sea_track_instant(model->track, event.ts = elsewhen, event.label);
    } else if (choice == 1) {
        event.type = SEA_COUNTER;
        event.bits = sea_random_bits(64);
        sea_track_counter(model->track, event.ts, event.label, 2,
                          (struct sea_value){ SEA_INT + sea_random_below(3), .bits = event.bits });
    } else if (choice == 2) {
        struct sea_span span = { .ts = event.ts = elsewhen, .label = event.label, .track = 2 };
        sea_track_begin_span(model->track, &span);
        arrput(model->spans, span);
    } else {
        event.depth = (uint32_t)arrlenu(model->open);
        event.parent_id = event.depth ? model->first_id + (int64_t)arrlast(model->open) : 0;
        event.incomplete = sea_random_below(9) == 0 ? SEA_NO_BEGIN : 0;
        sea_track_begin(model->track, event.ts, event.label, event.incomplete);
        arrput(model->open, arrlenu(model->events));
    }
    arrput(model->events, (struct expected){ event });
}

static void end_slice(struct model *model, bool is_span)
{
    uint8_t incomplete = sea_random_below(9) == 0 ? SEA_NO_END : 0;
    struct sea_event *event;
    if (is_span) {
        size_t index = sea_random_below((uint32_t)arrlenu(model->spans));
        event = &model->events[model->spans[index].id - model->first_id].event;
        sea_writer_end_span(model->writer, &model->spans[index], model->now, incomplete);
        arrdelswap(model->spans, index);
    } else {
        event = &model->events[arrpop(model->open)].event;
        sea_track_end(model->track, model->now, incomplete);
    }
    event->dur = model->now - event->ts;
    event->incomplete |= incomplete;
}

static void compare(const struct sea_batch *batch, const struct sea_event *event, const struct expected *expected)
{
    const struct sea_event *wanted = &expected->event;
    uint64_t count = 0, sum = 0;
    for (const struct sea_annotation *annotation = sea_batch_annotation(batch, event->first_annotation); annotation;
         annotation = sea_batch_annotation(batch, annotation->next), count++)
        sum += digest(annotation);
    if (event->type != wanted->type || event->ts != wanted->ts || event->label != wanted->label ||
        event->bits != wanted->bits || event->incomplete != wanted->incomplete || count != expected->annotation_count ||
        sum != expected->note_sum ||
        (event->type == SEA_SLICE && (event->depth != wanted->depth || event->parent_id != wanted->parent_id)))
        ck_abort_msg("event %td of a chunk differs", event - batch->events);
}

static void check_window(struct sea_reader *reader, const struct model *model, struct sea_window window)
{
    struct sea_error error;
    size_t wanted = 0, found = 0;
    SEA_EACH(each, model->events)
        wanted += sea_window_holds(window, &each->event);
    struct sea_scan *scan = sea_scan_start(reader, window, ~0U);
    for (const struct sea_batch *batch; sea_scan_next(scan, &batch, &error) > 0;) {
        SEA_EACH(event, batch->events) {
            compare(batch, event, &model->events[batch->first_id - model->first_id + (event - batch->events)]);
            found += sea_window_holds(window, event);
        }
    }
    sea_scan_end(scan);
    ck_assert_uint_eq(found, wanted);
}

static int signal_done(sqlite3 *db, void *done)
{
    (void)db;
    uv_sem_post(*(uv_sem_t **)done);
    return SQLITE_OK;
}

static void set_open(struct model *model, size_t index, bool is_open)
{
    struct sea_event *event = &model->events[index].event;
    event->dur = is_open ? model->now - event->ts : 0;
    event->incomplete = is_open ? event->incomplete | SEA_NO_END : event->incomplete & SEA_NO_BEGIN;
}

/* A reader sees all so far, with the open slices clipped to the commit. */
static void check_live(struct model *model)
{
    for (int is_open = 1; is_open >= 0; is_open--) {
        SEA_EACH(index, model->open)
            set_open(model, *index, is_open);
        SEA_EACH(span, model->spans)
            set_open(model, (size_t)(span->id - model->first_id), is_open);
        if (is_open) {
            check_window(model->live, model, SEA_ALL_TIME);
            check_window(model->live, model, (struct sea_window){ model->now - 1000, model->now });
        }
    }
}

static void commit_with_tail(struct model *model, const char *path)
{
    sea_writer_commit_with_tail(model->writer, model->now);
    if (sea_random_below(30))
        return;
    uv_sem_t done;
    uv_sem_init(&done, 0);
    sea_write_queue_call_between(sea_writer_queue(model->writer), signal_done, &(uv_sem_t *){ &done }, sizeof(void *));
    uv_sem_wait(&done);
    uv_sem_destroy(&done);
    if (!model->live)
        ck_assert_int_eq(sea_reader_open_as(path, true, &model->live, &(struct sea_error){ 0 }), 0);
    sea_reader_refresh(model->live);
    check_live(model);
}

static void write_session(struct model *model, const char *path)
{
    struct sea_error error;
    ck_assert_int_eq(sea_writer_create(path, SEA_SMALL_PAGES, &model->writer, &error), 0);
    sea_writer_start(model->writer, "random", 0);
    model->track = sea_track_open(model->writer,
                                  sea_writer_add_track(model->writer, &(struct sea_owner){ 0 }, "thread", "t", NULL));
    model->first_id = sea_first_id_of(sea_track_id(model->track));
    add_event(model);
    for (int step = 0; step < STEPS || arrlen(model->open) || arrlen(model->spans); step++) {
        uint32_t choice = sea_random_below(1000);
        model->now += (int64_t)sea_random_bits(24);
        if (choice < 1)
            sea_writer_commit(model->writer, model->now);
        else if (choice < 30)
            commit_with_tail(model, path);
        else if (choice < 200)
            add_annotation(model);
        else if (choice < 650 && step < STEPS)
            add_event(model);
        else if (choice < 900 ? arrlen(model->open) : arrlen(model->spans))
            end_slice(model, choice >= 900);
    }
    sea_reader_close(model->live);
    sea_track_close(model->track, model->now);
    sea_writer_end(model->writer, "done");
    sea_writer_commit(model->writer, model->now);
    ck_assert_int_eq(sea_writer_close(model->writer, &error), 0);
}

START_TEST(random_events_are_read_back_whole_and_by_window)
{
    char folder[] = "/tmp/sea-file-XXXXXX", *path = sea_asprintf("%s/random.seadb", mkdtemp(folder));
    struct model model = { 0 };
    write_session(&model, path);
    struct sea_reader *reader;
    ck_assert_int_eq(sea_reader_open(path, &reader, &(struct sea_error){ 0 }), 0);
    check_window(reader, &model, SEA_ALL_TIME);
    for (int round = 0; round < 20; round++) {
        int64_t from = (int64_t)(sea_random() % (uint64_t)model.now);
        check_window(reader, &model, (struct sea_window){ from, from + (int64_t)sea_random_bits(32) });
    }
    sea_reader_close(reader);
    unlink(path);
    rmdir(folder);
    free(path);
    arrfree(model.events);
    arrfree(model.open);
    arrfree(model.spans);
}
END_TEST

/* Together they pass the limit on open chunks, long before any one is large. */
START_TEST(many_busy_tracks_still_get_chunks_of_many_events)
{
    enum { TRACKS = 400, ROUNDS = 100, ANNOTATION_BYTES = 1024 };
    static const char zeros[ANNOTATION_BYTES];
    char folder[] = "/tmp/sea-file-XXXXXX", *path = sea_asprintf("%s/many.seadb", mkdtemp(folder));
    struct sea_error error;
    struct sea_writer *writer;
    struct sea_track *tracks[TRACKS];
    ck_assert_int_eq(sea_writer_create(path, SEA_SMALL_PAGES, &writer, &error), 0);
    sea_writer_start(writer, "many", 0);
    for (int i = 0; i < TRACKS; i++)
        tracks[i] = sea_track_open(writer, sea_writer_add_track(writer, &(struct sea_owner){ 0 }, "thread", "", NULL));
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < TRACKS; i++)
            sea_track_add_annotation(
                tracks[i], sea_track_instant(tracks[i], round, 1),
                &(struct sea_annotation){ SEA_ANNOTATION_ARG, 1,
                                          .value = { SEA_TEXT, ANNOTATION_BYTES, .text = zeros } });
        sea_writer_trim(writer);
    }
    for (int i = 0; i < TRACKS; i++)
        sea_track_close(tracks[i], ROUNDS);
    sea_writer_end(writer, "done");
    sea_writer_commit(writer, ROUNDS);
    ck_assert_int_eq(sea_writer_close(writer, &error), 0);

    struct sea_reader *reader;
    ck_assert_int_eq(sea_reader_open(path, &reader, &error), 0);
    ck_assert_int_eq(sea_select_int(sea_reader_db(reader), "SELECT sum(events) FROM chunk"), (int64_t)TRACKS * ROUNDS);
    ck_assert_int_gt(sea_select_int(sea_reader_db(reader), "SELECT min(events) FROM chunk"), 10);
    sea_reader_close(reader);
    unlink(path);
    rmdir(folder);
    free(path);
}
END_TEST

SEA_TEST_MAIN(random_events_are_read_back_whole_and_by_window, many_busy_tracks_still_get_chunks_of_many_events)
