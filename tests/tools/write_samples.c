/* Writes a session with known samples: write_samples PATH [aggregate], with one of these on each line of its input.
 * Fields are separated by tabs, and a frame is NAME,MODULE,LINE.
 *
 *     thread PID TID NAME             all that follows is this thread's
 *     begin TS NAME USER, end TS      a task with the argument `user`
 *     sample TS NS FRAME...           innermost first; or `blocked`
 *     lost TS COUNT */
#include "base/map.h"
#include "storage/policy/policy.h"
#include "storage/write/samples.h"

static struct sea_writer *writer;
static struct sea_track *tasks, *samples;
static struct sea_owner owner;
static struct sea_map symbols;
static struct sea_ledger ledger;
static int64_t end_ts;
static char *rest;

static char *next_field(void)
{
    return strsep(&rest, "\t\n");
}

static int64_t next_number(void)
{
    return strtoll(next_field(), NULL, 10);
}

static void end_thread(void)
{
    if (samples) {
        sea_track_close(tasks, end_ts);
        sea_track_close(samples, end_ts);
    }
}

static void begin_thread(void)
{
    end_thread();
    int32_t pid = (int32_t)next_number(), tid = (int32_t)next_number();
    char *name = next_field();
    if (pid != owner.pid)
        owner.upid = sea_writer_add_process(writer, &(struct sea_process){ .pid = pid, .rank = -1, .name = name });
    owner = (struct sea_owner){ owner.upid, 0, pid, tid };
    owner.utid = sea_writer_add_thread(writer, &owner, tid, name);
    tasks = sea_track_open(writer, sea_writer_add_track(writer, &owner, "thread", name, NULL));
    samples = sea_sample_track_open(writer, &owner);
}

static void begin_task(int64_t ts)
{
    int64_t id = sea_track_begin(tasks, ts, sea_writer_label(writer, next_field(), "test", "task", 0), 0);
    uint32_t key = sea_writer_label(writer, "user", NULL, "key", 0);
    const char *user = next_field();
    if (*user)
        sea_track_add_annotation(tasks, id,
                                 &(struct sea_annotation){ SEA_ANNOTATION_ARG, key, .value = sea_text(user) });
}

static void add_sample(int64_t ts, bool is_blocked)
{
    int64_t weight = next_number();
    uint32_t *stack = NULL;
    for (char *frame; (frame = next_field()) && *frame;) {
        uint32_t *id = sea_map_find_or_add(&symbols, frame, strlen(frame), sizeof(*id));
        const char *name = strsep(&frame, ","), *module = strsep(&frame, ",");
        if (!*id)
            *id = sea_writer_add_symbol(
                writer, &(struct sea_symbol){ name, "/src/code.c", module, (uint32_t)strtol(frame, NULL, 10) });
        arrput(stack, *id);
    }
    sea_track_sample(samples, &(struct sea_sample){ ts, weight, sea_writer_sample_stack(writer, stack, arrlenu(stack)),
                                                    is_blocked });
    ledger.stored++;
    arrfree(stack);
}

static void add_event(const char *word)
{
    int64_t ts = next_number();
    end_ts = SEA_MAX(end_ts, ts);
    if (strcmp(word, "begin") == 0) {
        begin_task(ts);
    } else if (strcmp(word, "end") == 0) {
        sea_track_end(tasks, ts, 0);
    } else if (strcmp(word, "lost") == 0) {
        ledger.dropped = (uint64_t)next_number();
        sea_writer_add_loss(writer, &(struct sea_owner){ 0 }, ts, ts, ledger.dropped, SEA_SAMPLES_LOST);
    } else {
        add_sample(ts, strcmp(word, "blocked") == 0);
    }
}

int main(int argc, char **argv)
{
    struct sea_error error;
    if (argc < 2 || sea_writer_create(argv[1], SEA_SMALL_PAGES, &writer, &error) < 0)
        return 1;
    sea_writer_start(writer, "samples", 0);
    sea_writer_set_policy(writer, &(struct sea_storage_policy){ .aggregates = argc > 2 }, 0);
    char line[4096];
    for (unsigned count = 1; (rest = fgets(line, sizeof(line), stdin)); count++) {
        const char *word = next_field();
        if (strcmp(word, "thread") == 0)
            begin_thread();
        else
            add_event(word);
        if (count % 500 == 0)
            sea_writer_commit(writer, end_ts);
    }
    end_thread();
    sea_writer_set_sample_ledger(writer, &ledger);
    sea_writer_end(writer, "stopped");
    sea_writer_commit(writer, end_ts);
    sea_map_clear(&symbols);
    return sea_writer_close(writer, &error) < 0;
}
