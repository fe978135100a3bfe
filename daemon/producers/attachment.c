/* Which sessions record a producer, and what it is told to record for them. */
#include "daemon/producers/producer.h"

#include "base/memory.h"
#include "base/os.h"
#include "daemon/os/os.h"
#include "daemon/producers/drain.h"
#include "daemon/producers/users.h"
#include "daemon/session/session.h"
#include "daemon/session/triggers.h"

#include <errno.h>
#include <utlist.h>

static bool is_domain_wanted(const struct sea_producer *producer, uint32_t domain)
{
    const char *name = sea_defined(&producer->state.definitions, SEA_DEFINE_DOMAIN, domain);
    SEA_EACH(attachment, producer->attachments)
        if (sea_filter_wants_domain(&attachment->session->sink.filter, name))
            return true;
    return !arrlen(producer->attachments);
}

/* A domain is on until we have seen its name. Each ingest filters too, so this only saves the process the work. */
static void switch_domains(struct sea_producer *producer)
{
    uint32_t known = SEA_MIN(sea_domain_count(&producer->state.definitions), SEA_SHORT_DOMAINS - 1);
    while (producer->domains_switched < known) {
        uint32_t domain = ++producer->domains_switched;
        atomic_store_explicit(&producer->state.region.control->domain_off[domain], !is_domain_wanted(producer, domain),
                              memory_order_relaxed);
    }
}

const char *sea_producer_learn_names(struct sea_producer *producer)
{
    struct sea_producer_state *state = &producer->state;
    size_t before = sea_definitions_bytes(&state->definitions);
    int rc = sea_definitions_update(&state->definitions, &state->region,
                                    before + sea_user_memory_left(producer->daemon, producer->user));
    size_t growth = sea_definitions_bytes(&state->definitions) - before;
    producer->charged_bytes += growth;
    producer->user->memory_bytes += growth;
    switch_domains(producer);
    return rc == 0 ? NULL : rc == -ENOMEM ? "quota" : "malformed";
}

bool sea_producer_charge(struct sea_producer *producer)
{
    size_t bytes = sea_definitions_bytes(&producer->state.definitions) + arrlenu(producer->rings) * SEA_SLOT_BYTES;
    SEA_EACH(attachment, producer->attachments)
        bytes += sea_ingest_bytes(attachment->ingest);
    bool has_grown = bytes > producer->charged_bytes;
    producer->user->memory_bytes += bytes - producer->charged_bytes;
    producer->charged_bytes = bytes;
    return !has_grown || sea_user_memory_left(producer->daemon, producer->user) > 0;
}

static uint32_t next_generation(const struct sea_producer *producer)
{
    return producer->generation + 1;
}

void sea_producer_apply(struct sea_producer *producer)
{
    struct sea_control *control = producer->state.region.control;
    uint32_t groups = 0;
    uint64_t buffer_bytes = SEA_MIN_BUFFER_BYTES;
    bool waits = false, drops = false;
    SEA_EACH(attachment, producer->attachments) {
        const struct sea_session *session = attachment->session;
        groups |= session->sink.filter.groups;
        buffer_bytes = SEA_MAX(buffer_bytes, session->buffer_bytes);
        waits |= session->options->wait_when_full != 0;
        drops |= !session->options->wait_when_full && !session->options->transient; /* `top` has no say */
    }
    producer->waits_when_full = waits && !drops;
    producer->domains_switched = 0;
    switch_domains(producer);
    control->groups = groups;
    control->clock = producer->daemon->clock.kind;
    control->buffer_words = producer->buffer_words = (uint32_t)(buffer_bytes / sizeof(uint64_t));
    control->wait_when_full = producer->waits_when_full;
    producer->generation = next_generation(producer);
    /* Publishes the settings. Pairs with the acquire load of the gate in read_settings(). */
    atomic_store_explicit(&control->gate.generation, producer->generation, memory_order_release);
}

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
           ((struct sea_attachment){ session, sea_ingest_open(&session->sink, &producer->state, generation) }));
    session->processes++;
    return true;
}

void sea_producer_attach_all(struct sea_producer *producer)
{
    struct sea_session *session;
    DL_FOREACH(producer->daemon->sessions, session)
        attach(producer, session, 0);
    sea_producer_apply(producer);
    sea_os_wake(&producer->state.region.control->gate.generation);
    /* Even with no session: it records until it is answered. */
    if (producer->attachments || sea_slots_in_use(&producer->state.region))
        sea_drain_wake(producer);
}

void sea_producer_offer(struct sea_producer *producer, struct sea_session *session)
{
    if (!attach(producer, session, next_generation(producer)))
        return;
    sea_producer_apply(producer);
    sea_drain_wake(producer);
}

static struct sea_context *copy_contexts(const struct sea_region *region, uint32_t count)
{
    struct sea_context *contexts = NULL;
    for (uint32_t slot = 0; slot < count; slot++)
        arrput(contexts, sea_region_slot(region, slot)->context);
    return contexts;
}

/* Ends the attachments of one session, or of all. Returns the reason to cut the producer off, or NULL. */
static const char *detach(struct sea_producer *producer, const struct sea_session *session, const char *skip_reason,
                          const char *cut_reason)
{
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
        sea_ingest_close(attachment.ingest, ts, cut_reason);
        sea_triggers_note_departure(attachment.session->triggers, &producer->state);
        attachment.session->processes--;
        arrdel(producer->attachments, i);
    }
    arrfree(contexts);
    if (!arrlen(producer->attachments))
        arrfree(producer->attachments);
    return cut_reason;
}

void sea_producer_detach(struct sea_producer *producer, const struct sea_session *session, const char *loss_reason)
{
    if (!sea_session_records(session, producer))
        return;
    const char *cut_reason = detach(producer, session, loss_reason, NULL);
    if (cut_reason) {
        sea_producer_end(producer, cut_reason);
        return;
    }
    sea_producer_apply(producer);
    sea_producer_charge(producer);
    sea_drain_wake(producer);
}

void sea_producer_detach_all(struct sea_producer *producer, const char *loss_reason)
{
    if (producer->attachments)
        detach(producer, NULL, NULL, loss_reason);
}
