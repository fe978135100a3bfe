/* Every picture of a random session is checked against the session's events, one by one. */
#include "tests/unit/suite.h"

#include "analysis/timeline/index_private.h"
#include "base/memory.h"
#include "storage/write/track.h"

#include <stdio.h>
#include <unistd.h>

enum { FIRST_THREAD = 1, SECOND_THREAD, ASYNC, COUNTER, TRACK_END };
enum { STEPS = 60000, PICTURES = 40, CELLS = 300, LABELS = 2000, AMPLE_BYTES = 64 << 20, NO_TIME = 0 };

static struct sea_reader *reader;
static struct sea_timeline_index *timeline;
static struct sea_mark *events; /* what was written, as a mark each */

static void expect(int64_t id, int64_t ts, uint32_t label, uint32_t track, uint32_t row, enum sea_mark_shape shape)
{
    arrput(events, ((struct sea_mark){ ts, ts, 1, id, 0, label, track, (uint16_t)row, shape, .last = label }));
}

static void write_events(struct sea_writer *writer, struct sea_track **threads)
{
    size_t *open[2] = { 0 }, span_events[8] = { 0 };
    struct sea_span spans[8] = { 0 };
    int64_t now = 0;
    for (int step = 0; step < STEPS; step++) {
        now += 1 + (int64_t)sea_random_bits(sea_random_below(500) ? 10 : 26);
        uint32_t which = sea_random_below(2), label = 1 + sea_random_below(LABELS), choice = sea_random_below(16);
        struct sea_track *track = threads[which];
        uint32_t depth = sea_track_depth(track), slot = sea_random_below(8);
        if (choice == 0) {
            expect(sea_track_instant(track, now, label), now, label, which + 1, depth, SEA_SHAPE_INSTANT);
        } else if (choice == 1) {
            expect(sea_track_counter(track, now, label, COUNTER, sea_int(label)), now, label, COUNTER, 0,
                   SEA_SHAPE_COUNTER);
        } else if (choice == 2 && spans[slot].id) {
            sea_writer_end_span(writer, &spans[slot], events[span_events[slot]].end_ts = now, 0);
            spans[slot].id = 0;
        } else if (choice == 2) {
            spans[slot] = (struct sea_span){ .ts = now, .label = label, .track = ASYNC };
            sea_track_begin_span(track, &spans[slot]);
            span_events[slot] = arrlenu(events);
            expect(spans[slot].id, now, label, ASYNC, 0, SEA_SHAPE_ASYNC);
        } else if (depth > 1 + choice / 3) {
            sea_track_end(track, events[arrpop(open[which])].end_ts = now, 0);
        } else {
            arrput(open[which], arrlenu(events));
            expect(sea_track_begin(track, now, label, 0), now, label, which + 1, depth, SEA_SHAPE_NESTED);
        }
        if (sea_random_below(step < STEPS / 4 ? 30 : 20000) == 0)
            sea_writer_commit(writer, now);
    }
    for (size_t slot = 0; slot < SEA_COUNT(spans); slot++)
        if (spans[slot].id)
            sea_writer_end_span(writer, &spans[slot], events[span_events[slot]].end_ts = now, 0);
    for (size_t which = 0; which < 2; which++) {
        SEA_EACH(index, open[which])
            events[*index].end_ts = now;
        sea_track_close(threads[which], now);
        arrfree(open[which]);
    }
    sea_writer_end(writer, SEA_STOPPED_ON_REQUEST);
    sea_writer_commit(writer, now);
}

static void open_random_session(size_t budget_bytes)
{
    char folder[] = "/tmp/sea-timeline-XXXXXX";
    ck_assert(mkdtemp(folder));
    char *path = sea_asprintf("%s/test.seadb", folder);
    struct sea_error error;
    struct sea_writer *writer;
    ck_assert_msg(sea_writer_create(path, SEA_SMALL_PAGES, &writer, &error) == 0, "%s", error.text);
    sea_writer_start(writer, "test", 0);
    static const char *const kinds[] = { "thread", "thread", "overlapped", "counter" };
    for (size_t i = 0; i < SEA_COUNT(kinds); i++)
        sea_writer_add_track(writer, &(struct sea_owner){ 0 }, kinds[i], kinds[i], NULL);
    write_events(writer,
                 (struct sea_track *[]){ sea_track_open(writer, FIRST_THREAD), sea_track_open(writer, SECOND_THREAD) });
    timeline = sea_timeline_new(budget_bytes);
    ck_assert_msg(sea_writer_close(writer, &error) == 0 && sea_reader_open(path, &reader, &error) == 0 &&
                      sea_timeline_update(timeline, reader, &error) == 0,
                  "%s", error.text);
    unlink(path);
    rmdir(folder);
    free(path);
}

static void close_session(void)
{
    ck_assert_ptr_null(sea_timeline_damage(timeline));
    sea_timeline_free(timeline);
    sea_reader_close(reader);
    arrfree(events);
}

static void collect(void *marks, const struct sea_mark *mark)
{
    arrput(((struct sea_mark **)marks)[mark->track], *mark);
}

static bool is_shown(const struct sea_mark *event, const struct sea_mark *marks, int shift)
{
    bool is_long = (event->end_ts - event->ts) >> shift;
    SEA_EACH(mark, marks) {
        if (mark->ts > event->ts || mark->end_ts < event->end_ts || mark->shape != event->shape ||
            (mark->row != event->row && event->shape != SEA_SHAPE_ASYNC))
            continue;
        if (is_long ? mark->id == event->id && mark->count == 1 && mark->label == event->label &&
                          mark->ts == event->ts && mark->end_ts == event->end_ts
                    : event->shape != SEA_SHAPE_COUNTER || (mark->low <= event->last && event->last <= mark->high))
            return true;
    }
    return false;
}

static void check_marks(const struct sea_mark *marks, int shift)
{
    ck_assert_uint_le(arrlenu(marks), 4 * CELLS * 16);
    SEA_EACH(mark, marks) {
        if (mark->count > 1 && (mark->end_ts - mark->ts) >> shift >= 4)
            ck_abort_msg("a merged mark hides a gap");
        for (const struct sea_mark *other = marks; mark->shape == SEA_SHAPE_ASYNC && other < mark; other++) {
            int64_t overlap = SEA_MIN(mark->end_ts, other->end_ts) - SEA_MAX(mark->ts, other->ts);
            bool are_long = mark->longest >> shift && other->longest >> shift;
            if (other->row == mark->row && overlap > (are_long ? 0 : INT64_C(4) << shift))
                ck_abort_msg("one slice hides another");
        }
    }
}

/* Returns how many events its marks stand for. */
static uint64_t check_picture(struct sea_window window)
{
    struct sea_mark *marks[TRACK_END] = { 0 };
    uint32_t *tracks = NULL;
    for (uint32_t track = FIRST_THREAD; track < TRACK_END; track++)
        arrput(tracks, track);
    int shift = (int)sea_scale_of(0, (window.to - window.from) / CELLS);
    struct sea_picture picture = { window, shift, tracks, collect, marks };
    for (int calls = 0; !sea_timeline_draw(timeline, &picture, NO_TIME); calls++) {
        ck_assert_int_lt(calls, 1000);
        for (size_t track = 0; track < TRACK_END; track++)
            arrfree(marks[track]);
    }

    const struct sea_mark *last_sample = NULL;
    SEA_EACH(event, events) {
        if (event->ts <= window.to && event->end_ts >= window.from && !is_shown(event, marks[event->track], shift))
            ck_abort_msg("the event at %lld is not shown", (long long)event->ts);
        if (event->track == COUNTER && event->ts < window.from)
            last_sample = event;
    }
    ck_assert(!last_sample || is_shown(last_sample, marks[COUNTER], shift));
    uint64_t count = 0;
    for (size_t track = 0; track < TRACK_END; track++) {
        check_marks(marks[track], shift);
        SEA_EACH(mark, marks[track])
            count += mark->count;
        arrfree(marks[track]);
    }
    arrfree(tracks);
    return count;
}

static void check_pictures(void)
{
    for (int i = 0; i < PICTURES; i++) {
        int64_t from = events[sea_random() % stbds_header(events)->length].ts - (int64_t)sea_random_bits(20);
        check_picture((struct sea_window){ from, from + (int64_t)sea_random_bits(30) });
    }
    ck_assert_uint_eq(check_picture(sea_timeline_extent(timeline)), arrlenu(events));
}

START_TEST(no_event_is_missing_from_any_picture_and_long_ones_are_exact)
{
    open_random_session(AMPLE_BYTES);
    check_pictures();
    close_session();
}
END_TEST

START_TEST(pictures_are_as_good_from_summaries_made_ahead)
{
    open_random_session(AMPLE_BYTES);
    while (sea_timeline_prepare(timeline, NO_TIME) < 1)
        continue;
    check_pictures();
    close_session();
}
END_TEST

START_TEST(pictures_are_as_good_when_the_summaries_do_not_fit)
{
    open_random_session(2000);
    check_pictures();
    close_session();
}
END_TEST

static size_t bytes_of_summaries(void)
{
    size_t bytes = 0;
    SEA_EACH_BLOCK(block, timeline)
    for (size_t i = 0; i < SEA_LEVEL_COUNT; i++)
        bytes += block->levels[i].size;
    return bytes;
}

START_TEST(summaries_keep_to_their_budget)
{
    open_random_session(AMPLE_BYTES);
    check_pictures();
    size_t budget = bytes_of_summaries() / 4;
    timeline->budget_bytes = budget;
    for (int i = 0; i < PICTURES; i++) {
        int64_t from = events[sea_random() % stbds_header(events)->length].ts;
        check_picture((struct sea_window){ from, from + (int64_t)sea_random_bits(20) });
        ck_assert_uint_le(bytes_of_summaries(), budget);
    }
    close_session();
}
END_TEST

static void count_events(void *counts, const struct sea_mark *mark)
{
    ((uint64_t *)counts)[mark->shape] += mark->count;
}

START_TEST(a_picture_without_time_to_read_says_what_is_not_read_yet)
{
    open_random_session(AMPLE_BYTES);
    uint32_t *tracks = NULL;
    arrput(tracks, FIRST_THREAD);
    struct sea_window all = sea_timeline_extent(timeline);
    uint64_t unread = UINT64_MAX;
    for (bool is_exact = false; !is_exact;) {
        uint64_t counts[SEA_SHAPE_COUNT] = { 0 };
        struct sea_picture picture = { all, (int)sea_scale_of(0, (all.to - all.from) / CELLS), tracks, count_events,
                                       counts };
        is_exact = sea_timeline_draw(timeline, &picture, NO_TIME);
        ck_assert(unread != UINT64_MAX || counts[SEA_SHAPE_UNREAD]);
        ck_assert(counts[SEA_SHAPE_UNREAD] <= (is_exact ? 0 : unread));
        unread = counts[SEA_SHAPE_UNREAD];
    }
    arrfree(tracks);
    close_session();
}
END_TEST

START_TEST(a_search_visits_each_match_once_in_order_either_way)
{
    open_random_session(AMPLE_BYTES);
    for (uint32_t label = 1; label <= 4; label++) {
        bool is_backward = label % 2;
        struct sea_timeline_position place = { is_backward ? INT64_MAX : INT64_MIN };
        for (size_t i = 0, count = arrlenu(events); i <= count; i++) {
            const struct sea_mark *event = i == count ? NULL : &events[is_backward ? count - 1 - i : i];
            if (event && (event->label != label || event->track == COUNTER))
                continue;
            struct sea_timeline_search search = { place, is_backward, .window = SEA_ALL_TIME };
            arrput(search.names.labels, label);
            while (sea_timeline_search_step(timeline, &search, NO_TIME) < 1)
                continue;
            place = search.found;
            ck_assert_int_eq(place.id, event ? event->id : 0);
            sea_timeline_search_release(&search);
        }
    }
    close_session();
}
END_TEST

SEA_TEST_MAIN(no_event_is_missing_from_any_picture_and_long_ones_are_exact,
              pictures_are_as_good_from_summaries_made_ahead, pictures_are_as_good_when_the_summaries_do_not_fit,
              summaries_keep_to_their_budget, a_picture_without_time_to_read_says_what_is_not_read_yet,
              a_search_visits_each_match_once_in_order_either_way)
