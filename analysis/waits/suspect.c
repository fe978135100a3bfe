#include "analysis/waits/suspect.h"

#include "base/memory.h"

enum { TOLERANCE_DIVISOR = 10 }; /* of the wait's length */

struct search {
    struct sea_reader *reader;
    struct sea_track_info waiter;
    struct sea_window wait;
    int64_t tolerance;
    uint32_t labels[2]; /* that the waiter is in; another thread in one of those waits likewise */
    struct sea_instance best;
};

/* The outermost slice says most. */
static bool is_better(const struct search *search, const struct sea_event *slice)
{
    const struct sea_event *best = &search->best.event;
    int64_t distance = llabs(sea_event_end(slice) - search->wait.to);
    if (distance > search->tolerance || slice->ts > search->wait.from + search->tolerance)
        return false;
    return !search->best.id || slice->depth < best->depth ||
           (slice->depth == best->depth && distance < llabs(sea_event_end(best) - search->wait.to));
}

static int visit(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    struct search *search = context;
    const struct sea_track_info owner = *sea_reader_track(search->reader, sea_track_of(batch->first_id));
    if (owner.upid != search->waiter.upid || owner.utid == search->waiter.utid)
        return 0;
    SEA_EACH(slice, batch->events) {
        if (slice->type != SEA_SLICE || slice->track != owner.id || slice->label == search->labels[0] ||
            slice->label == search->labels[1] || !is_better(search, slice) ||
            sea_is_waiting(sea_reader_label(search->reader, slice->label)))
            continue;
        struct sea_state_times states;
        if (sea_thread_state_times(search->reader, owner.utid, search->wait, &states, error) < 0)
            return -1;
        if (states.blocked <= states.running + states.runnable)
            search->best = (struct sea_instance){ batch->first_id + (slice - batch->events), *slice };
    }
    return 0;
}

int sea_find_suspect(struct sea_reader *reader, const struct sea_instance *slice, const struct sea_path_step *step,
                     struct sea_instance *out, struct sea_error *error)
{
    if (step->states.running + step->states.runnable > step->time / 2)
        return 0;
    struct search search = { reader,
                             *sea_reader_track(reader, step->track),
                             { step->ts, step->ts + step->time - step->states.runnable },
                             step->time / TOLERANCE_DIVISOR,
                             { step->label, slice->event.label } };
    const struct sea_selection around = { { search.wait.to - search.tolerance, search.wait.to + search.tolerance } };
    if (sea_selection_scan(reader, &around, SEA_TYPE_BIT(SEA_SLICE), visit, &search, error) < 0)
        return -1;
    *out = search.best;
    return search.best.id != 0;
}
