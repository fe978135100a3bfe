/* In a tree, a slice that names a region or another span as its parent hangs below that span's row. */
#include "analysis/profile/profile_private.h"

#include "storage/format/reasons.h"

enum { MAX_ANCESTORS = 64 };

bool sea_rows_follow_parents(const struct sea_rows *rows)
{
    const struct sea_profile_request *request = rows->request;
    /* A span that the arguments or `keeps` leave out has no row to hang anything on. */
    return request->shape == SEA_TREE && !request->keeps && !arrlen(request->by_args) &&
           !arrlen(request->selection.args) &&
           sea_select_int(sea_reader_db(rows->reader),
                          "SELECT 1 FROM label WHERE name = '" SEA_PARENT_FLOW "' AND kind ISNULL");
}

/* False unless it is a slice off its thread's nesting, in the selected time and tracks. */
static bool find_span(struct sea_rows *rows, int64_t id, struct sea_event *span)
{
    const struct sea_batch *batch;
    if (sea_reader_pin(rows->reader, id, &batch, &(struct sea_error){ 0 }) < 0 || !batch)
        return false;
    *span = batch->events[id - batch->first_id];
    sea_reader_unpin(batch);
    const struct sea_selection *selection = &rows->request->selection;
    return span->type == SEA_SLICE && span->track != sea_track_of(id) && sea_window_holds(selection->window, span) &&
           sea_selects_track(selection, span->track);
}

const struct sea_node *sea_rows_enter_parent(struct sea_rows *rows, const struct sea_event *slice, uint32_t stored_on)
{
    struct sea_event spans[MAX_ANCESTORS];
    size_t count = 0;
    for (int64_t id = slice->parent_id; count < MAX_ANCESTORS && find_span(rows, id, &spans[count]);)
        id = spans[count++].parent_id;
    const struct sea_node *shown = rows->profile.nodes[0];
    if (count == MAX_ANCESTORS) /* most likely a circle */
        return shown;
    while (count--) {
        const struct sea_profile_context *context =
            sea_rows_off_thread(rows, sea_reader_track(rows->reader, spans[count].track)->upid);
        struct sea_node *node = sea_rows_find(rows, shown, context, spans[count].label)->node;
        shown = node ? node : shown;
        /* Children on other threads may overlap each other, so they take nothing from its own time. */
        if (node && !count && sea_track_of(slice->parent_id) == stored_on) {
            int64_t from = SEA_MAX(slice->ts, spans->ts), to = SEA_MIN(sea_event_end(slice), sea_event_end(spans));
            sea_accumulate(&node->self, -sea_time_within(rows->request->selection.window, from, SEA_MAX(to - from, 0)));
        }
    }
    return shown;
}
