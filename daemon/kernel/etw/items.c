#include "daemon/kernel/etw/items.h"

#include "base/memory.h"
#include "formats/etw/storing.h"
#include "storage/format/reasons.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MAX_OPEN_SPANS = 1 << 17, MAX_ORPHANS = 1 << 20 };

/* An item, and where it goes. */
struct placed {
    const struct sea_etw_item *item;
    int64_t ts;
    struct sea_writer *writer;
    struct sea_known_process *process;
    struct sea_track *track;
    uint32_t label;
};

static struct sea_track *track_of(struct sea_thread_registry *registry, struct sea_known_process *process,
                                  struct sea_known_thread *thread)
{
    struct sea_track **track = thread ? &thread->track : &process->track;
    if (!*track) {
        struct sea_owner owner =
            thread ? *sea_registry_thread_owner(registry, thread) : sea_registry_process_owner(registry, process);
        uint32_t id = sea_writer_add_track(registry->writer, &owner, thread ? "thread" : "process",
                                           thread ? thread->name : process->facts.name, NULL);
        *track = id ? sea_track_open(registry->writer, id) : NULL;
    }
    return *track;
}

static uint64_t hash_of(const char *text)
{
    return text ? XXH3_64bits(text, strlen(text)) : 0;
}

/* The id of the track that a span or a counter is drawn on, or 0. */
static uint32_t drawn_on(struct sea_thread_registry *registry, const struct placed *placed)
{
    struct sea_etw_track track = sea_etw_track_of(placed->item, placed->label);
    uint64_t key[] = { hash_of(track.kind), hash_of(track.name), track.variant };
    uint32_t *id = sea_map_find_or_add(&placed->process->track_ids, key, sizeof(key), sizeof(*id));
    if (!*id) {
        struct sea_owner owner = sea_registry_process_owner(registry, placed->process);
        *id = sea_writer_add_track(placed->writer, &owner, track.kind, track.name, NULL);
    }
    return *id;
}

static int64_t end_nested(const struct placed *placed, int64_t start_ts)
{
    const struct sea_frame *open = sea_track_top(placed->track);
    int64_t id = open ? open->id : sea_track_begin(placed->track, start_ts, placed->label, SEA_NO_BEGIN);
    sea_track_end(placed->track, SEA_MAX(placed->ts, sea_track_top(placed->track)->ts),
                  placed->item->incomplete & SEA_NO_END);
    return id;
}

static struct sea_span begin_span(struct sea_items *items, const struct placed *placed, int64_t ts, unsigned incomplete)
{
    struct sea_span span = { ts, 0, placed->label, drawn_on(items->registry, placed), .incomplete = incomplete };
    if (span.track)
        sea_track_begin_span(placed->track, &span);
    return span;
}

static int64_t end_span(struct sea_writer *writer, struct sea_span span, int64_t ts, unsigned incomplete)
{
    if (span.id)
        sea_writer_end_span(writer, &span, SEA_MAX(ts, span.ts), incomplete | span.incomplete);
    return span.id;
}

static int64_t end_open_span(struct sea_items *items, struct sea_span *open, int64_t ts, unsigned incomplete)
{
    int64_t id = end_span(items->registry->writer, *open, ts, incomplete);
    sea_map_remove(&items->spans, open);
    return id;
}

static int64_t store_span_part(struct sea_items *items, const struct placed *placed)
{
    const uint64_t *key = &placed->item->key;
    struct sea_span *open = sea_map_find(&items->spans, key, sizeof(*key));
    if (placed->item->type == SEA_ETW_SPAN_END)
        return open ? end_open_span(items, open, placed->ts, placed->item->incomplete & SEA_NO_END)
                    : end_span(placed->writer, begin_span(items, placed, items->registry->start_ts, SEA_NO_BEGIN),
                               placed->ts, 0);
    if (open || sea_map_count(&items->spans) == MAX_OPEN_SPANS)
        end_open_span(items, open ? open : sea_map_first(&items->spans), placed->ts, SEA_NO_END);
    open = sea_map_add(&items->spans, key, sizeof(*key), sizeof(*open));
    *open = begin_span(items, placed, placed->ts, 0);
    return open->id;
}

static void forget_orphans(struct sea_items *items)
{
    for (struct sea_anchor **orphans = sea_map_first(&items->orphans); orphans; orphans = sea_map_next(orphans))
        arrfree(*orphans);
    sea_map_clear(&items->orphans);
    items->orphan_count = 0;
}

/* A task comes once it is over, when those inside it are stored already. So they are told of their parent. */
static int64_t store_task(struct sea_items *items, const struct placed *placed)
{
    int64_t ts = SEA_MAX(placed->ts, items->registry->start_ts);
    int64_t id = end_span(placed->writer, begin_span(items, placed, ts, placed->ts < ts ? SEA_NO_BEGIN : 0),
                          placed->item->end_ts, 0);
    if (!id)
        return 0;
    if (items->orphan_count == MAX_ORPHANS)
        forget_orphans(items);
    if (!items->orphan_count)
        sea_writer_label(placed->writer, SEA_PARENT_FLOW, NULL, NULL, 0);
    uint32_t track = sea_track_id(placed->track);
    struct sea_anchor **orphans = sea_map_find_or_add(&items->orphans, &track, sizeof(track), sizeof(void *));
    for (; arrlen(*orphans) && arrlast(*orphans).ts >= ts; items->orphan_count--)
        sea_track_add_annotation(placed->track, arrpop(*orphans).id,
                                 &(struct sea_annotation){ SEA_ANNOTATION_PARENT, .parent_id = id });
    arrput(*orphans, ((struct sea_anchor){ .id = id, .ts = ts }));
    items->orphan_count++;
    return id;
}

/* Returns the event's id, or 0. */
static int64_t store_on_track(struct sea_items *items, const struct placed *placed)
{
    int64_t start_ts = items->registry->start_ts;
    switch (placed->item->type) {
    case SEA_ETW_BEGIN:
        return sea_track_begin(placed->track, placed->ts, placed->label, 0);
    case SEA_ETW_END:
        return end_nested(placed, start_ts);
    case SEA_ETW_SPAN_BEGIN:
    case SEA_ETW_SPAN_END:
        return store_span_part(items, placed);
    case SEA_ETW_TASK:
        return store_task(items, placed);
    case SEA_ETW_COUNTER: {
        uint32_t drawn = drawn_on(items->registry, placed);
        return drawn ? sea_track_counter(placed->track, placed->ts, placed->label, drawn, placed->item->value) : 0;
    }
    default:
        return sea_track_instant(placed->track, placed->ts, placed->label);
    }
}

bool sea_items_store(struct sea_items *items, int64_t ts, const struct sea_etw_item *item)
{
    struct sea_thread_registry *registry = items->registry;
    struct sea_known_thread *thread = sea_etw_thread(registry, item->tid, item->pid);
    struct placed placed = { item, ts, registry->writer,
                             thread ? thread->process : sea_registry_process(registry, (int32_t)item->pid) };
    if (!sea_process_is_followed(placed.process))
        return false;
    placed.label = sea_etw_label(placed.writer, item->name, item->kind);
    if (item->type == SEA_ETW_TRACEPOINT) {
        sea_etw_store_tracepoint(placed.writer, registry->kernel, ts, sea_etw_states(registry, thread), item);
        return true;
    }
    placed.track = track_of(registry, placed.process, thread);
    int64_t id = placed.track ? store_on_track(items, &placed) : 0;
    if (!id)
        return false;
    if (item->type != SEA_ETW_COUNTER)
        sea_etw_store_args(placed.writer, placed.track, id, item);
    items->stored++;
    return true;
}

void sea_items_close(struct sea_items *items, int64_t ts)
{
    for (struct sea_span *open; (open = sea_map_first(&items->spans));)
        end_open_span(items, open, ts, SEA_NO_END);
    forget_orphans(items);
}
