/* Sessions to look at. */
#include "scenario.h"

#include <math.h>
#include <sys/wait.h>

enum { WORKERS = 3, FRAMES = 14, TILES = 9 };

static void spin(int64_t ns)
{
    for (int64_t until = now_ns() + ns; now_ns() < until;)
        continue;
}

static void work(const char *name, int64_t ns)
{
    begin(name);
    spin(ns);
    end();
}

static void add_number(const char *key, uint64_t value)
{
    __itt_metadata_add(domain, __itt_null, name_of(key), __itt_metadata_u64, 1, &value);
}

static void add_text(const char *key, const char *text)
{
    __itt_metadata_str_add(domain, __itt_null, name_of(key), text, 0);
}

static __itt_id id_of(long frame, long tile)
{
    return __itt_id_make(NULL, 1 + frame * 100 + tile);
}

static pthread_barrier_t barrier;

static void *render_tiles(void *argument)
{
    long worker = (long)argument;
    unsigned seed = (unsigned)worker;
    char name[16];
    snprintf(name, sizeof(name), "worker %ld", worker);
    __itt_thread_set_name(name);
    for (long frame = 0; frame < FRAMES; frame++) {
        pthread_barrier_wait(&barrier);
        for (long tile = worker; tile < TILES; tile += WORKERS) {
            __itt_task_begin(domain, id_of(frame, tile + 1), tile < WORKERS ? id_of(frame, 0) : __itt_null,
                             name_of("render tile"));
            add_number("tile", (uint64_t)tile);
            begin("rasterise");
            for (int triangles = 40 + rand_r(&seed) % 100; triangles; triangles--)
                work(triangles % 8 ? "triangle" : "clip", 2000);
            end();
            begin("shade");
            work("sample textures", 100000 + rand_r(&seed) % 200000);
            work("light", 150000 + rand_r(&seed) % 100000);
            end();
            end();
        }
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

/* A small renderer, with some of everything. */
static void renderer(void)
{
    __itt_counter queued = __itt_counter_create("queued bytes", "test");
    pthread_t workers[WORKERS];
    __itt_thread_set_name("main");
    pthread_barrier_init(&barrier, NULL, WORKERS + 1);
    for (long i = 0; i < WORKERS; i++)
        workers[i] = start_thread(render_tiles, (void *)i);
    for (long frame = 0; frame < FRAMES; frame++) {
        __itt_frame_begin_v3(domain, NULL);
        __itt_task_begin_overlapped(domain, id_of(frame, 50), __itt_null, name_of("load asset"));
        begin("update");
        work("input", 200000);
        begin("physics");
        for (int step = 0; step < 12; step++) {
            uint64_t bytes = (uint64_t)(5000 + 4000 * sin((double)(frame * 12 + step) / 9));
            __itt_counter_set_value(queued, &bytes);
            work("collide", 60000 + step * 5000);
        }
        end();
        end();
        __itt_task_begin(domain, id_of(frame, 0), __itt_null, name_of("draw"));
        add_number("frame", (uint64_t)frame);
        add_text("scene", "harbour at dusk");
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        end();
        if (frame >= 2)
            __itt_task_end_overlapped(domain, id_of(frame - 2, 50));
        work("present", 500000);
        __itt_marker(domain, __itt_null, name_of("vsync"), __itt_scope_task);
        __itt_frame_end_v3(domain, NULL);
        usleep(400);
    }
    for (long frame = FRAMES - 2; frame < FRAMES; frame++)
        __itt_task_end_overlapped(domain, id_of(frame, 50));
    for (long i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
}

static void *be_lonely(void *unused)
{
    __itt_thread_set_name("lonely");
    task("blink");
    return unused;
}

/* Three needles among that many tasks, all inside one, and a thread with a single short task. */
static void haystack(void)
{
    __itt_thread_set_name("busy");
    begin("whole run");
    for (uint64_t i = 0; i < 3; i++) {
        tasks("hay", number_argument(0) / 4);
        begin("Needle");
        add_number("number", i);
        add_number("largest", UINT64_MAX);
        add_text("colour", "deep blue");
        spin(20000);
        end();
        if (i == 1)
            run_in_thread(be_lonely, NULL);
    }
    tasks("hay", number_argument(0) / 4);
    end();
}

/* Its argument is the name of everything. */
static void named(void)
{
    const char *name = scenario_arguments[0];
    __itt_thread_set_name(name);
    begin(name);
    add_text(name, name);
    spin(1000000);
    end();
}

static void *do_one_task(void *number)
{
    char name[24];
    snprintf(name, sizeof(name), "thread %ld", (long)number);
    __itt_thread_set_name(name);
    task(name);
    return NULL;
}

static void crowd(void)
{
    for (long i = 0; i < number_argument(0); i++)
        run_in_thread(do_one_task, (void *)i);
}

static void stages(void)
{
    begin("all stages");
    task("first stage");
    checkpoint("first");
    run_in_thread(be_lonely, NULL);
    task("second stage");
    checkpoint("second");
    end();
}

static void set_and_wait(__itt_counter counter, double value)
{
    __itt_counter_set_value(counter, &value);
    work("wait", 5000000);
}

/* A child's counter, which is not finite twice, and then time in which the child is no more. */
static void short_lived_counter(void)
{
    if (fork()) {
        wait(NULL);
        work("afterwards", 20000000);
        return;
    }
    __itt_counter counter = __itt_counter_create_typed("level", "test", __itt_metadata_double);
    const double values[] = { 10, NAN, 20, INFINITY, 30 };
    for (size_t i = 0; i < sizeof(values) / sizeof(*values); i++)
        set_and_wait(counter, values[i]);
}

/* A counter that is 1, then 2 in a burst of which the test has most dropped, and some time later 3. */
static void lossy_counter(void)
{
    __itt_counter counter = __itt_counter_create_typed("level", "test", __itt_metadata_double);
    set_and_wait(counter, 1);
    checkpoint("set");
    for (int i = 0; i < 10000; i++)
        __itt_counter_set_value(counter, &(double){ 2 });
    usleep(100000);
    checkpoint("flooded");
    set_and_wait(counter, 3);
}

SCENARIOS(SCENARIO(short_lived_counter), SCENARIO(lossy_counter), SCENARIO(renderer), SCENARIO(haystack),
          SCENARIO(named), SCENARIO(crowd), SCENARIO(stages))
