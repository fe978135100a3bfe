/* Scenarios for seatrace.h. What a call returns is checked here, and what it records by the test. */
#include "scenario.h"

#include <errno.h>
#include <seatrace.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

#define OK(call) CHECK((call) == SEA_OK)

static void region(const char *name)
{
    OK(sea_region_begin(name));
    OK(sea_region_end(name));
}

static void regions(void)
{
    SEA_FUNCTION();
    begin("itt outer");
    {
        SEA_SCOPE("scope");
        OK(sea_region_arg("bool", sea_of_bool(true)));
        OK(sea_region_arg("int", sea_of_int(INT64_MIN)));
        OK(sea_region_arg("uint", sea_of_uint(7)));
        OK(sea_region_arg("double", sea_of_double(0.5)));
        OK(sea_region_arg("string", sea_of_string("text")));
        OK(sea_region_arg("blob", sea_of_blob("\0\1", 2)));
        task("itt inner");
    }
    end();
    OK(sea_region_begin_as(SEA_REGION_PHASE, "phase"));
    OK(sea_iteration_begin("loop", 41));
    OK(sea_region_end("loop"));
    OK(sea_region_end("phase"));
    OK(sea_mark("mark"));
    OK(sea_note("a note"));
    OK(sea_memory_usage(1234));
}

static void misuse(void)
{
    errno = EDOM;
    CHECK(sea_region_end("nothing") == SEA_ERROR_UNBALANCED);
    CHECK(sea_region_arg("key", sea_of_int(1)) == SEA_ERROR_UNBALANCED && !sea_region_share());
    OK(sea_region_begin("outer"));
    OK(sea_region_begin("inner"));
    CHECK(sea_region_end("typo") == SEA_ERROR_UNBALANCED);
    CHECK(sea_region_end("outer") == SEA_ERROR_UNBALANCED);
    region("after");

    CHECK(sea_region_begin(NULL) == SEA_ERROR_NULL && sea_region_end(NULL) == SEA_ERROR_NULL);
    CHECK(sea_region_begin_as((sea_region_kind)99, "x") == SEA_ERROR_TYPE);
    CHECK(sea_mark(NULL) == SEA_ERROR_NULL && sea_note(NULL) == SEA_ERROR_NULL);
    CHECK(sea_message_send("m", 1, 1, NULL, 1) == SEA_ERROR_NULL);
    CHECK(sea_snapshot_push("s", NULL, 1) == SEA_ERROR_NULL);
    sea_site_begin(NULL);
    sea_site_end(NULL);

    sea_attribute *text = sea_attribute_create("text", SEA_TYPE_STRING, 0);
    CHECK(!sea_attribute_create("text", SEA_TYPE_INT, 0) && !sea_attribute_create("new", SEA_TYPE_NONE, 0));
    CHECK(!sea_attribute_create(NULL, SEA_TYPE_INT, 0));
    CHECK(sea_attribute_set(sea_attribute_find("unknown"), sea_of_int(1)) == SEA_ERROR_NULL);
    CHECK(sea_attribute_set(text, sea_of_int(1)) == SEA_ERROR_TYPE);
    CHECK(sea_attribute_set(text, sea_of_string(NULL)) == SEA_ERROR_NULL);
    CHECK(sea_attribute_end(text) == SEA_ERROR_UNBALANCED);
    CHECK(sea_global("text", sea_of_int(1)) == SEA_ERROR_TYPE);

    char buffer[SEA_MAX_VALUE_SIZE], long_text[1000] = "";
    sea_variant value;
    CHECK(sea_attribute_get(text, &value, buffer, sizeof(buffer)) == SEA_ERROR_NOT_FOUND);
    OK(sea_attribute_set(text, sea_of_string(memset(long_text, 'x', sizeof(long_text) - 1))));
    CHECK(sea_attribute_get(text, &value, buffer, sizeof(buffer) - 1) == SEA_ERROR_SPACE);
    OK(sea_attribute_get(text, &value, buffer, sizeof(buffer)));
    CHECK(strlen(value.as.string) == SEA_MAX_VALUE_SIZE - 1);
    CHECK(sea_snapshot_pull(buffer, sizeof(buffer)) > sizeof(buffer));
    CHECK(sea_snapshot_find(buffer, sizeof(buffer), "text", &value) == SEA_ERROR_SPACE);

    /* Begins past the limit fail, and their ends still balance. */
    sea_attribute *level = sea_attribute_create("level", SEA_TYPE_INT, SEA_HIDDEN);
    for (int i = 0; i < 1100; i++)
        CHECK(sea_attribute_begin(level, sea_of_int(i)) == (i < 1024 ? SEA_OK : SEA_ERROR_LIMIT));
    for (int i = 1100; i--;) {
        OK(sea_attribute_get(level, &value, NULL, 0));
        CHECK(value.as.i == (i < 1024 ? i : 1023));
        OK(sea_attribute_end(level));
    }
    for (int i = 2; i < 300; i++) {
        snprintf(buffer, sizeof(buffer), "attribute %d", i);
        CHECK((sea_attribute_create(buffer, SEA_TYPE_INT, 0) != NULL) == (i < 256));
    }
    CHECK(sea_channel_activate(NULL) == SEA_ERROR_NULL && errno == EDOM);
}

static void *other_thread(void *name)
{
    region(name);
    return NULL;
}

static void attributes(void)
{
    sea_attribute *step = sea_attribute_create("step", SEA_TYPE_INT, SEA_PER_THREAD);
    sea_attribute *mode = sea_attribute_create("mode", SEA_TYPE_STRING, SEA_PER_PROCESS | SEA_QUIET);
    sea_attribute *secret = sea_attribute_create("secret", SEA_TYPE_INT, SEA_HIDDEN);
    CHECK(sea_attribute_find("step") == step && strcmp(sea_attribute_name(step), "step") == 0);
    CHECK(sea_attribute_type(mode) == SEA_TYPE_STRING && sea_attribute_properties(secret) == SEA_HIDDEN);
    OK(sea_attribute_describe(step, "unit", sea_of_string("days")));
    OK(sea_global("version", sea_of_int(3)));
    OK(sea_attribute_set(secret, sea_of_int(42)));
    OK(sea_attribute_set(mode, sea_of_string("early")));
    OK(sea_attribute_set(step, sea_of_int(1)));
    checkpoint("set");

    OK(sea_region_begin("outer"));
    tasks("same", 1000);
    OK(sea_attribute_begin(step, sea_of_int(2)));
    tasks("nested", 1000);
    OK(sea_attribute_end(step));
    region("restored");
    OK(sea_attribute_end(step));
    region("unset");
    OK(sea_region_end("outer"));

    OK(sea_attribute_set(step, sea_of_int(3)));
    OK(sea_attribute_set(step, sea_of_int(4)));
    run_in_thread(other_thread, "before");
    OK(sea_attribute_set(mode, sea_of_string("late")));
    run_in_thread(other_thread, "after");
    OK(sea_snapshot_push("snapshot", &(sea_pair){ "extra", sea_of_double(1.5) }, 1));
}

/* Each region is named after the value that it must have. */
static void flood(void)
{
    sea_attribute *parity = sea_attribute_create("parity", SEA_TYPE_INT, SEA_QUIET);
    for (int i = 0; i < 200000; i++) {
        OK(sea_attribute_set(parity, sea_of_int(i % 2)));
        tasks(i % 2 ? "1" : "0", 3);
    }
}

static void service(void)
{
    OK(sea_global("version", sea_of_int(3)));
    SEA_FUNCTION();
    region("first");
    checkpoint("started");
    task("request");
    dprintf(STDOUT_FILENO, "serving\n");
    for (;; usleep(1000))
        task("request");
}

static sea_attribute *letters;
static volatile sig_atomic_t pulls;

static void pull(int number)
{
    (void)number;
    char snapshot[1024];
    sea_variant value;
    CHECK(sea_snapshot_pull(snapshot, sizeof(snapshot)) <= sizeof(snapshot));
    OK(sea_snapshot_find(snapshot, sizeof(snapshot), "letters", &value));
    CHECK(value.size == (uint32_t)*value.as.string &&
          strspn(value.as.string, (char[]){ *value.as.string, 0 }) == value.size);
    OK(sea_snapshot_find(snapshot, sizeof(snapshot), "region", &value));
    CHECK(strcmp(value.as.string, "inner") == 0);
    sea_pair first;
    OK(sea_snapshot_next(snapshot, sizeof(snapshot), &(size_t){ 0 }, &first));
    CHECK(strcmp(first.key, "region") == 0 && strcmp(first.value.as.string, "signals") == 0);
    pulls++;
}

/* A value is one letter, as often as its code, so a torn one shows. */
static void signals(void)
{
    SEA_FUNCTION();
    SEA_SCOPE("inner");
    char text[128];
    letters = sea_attribute_create("letters", SEA_TYPE_STRING, SEA_QUIET);
    OK(sea_attribute_set(letters, sea_of_string("\1")));
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = pull }, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 }, { 0, 100 } }, NULL);
    for (int i = 0; pulls < 2000; i = i % 126 + 1) {
        memset(text, i + 1, i + 1);
        text[i + 1] = '\0';
        OK(sea_attribute_set(letters, sea_of_string(text)));
    }
    signal(SIGALRM, SIG_IGN);
}

static void nest(int levels)
{
    SEA_SCOPE("nest");
    OK(sea_region_arg("levels", sea_of_int(levels)));
    if (levels > 1)
        nest(levels - 1);
}

static void limits(void)
{
    OK(sea_region_begin("shallow"));
    OK(sea_region_limit(2, SEA_NO_LIMIT));
    nest(5);
    OK(sea_region_end("shallow"));
    OK(sea_region_begin("narrow"));
    OK(sea_region_limit(SEA_NO_LIMIT, 2));
    tasks("child", 100);
    nest(3);
    OK(sea_region_end("narrow"));
    tasks("free", 10);
}

static void cpu_time(void)
{
    region("before");
    sea_measure_cpu_time(true);
    {
        SEA_SCOPE("sleeps");
        usleep(100000);
    }
    SEA_SCOPE("spins");
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 50;)
        continue;
}

/* Two programs with no common ancestor that traces: the first argument is the id. */
static void sender(void)
{
    OK(sea_message_send("letter", number_argument(0), 10, NULL, 0));
}

static void receiver(void)
{
    OK(sea_message_begin("letter", number_argument(0)));
    OK(sea_region_end("letter"));
}

static void on_child(int number)
{
    CHECK(!number);
}

static void channels(void)
{
    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = on_child }, NULL);
    sea_channel *channel = sea_channel_create("main");
    CHECK(channel && !sea_channel_create("main") && strstr(sea_channel_error(), "already"));
    CHECK(!sea_channel_create("../x") && !sea_channel_create(NULL));
    CHECK(sea_channel_set(channel, "colour", "red") == SEA_ERROR_FAILED && strstr(sea_channel_error(), "'colour'"));
    CHECK(sea_channel_flush(channel) == SEA_ERROR_FAILED && strstr(sea_channel_error(), "never been active"));
    OK(sea_channel_set(channel, "overflow", "sometimes"));
    CHECK(sea_channel_activate(channel) == SEA_ERROR_FAILED && strstr(sea_channel_error(), "'sometimes'"));
    OK(sea_channel_set(channel, "overflow", "wait"));
    sea_channel *astray = sea_channel_create("astray");
    OK(sea_channel_set(astray, "output", "no such folder/trace.json"));
    CHECK(sea_channel_activate(astray) == SEA_ERROR_FAILED && strstr(sea_channel_error(), "no such folder"));
    OK(sea_channel_delete(astray));
    CHECK(sea_channel_flush(astray) == SEA_ERROR_NULL);
    OK(sea_channel_preset(channel, "output", "preset.seadb"));

    region("before");
    OK(sea_channel_activate(channel));
    CHECK(sea_channel_is_active(channel));
    region("first");
    OK(sea_channel_flush(channel));
    checkpoint("flushed");
    OK(sea_channel_deactivate(channel));
    CHECK(!sea_channel_is_active(channel));
    region("between");
    OK(sea_channel_activate(channel));
    region("second");
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
    checkpoint("recorded");
}

SCENARIOS(SCENARIO(regions), SCENARIO(misuse), SCENARIO(attributes), SCENARIO(flood), SCENARIO(service),
          SCENARIO(signals), SCENARIO(limits), SCENARIO(cpu_time), SCENARIO(sender), SCENARIO(receiver),
          SCENARIO(channels))
