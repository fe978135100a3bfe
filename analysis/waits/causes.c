#include "analysis/waits/causes.h"

#include "base/binary_search.h"

/* A thread's part in a collective; or a send at `ts` whose receiver, on `track`, came at `end_ts`. */
struct arrival {
    int64_t ts, end_ts;
    uint32_t track;
};

struct group {
    struct arrival *arrivals, *completions;
    int64_t first_end_ts;
};

static bool is_named(struct sea_reader *reader, const struct sea_annotation *annotation, enum sea_annotation_type type,
                     const char *expected)
{
    const char *name = annotation->type == type ? sea_reader_label(reader, annotation->label)->name : NULL;
    return name && strcmp(name, expected) == 0;
}

static bool is_id(struct sea_reader *reader, const struct sea_annotation *annotation, const char *key)
{
    return is_named(reader, annotation, SEA_ANNOTATION_ARG, key) &&
           (annotation->value.type == SEA_INT || annotation->value.type == SEA_UINT);
}

bool sea_is_barrier(const struct sea_label_info *label)
{
    return label->name && sqlite3_strlike("% barrier", label->name, 0) == 0;
}

static struct group *group_for(struct sea_map *groups, uint64_t key)
{
    return sea_map_find_or_add(groups, &key, sizeof(key), sizeof(struct group));
}

static void add(struct sea_map *groups, uint64_t key, struct arrival arrival)
{
    struct group *group = group_for(groups, key);
    group->first_end_ts = group->arrivals ? SEA_MIN(group->first_end_ts, arrival.end_ts) : arrival.end_ts;
    arrput(group->arrivals, arrival);
}

void sea_causes_add(struct sea_causes *causes, struct sea_reader *reader, const struct sea_batch *batch,
                    const struct sea_event *slice)
{
    uint32_t track = sea_track_of(batch->first_id);
    for (const struct sea_annotation *each = sea_batch_annotation(batch, slice->first_annotation); each;
         each = sea_batch_annotation(batch, each->next)) {
        const struct arrival own = { slice->ts, sea_event_end(slice), track };
        if (is_id(reader, each, "collective")) {
            add(&causes->collectives, each->value.bits, own);
        } else if (is_id(reader, each, "completes")) {
            struct group *group = group_for(&causes->collectives, each->value.bits);
            arrput(group->completions, own);
        } else if (is_named(reader, each, SEA_ANNOTATION_FLOW, "message") && each->from.ts < slice->ts) {
            add(&causes->late_receivers, sea_track_of(each->from.id),
                (struct arrival){ each->from.ts, slice->ts, track });
        }
    }
}

static int earliest_first(const void *left, const void *right)
{
    const struct arrival *a = left, *b = right;
    return (a->ts > b->ts) - (a->ts < b->ts);
}

void sea_causes_sort(struct sea_causes *causes)
{
    struct sea_map *maps[] = { &causes->collectives, &causes->late_receivers };
    for (size_t i = 0; i < SEA_COUNT(maps); i++)
        for (struct group *group = sea_map_first(maps[i]); group; group = sea_map_next(group))
            if (group->arrivals)
                qsort(group->arrivals, arrlenu(group->arrivals), sizeof(*group->arrivals), earliest_first);
}

static void consider(struct sea_wait_cause *cause, int64_t ts, uint32_t track, const char *reason)
{
    if (ts > cause->ts)
        *cause = (struct sea_wait_cause){ ts, cause->over_ts, track, reason };
}

/* Whoever came after a member had left, as at a broadcast, did not hold it up. */
static void consider_last_in(struct sea_wait_cause *cause, const struct group *group, int64_t end_ts)
{
    size_t count = SEA_COUNT_UNTIL(group->arrivals, ts, end_ts);
    cause->over_ts = group->first_end_ts;
    if (count)
        consider(cause, group->arrivals[count - 1].ts, group->arrivals[count - 1].track, "last in");
}

struct sea_wait_cause sea_cause_of(const struct sea_causes *causes, struct sea_reader *reader,
                                   const struct sea_batch *batch, const struct sea_event *slice)
{
    int64_t end_ts = sea_event_end(slice);
    struct sea_wait_cause cause = { slice->ts, end_ts };
    for (const struct sea_annotation *each = sea_batch_annotation(batch, slice->first_annotation); each;
         each = sea_batch_annotation(batch, each->next)) {
        const struct group *group = is_id(reader, each, "collective") || is_id(reader, each, "completes")
                                        ? sea_map_find(&causes->collectives, &each->value.bits, sizeof(uint64_t))
                                        : NULL;
        if (group)
            consider_last_in(&cause, group, end_ts);
        else if (is_named(reader, each, SEA_ANNOTATION_FLOW, "message"))
            consider(&cause, SEA_MIN(each->from.ts, end_ts), sea_track_of(each->from.id), "late sender");
        else if (is_named(reader, each, SEA_ANNOTATION_FLOW, "release"))
            consider(&cause, SEA_MIN(each->from.ts, end_ts), sea_track_of(each->from.id),
                     sea_is_barrier(sea_reader_label(reader, slice->label)) ? "last in" : "lock holder");
    }
    uint64_t track = sea_track_of(batch->first_id);
    const struct group *sends = sea_map_find(&causes->late_receivers, &track, sizeof(track));
    for (size_t i = sends ? SEA_COUNT_UNTIL(sends->arrivals, ts, end_ts) : 0;
         i-- && sends->arrivals[i].ts >= slice->ts;)
        if (sends->arrivals[i].end_ts <= end_ts)
            consider(&cause, sends->arrivals[i].end_ts, sends->arrivals[i].track, "late receiver");
    return cause;
}

int sea_each_late_arrival(const struct sea_causes *causes,
                          int (*visit)(void *context, uint32_t track, int64_t ts, struct sea_wait_cause cause),
                          void *context)
{
    for (const struct group *group = sea_map_first(&causes->collectives); group; group = sea_map_next(group)) {
        const struct arrival *waiters = group->completions ? group->completions : group->arrivals;
        SEA_EACH(arrival, waiters) {
            struct sea_wait_cause cause = { arrival->ts };
            consider_last_in(&cause, group, arrival->end_ts);
            if (cause.reason && visit(context, arrival->track, arrival->ts, cause) < 0)
                return -1;
        }
    }
    return 0;
}

void sea_causes_release(struct sea_causes *causes)
{
    struct sea_map *maps[] = { &causes->collectives, &causes->late_receivers };
    for (size_t i = 0; i < SEA_COUNT(maps); i++) {
        for (struct group *group = sea_map_first(maps[i]); group; group = sea_map_next(group)) {
            arrfree(group->arrivals);
            arrfree(group->completions);
        }
        sea_map_clear(maps[i]);
    }
}
