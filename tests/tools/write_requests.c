/* Writes a session with something for every join: write_requests PATH REQUESTS THREADS. Within one long slice, each
 * thread has that many requests of four slices, with arguments, a flow, two states and a sample. */
#include "base/memory.h"
#include "storage/write/kernel_writer.h"
#include "storage/write/samples.h"

enum { PERIOD_NS = 1000, MOST_THREADS = 1000, REQUESTS_PER_COMMIT = 4000 };

static struct sea_writer *writer;

static struct thread {
    struct sea_track *slices, *states, *samples;
    struct sea_anchor last_request;
} threads[MOST_THREADS];

static uint32_t label(const char *name, const char *kind)
{
    return sea_writer_label(writer, name, NULL, kind, 0);
}

static struct sea_track *open_track(const struct sea_owner *owner, const char *kind)
{
    return sea_track_open(writer, sea_writer_add_track(writer, owner, kind, NULL, NULL));
}

static void add_arg(int64_t id, const char *key, struct sea_value value)
{
    sea_writer_add_annotation(writer, id,
                              &(struct sea_annotation){ SEA_ANNOTATION_ARG, label(key, "key"), .value = value });
}

static void write_request(struct thread *thread, const struct thread *sender, int64_t number, int64_t ts,
                          uint32_t stack)
{
    int64_t jitter = number * 7919 % 100;
    int64_t request = sea_track_begin(thread->slices, ts, label("request", "task"), 0);
    add_arg(request, "number", sea_int(number));
    if (number < 3)
        add_arg(request, "text", sea_text(number == 1 ? "1" : " 2.0"));
    sea_track_begin(thread->slices, ts, label("work", "task"), 0);
    sea_track_begin(thread->slices, ts + 100, label("step", "task"), 0);
    sea_track_end(thread->slices, ts + 100 + jitter, 0);
    sea_track_end(thread->slices, ts + 300, 0);
    struct sea_anchor reply = { sea_track_begin(thread->slices, ts + 400, label("reply", "task"), 0), ts + 400 };
    add_arg(reply.id, "number", sea_int(number));
    if (sender->last_request.id)
        sea_writer_add_annotation(writer, reply.id,
                                  &(struct sea_annotation){ SEA_ANNOTATION_FLOW, label("message", NULL),
                                                            .from = sender->last_request, .to = reply });
    sea_track_end(thread->slices, ts + 700 + jitter, 0);
    sea_track_end(thread->slices, ts + 700 + jitter, 0);
    thread->last_request = (struct sea_anchor){ request, ts };
    sea_track_state(thread->states, ts, ts + 500, 0, &(struct sea_kernel_detail){ .state = SEA_RUNNING });
    sea_track_state(thread->states, ts + 500, ts + PERIOD_NS, 0, &(struct sea_kernel_detail){ .state = SEA_SLEEPING });
    sea_track_sample(thread->samples, &(struct sea_sample){ ts + 10 * jitter, PERIOD_NS, stack });
}

int main(int argc, char **argv)
{
    struct sea_error error;
    int64_t requests = argc == 4 ? strtoll(argv[2], NULL, 10) : 0, count = argc == 4 ? strtoll(argv[3], NULL, 10) : 0;
    if (count < 1 || count > MOST_THREADS || sea_writer_create(argv[1], SEA_SMALL_PAGES, &writer, &error) < 0)
        return EXIT_FAILURE;
    sea_writer_start(writer, "requests", 0);
    struct sea_owner owner = { sea_writer_add_process(writer, &(struct sea_process){ .pid = 10, .rank = -1 }),
                               .pid = 10 };
    uint32_t counter = sea_writer_add_track(writer, &owner, "counter", "queue", NULL);
    uint32_t symbol = sea_writer_add_symbol(writer, &(struct sea_symbol){ "serve" });
    for (struct thread *thread = threads; thread < threads + count; thread++) {
        owner.tid = owner.pid + (int32_t)(thread - threads);
        owner.utid = sea_writer_add_thread(writer, &owner, owner.tid, NULL);
        *thread = (struct thread){ open_track(&owner, "thread"), open_track(&owner, SEA_KERNEL_TRACK),
                                   sea_sample_track_open(writer, &owner) };
        sea_track_begin(thread->slices, 0, label("main", "task"), 0);
    }
    for (int64_t i = 0; i < requests; i++) {
        sea_track_counter(threads->slices, i * PERIOD_NS, label("queue", "counter"), counter, sea_int(i % 17));
        for (int64_t t = 0; t < count; t++)
            write_request(&threads[t], &threads[(i + t + 1) % count], i * count + t,
                          i * PERIOD_NS + t * PERIOD_NS / count, sea_writer_sample_stack(writer, &symbol, 1));
        if (i % REQUESTS_PER_COMMIT == 50)
            sea_writer_commit(writer, i * PERIOD_NS);
    }
    int64_t end_ts = (requests + 1) * PERIOD_NS;
    for (struct thread *thread = threads; thread < threads + count; thread++) {
        sea_track_end(thread->slices, end_ts, 0);
        sea_track_close(thread->slices, end_ts);
        sea_track_close(thread->states, end_ts);
        sea_track_close(thread->samples, end_ts);
    }
    sea_writer_end(writer, SEA_STOPPED_ON_REQUEST);
    sea_writer_commit(writer, end_ts);
    return sea_writer_close(writer, &error) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
