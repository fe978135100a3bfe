#include "daemon/producers/ingest/handlers/messages.h"

#include "daemon/producers/ingest/handlers/ids.h"

enum { EVERYONE = UINT32_MAX };

/* The key is the id and a place: 0 for the send, and from 1 on for the receivers that were read before it. */
struct end {
    struct sea_anchor anchor;
    uint32_t receivers; /* place 0: those that are still to come or, with no anchor yet, those that wait */
    bool may_be_remote; /* it is a rank's, and not a send to that rank itself */
};

static struct end *find(struct sea_ingest_ctx *ctx, uint64_t id, uint64_t place, bool may_add)
{
    const uint64_t key[] = { id, place };
    struct sea_map *recent = &ctx->sink->messages.recent;
    return may_add ? sea_map_find_or_add(recent, key, sizeof(key), sizeof(struct end))
                   : sea_map_find(recent, key, sizeof(key));
}

/* An old send has no room for its count of receivers, only for whether it has several. */
#define HAS_SEVERAL is_off_thread

/* A rank that is recorded alone never sees the other ends, which an import joins. */
static void make_room(struct sea_ingest_ctx *ctx)
{
    struct sea_waiting_messages *messages = &ctx->sink->messages;
    messages->first_upid = messages->first_upid ? messages->first_upid : ctx->owner.upid;
    messages->has_two_processes |= messages->first_upid != ctx->owner.upid;
    while (sea_map_count(&messages->recent) > SEA_MAX_OPEN) {
        struct end *oldest = sea_map_first(&messages->recent);
        const uint64_t *key = sea_map_key(oldest);
        oldest->anchor.HAS_SEVERAL = oldest->receivers > 1;
        if (oldest->anchor.id && (!oldest->may_be_remote || messages->has_two_processes)) {
            struct sea_anchor forgotten = sea_old_ids_add(&messages->old, &(struct sea_id){ key[0], key[1] },
                                                          oldest->anchor, sea_room_for_old_ids(ctx));
            if (forgotten.id)
                sea_ingest_diagnose(ctx, "too_many_open", 1);
        }
        sea_map_remove(&messages->recent, oldest);
    }
}

static void deliver(struct sea_ingest_ctx *ctx, struct end *send, struct sea_anchor receiver)
{
    sea_ingest_add_flow(ctx, send->anchor, receiver, "message");
    send->receivers -= send->receivers && send->receivers != EVERYONE;
}

static void forget_if_delivered(struct sea_ingest_ctx *ctx, struct end *send)
{
    if (!send->receivers)
        sea_map_remove(&ctx->sink->messages.recent, send);
}

/* Returns whether any receiver waited at that place. */
static bool deliver_to_place(struct sea_ingest_ctx *ctx, struct end *send, uint64_t id, uint64_t place, bool is_recent)
{
    struct sea_waiting_messages *messages = &ctx->sink->messages;
    struct end *receiver = is_recent ? find(ctx, id, place, false) : NULL;
    bool is_found = receiver;
    if (receiver) {
        deliver(ctx, send, receiver->anchor);
        sea_map_remove(&messages->recent, receiver);
    }
    for (struct sea_anchor old; (old = sea_old_ids_take(&messages->old, &(struct sea_id){ id, place })).id;) {
        deliver(ctx, send, old);
        is_found = true;
    }
    return is_found;
}

static void join_send(struct sea_ingest_ctx *ctx, uint64_t id, struct end sent)
{
    struct end *send = find(ctx, id, 0, true);
    uint32_t waiting = send->anchor.id ? 0 : send->receivers;
    *send = sent;
    sea_old_ids_take(&ctx->sink->messages.old, &(struct sea_id){ id }); /* an id that is used again */
    bool may_have_lost_count = ctx->sink->messages.old.capacity;
    for (uint32_t place = 1;
         deliver_to_place(ctx, send, id, place, place <= waiting || may_have_lost_count) || place < waiting; place++)
        continue;
    forget_if_delivered(ctx, send);
}

static bool join_old_send(struct sea_ingest_ctx *ctx, uint64_t id, struct sea_anchor receiver)
{
    struct sea_old_ids *old = &ctx->sink->messages.old;
    struct sea_anchor send = sea_old_ids_find(old, &(struct sea_id){ id });
    if (!send.id)
        return false;
    if (!send.HAS_SEVERAL)
        sea_old_ids_take(old, &(struct sea_id){ id });
    sea_ingest_add_flow(ctx, (struct sea_anchor){ send.id, send.ts }, receiver, "message");
    return true;
}

static void join_receiver(struct sea_ingest_ctx *ctx, uint64_t id, struct sea_anchor receiver)
{
    if (join_old_send(ctx, id, receiver))
        return;
    struct end *send = find(ctx, id, 0, true), *place;
    if (send->anchor.id) {
        deliver(ctx, send, receiver);
        forget_if_delivered(ctx, send);
        return;
    }
    do
        place = find(ctx, id, ++send->receivers, true);
    while (place->anchor.id);
    *place = (struct end){ receiver, .may_be_remote = ctx->producer->peer.process.rank >= 0 };
}

static int64_t add_instant(struct sea_ingest_ctx *ctx, const struct sea_call *call, uint32_t label)
{
    int64_t id = sea_track_instant(call->slice_stack->track, call->ts, label);
    sea_ingest_add_number(ctx, id, "message", call->record.value);
    return id;
}

static void take_send(struct sea_ingest_ctx *ctx, const struct sea_call *call)
{
    const struct sea_record *record = &call->record;
    int64_t id = add_instant(ctx, call, sea_ingest_record_label(ctx, record, SEA_KIND_SEND));
    sea_ingest_add_number(ctx, id, "bytes", record->id.d1);
    uint32_t count = record->data_bytes / (uint32_t)sizeof(int32_t);
    struct sea_annotation to = { SEA_ANNOTATION_ARG, sea_writer_label(ctx->writer, "to", NULL, NULL, 0) };
    int32_t own_rank = ctx->producer->peer.process.rank;
    bool may_be_remote = own_rank >= 0 && (count || record->variant == SEA_MESSAGE_BROADCAST);
    for (uint32_t i = 0; i < count; i++) {
        int32_t rank;
        memcpy(&rank, (const char *)record->data + i * sizeof(rank), sizeof(rank));
        may_be_remote &= rank != own_rank;
        to.element = count > 1 ? i + 1 : 0;
        to.value = sea_int(rank);
        sea_track_add_annotation(call->slice_stack->track, id, &to);
    }
    bool is_broadcast = record->variant == SEA_MESSAGE_BROADCAST;
    if (is_broadcast)
        sea_ingest_add_arg(ctx, id, "to", sea_text("all"));
    if (id > 0)
        join_send(ctx, record->value,
                  (struct end){ { id, call->ts }, is_broadcast ? EVERYONE : SEA_MAX(count, 1), may_be_remote });
}

static void take_processing(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    if (!sea_ingest_take_current_task(ctx, call))
        return;
    struct sea_anchor task = { sea_writer_keep_task(ctx->writer, call->subject.id), call->subject.ts };
    if (!sea_label_name(call->record.label)) /* sea_receive(), at any moment of the task */
        task.ts = call->ts;
    if (call->record.variant == SEA_MESSAGE_END) /* viewers bind an arrow only to a slice that is still open */
        task.ts = SEA_MAX(task.ts - 1, call->subject.ts);
    sea_ingest_add_number(ctx, task.id, "message", call->record.value);
    if (task.id > 0)
        join_receiver(ctx, call->record.value, task);
}

void sea_on_MESSAGE(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    uint32_t step = call->record.variant;
    make_room(ctx);
    if (step <= SEA_MESSAGE_BROADCAST) {
        take_send(ctx, call);
    } else if (step <= SEA_MESSAGE_DEQUEUE) {
        const char *name = step == SEA_MESSAGE_ENQUEUE ? "enqueue" : "dequeue";
        const char *domain = sea_ingest_defined(ctx, SEA_DEFINE_DOMAIN, sea_label_domain(call->record.label));
        add_instant(ctx, call, sea_writer_label(ctx->writer, name, domain, name, 0));
    } else if (step <= SEA_MESSAGE_END) {
        take_processing(ctx, call);
    } else {
        sea_ingest_ignore(ctx, "unknown_record");
    }
}
