#include "daemon/producers/attachment.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/os/os.h"
#include "daemon/producers/drain.h"

#include <utlist.h>

enum { SILENCE_MS = 200 }; /* time for a call that was under way to finish */

static bool attach(struct sea_producer *producer, struct sea_session *session, uint32_t generation)
{
    struct sea_peer *peer = &producer->state.peer;
    if (session->state != SEA_SESSION_RECORDING || !sea_filter_may_see(&session->sink.filter, peer))
        return false;
    if (!peer->is_described || generation)
        sea_peer_describe(peer);
    if (!sea_filter_wants_process(&session->sink.filter, peer, producer->forked_from))
        return false;
    arrput(producer->attachments,
           ((struct sea_attachment){ session, sea_ingest_open(&session->sink, &producer->state, generation),
                                     .look_at = sea_now_ns() + SILENCE_MS * SEA_NS_PER_MS }));
    session->processes++;
    return true;
}

void sea_producer_attach_all(struct sea_producer *producer)
{
    struct sea_session *session;
    DL_FOREACH(producer->all->sessions->list, session)
        attach(producer, session, 0);
    sea_producer_apply(producer);
    sea_os_wake(&producer->state.region.control->gate.generation);
    /* Even with no session: it records until it is answered. */
    if (producer->attachments || sea_slots_in_use(&producer->state.region))
        sea_producer_wake(producer);
}

void sea_producer_offer(struct sea_producer *producer, struct sea_session *session)
{
    if (!attach(producer, session, producer->generation + 1))
        return;
    sea_producer_apply(producer);
    sea_producer_wake(producer);
}

static struct sea_context *copy_contexts(const struct sea_region *region, uint32_t count)
{
    struct sea_context *contexts = NULL;
    for (uint32_t slot = 0; slot < count; slot++)
        arrput(contexts, sea_region_slot(region, slot)->context);
    return contexts;
}

const char *sea_producer_find_silent_threads(struct sea_producer *producer, const struct sea_session *session,
                                             bool at_once)
{
    struct sea_attachment *own = NULL;
    SEA_EACH(attachment, producer->attachments)
        if (attachment->session == session && attachment->look_at < (at_once ? INT64_MAX : sea_now_ns()))
            own = attachment;
    if (!own)
        return NULL;
    own->look_at = INT64_MAX;
    struct sea_context *contexts = copy_contexts(&producer->state.region, sea_slots_in_use(&producer->state.region));
    bool has_any = false;
    for (uint32_t slot = 0; slot < arrlenu(contexts); slot++)
        has_any |= sea_ingest_is_silent(own->ingest, slot, &contexts[slot]);
    /* A thread that has woken meanwhile has said so in its ring. */
    int64_t ts;
    const char *cut_reason = has_any ? sea_drain_fully(producer, NULL, NULL, &ts) : NULL;
    for (uint32_t slot = 0; has_any && !cut_reason && slot < arrlenu(contexts); slot++)
        if (sea_ingest_is_silent(own->ingest, slot, &contexts[slot]))
            sea_ingest_read_final_state(own->ingest, slot, &contexts[slot], ts);
    arrfree(contexts);
    return cut_reason;
}

const char *sea_producer_detach(struct sea_producer *producer, const struct sea_session *session,
                                const char *skip_reason, const char *cut_reason)
{
    if (!producer->attachments)
        return cut_reason;
    struct sea_region *region = &producer->state.region;
    /* Before the rings, so that whatever a context tells of is either in them or nowhere else. */
    struct sea_context *contexts = cut_reason ? NULL : copy_contexts(region, sea_slots_in_use(region));
    int64_t ts = sea_now_ns();
    if (!cut_reason)
        cut_reason = sea_drain_fully(producer, session, skip_reason, &ts);
    if (producer->is_replaced)
        ts = producer->hung_up_at;

    for (size_t i = arrlenu(producer->attachments); i--;) {
        struct sea_attachment attachment = producer->attachments[i];
        if (session && attachment.session != session)
            continue;
        for (uint32_t slot = 0; !cut_reason && slot < arrlenu(contexts); slot++)
            sea_ingest_read_final_state(attachment.ingest, slot, &contexts[slot], ts);
        enum sea_last_sign sign = region->control->has_exited                                          ? SEA_CALLED_EXIT
                                  : producer->forked_from && !sea_ingest_is_in_task(attachment.ingest) ? SEA_IDLE_CHILD
                                                                                                       : SEA_NO_SIGN;
        sea_ingest_close(attachment.ingest, ts, cut_reason);
        sea_triggers_note_departure(attachment.session->triggers, &producer->state.peer, sign);
        attachment.session->processes--;
        arrdel(producer->attachments, i);
    }
    arrfree(contexts);
    if (!arrlen(producer->attachments))
        arrfree(producer->attachments);
    return cut_reason;
}
