/* Profiles, thread states and critical paths, against sums that are worked out the slow way. */
#include "analysis/profile/slowest.h"
#include "analysis/waits/critical_path.h"
#include "base/memory.h"
#include "storage/write/kernel_writer.h"
#include "storage/write/track.h"
#include "tests/unit/suite.h"

#include <stdio.h>
#include <unistd.h>

enum { THREADS = 3, NAMES = 5, LENGTH = 6000, MOST_DEPTH = 7 };

static struct sea_error error;
static char folder[] = "/tmp/sea-analysis-XXXXXX", path[64];
static struct sea_writer *writer;
static struct sea_kernel *kernel;
static struct {
    struct sea_track *track;
    struct sea_kernel_thread *kernel;
} threads[THREADS];
static uint32_t labels[NAMES];

/* Each thread is a process of its own, and is running on its own CPU. */
static void begin_session(void)
{
    ck_assert(mkdtemp(folder));
    snprintf(path, sizeof(path), "%s/test.seadb", folder);
    ck_assert_int_eq(sea_writer_create(path, SEA_SMALL_PAGES, &writer, &error), 0);
    sea_writer_start(writer, "test", 0);
    kernel = sea_kernel_open(writer);
    for (int i = 0; i < THREADS; i++) {
        struct sea_owner owner = { .pid = 100 + i, .tid = 100 + i };
        owner.upid = sea_writer_add_process(writer, &(struct sea_process){ .pid = owner.pid });
        owner.utid = sea_writer_add_thread(writer, &owner, 0, NULL);
        threads[i].track = sea_track_open(writer, sea_writer_add_track(writer, &owner, "thread", NULL, NULL));
        threads[i].kernel = sea_kernel_add_thread(kernel, &owner);
        sea_kernel_follow(threads[i].kernel, 0, SEA_RUNNING, (uint16_t)i);
    }
    for (int i = 0; i < NAMES; i++)
        labels[i] = sea_writer_label(writer, (char[]){ (char)('a' + i), 0 }, "test", "task", 0);
}

static struct sea_reader *end_session(int64_t ts)
{
    for (int i = 0; i < THREADS; i++)
        sea_track_close(threads[i].track, ts);
    sea_kernel_close(kernel, ts);
    sea_writer_end(writer, SEA_STOPPED_ON_REQUEST);
    sea_writer_commit(writer, ts);
    ck_assert_int_eq(sea_writer_close(writer, &error), 0);
    struct sea_reader *reader;
    ck_assert_int_eq(sea_reader_open(path, &reader, &error), 0);
    return reader;
}

static void remove_session(struct sea_reader *reader)
{
    sea_reader_close(reader);
    sea_session_remove(path, &error);
    rmdir(folder);
}

static void leave_cpu(int thread, int64_t ts, enum sea_state state)
{
    sea_kernel_switch(kernel, ts, (uint16_t)thread, &(struct sea_kernel_switch){ threads[thread].kernel, NULL, state });
}

static void take_cpu(int thread, int64_t ts)
{
    sea_kernel_switch(kernel, ts, (uint16_t)thread,
                      &(struct sea_kernel_switch){ NULL, threads[thread].kernel, SEA_RUNNABLE });
}

static void wake(int thread, int64_t ts, int waker)
{
    sea_kernel_wake(kernel, ts, (uint16_t)waker, threads[thread].kernel, threads[waker].kernel, SEA_WOKEN);
}

/* What a thread does in one nanosecond. */
static struct moment {
    uint8_t names[MOST_DEPTH], depth, state;
} moments[LENGTH][THREADS];

static void act_at_random(int thread, int64_t ts, struct moment *now)
{
    uint32_t choice = sea_random_below(8);
    if (choice < 2 && now->depth < MOST_DEPTH) {
        now->names[now->depth] = (uint8_t)sea_random_below(NAMES);
        sea_track_begin(threads[thread].track, ts, labels[now->names[now->depth++]], 0);
    } else if (choice < 4 && now->depth) {
        sea_track_end(threads[thread].track, ts, 0);
        now->depth--;
    } else if (choice == 4 && now->state == SEA_RUNNING) {
        leave_cpu(thread, ts, now->state = sea_random_below(2) ? SEA_RUNNABLE : SEA_SLEEPING);
    } else if (choice == 4 && now->state == SEA_SLEEPING) {
        wake(thread, ts, (thread + 1 + (int)sea_random_below(THREADS - 1)) % THREADS);
        now->state = SEA_RUNNABLE;
    } else if (choice == 4) {
        take_cpu(thread, ts);
        now->state = SEA_RUNNING;
    }
}

static struct sea_reader *random_session(void)
{
    begin_session();
    for (int thread = 0; thread < THREADS; thread++)
        moments[0][thread].state = SEA_RUNNING;
    for (int64_t ts = 1; ts < LENGTH; ts++) {
        for (int thread = 0; thread < THREADS; thread++) {
            moments[ts][thread] = moments[ts - 1][thread];
            act_at_random(thread, ts, &moments[ts][thread]);
        }
        if (!sea_random_below(200))
            sea_writer_commit(writer, ts);
    }
    return end_session(LENGTH);
}

static void check_node(const struct sea_node *node, struct sea_window window)
{
    int name = *node->key->name - 'a';
    int64_t total = 0, self = 0, states[SEA_DEAD] = { 0 };
    for (int64_t ts = window.from; ts < window.to; ts++) {
        for (const struct moment *moment = moments[ts]; moment < moments[ts] + THREADS; moment++) {
            bool is_open = memchr(moment->names, name, moment->depth);
            total += is_open;
            states[moment->state] += is_open;
            self += moment->depth && moment->names[moment->depth - 1] == name;
        }
    }
    ck_assert_int_eq(node->total, total);
    ck_assert_int_eq(node->self, self);
    ck_assert_int_eq(node->states.running, states[SEA_RUNNING]);
    ck_assert_int_eq(node->states.runnable, states[SEA_RUNNABLE]);
    ck_assert_int_eq(node->states.blocked, states[SEA_SLEEPING]);
}

START_TEST(totals_and_states_hold_for_any_window_across_chunks)
{
    struct sea_reader *reader = random_session();
    for (int trial = 0; trial < 60; trial++) {
        int64_t from = trial ? sea_random_below(LENGTH - 500) : 0;
        struct sea_window window = { from, trial ? from + 300 + sea_random_below(200) : LENGTH };
        struct sea_profile_request request = {
            { window }, trial % 2 ? SEA_CALLS : SEA_FLAT, SEA_BY_NAME, .splits_states = true
        };
        struct sea_profile *profile;
        ck_assert_int_eq(sea_profile_build(reader, &request, &profile, &error), 0);
        ck_assert_int_eq(arrlen(profile->nodes[0]->children), NAMES);
        SEA_EACH(node, profile->nodes[0]->children)
            check_node(*node, window);
        sea_profile_free(profile);
    }
    remove_session(reader);
}
END_TEST

START_TEST(a_critical_path_accounts_for_all_of_its_slice)
{
    struct sea_reader *reader = random_session();
    struct sea_selection all = { SEA_ALL_TIME };
    struct sea_slowest slowest;
    ck_assert_int_eq(sea_find_slowest(reader, &all, 40, &slowest, &error), 0);
    ck_assert_int_eq(arrlen(slowest.instances), 40);
    SEA_EACH(slice, slowest.instances) {
        struct sea_path found;
        ck_assert_int_eq(sea_find_critical_path(reader, &all, slice, &found, &error), 0);
        int64_t sum = 0;
        SEA_EACH(step, found.steps) {
            sum += step->time;
            ck_assert_int_eq(step->states.running + step->states.runnable + step->states.blocked, step->time);
        }
        ck_assert_int_eq(sum, slice->event.dur);
        sea_path_release(&found);
    }
    sea_slowest_release(&slowest);
    remove_session(reader);
}
END_TEST

START_TEST(a_critical_path_follows_wakeups_across_processes)
{
    begin_session();
    int64_t id = 0;
    for (int i = THREADS - 1; i >= 0; i--)
        id = sea_track_begin(threads[i].track, 10, labels[i], 0);
    leave_cpu(0, 100, SEA_SLEEPING);
    leave_cpu(1, 200, SEA_UNINTERRUPTIBLE);
    wake(1, 500, 2);
    take_cpu(1, 530);
    wake(0, 700, 1);
    take_cpu(0, 750);
    sea_track_end(threads[0].track, 1000, 0);
    struct sea_reader *reader = end_session(2000);

    struct sea_instance slice;
    struct sea_path found;
    ck_assert_int_eq(sea_find_instance(reader, id, &slice, &error), 1);
    ck_assert_int_eq(sea_find_critical_path(reader, &(struct sea_selection){ SEA_ALL_TIME }, &slice, &found, &error),
                     0);
    static const int expected[][4] = {
        { 0, 10, 90, 0 }, { 1, 100, 100, 0 }, { 2, 200, 300, 0 }, { 1, 500, 170, 30 }, { 0, 700, 250, 50 }
    };
    ck_assert_uint_eq(arrlenu(found.steps), SEA_COUNT(expected));
    for (size_t i = 0; i < SEA_COUNT(expected); i++) {
        const struct sea_path_step *step = &found.steps[i];
        ck_assert_int_eq(sea_reader_track(reader, step->track)->pid, 100 + expected[i][0]);
        ck_assert_uint_eq(step->label, labels[expected[i][0]]);
        ck_assert_int_eq(step->ts, expected[i][1]);
        ck_assert_int_eq(step->states.running, expected[i][2]);
        ck_assert_int_eq(step->states.runnable, expected[i][3]);
        ck_assert_pstr_eq(step->via, expected[i][3] ? "wakeup" : NULL);
    }
    sea_path_release(&found);
    remove_session(reader);
}
END_TEST

static int ascending(const void *left, const void *right)
{
    return (*(const int64_t *)left > *(const int64_t *)right) - (*(const int64_t *)left < *(const int64_t *)right);
}

START_TEST(percentiles_are_within_one_percent_even_when_merged)
{
    static int64_t values[2000];
    for (int trial = 0; trial < 100; trial++) {
        size_t count = 100 * (1 + sea_random_below(SEA_COUNT(values) / 100));
        struct sea_distribution parts[2] = { 0 };
        for (size_t i = 0; i < count; i++)
            sea_distribution_add(&parts[!sea_random_below(4)], values[i] = (int64_t)sea_random_bits(63));
        sea_distribution_merge(&parts[trial % 2], &parts[!(trial % 2)]);
        qsort(values, count, sizeof(*values), ascending);
        for (size_t percent = 1; percent <= 100; percent++) {
            int64_t exact = values[percent * count / 100 - 1];
            int64_t found = sea_distribution_quantile(&parts[trial % 2], (double)percent / 100);
            ck_assert_int_le(llabs(found - exact), count <= SEA_EXACT_VALUES ? 0 : exact / 100);
        }
        sea_distribution_release(&parts[0]);
        sea_distribution_release(&parts[1]);
    }
}
END_TEST

SEA_TEST_MAIN(totals_and_states_hold_for_any_window_across_chunks, a_critical_path_accounts_for_all_of_its_slice,
              a_critical_path_follows_wakeups_across_processes, percentiles_are_within_one_percent_even_when_merged)
