#include "analysis/waits/messages.h"

#include "base/memory.h"

static enum sea_message_role role_of_kind(const char *kind)
{
    static const char *const kinds[] = { "send", "enqueue", "dequeue", "message", "pack", "unpack", "idle" };
    for (size_t i = 0; kind && i < SEA_COUNT(kinds); i++)
        if (strcmp(kind, kinds[i]) == 0)
            return (enum sea_message_role)(i + 1);
    return SEA_ROLE_NONE;
}

enum sea_message_role sea_message_role(struct sea_reader *reader, const struct sea_event *event)
{
    enum sea_message_role role = role_of_kind(sea_reader_label(reader, event->label)->kind);
    return event->type == (role >= SEA_ROLE_PROCESSING ? SEA_SLICE : SEA_INSTANT) ? role : SEA_ROLE_NONE;
}

static bool find_number(struct sea_reader *reader, const struct sea_batch *batch, const struct sea_event *event,
                        const char *key, uint64_t *number)
{
    const struct sea_annotation *arg = sea_find_arg(reader, batch, event, key);
    bool is_number = arg && (arg->value.type == SEA_INT || arg->value.type == SEA_UINT);
    *number = is_number ? arg->value.bits : 0;
    return is_number;
}

static bool find_id(struct sea_reader *reader, const struct sea_batch *batch, const struct sea_event *event,
                    uint64_t *id)
{
    return find_number(reader, batch, event, "message", id);
}

struct pass {
    struct sea_reader *reader;
    struct sea_sends *sends;
    const struct sea_selection *selection;
    struct sea_traffic *traffic;
    struct sea_map threads, queued;
};

static int visit_sends(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    (void)error;
    struct pass *pass = context;
    uint32_t track = sea_track_of(batch->first_id), upid = sea_reader_track(pass->reader, track)->upid;
    SEA_EACH(event, batch->events) {
        uint64_t number;
        if (event->type == SEA_INSTANT && sea_message_role(pass->reader, event) == SEA_ROLE_SEND &&
            find_id(pass->reader, batch, event, &number)) {
            struct sea_sent *sent = sea_map_find_or_add(&pass->sends->by_id, &number, sizeof(number), sizeof(*sent));
            *sent = (struct sea_sent){ event->ts, 0, event->label, track, upid, ++pass->sends->count };
            find_number(pass->reader, batch, event, "bytes", &sent->bytes);
        }
    }
    return 0;
}

int sea_find_sends(struct sea_reader *reader, bool (*progress)(double done), struct sea_sends *sends,
                   struct sea_error *error)
{
    return sea_selection_scan(reader, &(struct sea_selection){ SEA_ALL_TIME, .progress = progress },
                              SEA_TYPE_BIT(SEA_INSTANT), visit_sends, &(struct pass){ reader, sends }, error);
}

const struct sea_sent *sea_send_of(const struct sea_sends *sends, struct sea_reader *reader,
                                   const struct sea_batch *batch, const struct sea_event *event)
{
    uint64_t id;
    return find_id(reader, batch, event, &id) ? sea_map_find(&sends->by_id, &id, sizeof(id)) : NULL;
}

void sea_sends_release(struct sea_sends *sends)
{
    sea_map_clear(&sends->by_id);
}

struct open_region {
    int64_t end_ts, *sum;
    uint32_t depth;
};

struct thread {
    int64_t last_end_ts;
    bool has_begun;
    struct open_region *open;
};

static struct sea_message_kind *kind_named(struct pass *pass, uint32_t label)
{
    const char *name = sea_reader_label(pass->reader, label)->name;
    name = name ? name : "";
    return sea_map_find_or_add(&pass->traffic->kinds, name, strlen(name) + 1, sizeof(struct sea_message_kind));
}

static struct sea_message_load *load_of(struct pass *pass, uint32_t upid)
{
    struct sea_message_load *load = sea_map_find_or_add(&pass->traffic->loads, &upid, sizeof(upid), sizeof(*load));
    load->upid = upid;
    return load;
}

/* The time in a region is its own, but for that in other such regions within it. */
static void add_time(struct pass *pass, uint32_t track, uint32_t upid, const struct sea_event *slice,
                     enum sea_message_role role, const struct sea_sent *sent)
{
    struct thread *thread = sea_map_find_or_add(&pass->threads, &track, sizeof(track), sizeof(*thread));
    struct sea_message_load *load = load_of(pass, upid);
    struct sea_window window = pass->selection->window;
    int64_t ns = sea_time_within(window, slice->ts, slice->dur), end_ts = slice->ts + slice->dur;
    int64_t *sum = role == SEA_ROLE_PROCESSING ? &load->busy : role == SEA_ROLE_IDLE ? &load->idle : &load->packing;
    while (arrlen(thread->open) &&
           (arrlast(thread->open).depth >= slice->depth || arrlast(thread->open).end_ts < end_ts))
        (void)arrpop(thread->open);
    if (arrlen(thread->open))
        sea_accumulate(arrlast(thread->open).sum, -ns);
    sea_accumulate(sum, ns);
    arrput(thread->open, ((struct open_region){ end_ts, sum, slice->depth }));

    int64_t from = thread->has_begun ? thread->last_end_ts : slice->ts;
    sea_accumulate(&load->span, sea_time_within(window, from, end_ts - from));
    if (sent) /* until then it had nothing to do */
        sea_accumulate(&load->idle, sea_time_within(window, from, SEA_MIN(sent->ts, slice->ts) - from));
    thread->last_end_ts = SEA_MAX(from, end_ts);
    thread->has_begun = true;
}

static void add_processing(struct pass *pass, uint32_t upid, const struct sea_event *slice, const struct sea_sent *sent,
                           bool is_receive)
{
    struct sea_message_kind *kind = kind_named(pass, sent ? sent->label : slice->label);
    load_of(pass, upid)->processed++;
    kind->processed++;
    kind->unsent += !sent;
    if (!slice->incomplete && !is_receive)
        sea_distribution_add(&kind->processing, slice->dur);
    if (!sent)
        return;
    const uint32_t key[] = { sent->upid, upid };
    struct sea_message_pair *pair = sea_map_find_or_add(&pass->traffic->pairs, key, sizeof(key), sizeof(*pair));
    pair->from_upid = sent->upid;
    pair->to_upid = upid;
    pair->count++;
    pair->bytes += sent->bytes;
    int64_t latency = SEA_MAX((is_receive ? sea_event_end(slice) : slice->ts) - sent->ts, 0);
    sea_distribution_add(&pair->latency, latency);
    sea_distribution_add(&kind->latency, latency);
}

/* A call such as MPI_Waitall has the ids of all that it received, and it has them at its end. */
static void add_receives(struct pass *pass, uint32_t upid, const struct sea_batch *batch, const struct sea_event *slice)
{
    const char *kind = sea_reader_label(pass->reader, slice->label)->kind;
    if (!kind || (strcmp(kind, "wait") != 0 && strcmp(kind, "runtime") != 0))
        return;
    for (const struct sea_annotation *arg = sea_batch_annotation(batch, slice->first_annotation); arg;
         arg = sea_batch_annotation(batch, arg->next)) {
        const char *key = arg->type == SEA_ANNOTATION_ARG ? sea_reader_label(pass->reader, arg->label)->name : NULL;
        if (key && strcmp(key, "message") == 0)
            add_processing(pass, upid, slice, sea_map_find(&pass->sends->by_id, &arg->value.bits, sizeof(uint64_t)),
                           true);
    }
}

/* The two ends of a wait may be on different threads, and so come in either order. */
static void add_queueing(struct pass *pass, uint32_t upid, const struct sea_batch *batch, const struct sea_event *event,
                         enum sea_message_role role)
{
    uint64_t key[] = { 0, upid };
    if (!find_id(pass->reader, batch, event, key))
        return;
    struct half {
        int64_t ts;
        enum sea_message_role role;
    } *other = sea_map_find_or_add(&pass->queued, key, sizeof(key), sizeof(*other));
    if (other->role == SEA_ROLE_NONE || other->role == role) {
        *other = (struct half){ event->ts, role };
        return;
    }
    const struct sea_sent *sent = sea_map_find(&pass->sends->by_id, key, sizeof(*key));
    if (sent)
        sea_distribution_add(&kind_named(pass, sent->label)->queued, llabs(event->ts - other->ts));
    sea_map_remove(&pass->queued, other);
}

static int visit_steps(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    (void)error;
    struct pass *pass = context;
    uint32_t track = sea_track_of(batch->first_id), upid = sea_reader_track(pass->reader, track)->upid;
    SEA_EACH(event, batch->events) {
        enum sea_message_role role =
            sea_window_holds(pass->selection->window, event) ? sea_message_role(pass->reader, event) : SEA_ROLE_NONE;
        uint64_t bytes;
        const struct sea_sent *sent =
            role == SEA_ROLE_PROCESSING ? sea_send_of(pass->sends, pass->reader, batch, event) : NULL;
        if (role == SEA_ROLE_SEND) {
            struct sea_message_kind *kind = kind_named(pass, event->label);
            find_number(pass->reader, batch, event, "bytes", &bytes);
            kind->sent++;
            kind->bytes += bytes;
            load_of(pass, upid)->sent++;
        } else if (role == SEA_ROLE_ENQUEUE || role == SEA_ROLE_DEQUEUE) {
            add_queueing(pass, upid, batch, event, role);
        } else if (role != SEA_ROLE_NONE) {
            add_time(pass, track, upid, event, role, sent);
        }
        if (role == SEA_ROLE_PROCESSING)
            add_processing(pass, upid, event, sent, false);
        else if (event->type == SEA_SLICE && event->first_annotation &&
                 sea_window_holds(pass->selection->window, event))
            add_receives(pass, upid, batch, event);
    }
    return 0;
}

int sea_find_traffic(struct sea_reader *reader, const struct sea_selection *selection, struct sea_traffic *traffic,
                     struct sea_error *error)
{
    struct pass pass = { reader, &traffic->sends, selection, traffic };
    int rc = sea_find_sends(reader, selection->progress, &traffic->sends, error);
    if (rc == 0)
        rc = sea_selection_scan(reader, selection, SEA_TYPE_BIT(SEA_SLICE) | SEA_TYPE_BIT(SEA_INSTANT), visit_steps,
                                &pass, error);
    for (struct thread *thread = sea_map_first(&pass.threads); thread; thread = sea_map_next(thread))
        arrfree(thread->open);
    sea_map_clear(&pass.threads);
    sea_map_clear(&pass.queued);
    return rc;
}

void sea_traffic_release(struct sea_traffic *traffic)
{
    for (struct sea_message_kind *kind = sea_map_first(&traffic->kinds); kind; kind = sea_map_next(kind)) {
        sea_distribution_release(&kind->latency);
        sea_distribution_release(&kind->queued);
        sea_distribution_release(&kind->processing);
    }
    for (struct sea_message_pair *pair = sea_map_first(&traffic->pairs); pair; pair = sea_map_next(pair))
        sea_distribution_release(&pair->latency);
    sea_map_clear(&traffic->kinds);
    sea_map_clear(&traffic->pairs);
    sea_map_clear(&traffic->loads);
    sea_sends_release(&traffic->sends);
}
