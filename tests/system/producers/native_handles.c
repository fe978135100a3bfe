/* The calls of seatrace.h that adapters use, and counters and locks. */
#include <pthread.h>
#include <sched.h>
#include <seatrace.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), exit(1)))

enum { RANGE = 7, MESSAGE = 99, ADDITIONS = 20000 };
static uint64_t shared;
static atomic_int turn;

static void take_turn(int mine)
{
    while (turn != mine)
        sched_yield();
}

static void add_many(void)
{
    for (int i = 0; i < ADDITIONS; i++)
        CHECK(sea_counter_add("items", sea_of_int(1)) == SEA_OK);
}

static void *work(void *unused)
{
    sea_handle task = sea_handle_of_source("tool", "task", SEA_REGION_RUNTIME, "tasks.c", 12);
    CHECK(sea_set_thread_name("helper") == SEA_OK && sea_begin_worker(task, shared) == SEA_OK);
    CHECK(sea_depends_on(shared) == SEA_OK && sea_receive(MESSAGE) == SEA_OK);
    CHECK(sea_range_end(sea_handle_of_name("tool", NULL), RANGE) == SEA_OK);
    CHECK(sea_lock_note(SEA_LOCK_WAITING, &turn, "turn") == SEA_OK);
    turn = 1;
    take_turn(2);
    CHECK(sea_lock_note(SEA_LOCK_ACQUIRED, &turn, "turn") == SEA_OK && sea_end(task) == SEA_OK);
    add_many();
    return unused;
}

int main(void)
{
    sea_handle self = sea_handle_of_code("tool", NULL, SEA_REGION_TASK, (const void *)main);
    sea_handle wait = sea_handle_of_code("tool", "barrier", SEA_REGION_WAIT, (const void *)work);
    const sea_argument arguments[] = { { sea_handle_of_name(NULL, "peer"), sea_of_int(3) },
                                       { sea_handle_of_name(NULL, "why"), sea_of_string("late") } };
    sea_begin(self);
    shared = sea_region_share();
    CHECK(sea_range_begin(sea_handle_of_name("tool", "range"), RANGE, arguments, 2) == SEA_OK);
    CHECK(sea_send(sea_handle_of_name("tool", "halo"), MESSAGE, 64, (int32_t[]){ 0 }, 1) == SEA_OK);
    CHECK(sea_instant(sea_handle_of_name("tool", "moment"), arguments, 1) == SEA_OK);
    sea_begin(wait);
    CHECK(sea_arguments(arguments, 2) == SEA_OK && sea_end(wait) == SEA_OK);
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    take_turn(1);
    CHECK(sea_lock_note(SEA_LOCK_RELEASING, &turn, "turn") == SEA_OK);
    turn = 2;
    add_many();
    pthread_join(thread, NULL);
    CHECK(sea_counter_set("load", sea_of_double(0.5)) == SEA_OK && sea_counter_add("load", sea_of_double(1)) == SEA_OK);
    CHECK(sea_muted(sea_handle_of_source("tool", "tiny", SEA_REGION_TASK, "tiny.c", 1)) == SEA_OK);

    sea_begin(0);
    CHECK(sea_end(0) == SEA_ERROR_NULL && sea_instant(0, NULL, 0) == SEA_ERROR_NULL);
    CHECK(!sea_handle_of_source("tool", "x", (sea_region_kind)6, NULL, 0));
    CHECK(sea_counter_set("text", sea_of_string("no")) == SEA_ERROR_TYPE);
    CHECK(sea_end(self) == SEA_OK && sea_arguments(arguments, 1) == SEA_ERROR_UNBALANCED);
    return printf("%d\n", sea_is_recording()) < 0;
}
