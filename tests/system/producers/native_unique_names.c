/* Programs that make up names without end, through ITT and seatrace.h. The first argument says how many. */
#include "scenario.h"

#include <seatrace.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { DEFINED_NAMES = 1 << 18, FORKS = 21 }; /* no more names than that get a definition */

static const char *numbered(const char *format, long number)
{
    static char text[80];
    snprintf(text, sizeof(text), format, number, number);
    return text;
}

static const char *operator_name(long number)
{
    return numbered("aten::addmm, seq = %ld, op_id = %ld", number);
}

static long resident_bytes(void)
{
    long pages = 0, shared = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%*d %ld %ld", &pages, &shared) == 2);
    fclose(file);
    return (pages - shared) * getpagesize();
}

static void by_itt(long number)
{
    task(operator_name(number));
}

static void by_text(long number)
{
    sea_region_begin(operator_name(number));
    sea_region_end(operator_name(number));
}

static void by_handle(long number)
{
    sea_handle handle = sea_handle_for_now("tool", operator_name(number), SEA_REGION_PHASE);
    sea_begin(handle);
    sea_end(handle);
}

/* Prints the private bytes that each name of the second half has cost. */
static void run_tasks(void (*run)(long number))
{
    long count = number_argument(0), before = 0;
    begin("main");
    for (long i = 0; i < count; i++) {
        if (i == count / 2)
            before = resident_bytes();
        run(i);
    }
    printf("%ld\n", (resident_bytes() - before) / (count - count / 2));
    task("last");
    end();
}

static void itt(void)
{
    run_tasks(by_itt);
}

static void regions(void)
{
    run_tasks(by_text);
}

static void handles(void)
{
    run_tasks(by_handle);
}

/* As many slices as itt(), with names of the same length that come round again after the second argument. */
static void recurring(void)
{
    begin("main");
    for (long i = 0; i < number_argument(0); i++)
        by_itt(100000 + i % number_argument(1));
    end();
}

/* Prints the median time from a fork until the child has recorded a task and ended, in nanoseconds. */
static void forks(void)
{
    for (long i = 0; i < number_argument(0); i++)
        by_itt(i);
    sleep(number_argument(1)); /* for the daemon to catch up */
    int64_t times[FORKS];
    for (int i = 0; i < FORKS; i++) {
        int64_t began = now_ns();
        if (fork() == 0) {
            by_itt(1);
            by_itt(number_argument(0) - 1);
            _exit(0);
        }
        wait(NULL);
        int place = i;
        for (int64_t ns = times[i] = now_ns() - began; place && times[place - 1] > ns; times[--place] = ns)
            times[place] = times[place - 1];
    }
    printf("%lld\n", (long long)times[FORKS / 2]);
}

static void use_up_definitions(void)
{
    for (long i = 0; i < DEFINED_NAMES; i++)
        sea_handle_of_name(NULL, numbered("%ld", i));
}

static void every_itt_call(void)
{
    static int lock;
    __itt_id id = __itt_id_make(&lock, 1);
    begin("itt task");
    __itt_metadata_add(domain, __itt_null, name_of("itt key"), __itt_metadata_s64, 1, &(int64_t){ 1 });
    __itt_marker(domain, __itt_null, name_of("itt marker"), __itt_scope_track);
    __itt_task_begin_overlapped(domain, id, __itt_null, name_of("itt overlapped"));
    __itt_metadata_str_add(domain, id, name_of("itt key by id"), "text", 0);
    __itt_task_end_overlapped(domain, id);
    __itt_event_start(__itt_event_create("itt event", 0));
    __itt_event_end(__itt_event_create("itt event", 0));
    __itt_sync_create(&lock, "mutex", "itt lock", 0);
    __itt_sync_prepare(&lock);
    __itt_sync_acquired(&lock);
    __itt_counter_inc_v3(domain, name_of("itt counter"));
    end();
    __itt_thread_set_name("itt thread");
}

static void every_native_call(void)
{
    static int lock;
    char snapshot[256];
    sea_variant open;
    CHECK(sea_region_begin_as(SEA_REGION_PHASE, "phase") == SEA_OK && sea_iteration_begin("loop", 7) == SEA_OK);
    CHECK(sea_region_arg("key", sea_of_int(2)) == SEA_OK && sea_mark("mark") == SEA_OK);
    for (long i = 0; i < 1000; i++)
        sea_handle_for_now(NULL, operator_name(i), SEA_REGION_TASK);
    CHECK(sea_snapshot_pull(snapshot, sizeof(snapshot)) <= sizeof(snapshot));
    CHECK(sea_snapshot_find(snapshot, sizeof(snapshot), "region", &open) == SEA_OK && !strcmp(open.as.string, "loop"));
    CHECK(sea_region_end("other") == SEA_ERROR_UNBALANCED && sea_region_end("loop") == SEA_OK);
    CHECK(sea_region_end("phase") == SEA_OK && sea_counter_add("counter", sea_of_int(3)) == SEA_OK);
    CHECK(sea_snapshot_push("snapshot", &(sea_pair){ "extra", sea_of_int(4) }, 1) == SEA_OK);
    CHECK(sea_message_send("send", 9, 1, NULL, 0) == SEA_OK && sea_message_begin("message", 9) == SEA_OK);
    CHECK(sea_region_end("message") == SEA_OK && sea_lock_note(SEA_LOCK_RELEASING, &lock, "lock") == SEA_OK);
    sea_handle lasting = sea_handle_of_source("tool", "handle", SEA_REGION_WAIT, NULL, 0);
    sea_begin(lasting);
    CHECK(sea_arguments(&(sea_argument){ sea_handle_of_name(NULL, "handle key"), sea_of_int(5) }, 1) == SEA_OK);
    CHECK(sea_end(lasting) == SEA_OK);
    CHECK(sea_range_begin(sea_handle_for_now("tool", "range", SEA_REGION_TASK), 1, NULL, 0) == SEA_OK);
    CHECK(sea_range_end(lasting, 1) == SEA_OK);
}

/* As an adapter does when a range that lies beneath them ends. */
static void begin_again(void)
{
    const sea_handle outer = sea_handle_for_now("tool", "outer again", SEA_REGION_TASK),
                     inner = sea_handle_for_now("tool", "inner again", SEA_REGION_TASK);
    for (int round = 0; round < 2; round++) {
        sea_begin(outer);
        sea_begin(inner);
        for (long i = 0; i < 1000; i++)
            sea_handle_for_now(NULL, operator_name(i), SEA_REGION_TASK);
        CHECK(sea_end(inner) == SEA_OK && sea_end(outer) == SEA_OK);
    }
}

/* With any argument but 0, every name is spelled. */
static void every_call(void)
{
    if (number_argument(0))
        use_up_definitions();
    every_itt_call();
    every_native_call();
    begin_again();
}

/* Is in two tasks with spelled names at each checkpoint, and has an event only after the first. */
static void open_tasks(void)
{
    use_up_definitions();
    task("ended");
    begin("outer");
    sea_region_begin("inner");
    checkpoint("open");
    task("step");
    checkpoint("stepped");
}

/* Names of 8,000 bytes, until there is no address space for more. Prints how many calls found none. */
static void no_memory(void)
{
    static char name[8001];
    long pages = 0, refused = 0;
    task("first");
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%ld", &pages) == 1);
    rlim_t limit = (rlim_t)pages * (rlim_t)getpagesize() + (32 << 20);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){ limit, limit }) == 0);
    memset(name, 'x', sizeof(name) - 1);
    for (long i = 0; refused < number_argument(0); i++) {
        name[snprintf(name, sizeof(name), "%08ld", i)] = ' ';
        if (strcmp(name_of(name)->strA, name) != 0) {
            task(name);
            refused++;
        }
    }
}

/* One task stays open with an early and a late argument, whose keys are not used again. */
static void keys(void)
{
    sea_region_begin("main");
    sea_region_arg("early", sea_of_int(1));
    for (long i = 0; i < number_argument(0); i++) {
        sea_region_begin("step");
        sea_region_arg(numbered("a key with the number %ld", i), sea_of_int(i));
        sea_region_end("step");
        if (i == 100) {
            checkpoint("begun");
            sea_region_arg("late", sea_of_int(2));
        }
    }
    task("last");
    sea_region_end("main");
}

static void counters(void)
{
    sea_counter_set("rare", sea_of_int(1));
    for (long i = 0; i < number_argument(0); i++) {
        sea_counter_set(numbered("a counter with the number %ld", i), sea_of_int(i));
        if (i % 100 == 0)
            sea_counter_set("steady", sea_of_int(i));
    }
    sea_counter_set("rare", sea_of_int(2));
    task("last");
}

/* Counters of every type, from both interfaces, that come too late for a definition. */
static void late_counters(void)
{
    use_up_definitions();
    for (long i = 0; i < number_argument(0); i++) {
        CHECK(sea_counter_add(numbered("a counter with the number %ld", i), sea_of_int(-i)) == SEA_OK);
        if (i >= 5000 && i % 1000 == 0)
            sea_counter_add("steady", sea_of_double(0.5));
    }
    sea_counter_add("steady", sea_of_uint(UINT64_MAX / 2));
    __itt_counter typed = __itt_counter_create_typed("typed", "late", __itt_metadata_double);
    __itt_counter_set_value(typed, &(double){ 1.5 });
    __itt_counter_inc(typed);
    __itt_bind_context_metadata_to_counter(typed, 1, &(__itt_context_metadata){ __itt_context_units, "ms" });
    __itt_counter_inc_v3(domain, name_of("by handle"));
    __itt_counter_inc_v3(domain, name_of("by handle"));
}

SCENARIOS(SCENARIO(itt), SCENARIO(regions), SCENARIO(handles), SCENARIO(recurring), SCENARIO(forks),
          SCENARIO(every_call), SCENARIO(open_tasks), SCENARIO(no_memory), SCENARIO(keys), SCENARIO(counters),
          SCENARIO(late_counters))
