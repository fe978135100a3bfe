#include "daemon/producers/drain.h"

#include "base/memory.h"
#include "base/os.h"
#include "daemon/producers/surplus.h"

#include <math.h>

enum {
    BATCHES_PER_RING = 16,
    BATCHES_PER_PRODUCER = 64, /* in one pass, so that one process cannot starve another */
    ROOMY_BUFFER_WORDS = 16 * SEA_BLOCK_WORDS,
    MODEST_WORDS = 4 * SEA_BLOCK_WORDS,
};

struct skipping {
    const struct sea_session *session;
    const char *reason;
};

static const char *begin_rings(struct sea_producer *producer)
{
    const struct sea_region *region = &producer->state.region;
    for (uint32_t count = sea_slots_in_use(region); arrlenu(producer->rings) < count;)
        arrput(producer->rings, (struct sea_ring_reader){ 0 });
    for (uint32_t slot = 0; slot < arrlenu(producer->rings); slot++)
        if (!sea_ring_reader_begin(&producer->rings[slot], region, slot))
            return "malformed";
    /* After the heads: a name is published before any record that uses it. */
    return producer->attachments ? sea_producer_learn_names(producer) : NULL;
}

/* A session that the disk cannot keep up with skips events where waiting for it would cost another session its own. */
static bool must_skip(const struct sea_producer *producer, const struct sea_session *session)
{
    bool would_cost_another = arrlen(producer->attachments) > 1 && !producer->waits_when_full;
    return sea_session_load(session) >= (would_cost_another ? SEA_LOAD_FULL : SEA_LOAD_OVERFULL);
}

static const char *pass_batch(struct sea_producer *producer, uint32_t slot, struct skipping skipping)
{
    struct sea_ring_batch *batch = &producer->all->batch;
    bool is_sound = sea_ring_read(&producer->rings[slot], &producer->state.region, slot, &producer->pool, batch);
    SEA_EACH(attachment, producer->attachments) {
        if (attachment->session == skipping.session && skipping.reason) {
            sea_ingest_skip(attachment->ingest, slot, batch, skipping.reason);
        } else if (must_skip(producer, attachment->session)) {
            sea_ingest_skip(attachment->ingest, slot, batch, "queue_full");
            attachment->has_skipped = true;
        } else {
            is_sound &= sea_ingest_feed(attachment->ingest, slot, batch);
        }
    }
    return is_sound ? NULL : "malformed";
}

static void settle(struct sea_producer *producer, int64_t ts)
{
    SEA_EACH(attachment, producer->attachments) {
        for (uint32_t slot = 0; slot < arrlenu(producer->rings); slot++)
            if (sea_ring_pending(&producer->rings[slot]))
                sea_ingest_hold_back(attachment->ingest, slot);
        sea_ingest_settle(attachment->ingest, ts);
    }
}

/* A ring evicts whole commits, so one round must not make them large. */
static bool needs_commit(const struct sea_producer *producer)
{
    SEA_EACH(attachment, producer->attachments)
        if (sea_writer_needs_commit(attachment->session->sink.writer))
            return true;
    return false;
}

/* A budget's worth from each ring in turn. Sets has_backlog if any is left. */
static const char *read_round(struct sea_producer *producer, struct skipping skipping, int64_t ts)
{
    uint32_t count = (uint32_t)arrlenu(producer->rings), budget = BATCHES_PER_PRODUCER;
    producer->has_backlog = false;
    for (uint32_t i = 0, first = producer->next_slot; i < count; i++) {
        uint32_t slot = (first + i) % count;
        for (int taken = 0; budget && taken < BATCHES_PER_RING && sea_ring_pending(&producer->rings[slot]); taken++) {
            const char *cut_reason = pass_batch(producer, slot, skipping);
            if (cut_reason)
                return cut_reason;
            budget = needs_commit(producer) ? 0 : budget - 1;
            if (!budget)
                producer->next_slot = slot + 1;
        }
        producer->has_backlog |= sea_ring_pending(&producer->rings[slot]) != 0;
    }
    settle(producer, ts);
    return NULL;
}

const char *sea_drain_fully(struct sea_producer *producer, const struct sea_session *skipping, const char *skip_reason,
                            int64_t *ts)
{
    int64_t before = sea_now_ns();
    const char *cut_reason = begin_rings(producer);
    *ts = sea_now_ns();
    for (producer->has_backlog = true; !cut_reason && producer->has_backlog;) {
        cut_reason = read_round(producer, (struct skipping){ skipping, skip_reason }, before);
        SEA_EACH(attachment, producer->attachments)
            sea_session_trim(attachment->session);
        if (!cut_reason && producer->has_backlog && !sea_producer_charge(producer))
            cut_reason = "quota";
    }
    return cut_reason;
}

/* Leaving events in the rings makes the process drop or wait, so it is done only if no session would mind, and at
 * first only to the processes that have much: they are the cause. */
static bool must_hold_off(const struct sea_producer *producer, uint32_t most_pending)
{
    enum sea_load bearable = most_pending > MODEST_WORDS ? SEA_LOAD_LIGHT : SEA_LOAD_HEAVY;
    size_t loaded = 0;
    SEA_EACH(attachment, producer->attachments)
        loaded += sea_session_load(attachment->session) > bearable;
    return loaded && (producer->waits_when_full || loaded == arrlenu(producer->attachments));
}

static void resume_skipped(struct sea_producer *producer)
{
    bool needs_sync = false;
    SEA_EACH(attachment, producer->attachments) {
        if (attachment->has_skipped && sea_session_load(attachment->session) == SEA_LOAD_LIGHT) {
            attachment->has_skipped = false;
            needs_sync = true;
        }
    }
    if (needs_sync)
        sea_producer_apply(producer);
}

/* A thread's number on the host can only be looked up while it lives. A burst wakes nobody without the socket, and has
 * filled much of a small buffer by the time that it does. */
static bool cannot_be_left_waiting(const struct sea_producer *producer)
{
    return producer->state.peer.has_own_pids || producer->fd < 0 || producer->buffer_words < ROOMY_BUFFER_WORDS;
}

/* A pass should find half of what has a thread wake us, so that at a steady rate none has to. */
static double fill_of(const struct sea_producer *producer, uint32_t pending)
{
    if (pending && cannot_be_left_waiting(producer))
        return INFINITY;
    return 2.0 * pending / sea_wake_words(producer->buffer_words);
}

const char *sea_drain_share(struct sea_producer *producer, struct sea_drain_findings *findings)
{
    findings->has_unreachable |= producer->fd < 0;
    resume_skipped(producer);
    int64_t ts = sea_now_ns();
    sea_surplus_watch(producer, ts);
    const char *cut_reason = begin_rings(producer);
    uint32_t most_pending = 0;
    SEA_EACH(ring, producer->rings)
        most_pending = SEA_MAX(most_pending, sea_ring_pending(ring));
    if (!cut_reason && must_hold_off(producer, most_pending)) {
        findings->has_events = true;
        findings->fill = INFINITY;
        return NULL;
    }
    if (!cut_reason)
        cut_reason = read_round(producer, (struct skipping){ 0 }, ts);
    if (!cut_reason && most_pending && producer->user->is_limited && !sea_producer_charge(producer))
        cut_reason = "quota";
    if (cut_reason)
        return cut_reason;
    if (!producer->attachments && !producer->has_backlog)
        sea_surplus_release(producer);
    findings->has_events |= most_pending != 0;
    findings->fill = SEA_MAX(findings->fill, fill_of(producer, most_pending));
    findings->is_urgent |=
        producer->has_backlog || (producer->waits_when_full && most_pending >= producer->buffer_words / 2);
    if (most_pending > SEA_BLOCK_WORDS)
        SEA_EACH(attachment, producer->attachments)
            sea_session_trim(attachment->session);
    return NULL;
}
