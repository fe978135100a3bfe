#include "analysis/profile/slowest.h"

struct ranking {
    struct sea_instance *instances;
    size_t limit;
    int64_t least_dur; /* of those that may still get in */
    struct sea_frame_series *series;
    struct sea_reader *reader;
    struct sea_distribution *durations;
};

static int longest_first(const void *left, const void *right)
{
    const struct sea_instance *a = left, *b = right;
    return a->event.dur != b->event.dur ? (a->event.dur < b->event.dur ? 1 : -1) : (a->id > b->id) - (a->id < b->id);
}

static void trim(struct ranking *ranking)
{
    if (!ranking->instances)
        return;
    qsort(ranking->instances, arrlenu(ranking->instances), sizeof(*ranking->instances), longest_first);
    if (arrlenu(ranking->instances) > ranking->limit) {
        ranking->least_dur = ranking->instances[ranking->limit].event.dur;
        arrsetlen(ranking->instances, ranking->limit);
    }
}

static void rank(struct ranking *ranking, struct sea_instance instance)
{
    if (instance.event.dur < ranking->least_dur)
        return;
    arrput(ranking->instances, instance);
    if (arrlenu(ranking->instances) / 2 > ranking->limit)
        trim(ranking);
}

static void rank_slice(void *context, const struct sea_batch *batch, const struct sea_event *slice,
                       const struct sea_node *node)
{
    struct ranking *ranking = context;
    struct sea_instance instance = sea_with_queueing(ranking->reader, batch, slice);
    while (arrlenu(ranking->durations) <= node->index)
        arrput(ranking->durations, ((struct sea_distribution){ 0 }));
    if (!slice->incomplete)
        sea_distribution_add(&ranking->durations[node->index], instance.event.dur);
    rank(ranking, instance);
}

int sea_find_slowest(struct sea_reader *reader, const struct sea_selection *selection, size_t limit,
                     struct sea_slowest *out, struct sea_error *error)
{
    struct ranking ranking = { .limit = limit, .reader = reader };
    struct sea_profile_request request = { *selection, .by = SEA_BY_NAME, .skips_other_names = true,
                                           .observe = rank_slice, .context = &ranking };
    int rc = sea_profile_build(reader, &request, &out->profile, error);
    trim(&ranking);
    out->instances = ranking.instances;
    out->durations = ranking.durations;
    return rc;
}

void sea_slowest_release(struct sea_slowest *slowest)
{
    arrfree(slowest->instances);
    SEA_EACH(durations, slowest->durations)
        sea_distribution_release(durations);
    arrfree(slowest->durations);
    sea_profile_free(slowest->profile);
}

static void rank_frame(void *context, const struct sea_batch *batch, const struct sea_event *slice,
                       const struct sea_node *node)
{
    struct ranking *ranking = context;
    if (node->index >= arrlenu(ranking->series) || slice->incomplete) /* a session that records has grown since */
        return;
    struct sea_frame_series *series = &ranking->series[node->index];
    series->first_ts = SEA_MIN(series->first_ts, slice->ts);
    series->last_end_ts = SEA_MAX(series->last_end_ts, slice->ts + slice->dur);
    if (slice->dur > series->budget) {
        series->outliers++;
        rank(ranking, (struct sea_instance){ batch->first_id + (slice - batch->events), *slice });
    }
}

/* The median is known only after one pass, so there are two. Both number their nodes alike. */
int sea_find_frames(struct sea_reader *reader, const struct sea_selection *selection, int64_t budget, size_t limit,
                    struct sea_frames *out, struct sea_error *error)
{
    *out = (struct sea_frames){ 0 };
    struct sea_profile_request request = { *selection, .by = SEA_BY_NAME | SEA_BY_PROCESS, .skips_other_names = true };
    char **kinds = NULL;
    arrput(kinds, "frame");
    if (!arrlen(selection->kinds))
        request.selection.kinds = kinds;
    int rc = sea_profile_build(reader, &request, &out->outliers.profile, error);
    if (rc == 0) {
        SEA_EACH(node, out->outliers.profile->nodes) {
            int64_t median = SEA_MIN(sea_distribution_quantile(&(*node)->durations, 0.5), SEA_MAX_TIME);
            arrput(out->series,
                   ((struct sea_frame_series){ SEA_MAX_TIME, -SEA_MAX_TIME, budget ? budget : 2 * median }));
        }
        struct ranking ranking = { .limit = limit, .series = out->series };
        request.observe = rank_frame;
        request.context = &ranking;
        struct sea_profile *again;
        rc = sea_profile_build(reader, &request, &again, error);
        sea_profile_free(again);
        trim(&ranking);
        out->outliers.instances = ranking.instances;
    }
    arrfree(kinds);
    return rc;
}

void sea_frames_release(struct sea_frames *frames)
{
    sea_slowest_release(&frames->outliers);
    arrfree(frames->series);
}

int sea_busiest_during(struct sea_reader *reader, const struct sea_instance *instance, char **name, int64_t *self,
                       struct sea_error *error)
{
    struct sea_profile_request request = { { { instance->event.ts, instance->event.ts + instance->event.dur } },
                                           .by = SEA_BY_NAME | SEA_BY_PROCESS };
    const struct sea_track_info track = *sea_reader_track(reader, sea_track_of(instance->id));
    struct sea_profile *profile;
    if (sea_profile_build(reader, &request, &profile, error) < 0)
        return -1;
    const char *busiest = NULL;
    *self = 0;
    SEA_EACH(each, profile->nodes[0]->children) {
        const struct sea_node *node = *each;
        if (node->key->upid == track.upid && !node->is_off_thread && node->label != instance->event.label &&
            node->self > *self) {
            busiest = node->key->name;
            *self = node->self;
        }
    }
    *name = sea_strdup(busiest);
    sea_profile_free(profile);
    return 0;
}
