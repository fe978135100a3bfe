/* Something of every kind, in two processes, for the tests of exports. */
#include "scenario.h"

#include <math.h>
#include <semaphore.h>
#include <sys/wait.h>

static const char *const awkward[] = {
    "say \"hi\", twice",        "two\nlines\tand a tab",   "<b>&amp;</b> ]]> {a|b}", "back\\slash\\n;semi", "=1+1",
    "caf\xc3\xa9 \xe2\x9c\x93", "'); DROP TABLE slice;--",
};
static __itt_domain *other;
static sem_t is_waiting;
static char lock;

static __itt_id id_of(uint64_t number)
{
    return __itt_id_make(NULL, number);
}

static void begin_as(uint64_t number, const char *name)
{
    __itt_task_begin(domain, id_of(number), __itt_null, name_of(name));
}

static __attribute__((noinline)) void named_by_address(void)
{
    __itt_task_begin_fn(domain, __itt_null, __itt_null, (void *)named_by_address);
    end();
}

static void add_arguments(void)
{
    __itt_metadata_add(domain, __itt_null, name_of("count"), __itt_metadata_s64, 1, &(int64_t){ -9007199254740993 });
    __itt_metadata_add(domain, __itt_null, name_of("ratio"), __itt_metadata_double, 1, &(double){ 0.1 });
    __itt_metadata_add(domain, __itt_null, name_of("shape"), __itt_metadata_u32, 3, ((uint32_t[]){ 3, 4, 5 }));
    __itt_metadata_str_add(domain, __itt_null, name_of("note"), awkward[0], 0);
}

static void count(void)
{
    __itt_counter depth = __itt_counter_create_typed("depth", "test", __itt_metadata_s64),
                  load = __itt_counter_create_typed("load|1, <x>", "other", __itt_metadata_double);
    for (int64_t i = -1; i < 3; i++) {
        __itt_counter_set_value(depth, &i);
        __itt_counter_set_value(load, &(double){ (double)i / 4 });
    }
}

static void allocate(void)
{
    static char pool[300];
    __itt_heap_function function = __itt_heap_function_create("take", "pool");
    for (size_t size = 100; size <= 200; size += 100) {
        __itt_heap_allocate_begin(function, size, 0);
        __itt_heap_allocate_end(function, &(void *){ pool + size - 100 }, size, 0);
    }
    __itt_heap_free_begin(function, pool);
    __itt_heap_free_end(function, pool);
}

static void *consume(void *unused)
{
    __itt_thread_set_name("consumer");
    begin_as(2, "consume");
    __itt_relation_add(domain, id_of(1), __itt_relation_is_continued_by, id_of(2));
    __itt_sync_prepare(&lock);
    sem_post(&is_waiting);
    while (__atomic_load_n(&lock, __ATOMIC_ACQUIRE) == 0)
        usleep(100);
    __itt_sync_acquired(&lock);
    __itt_task_end_overlapped(domain, id_of(10));
    end();
    return unused;
}

static void hand_over(void)
{
    begin_as(1, "produce");
    __itt_task_begin_overlapped(domain, id_of(10), __itt_null, name_of("request|a"));
    __itt_task_begin_overlapped(domain, id_of(11), __itt_null, name_of("request b"));
    end();
    __itt_sync_create(&lock, "mutex", "queue", 0);
    pthread_t consumer = start_thread(consume, NULL);
    sem_wait(&is_waiting);
    __itt_sync_releasing(&lock);
    __atomic_store_n(&lock, 1, __ATOMIC_RELEASE);
    pthread_join(consumer, NULL);
    __itt_task_end_overlapped(domain, id_of(11));
}

static void helper_process(void)
{
    __itt_task_begin(other, __itt_null, __itt_null, name_of("serve"));
    tasks("step", 3);
    __itt_task_end(other);
    begin("never ends");
}

static void everything(void)
{
    other = __itt_domain_create("other");
    sem_init(&is_waiting, 0, 0);
    pid_t child = fork();
    if (!child) {
        helper_process();
        return;
    }
    begin("main");
    add_arguments();
    for (size_t i = 0; i < sizeof(awkward) / sizeof(*awkward); i++)
        task(awkward[i]);
    __itt_frame_begin_v3(domain, NULL);
    __itt_task_begin(other, __itt_null, __itt_null, name_of("load"));
    task("part:1");
    task("part:2");
    begin("decode");
    allocate();
    end();
    __itt_task_end(other);
    __itt_frame_end_v3(domain, NULL);
    named_by_address();
    count();
    __itt_marker(domain, __itt_null, name_of("everywhere"), __itt_scope_global);
    __itt_marker(domain, __itt_null, name_of("in the process"), __itt_scope_track_group);
    __itt_marker(domain, __itt_null, name_of(awkward[0]), __itt_scope_track);
    hand_over();
    end();
    waitpid(child, NULL, 0);
}

static void *busy(void *unused)
{
    begin("thread");
    for (long i = 0; i < number_argument(0); i++) {
        __itt_task_begin_overlapped(domain, id_of((uint64_t)pthread_self()), __itt_null, name_of("job"));
        begin("outer");
        tasks("inner", 3);
        end();
        __itt_task_end_overlapped(domain, id_of((uint64_t)pthread_self()));
        if (i == number_argument(0) / 2)
            usleep(700 * 1000); /* so that each thread has several chunks */
    }
    end();
    return unused;
}

static void threads(void)
{
    pthread_t started[3];
    for (size_t i = 0; i < 3; i++)
        started[i] = start_thread(busy, NULL);
    for (size_t i = 0; i < 3; i++)
        pthread_join(started[i], NULL);
}

static void *on_custom_track(void)
{
    return __itt_track_create(__itt_track_group_create(name_of("GPU"), __itt_track_group_type_normal), name_of("queue"),
                              __itt_track_type_normal);
}

static void ITTAPI nanosecond_clock(__itt_clock_info *info, void *unused)
{
    (void)unused;
    *info = (__itt_clock_info){ 1000000000, 0 };
}

/* Slices that touch, are empty, come out of order or lie seconds apart, and numbers that are not finite. */
static void edges(void)
{
    static const unsigned long long times[][2] = {
        { 200, 300 }, { 100, 200 }, { 300, 300 }, { 300, 400 }, { 9000000000, 9000000001 }
    };
    __itt_clock_domain *clock = __itt_clock_domain_create(nanosecond_clock, NULL);
    __itt_set_track(on_custom_track());
    for (size_t i = 0; i < sizeof(times) / sizeof(*times); i++) {
        __itt_task_begin_ex(domain, clock, times[i][0], __itt_null, __itt_null, name_of(awkward[i]));
        __itt_task_end_ex(domain, clock, times[i][1]);
    }
    __itt_set_track(NULL);
    __itt_counter counter = __itt_counter_create_typed("odd", "test", __itt_metadata_double);
    __itt_counter_set_value(counter, &(double){ NAN });
    __itt_counter_set_value(counter, &(double){ INFINITY });
    task("bad \xff\xfe \x01 \xef\xbf\xbf");
}

SCENARIOS(SCENARIO(everything), SCENARIO(threads), SCENARIO(edges))
