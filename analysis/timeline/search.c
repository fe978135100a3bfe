/* Searching: nearest blocks first, and only those whose summary allows a match. */
#include "analysis/timeline/index_private.h"

#include "base/os.h"
#include "storage/read/stacks.h"

/* A block to look at. Its place is the nearest that it could offer. */
struct sea_candidate {
    struct sea_timeline_position place;
};

/* Whether `first` is met before `second`, in the direction of the search. */
static bool precedes(const struct sea_timeline_search *search, struct sea_timeline_position first,
                     struct sea_timeline_position second)
{
    int64_t a = first.ts != second.ts ? first.ts : first.id, b = first.ts != second.ts ? second.ts : second.id;
    return search->is_backward ? a > b : a < b;
}

static int compare_candidates(const void *first, const void *second, void *search)
{
    const struct sea_candidate *a = first, *b = second;
    return precedes(search, b->place, a->place) - precedes(search, a->place, b->place);
}

static void list_candidates(struct sea_timeline_index *timeline, struct sea_timeline_search *search)
{
    SEA_EACH_BLOCK(block, timeline)
    {
        bool is_ahead = search->is_backward ? block->ts <= search->from.ts : block->end_ts >= search->from.ts;
        bool is_not_past = block->reach_ts >= search->window.from;
        if (search->wants_flows ? search->from.id || is_not_past
                                : is_ahead && block->ts <= search->window.to && is_not_past)
            arrput(search->candidates,
                   ((struct sea_candidate){ { search->is_backward ? block->end_ts : block->ts, block->end_id - 1 } }));
    }
    if (search->candidates)
        qsort_r(search->candidates, arrlenu(search->candidates), sizeof(*search->candidates), compare_candidates,
                search);
    search->has_begun = true;
}

static bool matches(const struct sea_timeline_search *search, const struct sea_event *event)
{
    if (search->is_timed ? event->type != SEA_SLICE || event->incomplete || event->dur < search->shortest ||
                               event->dur > search->longest
                         : event->type != SEA_SLICE && event->type != SEA_INSTANT)
        return false;
    return sea_window_holds(search->window, event) && sea_ids_hold(search->names.labels, event->label) &&
           (!search->tracks || sea_ids_hold(search->tracks, event->track));
}

static bool is_nearer(const struct sea_timeline_search *search, struct sea_timeline_position place)
{
    return precedes(search, search->from, place) && (!search->found.id || precedes(search, place, search->found));
}

static void look_for_event(void *context, const struct sea_batch *batch)
{
    struct sea_timeline_search *search = context;
    SEA_EACH(event, batch->events) {
        struct sea_timeline_position place = { event->ts, batch->first_id + (event - batch->events) };
        if (is_nearer(search, place) && matches(search, event))
            search->found = place;
    }
}

struct sample_search {
    struct sea_timeline_search *search;
    struct sea_reader *reader;
    bool was_inside; /* the sample before had one of the functions */
};

static void look_for_sample(void *context, const struct sea_batch *batch)
{
    struct sample_search *looking = context;
    struct sea_timeline_search *search = looking->search;
    SEA_EACH(sample, batch->events) {
        bool is_inside = false;
        for (uint32_t stack = sample->stack; stack && !is_inside;) {
            struct sea_stack_node node = sea_reader_stack(looking->reader, stack);
            is_inside = sea_ids_hold(search->names.symbols, node.symbol);
            stack = node.caller;
        }
        struct sea_timeline_position place = { sample->ts, batch->first_id + (sample - batch->events) };
        if (is_inside && !looking->was_inside && is_nearer(search, place) && sea_window_holds(search->window, sample))
            search->found = place;
        looking->was_inside = is_inside;
    }
}

static bool is_wanted_flow(const struct sea_timeline_search *search, const struct sea_annotation *flow)
{
    if (search->from.id)
        return flow->from.id == search->from.id;
    return flow->from.ts <= search->window.to && flow->to.ts >= search->window.from &&
           sea_ids_hold(search->names.labels, flow->label);
}

static void look_for_flows(void *context, const struct sea_batch *batch)
{
    struct sea_timeline_search *search = context;
    SEA_EACH(annotation, batch->annotations) {
        if (annotation->type != SEA_ANNOTATION_FLOW || !is_wanted_flow(search, annotation))
            continue;
        search->has_more_flows = arrlen(search->flows) == SEA_MAX_FLOWS;
        if (!search->has_more_flows)
            arrput(search->flows, *annotation);
    }
}

static bool may_match(const struct sea_timeline_search *search, const struct sea_block *block, const uint64_t *labels)
{
    if (!search->wants_flows)
        return sea_block_may_have_label(block, labels);
    return block->flow_origins.from <= search->window.to &&
           (!search->from.id || block->flow_origins.to >= search->window.from);
}

double sea_timeline_search_step(struct sea_timeline_index *timeline, struct sea_timeline_search *search,
                                int64_t deadline)
{
    if (!search->wants_flows && !search->names.labels && !search->names.symbols)
        return 1;
    if (!search->has_begun)
        list_candidates(timeline, search);
    uint64_t labels[SEA_LABEL_FILTER_WORDS] = { 0 };
    SEA_EACH(label, search->names.labels)
        sea_label_filter_add(labels, *label);

    for (size_t first = search->followed; search->followed < arrlenu(search->candidates); search->followed++) {
        struct sea_timeline_position candidate = search->candidates[search->followed].place;
        if (search->has_more_flows ||
            (search->found.id && candidate.ts != search->found.ts && precedes(search, search->found, candidate)))
            break;
        if (search->followed > first && sea_now_ns() >= deadline)
            return (double)search->followed / (double)arrlenu(search->candidates);
        struct sea_block *block = sea_block_of(timeline, candidate.id);
        if (block && block->types & SEA_SAMPLE_TYPES) {
            if (search->names.symbols && (!search->tracks || sea_ids_hold(search->tracks, sea_track_of(candidate.id))))
                sea_block_read(timeline, block, look_for_sample, &(struct sample_search){ search, timeline->reader });
            continue;
        }
        if (block && !block->is_known)
            sea_block_prepare(timeline, block);
        if (block && may_match(search, block, labels))
            sea_block_read(timeline, block, search->wants_flows ? look_for_flows : look_for_event, search);
    }
    return 1;
}

void sea_timeline_search_release(struct sea_timeline_search *search)
{
    arrfree(search->names.labels);
    arrfree(search->names.symbols);
    arrfree(search->tracks);
    arrfree(search->flows);
    arrfree(search->candidates);
    *search = (struct sea_timeline_search){ 0 };
}
