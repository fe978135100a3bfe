/* The walk goes back in time from the slice's end. Wherever the thread had waited for another, that stretch goes to
 * the other thread, which may have waited in turn. A second pass finds what the threads did in their legs. */
#include "analysis/waits/critical_path.h"

#include "analysis/profile/profile.h"
#include "analysis/waits/handoffs.h"
#include "base/binary_search.h"

/* Beyond this, waits are taken to be a circle that the clocks' resolution has made. */
enum { MAX_NESTED_WAITS = 4096 };

struct stretch {
    int64_t from, to;
    uint32_t track;
};

struct pass {
    struct sea_reader *reader;
    struct sea_states *states;
    struct sea_map lanes; /* to an stb_ds array of legs */
    struct sea_map steps;
    bool is_merged;
};

static void add_leg(struct sea_path_leg **legs, struct stretch stretch, const char *via)
{
    if (stretch.from >= stretch.to)
        return;
    if (arrlen(*legs) && arrlast(*legs).track == stretch.track) {
        arrlast(*legs).ts = stretch.from;
        arrlast(*legs).via = via;
    } else {
        arrput(*legs, ((struct sea_path_leg){ stretch.from, stretch.to, stretch.track, via }));
    }
}

/* Gives the legs with the latest first. */
static int walk(struct sea_handoffs *handoffs, struct stretch whole, struct sea_path_leg **legs,
                struct sea_error *error)
{
    struct stretch *pending = NULL;
    arrput(pending, whole);
    int rc = 0;
    while (rc == 0 && arrlen(pending)) {
        struct stretch stretch = arrpop(pending);
        const struct sea_handoff *all = NULL;
        rc = sea_handoffs_of(handoffs, sea_lane_of(handoffs->reader, stretch.track), &all, error);
        size_t count = SEA_COUNT_UNTIL(all, ts, stretch.to);
        while (count && all[count - 1].ts > stretch.from && all[count - 1].source_ts <= stretch.from)
            count--;
        if (!count || all[count - 1].ts <= stretch.from || arrlen(pending) >= MAX_NESTED_WAITS) {
            add_leg(legs, stretch, NULL);
            continue;
        }
        const struct sea_handoff *handoff = &all[count - 1];
        int64_t since = SEA_MAX(handoff->since, stretch.from);
        add_leg(legs, (struct stretch){ handoff->source_ts, stretch.to, stretch.track }, handoff->via);
        arrput(pending, ((struct stretch){ stretch.from, since, stretch.track }));
        arrput(pending, ((struct stretch){ since, handoff->source_ts, handoff->source_track }));
    }
    arrfree(pending);
    return rc;
}

static void add_time(struct pass *pass, const struct sea_path_leg *leg, uint32_t label, int64_t ts, int64_t ns,
                     int sign)
{
    int64_t lane = sea_lane_of(pass->reader, leg->track);
    int64_t key[] = { pass->is_merged ? lane : leg->ts, label };
    struct sea_path_step *step = sea_map_find(&pass->steps, key, sizeof(key));
    if (!step) {
        step = sea_map_add(&pass->steps, key, sizeof(key), sizeof(*step));
        *step = (struct sea_path_step){ ts, 0, leg->track, label };
    }
    /* A slice that starts with a child has its own first moment after it. */
    if (sign < 0 && step->ts == ts)
        step->ts += ns;
    sea_accumulate(&step->time, sign * ns);
    sea_states_add(sea_states_of(pass->states, lane > 0 ? (uint32_t)lane : 0), ts, ns, sign, &step->states);
}

static void add_slice(void *context, const struct sea_batch *batch, const struct sea_event *slice,
                      const struct sea_node *node)
{
    struct pass *pass = context;
    int64_t lane = sea_lane_of(pass->reader, slice->track);
    struct sea_path_leg **legs =
        slice->track == sea_track_of(batch->first_id) ? sea_map_find(&pass->lanes, &lane, sizeof(lane)) : NULL;
    if (!legs)
        return;
    for (size_t i = SEA_COUNT_UNTIL(*legs, end_ts, slice->ts);
         i < arrlenu(*legs) && (*legs)[i].ts < sea_event_end(slice); i++) {
        const struct sea_path_leg *leg = &(*legs)[i];
        int64_t ts = SEA_MAX(slice->ts, leg->ts);
        int64_t ns = sea_time_within((struct sea_window){ leg->ts, leg->end_ts }, slice->ts, slice->dur);
        add_time(pass, leg, node->parent->label, ts, ns, -1);
        add_time(pass, leg, node->label, ts, ns, 1);
    }
}

static int earliest_first(const void *left, const void *right)
{
    const struct sea_path_step *a = left, *b = right;
    return (a->ts > b->ts) - (a->ts < b->ts);
}

static void list_steps(struct pass *pass, const struct sea_path_leg *legs, struct sea_path *path)
{
    for (struct sea_path_step *step = sea_map_first(&pass->steps); step; step = sea_map_next(step))
        if (step->time > 0)
            arrput(path->steps, *step);
    if (path->steps)
        qsort(path->steps, arrlenu(path->steps), sizeof(*path->steps), earliest_first);
    SEA_EACH(leg, legs) {
        size_t first = SEA_COUNT_UNTIL(path->steps, ts, leg->ts - 1);
        if (first < arrlenu(path->steps) && path->steps[first].ts < leg->end_ts)
            path->steps[first].via = leg->via;
    }
}

static int fill_legs(struct pass *pass, const struct sea_selection *selection, struct sea_path_leg *legs,
                     struct sea_error *error)
{
    for (size_t i = arrlenu(legs); i--;) {
        int64_t lane = sea_lane_of(pass->reader, legs[i].track);
        struct sea_path_leg **own = sea_map_find_or_add(&pass->lanes, &lane, sizeof(lane), sizeof(void *));
        arrput(*own, legs[i]);
        add_time(pass, &legs[i], 0, legs[i].ts, legs[i].end_ts - legs[i].ts, 1);
    }
    struct sea_profile_request request = {
        *selection,           SEA_TREE,        SEA_BY_NAME | SEA_BY_DOMAIN | SEA_BY_KIND,
        .observe = add_slice, .context = pass, .most_names = SIZE_MAX
    };
    struct sea_profile *profile;
    int rc = sea_profile_build(pass->reader, &request, &profile, error);
    sea_profile_free(profile);
    return rc;
}

int sea_find_critical_path(struct sea_reader *reader, const struct sea_selection *selection,
                           const struct sea_instance *slice, struct sea_path *out, struct sea_error *error)
{
    const struct sea_batch *batch;
    *out = (struct sea_path){ 0 };
    if (sea_reader_pin(reader, slice->id, &batch, error) < 0)
        return -1;
    int64_t ts = batch ? sea_with_queueing(reader, batch, &batch->events[slice->id - batch->first_id]).event.ts
                       : slice->event.ts;
    sea_reader_unpin(batch);
    struct sea_window window = { SEA_MAX(ts, selection->window.from),
                                 SEA_MIN(sea_event_end(&slice->event), selection->window.to) };
    struct sea_handoffs handoffs = { reader, { window, .progress = selection->progress } };
    struct sea_path_leg *legs = NULL;
    struct pass pass = { reader };
    bool has_failed =
        sea_handoffs_read(&handoffs, error) < 0 ||
        walk(&handoffs, (struct stretch){ window.from, window.to, sea_track_of(slice->id) }, &legs, error) < 0 ||
        sea_states_open(reader, &handoffs.selection, &pass.states, error) < 0;
    sea_handoffs_release(&handoffs);
    pass.is_merged = arrlen(legs) > SEA_MAX_SEPARATE_LEGS;
    *out = (struct sea_path){ NULL, legs, pass.states != NULL, pass.is_merged };
    has_failed = has_failed || fill_legs(&pass, &handoffs.selection, legs, error) < 0;
    has_failed |= sea_states_close(pass.states, error) < 0;
    if (!has_failed)
        list_steps(&pass, legs, out);
    for (struct sea_path_leg **own = sea_map_first(&pass.lanes); own; own = sea_map_next(own))
        arrfree(*own);
    sea_map_clear(&pass.lanes);
    sea_map_clear(&pass.steps);
    if (has_failed)
        sea_path_release(out);
    return has_failed ? -1 : 0;
}

void sea_path_release(struct sea_path *path)
{
    arrfree(path->steps);
    arrfree(path->legs);
}
