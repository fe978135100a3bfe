#include "daemon/producers/producer.h"

#include "base/memory.h"
#include "daemon/os/os.h"

#include <errno.h>

enum { FREED_BYTES = 128 << 10 };

void sea_producers_wake(struct sea_producers *producers)
{
    uv_handle_t *timer = (uv_handle_t *)&producers->timer;
    if (uv_is_closing(timer) || (producers->interval_ms == SEA_SHORTEST_DRAIN_MS && uv_is_active(timer)))
        return;
    producers->interval_ms = SEA_SHORTEST_DRAIN_MS;
    /* No delay, as a thread that wakes us may have filled half its buffer. */
    uv_timer_start(&producers->timer, producers->on_timer, 0, 0);
}

void sea_producer_wake(struct sea_producer *producer)
{
    producer->has_backlog = true;
    sea_producers_wake(producer->all);
}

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

/* The process never reads them back, and we have our copy. */
static void free_read_definitions(struct sea_producer_state *state)
{
    struct sea_definitions *definitions = &state->definitions;
    uint32_t capacity = state->region.layout.definition_capacity;
    while (definitions->read_bytes - definitions->freed_bytes >= FREED_BYTES) {
        uint32_t offset = definitions->freed_bytes % capacity, bytes = SEA_MIN(FREED_BYTES, capacity - offset);
        sea_os_free_pages(sea_region_definitions(&state->region) + offset, bytes);
        definitions->freed_bytes += bytes;
        /* Pairs with the acquire load in the collector's publish(). */
        atomic_store_explicit(&state->region.control->definitions_freed, definitions->freed_bytes,
                              memory_order_release);
    }
}

const char *sea_producer_learn_names(struct sea_producer *producer)
{
    struct sea_producer_state *state = &producer->state;
    size_t before = sea_definitions_bytes(&state->definitions);
    int rc = sea_definitions_update(&state->definitions, &state->region, before + sea_user_memory_left(producer->user));
    size_t growth = sea_definitions_bytes(&state->definitions) - before;
    producer->charged_bytes += growth;
    producer->user->memory_bytes += growth;
    state->spare_bytes = sea_user_memory_left(producer->user);
    free_read_definitions(state);
    uint32_t delayed = state->region.control->definitions_delayed;
    if (growth && delayed != producer->definitions_delayed) { /* a change of settings has the process try again */
        producer->definitions_delayed = delayed;
        sea_producer_apply(producer);
    }
    switch_domains(producer);
    return rc == 0 ? NULL : rc == -ENOMEM ? "quota" : "malformed";
}

void sea_producer_inherit(struct sea_producer *producer)
{
    struct sea_control *control = producer->state.region.control;
    uv_random(NULL, NULL, &producer->token, sizeof(producer->token), 0, NULL);
    control->token = producer->token;
    uint32_t offered = SEA_INHERITANCE_OFFERED;
    uint64_t parent_token = control->inheritance == offered ? control->parent_token : 0;
    struct sea_producer *parent = parent_token ? producer->all->list : NULL;
    while (parent && parent->token != parent_token)
        parent = parent->next;
    /* What is wrong with the parent's names is found again when it is drained. */
    if (!parent || parent == producer || sea_producer_learn_names(parent))
        return;
    if (sea_definitions_inherit(&producer->state.definitions, &parent->state.definitions, control->inherited) &&
        !atomic_compare_exchange_strong(&control->inheritance, &offered, SEA_INHERITANCE_TAKEN))
        sea_definitions_release(&producer->state.definitions);
}

bool sea_producer_charge(struct sea_producer *producer)
{
    size_t bytes = sea_definitions_bytes(&producer->state.definitions) + arrlenu(producer->rings) * SEA_SLOT_BYTES;
    SEA_EACH(attachment, producer->attachments)
        bytes += sea_ingest_bytes(attachment->ingest);
    bool has_grown = bytes > producer->charged_bytes;
    producer->user->memory_bytes += bytes - producer->charged_bytes;
    producer->charged_bytes = bytes;
    return !has_grown || sea_user_memory_left(producer->user) > 0;
}

void sea_producer_apply(struct sea_producer *producer)
{
    struct sea_control *control = producer->state.region.control;
    uint32_t groups = 0;
    uint64_t buffer_bytes = SEA_MIN_BUFFER_BYTES;
    bool waits = false, drops = false, awaits_resume = true, keeps_every_task = true;
    SEA_EACH(attachment, producer->attachments) {
        const struct sea_session *session = attachment->session;
        groups |= session->sink.filter.groups;
        buffer_bytes = SEA_MAX(buffer_bytes, session->buffer_bytes);
        awaits_resume &= session->options->start_paused != 0;
        keeps_every_task &= session->sink.filter.groups & SEA_GROUP_BIT(SEA_GROUP_TASK) && !session->options->n_domains;
        waits |= session->options->wait_when_full != 0;
        drops |= !session->options->wait_when_full && !session->options->transient; /* `top` has no say */
    }
    producer->waits_when_full = waits && !drops;
    producer->domains_switched = 0;
    switch_domains(producer);
    control->groups = groups;
    control->awaits_resume = awaits_resume;
    control->keeps_every_task = keeps_every_task;
    control->clock = producer->all->clock.kind;
    control->buffer_words = producer->buffer_words = (uint32_t)(buffer_bytes / sizeof(uint64_t));
    control->wait_when_full = producer->waits_when_full;
    producer->generation++;
    /* Publishes the settings. Pairs with the acquire load of the gate in read_settings(). */
    atomic_store_explicit(&control->gate.generation, producer->generation, memory_order_release);
}
