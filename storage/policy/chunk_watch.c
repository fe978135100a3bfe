#include "storage/policy/chunk_watch.h"

#include "base/units.h"
#include "storage/write/track_private.h"

/* Waiting this long for the end of a slow slice gets most of them saved whole. */
#define HANG_PATIENCE_NS (3 * SEA_NS_PER_SECOND)

enum { MOST_SENDS = 1 << 18 };

struct sea_watched {
    int64_t id, ts;
    uint64_t inner_ns;
    struct sea_call_path *path;
    uint32_t label, incomplete;
    bool has_fired;
};

struct sea_label_triggers {
    uint64_t least_ns; /* no shorter slice fires one */
    uint32_t bits;     /* one for each trigger that names the label */
    bool is_request, is_unnamed;
};

struct unnamed_label {
    struct sea_hit shortest, longest; /* of its slices so far; the id is 0 for none */
};

void sea_watch_label(struct sea_watcher *watcher, uint32_t id, const char *name, const char *kind, uint32_t symbol)
{
    struct sea_label_triggers label = { symbol ? 0 : UINT64_MAX, .is_unnamed = symbol != 0 };
    if (symbol) {
        uint32_t **labels = sea_map_find_or_add(&watcher->symbols, &symbol, sizeof(symbol), sizeof(*labels));
        arrput(*labels, id);
        sea_map_find_or_add(&watcher->unnamed, &id, sizeof(id), sizeof(struct unnamed_label));
    }
    for (size_t i = 0; i < watcher->trigger_count; i++) {
        const struct sea_trigger *trigger = &watcher->triggers[i];
        if (!sea_trigger_names(trigger, name))
            continue;
        label.bits |= 1U << i;
        if (trigger->types & SEA_TYPE_BIT(SEA_SLICE))
            label.least_ns = trigger->orders & SEA_BELOW ? 0 : SEA_MIN(label.least_ns, (uint64_t)trigger->limit);
    }
    label.is_request = label.bits && kind && strcmp(kind, "message") == 0;
    if (label.is_request && !watcher->sends)
        watcher->sends = SEA_NEW(struct sea_map);
    size_t class = 0;
    while (class < arrlenu(watcher->classes) &&
           (watcher->classes[class].bits != label.bits || watcher->classes[class].is_request != label.is_request ||
            watcher->classes[class].is_unnamed != label.is_unnamed))
        class ++;
    if (class == arrlenu(watcher->classes) && class < UINT16_MAX)
        arrput(watcher->classes, label);
    sea_set_label_class(&watcher->labels, id, (uint16_t)(class + 1));
}

void sea_watch_flow(const struct sea_watcher *watcher, int64_t id, int64_t from_ts)
{
    if (!watcher->sends || sea_map_find(watcher->sends, &id, sizeof(id)))
        return;
    if (sea_map_count(watcher->sends) >= MOST_SENDS)
        sea_map_remove(watcher->sends, sea_map_first(watcher->sends));
    *(int64_t *)sea_map_add(watcher->sends, &id, sizeof(id), sizeof(from_ts)) = from_ts;
}

static uint64_t take_queued_ns(const struct sea_watcher *watcher, const struct sea_watched *slice)
{
    int64_t *sent_ts = sea_map_find(watcher->sends, &slice->id, sizeof(slice->id));
    if (!sent_ts)
        return 0;
    int64_t ns = slice->ts - *sent_ts;
    sea_map_remove(watcher->sends, sent_ts);
    return (uint64_t)SEA_MAX(ns, 0);
}

static struct sea_label_triggers triggers_of(const struct sea_watcher *watcher, uint32_t label)
{
    uint16_t class = sea_label_class(watcher->labels, label);
    return class ? watcher->classes[class - 1] : (struct sea_label_triggers){ 0 };
}

static bool test(const struct sea_watcher *watcher, uint32_t triggers, enum sea_event_type type, long double amount,
                 struct sea_hit hit)
{
    for (; triggers; triggers &= triggers - 1) {
        hit.trigger = (size_t)__builtin_ctz(triggers);
        if (sea_trigger_holds(&watcher->triggers[hit.trigger], type, amount)) {
            watcher->on_hit(watcher->context, &hit);
            return true;
        }
    }
    return false;
}

/* A slice with an unseen end took at least this long, so it cannot be called short. */
static uint32_t fit_for_incomplete(const struct sea_watcher *watcher, uint32_t triggers)
{
    for (size_t i = 0; i < watcher->trigger_count; i++)
        if (!(watcher->triggers[i].orders & SEA_ABOVE))
            triggers &= ~(1U << i);
    return triggers;
}

static bool test_slice(const struct sea_watcher *watcher, uint32_t triggers, struct sea_hit slice)
{
    return slice.event_id && test(watcher, triggers, SEA_SLICE, (long double)(slice.end_ts - slice.ts), slice);
}

void sea_watch_symbol(struct sea_watcher *watcher, uint32_t symbol, const char *name)
{
    uint32_t **labels = sea_map_find(&watcher->symbols, &symbol, sizeof(symbol));
    if (!labels)
        return;
    SEA_EACH(id, *labels) {
        struct unnamed_label *label = sea_map_find(&watcher->unnamed, id, sizeof(*id));
        if (!label)
            continue;
        struct sea_label_triggers before = triggers_of(watcher, *id);
        if (before.is_unnamed) { /* a ring may have given its id to another */
            sea_watch_label(watcher, *id, name, NULL, 0);
            uint32_t untested = triggers_of(watcher, *id).bits & ~before.bits;
            if (!test_slice(watcher, untested, label->longest))
                test_slice(watcher, untested, label->shortest);
        }
        sea_map_remove(&watcher->unnamed, label);
    }
    arrfree(*labels);
    sea_map_remove(&watcher->symbols, labels);
}

static void keep_extremes(const struct sea_watcher *watcher, uint32_t id, struct sea_hit slice)
{
    struct unnamed_label *label = sea_map_find(&watcher->unnamed, &id, sizeof(id));
    int64_t ns = slice.end_ts - slice.ts;
    if (label && (!label->shortest.event_id || ns < label->shortest.end_ts - label->shortest.ts))
        label->shortest = slice;
    if (label && (!label->longest.event_id || ns > label->longest.end_ts - label->longest.ts))
        label->longest = slice;
}

/* Returns the time that is not its parent's own. `root` is NULL unless the session aggregates. */
SEA_HOT uint64_t end_slice(const struct sea_watcher *watcher, struct sea_call_path *root,
                           const struct sea_watched *slice, int64_t end_ts, unsigned incomplete)
{
    uint64_t ns = (uint64_t)SEA_MAX(end_ts - slice->ts, 0);
    incomplete |= slice->incomplete;
    if (slice->path) {
        sea_paths_add(watcher->paths, slice->path, ns, ns - SEA_MIN(ns, slice->inner_ns), incomplete);
        return ns;
    }
    if (root)
        sea_paths_refuse(watcher->paths, root);
    struct sea_label_triggers triggers = triggers_of(watcher, slice->label);
    uint64_t queued_ns = triggers.is_request ? take_queued_ns(watcher, slice) : 0;
    if (ns + queued_ns < triggers.least_ns)
        return 0;
    struct sea_hit hit = { 0, slice->id, slice->ts - (int64_t)queued_ns, end_ts };
    if (triggers.is_unnamed && !incomplete)
        keep_extremes(watcher, slice->label, hit);
    test(watcher, incomplete ? fit_for_incomplete(watcher, triggers.bits) : triggers.bits, SEA_SLICE,
         (long double)(ns + queued_ns), hit);
    return 0;
}

void sea_watch_span(const struct sea_watcher *watcher, struct sea_call_path *root, const struct sea_span *span,
                    int64_t end_ts, unsigned incomplete)
{
    struct sea_watched slice = { span->id, span->ts, .label = span->label };
    slice.path = root ? sea_paths_enter(watcher->paths, root, span->label) : NULL;
    end_slice(watcher, root, &slice, end_ts, incomplete);
}

static long double take_counter(const uint8_t **details)
{
    sea_take_own_varint(details); /* its track */
    uint64_t type = sea_take_own_varint(details), bits = sea_take_own_varint(details);
    if (type == SEA_INT)
        return (long double)sea_unzigzag(bits);
    return type == SEA_REAL ? (struct sea_value){ .bits = __builtin_bswap64(bits) }.real : (long double)bits;
}

static void skip_varints(const uint8_t **details, int count)
{
    while (count--)
        sea_take_own_varint(details);
}

static void watch_other(const struct sea_watcher *watcher, enum sea_op op, uint32_t label, struct sea_hit hit,
                        const uint8_t **details)
{
    switch (op) {
    case SEA_OP_INSTANT:
        test(watcher, triggers_of(watcher, label).bits, SEA_INSTANT, 0, hit);
        break;
    case SEA_OP_COUNTER:
        test(watcher, triggers_of(watcher, label).bits, SEA_COUNTER, take_counter(details), hit);
        break;
    case SEA_OP_SPAN:
        skip_varints(details, 3); /* track, depth and parent */
        break;
    case SEA_OP_HEAP:
        skip_varints(details, 4); /* change, slice, address and stack */
        break;
    case SEA_OP_END:
    case SEA_OP_BEGIN:
    case SEA_OP_BEGIN_UNSEEN:
    case SEA_OP_KERNEL: /* the kernel's tracks are not watched */
        break;
    }
}

static const uint8_t *unsaved(const struct sea_track *track, enum sea_column column)
{
    return track->columns[column].bytes ? track->columns[column].bytes + track->saved.sizes[column] : NULL;
}

void sea_watch_chunk(const struct sea_watcher *watcher, struct sea_call_path *root, struct sea_track *track)
{
    const uint8_t *ops = unsaved(track, SEA_OPS), *times = unsaved(track, SEA_TIMES);
    const uint8_t *details = unsaved(track, SEA_DETAILS);
    const uint8_t *ops_end = track->columns[SEA_OPS].bytes + track->columns[SEA_OPS].size;
    int64_t ts = track->saved.last_ts, id = track->saved.next_id;

    /* Below the outermost slice lies one that stands for the process. */
    size_t depth = track->saved.depth;
    if (!track->watched)
        arrput(track->watched, ((struct sea_watched){ .path = root }));
    while (ops < ops_end) {
        uint64_t word = sea_take_own_varint(&ops);
        unsigned op = word & ((1 << SEA_OP_BITS) - 1);
        uint32_t operand = (uint32_t)(word >> SEA_OP_BITS);
        ts = (int64_t)((uint64_t)ts + sea_take_own_varint(&times));
        if (op == SEA_OP_END) {
            const struct sea_watched *slice = &track->watched[depth--];
            if (slice->id < track->header.first_id)
                sea_take_own_varint(&details);
            track->watched[depth].inner_ns += end_slice(watcher, root, slice, ts, operand);
        } else if (op <= SEA_OP_BEGIN_UNSEEN) {
            struct sea_call_path *parent = track->watched[depth++].path;
            if (depth == arrlenu(track->watched))
                (void)arraddnptr(track->watched, 1);
            track->watched[depth] =
                (struct sea_watched){ id++,    ts,
                                      0,       parent ? sea_paths_enter(watcher->paths, parent, operand) : NULL,
                                      operand, op == SEA_OP_BEGIN_UNSEEN };
        } else {
            watch_other(watcher, op, operand, (struct sea_hit){ 0, id++, ts, ts }, &details);
        }
    }
}

void sea_watch_for_hangs(const struct sea_watcher *watcher, struct sea_track *track, int64_t ts)
{
    for (size_t depth = 1; track->watched && depth <= track->depth; depth++) {
        struct sea_watched *slice = &track->watched[depth];
        int64_t overdue_ns = ts - slice->ts - HANG_PATIENCE_NS;
        uint32_t triggers = triggers_of(watcher, slice->label).bits;
        if (triggers && overdue_ns > 0 && !slice->has_fired)
            slice->has_fired = test(watcher, fit_for_incomplete(watcher, triggers), SEA_SLICE, (long double)overdue_ns,
                                    (struct sea_hit){ 0, slice->id, slice->ts, ts });
    }
}

void sea_watch_close(struct sea_track *track)
{
    arrfree(track->watched);
}

void sea_watcher_release(struct sea_watcher *watcher)
{
    sea_free_label_classes(watcher->labels);
    arrfree(watcher->classes);
    for (uint32_t **labels = sea_map_first(&watcher->symbols); labels; labels = sea_map_next(labels))
        arrfree(*labels);
    sea_map_clear(&watcher->symbols);
    sea_map_clear(&watcher->unnamed);
    if (watcher->sends)
        sea_map_clear(watcher->sends);
    free(watcher->sends);
}
