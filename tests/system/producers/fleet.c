/* Workloads for Parquet data sets and `seactl ship`. */
#include "scenario.h"

#include <stdatomic.h>
#include <stdbool.h>

static atomic_bool is_ending;

static void add_number(__itt_id id, const char *key, int64_t value)
{
    __itt_metadata_add(domain, id, name_of(key), __itt_metadata_s64, 1, &value);
}

static void extremes(void)
{
    __itt_counter counter = __itt_counter_create("wide", "test");
    for (int shift = 0; shift < 64; shift++) {
        begin("");
        add_number(__itt_null, "low", INT64_MIN >> shift);
        add_number(__itt_null, "high", INT64_MAX >> shift);
        __itt_metadata_add(domain, __itt_null, name_of("real"), __itt_metadata_double, 1,
                           &(double){ -0.1 * (shift + 1) });
        __itt_counter_set_value(counter, &(uint64_t){ UINT64_MAX >> shift });
        end();
    }
}

/* Rounds with a long, hardly compressible argument, within tasks that last for many of them. */
static void *work(void *nothing)
{
    uint64_t seed = (uint64_t)pthread_self();
    __itt_counter counter = __itt_counter_create("round", "test");
    begin("thread");
    add_number(__itt_null, "thread", 1);
    while (!is_ending) {
        begin("batch");
        for (uint64_t round = 0; round < 40 && !is_ending; round++) {
            char noise[4000] = { 0 };
            for (size_t i = 0; i + 1 < sizeof(noise); i++)
                noise[i] = (char)('A' + ((seed = seed * 6364136223846793005U + 1) >> 59));
            begin("round");
            __itt_metadata_str_add(domain, __itt_null, name_of("noise"), noise, 0);
            tasks("step", 5);
            __itt_marker(domain, __itt_null, name_of("tick"), __itt_scope_track);
            __itt_counter_set_value(counter, &round);
            usleep(10000);
            end();
        }
        end();
    }
    end();
    return nothing;
}

static void steady(void)
{
    pthread_t threads[] = { start_thread(work, NULL), start_thread(work, NULL) };
    checkpoint("working");
    is_ending = true;
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

static __attribute__((noinline)) void named_by_address(void)
{
    __itt_task_begin_fn(domain, __itt_null, __itt_null, (void *)named_by_address);
    end();
}

/* Says more of tasks after they have ended, in steps. */
static void afterthoughts(void)
{
    __itt_id early = __itt_id_make(NULL, 1), parent = __itt_id_make(NULL, 2), open = __itt_id_make(NULL, 3);
    __itt_id_create(domain, early);
    __itt_id_create(domain, parent);
    __itt_task_begin(domain, early, __itt_null, name_of("early"));
    add_number(__itt_null, "first", 1);
    end();
    __itt_task_begin(domain, parent, __itt_null, name_of("parent"));
    end();
    __itt_task_begin(domain, open, __itt_null, name_of("open"));
    add_number(__itt_null, "before", 2);
    named_by_address();
    checkpoint("1");
    add_number(early, "second", 3);
    add_number(__itt_null, "meanwhile", 4);
    task("2");
    checkpoint("2");
    add_number(early, "third", 5);
    __itt_relation_add(domain, parent, __itt_relation_is_continued_by, early);
    end();
    task("3");
    checkpoint("3");
}

SCENARIOS(SCENARIO(extremes), SCENARIO(steady), SCENARIO(afterthoughts))
