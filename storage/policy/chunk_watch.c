/* Triggers and statistics read a chunk's columns as it closes, so that the loop which fills them knows of neither. */
#include "storage/write/track_private.h"

#include "base/units.h"

/* Waiting this long for the end of a slow slice gets most of them saved whole. */
#define HANG_PATIENCE_NS (3 * SEA_NS_PER_SECOND)

struct sea_watched {
    int64_t id, ts;
    uint64_t inner_ns;
    struct sea_call_path *path;
    uint32_t label, incomplete;
    bool has_fired;
};

static bool test(const struct sea_writer *writer, uint32_t triggers, enum sea_event_type type, long double amount,
                 struct sea_hit hit)
{
    for (; triggers; triggers &= triggers - 1) {
        hit.trigger = (size_t)__builtin_ctz(triggers);
        if (sea_trigger_holds(&writer->policy.triggers[hit.trigger], type, amount)) {
            writer->policy.on_hit(writer->policy.context, &hit);
            return true;
        }
    }
    return false;
}

/* A slice with an unseen end took at least this long, so it cannot be called short. */
static uint32_t fit_for_incomplete(const struct sea_writer *writer, uint32_t triggers)
{
    for (size_t i = 0; i < writer->policy.trigger_count; i++)
        if (!(writer->policy.triggers[i].orders & SEA_ABOVE))
            triggers &= ~(1U << i);
    return triggers;
}

static struct sea_call_path *root_of(struct sea_writer *writer, uint32_t track)
{
    struct sea_account *account = sea_account_of_track(writer, track);
    if (!account->root)
        account->root = sea_paths_add_root(account->upid);
    return account->root;
}

/* Returns the time that is not its parent's own. `root` is NULL unless the session aggregates. */
SEA_HOT uint64_t end_slice(struct sea_writer *writer, struct sea_call_path *root, const struct sea_watched *slice,
                           int64_t end_ts, unsigned incomplete)
{
    uint64_t ns = (uint64_t)SEA_MAX(end_ts - slice->ts, 0);
    incomplete |= slice->incomplete;
    if (slice->path) {
        sea_paths_add(writer->paths, slice->path, ns, ns - SEA_MIN(ns, slice->inner_ns), incomplete);
        return ns;
    }
    if (root)
        sea_paths_refuse(writer->paths, root);
    struct sea_traits traits = sea_traits_of(writer, slice->label);
    if (ns >= traits.least_ns)
        test(writer, incomplete ? fit_for_incomplete(writer, traits.triggers) : traits.triggers, SEA_SLICE,
             (long double)ns, (struct sea_hit){ 0, slice->id, slice->ts, end_ts });
    return 0;
}

void sea_watch_span(struct sea_writer *writer, const struct sea_span *span, int64_t end_ts, unsigned incomplete)
{
    struct sea_call_path *root = writer->paths ? root_of(writer, sea_track_of(span->id)) : NULL;
    struct sea_watched slice = { span->id,    span->ts,
                                 0,           root ? sea_paths_enter(writer->paths, root, span->label) : NULL,
                                 span->label, 0 };
    end_slice(writer, root, &slice, end_ts, incomplete);
}

static long double take_counter(const uint8_t **details)
{
    sea_take_own_varint(details); /* its track */
    uint64_t type = sea_take_own_varint(details), bits = sea_take_own_varint(details);
    if (type == SEA_INT)
        return (long double)(int64_t)(bits >> 1 ^ -(bits & 1));
    return type == SEA_REAL ? (struct sea_value){ .bits = __builtin_bswap64(bits) }.real : (long double)bits;
}

static void watch_other(const struct sea_writer *writer, unsigned op, uint32_t label, struct sea_hit hit,
                        const uint8_t **details)
{
    uint32_t triggers = sea_traits_of(writer, label).triggers;
    if (op == SEA_OP_INSTANT)
        test(writer, triggers, SEA_INSTANT, 0, hit);
    else if (op == SEA_OP_COUNTER)
        test(writer, triggers, SEA_COUNTER, take_counter(details), hit);
    else
        for (int count = op == SEA_OP_SPAN ? 3 : 4; count; count--)
            sea_take_own_varint(details);
}

void sea_watch_chunk(struct sea_track *track)
{
    struct sea_writer *writer = track->writer;
    const uint8_t *ops = track->columns[SEA_OPS].bytes, *ops_end = ops + track->columns[SEA_OPS].size;
    const uint8_t *times = track->columns[SEA_TIMES].bytes, *details = track->columns[SEA_DETAILS].bytes;
    struct sea_call_path *root = writer->paths ? root_of(writer, track->id) : NULL;
    int64_t ts = 0, id = track->header.first_id;

    /* Below the outermost slice lies one that stands for the process. */
    size_t depth = track->header.depth;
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
            track->watched[depth].inner_ns += end_slice(writer, root, slice, ts, operand);
        } else if (op <= SEA_OP_BEGIN_UNSEEN) {
            struct sea_call_path *parent = track->watched[depth++].path;
            if (depth == arrlenu(track->watched))
                (void)arraddnptr(track->watched, 1);
            track->watched[depth] =
                (struct sea_watched){ id++,    ts,
                                      0,       parent ? sea_paths_enter(writer->paths, parent, operand) : NULL,
                                      operand, op == SEA_OP_BEGIN_UNSEEN };
        } else {
            watch_other(writer, op, operand, (struct sea_hit){ 0, id++, ts, ts }, &details);
        }
    }
}

void sea_watch_for_hangs(struct sea_writer *writer, int64_t ts)
{
    for (struct sea_track *track = sea_map_first(&writer->tracks); track; track = sea_map_next(track)) {
        for (size_t depth = 1; track->watched && depth <= track->depth; depth++) {
            struct sea_watched *slice = &track->watched[depth];
            int64_t overdue_ns = ts - slice->ts - HANG_PATIENCE_NS;
            uint32_t triggers = sea_traits_of(writer, slice->label).triggers;
            if (triggers && overdue_ns > 0 && !slice->has_fired)
                slice->has_fired = test(writer, fit_for_incomplete(writer, triggers), SEA_SLICE,
                                        (long double)overdue_ns, (struct sea_hit){ 0, slice->id, slice->ts, ts });
        }
    }
}

void sea_watch_close(struct sea_track *track)
{
    arrfree(track->watched);
}
