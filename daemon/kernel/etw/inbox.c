#include "daemon/kernel/etw/inbox.h"

#include "base/queue.h"

#include <uv.h>

struct letter {
    size_t size;
    struct sea_etw_event event;
    uint8_t bytes[];
};

struct sea_inbox {
    struct sea_etw_clock clock;
    size_t max_bytes;

    uv_mutex_t lock;
    uv_cond_t has_room;
    struct letter **arrived;
    size_t held_bytes;
    bool is_shut;

    /* The loop's own. */
    struct letter **collected, *current;
    struct sea_queued *queue;
    size_t queued_bytes, freed_bytes;
    uint64_t count;
    int64_t newest_ts, collected_at;
};

struct sea_inbox *sea_inbox_new(struct sea_etw_clock clock, size_t max_bytes)
{
    struct sea_inbox *inbox = SEA_NEW(struct sea_inbox);
    inbox->clock = clock;
    inbox->max_bytes = max_bytes;
    uv_mutex_init(&inbox->lock);
    uv_cond_init(&inbox->has_room);
    return inbox;
}

void sea_inbox_free(struct sea_inbox *inbox)
{
    SEA_EACH(letter, inbox->arrived)
        free(*letter);
    SEA_EACH(entry, inbox->queue)
        free(entry->item);
    free(inbox->current);
    arrfree(inbox->arrived);
    arrfree(inbox->collected);
    arrfree(inbox->queue);
    uv_cond_destroy(&inbox->has_room);
    uv_mutex_destroy(&inbox->lock);
    free(inbox);
}

static struct letter *copy_of(const struct sea_etw_event *event)
{
    size_t size =
        sizeof(struct letter) + event->payload.size + event->schema.size + event->traits.size + event->stack.size;
    struct letter *letter = sea_realloc(NULL, size);
    *letter = (struct letter){ size, *event };
    struct sea_bytes *parts[] = { &letter->event.payload, &letter->event.schema, &letter->event.traits,
                                  &letter->event.stack };
    uint8_t *at = letter->bytes;
    for (size_t i = 0; i < SEA_COUNT(parts); at += parts[i++]->size)
        if (parts[i]->at)
            parts[i]->at = memcpy(at, parts[i]->at, parts[i]->size);
    return letter;
}

void sea_inbox_put(struct sea_inbox *inbox, const struct sea_etw_event *event)
{
    struct letter *letter = copy_of(event);
    uv_mutex_lock(&inbox->lock);
    while (inbox->held_bytes >= inbox->max_bytes && !inbox->is_shut)
        uv_cond_wait(&inbox->has_room, &inbox->lock);
    if (inbox->is_shut) {
        free(letter);
    } else {
        inbox->held_bytes += letter->size;
        arrput(inbox->arrived, letter);
    }
    uv_mutex_unlock(&inbox->lock);
}

void sea_inbox_shut(struct sea_inbox *inbox)
{
    uv_mutex_lock(&inbox->lock);
    inbox->is_shut = true;
    uv_cond_signal(&inbox->has_room);
    uv_mutex_unlock(&inbox->lock);
}

int64_t sea_inbox_collect(struct sea_inbox *inbox, int64_t now)
{
    uv_mutex_lock(&inbox->lock);
    struct letter **letters = inbox->arrived;
    inbox->arrived = inbox->collected;
    inbox->held_bytes -= inbox->freed_bytes;
    uv_cond_signal(&inbox->has_room);
    uv_mutex_unlock(&inbox->lock);
    inbox->freed_bytes = 0;

    SEA_EACH(letter, letters) {
        int64_t ts = sea_etw_ns(&inbox->clock, (*letter)->event.ticks);
        /* The events that ETW makes up itself may bear the wall clock's time, which would hold them here for good. */
        if (ts > now + SEA_INBOX_HOLD_NS)
            ts = inbox->newest_ts;
        sea_queue_add(&inbox->queue, (struct sea_queued){ ts, inbox->count++, *letter });
        inbox->queued_bytes += (*letter)->size;
        inbox->newest_ts = SEA_MAX(inbox->newest_ts, ts);
        inbox->collected_at = now;
    }
    sea_array_clear(letters);
    inbox->collected = letters;
    /* By the events' own times, as ETW may be far behind; and by the clock while it has nothing to give. */
    return SEA_MIN(now, inbox->newest_ts + (now - inbox->collected_at)) - SEA_INBOX_HOLD_NS;
}

const struct sea_etw_event *sea_inbox_next(struct sea_inbox *inbox, int64_t until, int64_t *ts)
{
    free(inbox->current);
    inbox->current = NULL;
    if (!arrlenu(inbox->queue) || (inbox->queue->ts > until && inbox->queued_bytes <= inbox->max_bytes / 8 * 7))
        return NULL;
    *ts = inbox->queue->ts;
    inbox->current = inbox->queue->item;
    sea_queue_remove_first(inbox->queue);
    inbox->queued_bytes -= inbox->current->size;
    inbox->freed_bytes += inbox->current->size;
    return &inbox->current->event;
}
