/* Searching: nearest blocks first, and only those whose summary allows a match. */
#include "analysis/timeline/index_private.h"

#include "base/os.h"

/* A block to look at. Its place is the nearest that it could offer. */
struct sea_lead {
    struct sea_place place;
};

/* Whether `first` is met before `second`, in the direction of the search. */
static bool precedes(const struct sea_quest *quest, struct sea_place first, struct sea_place second)
{
    int64_t a = first.ts != second.ts ? first.ts : first.id, b = first.ts != second.ts ? second.ts : second.id;
    return quest->is_backward ? a > b : a < b;
}

static int compare_leads(const void *first, const void *second, void *quest)
{
    const struct sea_lead *a = first, *b = second;
    return precedes(quest, b->place, a->place) - precedes(quest, a->place, b->place);
}

static void list_leads(struct sea_outline *outline, struct sea_quest *quest)
{
    SEA_EACH_BLOCK(block, outline)
    {
        bool is_ahead = quest->is_backward ? block->ts <= quest->from.ts : block->end_ts >= quest->from.ts;
        if (quest->wants_flows || (is_ahead && block->ts <= quest->window.to && block->reach_ts >= quest->window.from))
            arrput(quest->leads,
                   ((struct sea_lead){ { quest->is_backward ? block->end_ts : block->ts, block->end_id - 1 } }));
    }
    if (quest->leads)
        qsort_r(quest->leads, arrlenu(quest->leads), sizeof(*quest->leads), compare_leads, quest);
    quest->has_begun = true;
}

static bool matches(const struct sea_quest *quest, const struct sea_event *event)
{
    if (quest->is_timed ? event->type != SEA_SLICE || event->incomplete || event->dur < quest->shortest ||
                              event->dur > quest->longest
                        : event->type != SEA_SLICE && event->type != SEA_INSTANT)
        return false;
    return sea_window_holds(quest->window, event) && sea_ids_hold(quest->labels, event->label) &&
           (!quest->tracks || sea_ids_hold(quest->tracks, event->track));
}

static void look_for_event(void *context, const struct sea_batch *batch)
{
    struct sea_quest *quest = context;
    SEA_EACH(event, batch->events) {
        struct sea_place place = { event->ts, batch->first_id + (event - batch->events) };
        if (precedes(quest, quest->from, place) && (!quest->found.id || precedes(quest, place, quest->found)) &&
            matches(quest, event))
            quest->found = place;
    }
}

static void look_for_flows(void *context, const struct sea_batch *batch)
{
    struct sea_quest *quest = context;
    SEA_EACH(note, batch->notes)
        if (note->type == SEA_NOTE_FLOW && note->from.id == quest->from.id && arrlen(quest->flows) < SEA_MAX_FLOWS)
            arrput(quest->flows, *note);
}

static bool may_match(const struct sea_quest *quest, const struct sea_block *block, const uint64_t *labels)
{
    if (quest->wants_flows)
        return block->flow_origins.from <= quest->window.to && block->flow_origins.to >= quest->window.from;
    for (size_t i = 0; i < SEA_LABEL_FILTER_WORDS; i++)
        if (block->labels[i] & labels[i])
            return true;
    return false;
}

double sea_outline_pursue(struct sea_outline *outline, struct sea_quest *quest, int64_t deadline)
{
    if (!quest->wants_flows && !quest->labels)
        return 1;
    if (!quest->has_begun)
        list_leads(outline, quest);
    uint64_t labels[SEA_LABEL_FILTER_WORDS] = { 0 };
    SEA_EACH(label, quest->labels)
        sea_label_filter_add(labels, *label);

    for (size_t first = quest->followed; quest->followed < arrlenu(quest->leads); quest->followed++) {
        struct sea_place lead = quest->leads[quest->followed].place;
        if (quest->found.id && lead.ts != quest->found.ts && precedes(quest, quest->found, lead))
            break;
        if (quest->followed > first && sea_now_ns() >= deadline)
            return (double)quest->followed / (double)arrlenu(quest->leads);
        struct sea_block *block = sea_block_of(outline, lead.id);
        if (block && !block->is_known)
            sea_block_prepare(outline, block);
        if (block && may_match(quest, block, labels))
            sea_block_read(outline, block, quest->wants_flows ? look_for_flows : look_for_event, quest);
    }
    return 1;
}

void sea_quest_release(struct sea_quest *quest)
{
    arrfree(quest->labels);
    arrfree(quest->tracks);
    arrfree(quest->flows);
    arrfree(quest->leads);
    *quest = (struct sea_quest){ 0 };
}
