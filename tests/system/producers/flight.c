/* Workloads for rings, triggers, folding and aggregation. */
#include "scenario.h"

#include <signal.h>

static void spin(int64_t ns)
{
    for (int64_t until = now_ns() + ns; now_ns() < until;)
        continue;
}

static void add_number(const char *key, int64_t value)
{
    __itt_metadata_add(domain, __itt_null, name_of(key), __itt_metadata_s64, 1, &value);
}

static void marker(const char *name)
{
    __itt_marker(domain, __itt_null, name_of(name), __itt_scope_track);
}

static uint64_t seed = 1;

static uint64_t below(uint64_t limit)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (seed >> 33) % limit;
}

/* Hardly compressible, so that a round fills about 4 KiB of a ring on any machine. */
static void add_noise(void)
{
    char text[5000] = { 0 };
    for (size_t i = 0; i + 1 < sizeof(text); i++)
        text[i] = (char)('!' + below(90));
    __itt_metadata_str_add(domain, __itt_null, name_of("noise"), text, 0);
}

/* Within "main" and a region: as many rounds as the argument says, each of two arguments and 1000 tasks. */
static void rounds(void)
{
    __itt_id region = __itt_id_make(&region, 1);
    begin("main");
    add_number("answer", 42);
    __itt_region_begin(domain, region, __itt_null, name_of("run"));
    for (long round = 0; round < number_argument(0); round++) {
        begin("round");
        add_number("number", round);
        add_noise();
        tasks("step", 1000);
        end();
    }
    checkpoint("done");
    task("later");
    __itt_region_end(domain, region);
    end();
}

/* Runs the task that each line of its input names. */
static void on_request(void)
{
    for (char line[100]; puts("ready"), fflush(stdout), fgets(line, sizeof(line), stdin);) {
        line[strcspn(line, "\n")] = '\0';
        task(line);
    }
}

/* As many tasks as the argument says, of which the middle one takes over a second. */
static void one_slow(void)
{
    long half = number_argument(0) / 2;
    tasks("decode", half);
    marker("before");
    begin("decode");
    add_number("planted", 1);
    task("inside");
    usleep(1050000);
    end();
    marker("after");
    tasks("decode", half - 1);
}

static void signals(void)
{
    __itt_counter queue = __itt_counter_create("queue", "test");
    __itt_counter load = __itt_counter_create_typed("load", "test", __itt_metadata_double);
    __itt_counter balance = __itt_counter_create_typed("balance", "test", __itt_metadata_s64);
    __itt_id frame = __itt_id_make(&frame, 1);
    for (uint64_t i = 0; i <= 100; i++) {
        __itt_region_begin(domain, frame, __itt_null, name_of(i == 70 ? "stutter" : "smooth"));
        __itt_counter_set_value(queue, &i);
        __itt_counter_set_value(load, &(double){ (double)i / 100 });
        __itt_counter_set_value(balance, &(int64_t){ 50 - (int64_t)i });
        marker(i == 30 ? "timeout" : "tick");
        task(i == 40 ? "push<int>::retry" : "push");
        __itt_region_end(domain, frame);
    }
}

/* By the signal that the argument gives, or else by _exit(). */
static void dies(void)
{
    begin("doomed");
    tasks("step", 1000);
    checkpoint("alive");
    marker("last words");
    signal((int)number_argument(0), SIG_DFL);
    raise((int)number_argument(0));
    _exit(3);
}

static void ITTAPI nanoseconds(__itt_clock_info *info, void *data)
{
    (void)data;
    *info = (__itt_clock_info){ .clock_freq = 1000000000 };
}

static void timed(const char *name, uint64_t ts)
{
    static __itt_clock_domain *clock;
    if (!clock)
        clock = __itt_clock_domain_create(nanoseconds, NULL);
    if (name)
        __itt_task_begin_ex(domain, clock, ts, __itt_null, __itt_null, name_of(name));
    else
        __itt_task_end_ex(domain, clock, ts);
}

/* With times of its own: 10 requests of 1 ms, each with one long child and many small ones. */
static void known(void)
{
    for (uint64_t ts = 0; ts < 20000000; ts += 2000000) {
        timed("request", ts);
        timed("long", ts + 1000);
        timed("small", ts + 2000);
        add_number("size", 1);
        timed("tiny", ts + 2100);
        timed(NULL, ts + 2200);
        timed(NULL, ts + 3000);
        add_number("size", 2);
        timed(NULL, ts + 501000);
        for (uint64_t i = 0; i < 20; i++) {
            timed("small", ts + 600000 + i * 2000);
            __itt_metadata_str_add(domain, __itt_null, name_of("note"), "text", 0);
            timed(NULL, ts + 601000 + i * 2000);
        }
        timed(NULL, ts + 1000000);
        timed("idle", ts + 1500000);
        timed(NULL, ts + 1500500);
    }
}

/* Short tasks that others refer to, or that hold a marker or a long array. */
static void entangled(void)
{
    __itt_id sender = __itt_id_make(&sender, 1), receiver = __itt_id_make(&sender, 2);
    int64_t values[300] = { 0 };
    begin("outer");
    __itt_task_begin(domain, sender, __itt_null, name_of("send"));
    tasks("step", 10);
    end();
    end();
    __itt_task_begin(domain, receiver, sender, name_of("receive"));
    end();
    begin("marked");
    marker("tick");
    end();
    begin("laden");
    __itt_metadata_add(domain, __itt_null, name_of("values"), __itt_metadata_s64, 300, values);
    end();
}

static void grow(int depth)
{
    static const char *const names[] = { "a", "b", "c" };
    begin(names[below(3)]);
    spin((int64_t)below(2000));
    for (uint64_t children = depth < 6 ? below(4) : 0; children; children--)
        grow(depth + 1);
    end();
}

static void *grow_forest(void *nothing)
{
    for (long i = 0; i < number_argument(0); i++)
        grow(0);
    return nothing;
}

/* Random trees, recursion included, on two threads. The last task never ends. */
static void forest(void)
{
    run_in_thread(grow_forest, NULL);
    __itt_frame_begin_v3(domain, NULL);
    grow_forest(NULL);
    __itt_frame_end_v3(domain, NULL);
    begin("unfinished");
}

/* Until its input ends: "heavy" for 3 ms, within itself, and then ten times "light". */
static void *work_for_ever(void *nothing)
{
    for (;;) {
        begin("heavy\033[2J");
        begin("heavy\033[2J");
        usleep(3000);
        end();
        end();
        tasks("light", 10);
    }
    return nothing;
}

static void busy(void)
{
    start_thread(work_for_ever, NULL);
    checkpoint("working");
}

SCENARIOS(SCENARIO(rounds), SCENARIO(on_request), SCENARIO(one_slow), SCENARIO(signals), SCENARIO(dies),
          SCENARIO(known), SCENARIO(entangled), SCENARIO(forest), SCENARIO(busy))
