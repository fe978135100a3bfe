/* Measured offsets are off by up to half a round trip, and clocks do not drift evenly, so an MPI message may still seem
 * to arrive before it was sent. Shifting whole clocks mends that with no change to any duration, and is tried first.
 * Where no shifts will do, the receiver's clock steps forward at each such arrival, by just what is missing. */
#include "formats/import/session/session.h"

#include "base/units.h"

#include <inttypes.h>

enum { MOST_ROUNDS = 100 };

/* Times here are on rank 0's clock, as measured. */
struct end {
    struct sea_sort_key key; /* the message's id, with its send first */
    int64_t ts;
    size_t input;
};

struct message {
    struct sea_sort_key key; /* when it arrived, and at which input */
    int64_t sent_ts;
    size_t sender;
};

struct input {
    const char *path;
    struct sea_job_clock clock; /* owns its fix */
    struct input *host;         /* the first input with the same clock */
    struct message *arrivals;   /* from `next` on they wait for their turn */
    size_t next;
    const struct message *arriving; /* the one in hand, while its sender is settled */
};

struct order {
    struct sea_target *target;
    struct input *inputs;
    struct sea_sorter *ends, *messages;
    const struct message *head; /* of `messages` */
    struct sea_map hosts, leads;
    uint64_t count, early, impossible;
};

static void read_ends(struct order *order, struct sea_reader *reader, const struct sea_job_clock *clock)
{
    struct sea_scan *scan = sea_scan_start(reader, SEA_ALL_TIME, SEA_TYPE_BIT(SEA_SLICE) | SEA_TYPE_BIT(SEA_INSTANT));
    struct sea_error damage; /* which the copying reports */
    for (const struct sea_batch *batch; sea_scan_next(scan, &batch, &damage) > 0;) {
        SEA_EACH(event, batch->events) {
            const char *domain = event->first_annotation ? sea_reader_label(reader, event->label)->domain : NULL;
            if (!domain || strcmp(domain, "mpi") != 0) /* a program's own ids need not be unique */
                continue;
            int64_t ts;
            for (const struct sea_annotation *arg = sea_batch_annotation(batch, event->first_annotation); arg;
                 arg = sea_batch_annotation(batch, arg->next))
                if (sea_is_message_end(reader, event, arg, &ts))
                    *(struct end *)sea_sorter_add(order->ends, sizeof(struct end)) =
                        (struct end){ { arg->value.integer, event->type == SEA_SLICE, arrlenu(order->inputs) },
                                      sea_job_time(clock, sea_clamp_time(ts)),
                                      arrlenu(order->inputs) };
        }
    }
    sea_scan_end(scan);
}

static void read_input(struct order *order, const char *path)
{
    struct sea_reader *reader;
    if (sea_reader_open(path, &reader, &(struct sea_error){ 0 }) < 0)
        return;
    struct input input = { path, sea_find_job_clock(reader) };
    if (input.clock.job) {
        read_ends(order, reader, &input.clock);
        arrput(order->inputs, input);
    }
    sea_reader_close(reader);
}

/* The ranks of one host share one measurement. They are shifted together, which keeps their events in order. */
static void find_hosts(struct order *order)
{
    SEA_EACH(input, order->inputs) {
        const struct sea_job_clock *clock = &input->clock;
        const int64_t key[] = { (int64_t)clock->job, clock->ahead_ns, sea_job_time(clock, 0) };
        struct input **host = sea_map_find_or_add(&order->hosts, key, sizeof(key), sizeof(void *));
        input->host = *host = *host ? *host : input;
    }
}

/* One host's shift must exceed the other's by so much. */
struct lead {
    struct input *sender, *receiver;
    int64_t ns;
};

static void note_lead(struct order *order, struct lead lead)
{
    struct lead *known = sea_map_find_or_add(&order->leads, &lead, offsetof(struct lead, ns), sizeof(lead));
    if (!known->sender || lead.ns > known->ns)
        *known = lead;
}

static void match_ends(struct order *order)
{
    struct end send = { .input = SIZE_MAX };
    for (const struct end *end; (end = sea_sorter_next(order->ends));) {
        if (!end->key.tie)
            send = *end;
        if (send.input == SIZE_MAX || send.key.ts != end->key.ts || send.input == end->input)
            continue;
        struct input *sender = &order->inputs[send.input], *receiver = &order->inputs[end->input];
        if (sender->clock.job != receiver->clock.job)
            continue;
        *(struct message *)sea_sorter_add(order->messages, sizeof(struct message)) =
            (struct message){ { end->ts, (int64_t)end->input, order->count++ }, send.ts, send.input };
        order->early += send.ts > end->ts;
        if (sender->host != receiver->host)
            note_lead(order, (struct lead){ sender->host, receiver->host, send.ts - end->ts });
    }
}

/* The least shifts that meet all leads, by Bellman and Ford. There are none if the rounds do not settle. */
static void shift_hosts(struct order *order)
{
    bool has_changed = true;
    for (size_t round = 0; has_changed && round <= SEA_MIN(sea_map_count(&order->hosts), MOST_ROUNDS); round++) {
        has_changed = false;
        for (const struct lead *lead = sea_map_first(&order->leads); lead; lead = sea_map_next(lead)) {
            int64_t least = sea_clamp_time(lead->sender->clock.fix.shift_ns + lead->ns);
            has_changed |= lead->receiver->clock.fix.shift_ns < least;
            lead->receiver->clock.fix.shift_ns = SEA_MAX(lead->receiver->clock.fix.shift_ns, least);
        }
    }
    SEA_EACH(input, order->inputs)
        input->clock.fix.shift_ns = has_changed ? 0 : input->host->clock.fix.shift_ns;
}

/* Makes the input's steps final up to that time. A message's sender is settled first, up to its send. */
static void settle(struct order *order, struct input *input, int64_t ts)
{
    for (; order->head && order->head->key.ts <= ts; order->head = sea_sorter_next(order->messages))
        arrput(order->inputs[order->head->key.tie].arrivals, *order->head);
    struct sea_clock_fix *fix = &input->clock.fix;
    while (input->next < arrlenu(input->arrivals) && input->arrivals[input->next].key.ts <= ts) {
        const struct message message = input->arrivals[input->next++];
        struct input *sender = &order->inputs[message.sender];
        if (sender->arriving && sender->arriving->key.ts < message.sent_ts) {
            order->impossible++; /* its send follows from its own arrival */
            continue;
        }
        input->arriving = &message;
        if (!sender->arriving)
            settle(order, sender, message.sent_ts);
        input->arriving = NULL;
        int64_t missing = sea_fixed_time(&sender->clock.fix, message.sent_ts) - sea_fixed_time(fix, message.key.ts);
        int64_t stepped = fix->steps ? arrlast(fix->steps).ns : 0;
        if (missing > 0)
            arrput(fix->steps, ((struct sea_clock_step){ message.key.ts, sea_clamp_time(stepped + missing) }));
    }
    if (input->next > arrlenu(input->arrivals) / 2) {
        arrdeln(input->arrivals, 0, input->next);
        input->next = 0;
    }
}

static void fix_clocks(struct order *order)
{
    shift_hosts(order);
    for (order->head = sea_sorter_next(order->messages); order->head;)
        settle(order, &order->inputs[order->head->key.tie], order->head->key.ts);
    SEA_EACH(input, order->inputs)
        settle(order, input, INT64_MAX);
    int64_t most = 0;
    SEA_EACH(input, order->inputs) {
        const struct sea_clock_fix *fix = &input->clock.fix;
        most = SEA_MAX(most, fix->shift_ns + (fix->steps ? arrlast(fix->steps).ns : 0));
        struct sea_clock_fix *kept =
            sea_map_find_or_add(&order->target->clock_fixes, input->path, strlen(input->path), sizeof(*kept));
        arrfree(kept->steps); /* of a file that was given twice */
        *kept = *fix;
        arrfree(input->arrivals);
    }
    sea_target_warn(order->target,
                    "by the measured clocks, %" PRIu64 " of %" PRIu64
                    " messages arrived before they were sent, so some "
                    "ranks' times were moved by up to %s; 'seactl info' lists them",
                    order->early, order->count, sea_duration_text(most).text);
    if (order->impossible)
        sea_target_warn(order->target, "%" PRIu64 " messages still do, as no order of events fits their ids",
                        order->impossible);
}

int sea_order_messages(struct sea_target *target, const char **paths, struct sea_error *error)
{
    if (arrlen(paths) < 2)
        return 0;
    struct order order = { target, .ends = sea_sorter_new(target->job->path, SEA_MESSAGE_SORTER_BYTES),
                           .messages = sea_sorter_new(target->job->path, SEA_MESSAGE_SORTER_BYTES) };
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < arrlenu(paths); i++) {
        read_input(&order, paths[i]);
        rc = sea_target_step(target, 0, error);
    }
    if (rc == 0 && order.inputs) {
        find_hosts(&order);
        match_ends(&order);
        if (order.early)
            fix_clocks(&order);
        rc = sea_sorter_check(order.ends, error) < 0 ? -1 : sea_sorter_check(order.messages, error);
    }
    sea_sorter_free(order.ends);
    sea_sorter_free(order.messages);
    sea_map_clear(&order.hosts);
    sea_map_clear(&order.leads);
    arrfree(order.inputs);
    return rc;
}
