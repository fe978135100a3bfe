/* Pairs starts with stops: by their activity if they have one, and otherwise by their thread and name.
 *
 * A stop with an activity may be on any thread and have any name. A trailing "Start" or "Stop" is dropped from a
 * slice's name. A start that is never stopped is incomplete. So is a stop with no start, unless other slices are open
 * on its thread: then it is an instant. Slices nest 1,024 deep, and past that starts are instants. */
#include "formats/etw/decoder_private.h"

/* Programs do log starts that they never stop. */
enum { MAX_DEPTH = 1024 };

struct owner {
    struct sea_etw_guid activity;
    uint32_t id; /* a tid if there is no activity; else a pid, or 0 */
};

struct opened {
    struct sea_etw_name *name;
    const char *kind;
    uint64_t key;
    uint32_t pid;
};

static void forget_if_empty(struct sea_etw_decoder *decoder, struct opened **open)
{
    if (arrlenu(*open))
        return;
    arrfree(*open);
    sea_map_remove(&decoder->open_slices, open);
}

static void abandon_above(struct sea_etw_decoder *decoder, int64_t ts, uint32_t tid, struct opened *open, size_t depth)
{
    while (arrlenu(open) > depth) {
        struct opened slice = arrpop(open);
        decoder->sink->item(
            decoder->context, ts,
            &(struct sea_etw_item){ SEA_ETW_END, slice.name, "task", slice.pid, tid, .incomplete = SEA_NO_END });
    }
}

void sea_etw_abandon_slices(struct sea_etw_decoder *decoder, int64_t ts, uint32_t tid)
{
    struct opened **open = sea_map_find(&decoder->open_slices, &(struct owner){ .id = tid }, sizeof(struct owner));
    if (!open)
        return;
    abandon_above(decoder, ts, tid, *open, 0);
    forget_if_empty(decoder, open);
}

void sea_etw_free_slices(struct sea_etw_decoder *decoder)
{
    for (struct opened **open = sea_map_first(&decoder->open_slices); open; open = sea_map_next(open))
        arrfree(*open);
    sea_map_clear(&decoder->open_slices);
}

static bool is_of_provider(const struct opened *slice, const struct sea_etw_name *name)
{
    return strcmp(slice->name->domain, name->domain) == 0;
}

/* Counted from 1, or 0. An activity's stop may have any name, if it is the same provider's. */
static size_t depth_of_start(const struct opened *open, const struct sea_etw_name *name, bool is_activity)
{
    size_t depth = arrlenu(open);
    while (depth && open[depth - 1].name != name)
        depth--;
    if (depth || !is_activity)
        return depth;
    for (depth = arrlenu(open); depth && !is_of_provider(&open[depth - 1], name);)
        depth--;
    return depth;
}

static bool stop(struct sea_etw_decoder *decoder, int64_t ts, struct opened **open, struct sea_etw_item *item)
{
    bool is_activity = item->type == SEA_ETW_SPAN_END;
    size_t depth = *open ? depth_of_start(*open, item->name, is_activity) : 0;
    if (!depth) {
        item->incomplete = SEA_NO_BEGIN;
        return is_activity || !arrlenu(*open);
    }
    if (!is_activity)
        abandon_above(decoder, ts, item->tid, *open, depth);
    item->name = (*open)[depth - 1].name;
    item->kind = (*open)[depth - 1].kind;
    item->key = (*open)[depth - 1].key;
    arrdel(*open, depth - 1);
    return true;
}

bool sea_etw_tell_pair(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it, const struct sea_etw_pair *pair)
{
    bool is_activity = !sea_etw_is_zero(&it->event->activity), is_start = it->event->opcode == SEA_ETW_START;
    struct sea_etw_item item = it->item;
    item.type = is_activity ? (is_start ? SEA_ETW_SPAN_BEGIN : SEA_ETW_SPAN_END)
                : is_start  ? SEA_ETW_BEGIN
                            : SEA_ETW_END;
    item.kind = is_activity ? pair->activity_kind : "task";
    const char *name = pair->name ? pair->name : SEA_ETW_UNNAMED;
    item.name = sea_etw_name(decoder, item.kind, pair->domain, name, strlen(name));
    item.key = ++decoder->spans;

    struct owner owner = { it->event->activity, !is_activity ? item.tid : pair->is_within_process ? item.pid : 0 };
    struct opened **open = sea_map_find_or_add(&decoder->open_slices, &owner, sizeof(owner), sizeof(*open));
    /* The tid is now another process's. */
    if (!is_activity && arrlenu(*open) && arrlast(*open).pid != item.pid)
        abandon_above(decoder, it->ts, item.tid, *open, 0);
    if (!pair->name && arrlenu(*open))
        item.name = arrlast(*open).name;
    bool is_paired = is_start ? arrlenu(*open) < MAX_DEPTH : stop(decoder, it->ts, open, &item);
    if (is_start && is_paired)
        arrput(*open, ((struct opened){ item.name, item.kind, item.key, item.pid }));
    if (is_activity) /* a thread will need its stack again */
        forget_if_empty(decoder, open);
    if (!is_paired)
        return false;
    it->item = item;
    it->hides_activity |= !is_start && !item.incomplete; /* its start has said it */
    return sea_etw_tell(decoder, it);
}
