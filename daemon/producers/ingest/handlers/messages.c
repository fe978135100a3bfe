/* Messages. A send and its processing may be in different processes and be read in either order, so whichever comes
 * first waits in the session for the other. */
#include "daemon/producers/ingest/private.h"

enum { EVERYONE = UINT32_MAX };

/* The key is the id and a place: 0 for the send, and from 1 on for the receivers that were read before it. */
struct end {
    struct sea_anchor anchor;
    uint32_t receivers; /* place 0: those that are still to come or, with no anchor yet, those that wait */
};

static struct end *find(struct sea_tap *tap, uint64_t id, uint64_t place, bool may_add)
{
    const uint64_t key[] = { id, place };
    return may_add ? sea_map_find_or_add(&tap->sink->messages, key, sizeof(key), sizeof(struct end))
                   : sea_map_find(&tap->sink->messages, key, sizeof(key));
}

static void make_room(struct sea_tap *tap)
{
    while (sea_map_count(&tap->sink->messages) > SEA_MAX_OPEN) {
        struct end *oldest = sea_map_first(&tap->sink->messages);
        if (oldest->anchor.id && oldest->receivers != EVERYONE)
            sea_tap_diagnose(tap, "too_many_open", 1);
        sea_map_remove(&tap->sink->messages, oldest);
    }
}

static void deliver(struct sea_tap *tap, struct end *send, struct sea_anchor receiver)
{
    sea_tap_add_flow(tap, send->anchor, receiver, "message");
    send->receivers -= send->receivers && send->receivers != EVERYONE;
}

static void forget_if_delivered(struct sea_tap *tap, struct end *send)
{
    if (!send->receivers)
        sea_map_remove(&tap->sink->messages, send);
}

static void join_send(struct sea_tap *tap, uint64_t id, struct end sent)
{
    struct end *send = find(tap, id, 0, true);
    uint32_t waiting = send->anchor.id ? 0 : send->receivers;
    *send = sent;
    for (uint32_t place = 1; place <= waiting; place++) {
        struct end *receiver = find(tap, id, place, false);
        if (receiver) {
            deliver(tap, send, receiver->anchor);
            sea_map_remove(&tap->sink->messages, receiver);
        }
    }
    forget_if_delivered(tap, send);
}

static void join_receiver(struct sea_tap *tap, uint64_t id, struct sea_anchor receiver)
{
    struct end *send = find(tap, id, 0, true);
    if (send->anchor.id) {
        deliver(tap, send, receiver);
        forget_if_delivered(tap, send);
    } else {
        find(tap, id, ++send->receivers, true)->anchor = receiver;
    }
}

static int64_t add_instant(struct sea_tap *tap, const struct sea_call *call, uint32_t label)
{
    int64_t id = sea_track_instant(call->line->track, call->ts, label);
    sea_tap_add_arg(tap, id, "message", (struct sea_value){ SEA_UINT, .bits = call->record.value });
    return id;
}

static void take_send(struct sea_tap *tap, const struct sea_call *call)
{
    const struct sea_record *record = &call->record;
    int64_t id = add_instant(tap, call, sea_tap_label(tap, record->label, SEA_KIND_SEND));
    sea_tap_add_arg(tap, id, "bytes", (struct sea_value){ SEA_UINT, .bits = record->id.d1 });
    uint32_t count = record->data_bytes / (uint32_t)sizeof(int32_t);
    struct sea_note to = { SEA_NOTE_ARG, sea_writer_label(tap->writer, "to", NULL, NULL, 0) };
    for (uint32_t i = 0; i < count; i++) {
        int32_t rank;
        memcpy(&rank, (const char *)record->data + i * sizeof(rank), sizeof(rank));
        to.element = count > 1 ? i + 1 : 0;
        to.value = sea_int(rank);
        sea_track_add_note(call->line->track, id, &to);
    }
    bool is_broadcast = record->variant == SEA_MESSAGE_BROADCAST;
    if (is_broadcast)
        sea_tap_add_arg(tap, id, "to", sea_text("all"));
    if (id > 0)
        join_send(tap, record->value, (struct end){ { id, call->ts }, is_broadcast ? EVERYONE : SEA_MAX(count, 1) });
}

static void take_processing(struct sea_tap *tap, const struct sea_call *call)
{
    const struct sea_frame *top = sea_track_top(call->line->track);
    if (!top) {
        sea_tap_ignore(tap, "unknown_id");
        return;
    }
    struct sea_anchor task = { top->id, top->ts };
    task.id = sea_writer_keep_task(tap->writer, task.id);
    sea_tap_add_arg(tap, task.id, "message", (struct sea_value){ SEA_UINT, .bits = call->record.value });
    if (task.id > 0)
        join_receiver(tap, call->record.value, task);
}

void sea_on_message(struct sea_tap *tap, struct sea_call *call)
{
    uint32_t step = call->record.variant;
    make_room(tap);
    if (step <= SEA_MESSAGE_BROADCAST) {
        take_send(tap, call);
    } else if (step <= SEA_MESSAGE_DEQUEUE) {
        const char *name = step == SEA_MESSAGE_ENQUEUE ? "enqueue" : "dequeue";
        const char *domain = sea_tap_defined(tap, SEA_DEFINE_DOMAIN, sea_label_domain(call->record.label));
        add_instant(tap, call, sea_writer_label(tap->writer, name, domain, name, 0));
    } else if (step == SEA_MESSAGE_PROCESS) {
        take_processing(tap, call);
    } else {
        sea_tap_ignore(tap, "unknown_record");
    }
}
