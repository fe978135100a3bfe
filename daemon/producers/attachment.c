/* Which sessions record a client, and what it is told to record for them. */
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

static bool is_domain_wanted(const struct sea_client *client, uint32_t domain)
{
    const char *name = sea_defined(&client->source.definitions, SEA_DEFINE_DOMAIN, domain);
    SEA_EACH(attachment, client->attachments)
        if (sea_filter_wants_domain(&attachment->session->sink.filter, name))
            return true;
    return !arrlen(client->attachments);
}

/* A domain is on until we have seen its name. Each tap filters too, so this only saves the process the work. */
static void switch_domains(struct sea_client *client)
{
    uint32_t known = SEA_MIN(sea_domain_count(&client->source.definitions), SEA_SHORT_DOMAINS - 1);
    while (client->domains_switched < known) {
        uint32_t domain = ++client->domains_switched;
        atomic_store_explicit(&client->source.region.control->domain_off[domain], !is_domain_wanted(client, domain),
                              memory_order_relaxed);
    }
}

const char *sea_client_learn_names(struct sea_client *client)
{
    struct sea_source *source = &client->source;
    size_t before = sea_definitions_bytes(&source->definitions);
    int rc = sea_definitions_update(&source->definitions, &source->region,
                                    before + sea_user_memory_left(client->daemon, client->user));
    size_t growth = sea_definitions_bytes(&source->definitions) - before;
    client->charged_bytes += growth;
    client->user->memory_bytes += growth;
    switch_domains(client);
    return rc == 0 ? NULL : rc == -ENOMEM ? "quota" : "malformed";
}

bool sea_client_charge(struct sea_client *client)
{
    size_t bytes = sea_definitions_bytes(&client->source.definitions) + arrlenu(client->rings) * SEA_SLOT_BYTES;
    SEA_EACH(attachment, client->attachments)
        bytes += sea_tap_bytes(attachment->tap);
    bool has_grown = bytes > client->charged_bytes;
    client->user->memory_bytes += bytes - client->charged_bytes;
    client->charged_bytes = bytes;
    return !has_grown || sea_user_memory_left(client->daemon, client->user) > 0;
}

static uint32_t next_generation(const struct sea_client *client)
{
    return client->generation + 1;
}

void sea_client_apply(struct sea_client *client)
{
    struct sea_control *control = client->source.region.control;
    uint32_t groups = 0;
    uint64_t buffer_bytes = SEA_MIN_BUFFER_BYTES;
    bool waits = false, drops = false;
    SEA_EACH(attachment, client->attachments) {
        const struct sea_session *session = attachment->session;
        groups |= session->sink.filter.groups;
        buffer_bytes = SEA_MAX(buffer_bytes, session->buffer_bytes);
        waits |= session->options->wait_when_full != 0;
        drops |= !session->options->wait_when_full && !session->options->transient; /* `top` has no say */
    }
    client->waits_when_full = waits && !drops;
    client->domains_switched = 0;
    switch_domains(client);
    control->groups = groups;
    control->clock = client->daemon->clock.kind;
    control->buffer_words = client->buffer_words = (uint32_t)(buffer_bytes / sizeof(uint64_t));
    control->wait_when_full = client->waits_when_full;
    client->generation = next_generation(client);
    /* Publishes the settings. Pairs with the acquire load of the gate in read_settings(). */
    atomic_store_explicit(&control->gate.generation, client->generation, memory_order_release);
}

static bool attach(struct sea_client *client, struct sea_session *session, uint32_t generation)
{
    struct sea_peer *peer = &client->source.peer;
    if (session->state != SEA_SESSION_RECORDING || !sea_filter_may_see(&session->sink.filter, peer))
        return false;
    if (!peer->is_described || generation)
        sea_peer_describe(peer);
    if (!sea_filter_wants_process(&session->sink.filter, peer, client->forked_from))
        return false;
    arrput(client->attachments,
           ((struct sea_attachment){ session, sea_tap_open(&session->sink, &client->source, generation) }));
    session->processes++;
    return true;
}

void sea_client_attach_all(struct sea_client *client)
{
    struct sea_session *session;
    DL_FOREACH(client->daemon->sessions, session)
        attach(client, session, 0);
    sea_client_apply(client);
    sea_os_wake(&client->source.region.control->gate.generation);
    /* Even with no session: it records until it is answered. */
    if (client->attachments || sea_slots_in_use(&client->source.region))
        sea_drain_wake(client);
}

void sea_client_offer(struct sea_client *client, struct sea_session *session)
{
    if (!attach(client, session, next_generation(client)))
        return;
    sea_client_apply(client);
    sea_drain_wake(client);
}

static struct sea_context *copy_contexts(const struct sea_region *region, uint32_t count)
{
    struct sea_context *contexts = NULL;
    for (uint32_t slot = 0; slot < count; slot++)
        arrput(contexts, sea_region_slot(region, slot)->context);
    return contexts;
}

/* Ends the attachments of one session, or of all. Returns the reason to cut the client off, or NULL. */
static const char *detach(struct sea_client *client, const struct sea_session *session, const char *skip_reason,
                          const char *cut_reason)
{
    struct sea_region *region = &client->source.region;
    /* Before the rings, so that whatever a context tells of is either in them or nowhere else. */
    struct sea_context *contexts = cut_reason ? NULL : copy_contexts(region, sea_slots_in_use(region));
    int64_t ts = sea_now_ns();
    if (!cut_reason)
        cut_reason = sea_drain_fully(client, session, skip_reason, &ts);
    if (client->is_replaced)
        ts = client->hung_up_at;

    for (size_t i = arrlenu(client->attachments); i--;) {
        struct sea_attachment attachment = client->attachments[i];
        if (session && attachment.session != session)
            continue;
        for (uint32_t slot = 0; !cut_reason && slot < arrlenu(contexts); slot++)
            sea_tap_take_last_word(attachment.tap, slot, &contexts[slot], ts);
        sea_tap_close(attachment.tap, ts, cut_reason);
        sea_triggers_note_departure(attachment.session->triggers, &client->source);
        attachment.session->processes--;
        arrdel(client->attachments, i);
    }
    arrfree(contexts);
    if (!arrlen(client->attachments))
        arrfree(client->attachments);
    return cut_reason;
}

void sea_client_detach(struct sea_client *client, const struct sea_session *session, const char *loss_reason)
{
    if (!sea_session_records(session, client))
        return;
    const char *cut_reason = detach(client, session, loss_reason, NULL);
    if (cut_reason) {
        sea_client_end(client, cut_reason);
        return;
    }
    sea_client_apply(client);
    sea_client_charge(client);
    sea_drain_wake(client);
}

void sea_client_detach_all(struct sea_client *client, const char *loss_reason)
{
    if (client->attachments)
        detach(client, NULL, NULL, loss_reason);
}
