/* Workloads for reports. Most give each event its time, so that every duration is known to the nanosecond. */
#include "scenario.h"

#include <sys/wait.h>

enum { US = 1000 };

static int64_t origin, latest;

static unsigned long long at(int64_t ns)
{
    origin = origin ? origin : now_ns();
    latest = ns > latest ? ns : latest;
    return (uint64_t)origin + (uint64_t)ns;
}

/* So that the session covers the times that were given. */
static void catch_up(void)
{
    while (now_ns() <= origin + latest)
        usleep(1000);
}

static __itt_id id_of(unsigned long long number)
{
    return (__itt_id){ number, 0, 0 };
}

static void begin_at(int64_t ns, const char *name, unsigned long long id)
{
    __itt_task_begin_ex(domain, NULL, at(ns), id_of(id), __itt_null, name_of(name));
}

static void end_at(int64_t ns)
{
    __itt_task_end_ex(domain, NULL, at(ns));
}

static void task_at(int64_t ns, int64_t dur, const char *name)
{
    begin_at(ns, name, 0);
    end_at(ns + dur);
}

static void tag(const char *key, const char *value)
{
    __itt_metadata_str_add(domain, __itt_null, name_of(key), value, strlen(value));
}

/* Request i, from 1, takes 100 + i us: 10 parsing, 50 in a walk that recurses twice, and the rest its own. */
static void *serve(void *count)
{
    char name[32];
    snprintf(name, sizeof(name), "server-%ld", (long)count);
    __itt_thread_set_name(name);
    int64_t t = 0;
    for (long i = 1; i <= (long)count; t += (100 + i++) * US) {
        begin_at(t, "request", 0);
        tag("user", i % 4 ? "ann" : "bob");
        task_at(t, 10 * US, "parse");
        begin_at(t + 20 * US, "walk", 0);
        begin_at(t + 30 * US, "walk", 0);
        task_at(t + 32 * US, 5 * US, "parse");
        task_at(t + 40 * US, 10 * US, "walk");
        end_at(t + 60 * US);
        end_at(t + 70 * US);
        end_at(t + (100 + i) * US);
    }
    return NULL;
}

/* A thread for each argument, with that many requests. */
static void requests(void)
{
    for (int i = 0; scenario_arguments[i]; i++)
        run_in_thread(serve, (void *)number_argument(i));
    catch_up();
}

/* Arguments: a seed, and by how many percent `decode` is slower. Each duration varies by up to 10%. */
static void jitter(void)
{
    srand48(number_argument(0));
    int64_t t = 0;
    for (int i = 0; i < 2000; i++, t += 30 * US) {
        task_at(t, (int64_t)(100.0 * (double)(100 + number_argument(1)) * (0.9 + 0.2 * drand48())), "decode");
        task_at(t + 15 * US, (int64_t)(10 * US * (0.9 + 0.2 * drand48())), "encode");
    }
    task_at(t, number_argument(0) * US, "once");
    task_at(t + 100 * US, US, number_argument(1) ? "new" : "old");
    catch_up();
}

/* Real time: `step` spins for that many microseconds. */
static void spin(void)
{
    for (int i = 0; i < 400; i++) {
        begin("step");
        for (int64_t until = now_ns() + number_argument(0) * US; now_ns() < until;)
            continue;
        end();
    }
}

static void *look_up(void *unused)
{
    __itt_thread_set_name("database");
    begin_at(150 * US, "lookup", 2);
    task_at(200 * US, 300 * US, "disk");
    end_at(600 * US);
    return unused;
}

static void *prefetch(void *unused)
{
    __itt_thread_set_name("cache");
    begin_at(160 * US, "prefetch", 3);
    end_at(300 * US);
    return unused;
}

static void *render(void *unused)
{
    __itt_thread_set_name("renderer");
    begin_at(650 * US, "render", 4);
    end_at(900 * US);
    return unused;
}

/* The request waits for `render`, which follows `lookup`, which outlasts `prefetch`. */
static void pipeline(void)
{
    __itt_thread_set_name("front");
    begin_at(0, "request", 1);
    task_at(0, 100 * US, "parse");
    end_at(1000 * US);
    task_at(2000 * US, 100 * US, "request");
    run_in_thread(look_up, NULL);
    run_in_thread(prefetch, NULL);
    run_in_thread(render, NULL);
    __itt_relation_add(domain, id_of(1), __itt_relation_is_parent_of, id_of(2));
    __itt_relation_add(domain, id_of(3), __itt_relation_is_child_of, id_of(1));
    __itt_relation_add(domain, id_of(4), __itt_relation_is_continuation_of, id_of(2));
    __itt_relation_add(domain, id_of(1), __itt_relation_is_dependent_on, id_of(4));
    catch_up();
}

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t turn;

static void *refresh(void *unused)
{
    __itt_thread_set_name("janitor");
    begin("refresh");
    pthread_mutex_lock(&cache_lock);
    __itt_sync_acquired(&cache_lock);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    begin("rebuild index");
    usleep(50000);
    end();
    __itt_sync_releasing(&cache_lock);
    pthread_mutex_unlock(&cache_lock);
    end();
    return unused;
}

/* Real time: of 200 requests, one waits for a lock that another thread holds while it rebuilds an index. */
static void contention(void)
{
    __itt_thread_set_name("server");
    __itt_sync_create(&cache_lock, "mutex", "cache", 0);
    pthread_barrier_init(&turn, NULL, 2);
    pthread_t janitor = 0;
    for (int i = 0; i < 200; i++) {
        if (i == 120) {
            janitor = start_thread(refresh, NULL);
            pthread_barrier_wait(&turn);
        }
        begin("request");
        __itt_metadata_add(domain, __itt_null, name_of("number"), __itt_metadata_s32, 1, &i);
        __itt_sync_prepare(&cache_lock);
        if (i == 120)
            pthread_barrier_wait(&turn);
        pthread_mutex_lock(&cache_lock);
        __itt_sync_acquired(&cache_lock);
        task("lookup");
        __itt_sync_releasing(&cache_lock);
        pthread_mutex_unlock(&cache_lock);
        end();
    }
    pthread_join(janitor, NULL);
}

/* Real time: this process asks another through a pipe, and nothing but the kernel knows of the link. */
static void questions(void)
{
    int question[2], answer[2];
    char byte = 0;
    CHECK(pipe(question) == 0 && pipe(answer) == 0);
    pid_t child = fork();
    for (int i = 0; i < 5; i++) {
        if (child) {
            begin("ask");
            CHECK(write(question[1], &byte, 1) == 1 && read(answer[0], &byte, 1) == 1);
            end();
        } else {
            CHECK(read(question[0], &byte, 1) == 1);
            begin("answer");
            usleep(20000);
            end();
            CHECK(write(answer[1], &byte, 1) == 1);
        }
    }
    CHECK(!child || waitpid(child, NULL, 0) == child);
}

static __itt_heap_function pool;

static void allocate(uintptr_t address, size_t bytes)
{
    void *block = (void *)address;
    __itt_heap_allocate_begin(pool, bytes, 0);
    __itt_heap_allocate_end(pool, &block, bytes, 0);
}

static void *release(void *block)
{
    __itt_heap_free_begin(pool, block);
    __itt_heap_free_end(pool, block);
    return NULL;
}

/* `load` uses one address three times, and other threads free it twice. `scratch` frees all that it takes. */
static void memory(void)
{
    pool = __itt_heap_function_create("take", "pool");
    begin("load");
    for (size_t bytes = 100; bytes <= 300; bytes += 100) {
        allocate(0x1000, bytes);
        if (bytes < 300)
            run_in_thread(release, (void *)0x1000);
    }
    end();
    begin("scratch");
    for (int i = 0; i < 20000; i++) {
        allocate(0x2000, 8);
        release((void *)0x2000);
    }
    end();
}

/* 100 frames of 100 us, but that the 40th takes 500 and the 70th 300, for a collection. */
static void frames(void)
{
    int64_t t = 0;
    for (int i = 1; i <= 100; i++) {
        int64_t extra = i == 40 ? 400 * US : i == 70 ? 200 * US : 0;
        task_at(t, 90 * US, "draw");
        if (extra)
            task_at(t + 90 * US, extra, "collect");
        __itt_frame_submit_v3(domain, NULL, at(t), at(t + 100 * US + extra));
        t += 100 * US + extra;
    }
    catch_up();
}

/* A task for each argument. */
static void named(void)
{
    for (int i = 0; scenario_arguments[i]; i++)
        task(scenario_arguments[i]);
}

static void unfinished(void)
{
    task_at(0, 10 * US, "job");
    catch_up();
    begin("job");
    tasks("part", 5);
    checkpoint("open");
}

static void *many_of(void *name)
{
    tasks(name, 40000);
    return NULL;
}

static void two_crowds(void)
{
    run_in_thread(many_of, "first");
    run_in_thread(many_of, "second");
}

static void flood(void)
{
    task("before");
    checkpoint("ready");
    tasks("flood", 200000);
    checkpoint("done");
    task("after");
}

SCENARIOS(SCENARIO(requests), SCENARIO(jitter), SCENARIO(spin), SCENARIO(pipeline), SCENARIO(contention),
          SCENARIO(questions), SCENARIO(memory), SCENARIO(frames), SCENARIO(named), SCENARIO(unfinished),
          SCENARIO(two_crowds), SCENARIO(flood))
