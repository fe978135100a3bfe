#include "daemon/producers/source.h"

#include "base/memory.h"
#include "daemon/producers/admission.h"
#include "daemon/producers/attachment.h"
#include "daemon/producers/clock_watch.h"
#include "daemon/producers/connection.h"
#include "daemon/producers/drain.h"
#include "storage/format/reasons.h"

#include <utlist.h>

struct source {
    struct sea_producers *producers;
    struct sea_session *session;
    int64_t looked_at; /* the commit after which it last looked for silent threads */
};

/* NULL if the source's session does not record the producer. */
static struct sea_ingest *ingest_of(const struct source *source, const struct sea_producer *producer)
{
    SEA_EACH(attachment, producer->attachments)
        if (attachment->session == source->session)
            return attachment->ingest;
    return NULL;
}

static int create(const struct sea_source_setup *setup, void **out, struct sea_error *error)
{
    (void)error;
    struct source *source = *out = SEA_NEW(struct source);
    *source = (struct source){ setup->context, setup->session };
    return 0;
}

static void start(void *state, struct sea_sink *sink)
{
    const struct source *source = state;
    (void)sink;
    sea_producers_watch_clock(source->producers, true);
    for (struct sea_producer *producer = source->producers->list; producer; producer = producer->next)
        sea_producer_offer(producer, source->session);
    sea_producers_wake(source->producers); /* even without a producer, for the session's polls */
}

static void find_silent_threads(const struct source *source, bool at_once)
{
    struct sea_producer *producer, *next;
    DL_FOREACH_SAFE(source->producers->list, producer, next) {
        const char *cut_reason = sea_producer_find_silent_threads(producer, source->session, at_once);
        if (cut_reason)
            sea_producer_end(producer, cut_reason);
    }
}

/* The rings are read for all sessions at once, by schedule.c. */
static const char *poll_source(void *state, bool may_read)
{
    struct source *source = state;
    if (may_read && source->looked_at != source->session->committed_at) {
        source->looked_at = source->session->committed_at;
        find_silent_threads(source, false);
    }
    sea_producers_watch_clock(source->producers, false);
    return NULL;
}

static bool has_backlog(const void *state)
{
    const struct source *source = state;
    for (const struct sea_producer *producer = source->producers->list; producer; producer = producer->next)
        if (producer->has_backlog && ingest_of(source, producer))
            return true;
    return false;
}

static void catch_up(void *state)
{
    const struct source *source = state;
    struct sea_producer *producer, *next;
    DL_FOREACH_SAFE(source->producers->list, producer, next) {
        const char *cut_reason =
            ingest_of(source, producer) ? sea_drain_fully(producer, NULL, NULL, &(int64_t){ 0 }) : NULL;
        if (cut_reason)
            sea_producer_end(producer, cut_reason);
    }
    find_silent_threads(source, true);
}

static void flush(void *state, int64_t ts)
{
    const struct source *source = state;
    for (const struct sea_producer *producer = source->producers->list; producer; producer = producer->next) {
        struct sea_ingest *ingest = ingest_of(source, producer);
        if (ingest)
            sea_ingest_account(ingest, ts);
    }
}

static void stop(void *state, const char *loss_reason)
{
    const struct source *source = state;
    sea_producers_admit(source->producers, true);
    struct sea_producer *producer, *next;
    sea_producers_watch_clock(source->producers, true);
    DL_FOREACH_SAFE(source->producers->list, producer, next) {
        if (!ingest_of(source, producer))
            continue;
        if (source->session->recorder_pid && sea_peer_is_alive(&producer->state.peer))
            sea_ingest_miss_end(ingest_of(source, producer), SEA_LOSS_STILL_RUNNING);
        const char *cut_reason = sea_producer_detach(producer, source->session, loss_reason, NULL);
        if (cut_reason) {
            sea_producer_end(producer, cut_reason);
            continue;
        }
        sea_producer_apply(producer);
        sea_producer_charge(producer);
        sea_producer_wake(producer);
    }
}

const struct sea_source_ops sea_producer_source_ops = {
    .create = create,
    .start = start,
    .poll = poll_source,
    .has_backlog = has_backlog,
    .catch_up = catch_up,
    .flush = flush,
    .stop = stop,
    .free = free,
};
