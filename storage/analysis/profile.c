/* The pass over the slices. Each track keeps the slices that are open on it from one of its batches to the next. */
#include "storage/analysis/rows.h"

#include "base/memory.h"

struct frame {
    int64_t id, end_ts;
    struct sea_node *nodes[2]; /* its row and, for SEA_CALLS, its row under its caller; `nowhere` for none */
    struct sea_node *shown;    /* its row, or that of the nearest selected slice around it */
    const struct sea_context *context;
    uint32_t depth;
};

struct stack {
    struct frame *frames; /* the first stands for the track */
    size_t count, capacity;
    struct sea_thread_states *states;
    bool is_selected;
};

struct pass {
    struct sea_rows *rows;
    struct sea_map stacks;
    struct sea_states *states;
    struct sea_node nowhere;
    bool reads_args;
};

static struct stack *stack_of(struct pass *pass, uint32_t stored_on, uint32_t drawn_on)
{
    uint32_t key[] = { stored_on, drawn_on };
    struct stack *stack = sea_map_find_or_add(&pass->stacks, key, sizeof(key), sizeof(*stack));
    if (stack->frames)
        return stack;
    struct sea_rows *rows = pass->rows;
    const struct sea_track_info *track = sea_reader_track(rows->reader, stored_on);
    stack->states = stored_on == drawn_on ? sea_states_of(pass->states, track->utid) : NULL;
    stack->frames = SEA_NEW(struct frame);
    stack->count = stack->capacity = 1;
    *stack->frames = (struct frame){ .nodes = { &pass->nowhere, &pass->nowhere },
                                     .shown = rows->profile.nodes[0],
                                     .context = sea_rows_context(rows, track->upid, track->utid) };
    stack->is_selected = !arrlen(rows->request->selection.tracks);
    SEA_EACH(id, rows->request->selection.tracks)
        stack->is_selected |= *id == drawn_on;
    return stack;
}

/* A node knows how many of its slices are open on the track at hand, which shows recursion. */
static void count_open(const struct stack *stack, int change)
{
    for (size_t i = 1; stack && i < stack->count; i++)
        for (size_t side = 0; side < 2; side++)
            stack->frames[i].nodes[side]->open += (uint32_t)change;
}

SEA_HOT void add_slice(const struct stack *stack, struct sea_node *node, const struct sea_event *slice, int64_t ns,
                       bool is_off_thread)
{
    node->count++;
    node->is_off_thread &= is_off_thread;
    sea_accumulate(&node->self, ns);
    if (!node->open)
        sea_accumulate(&node->total, ns);
    if (stack->states && !node->open)
        sea_states_add(stack->states, slice->ts, slice->dur, 1, &node->states);
    if (__builtin_expect(slice->incomplete, 0))
        node->unfinished++;
    else
        sea_distribution_add(&node->durations, slice->dur);
}

SEA_HOT bool encloses(const struct frame *frame, const struct sea_event *slice, bool is_off_thread)
{
    return is_off_thread ? frame->id == slice->parent_id : frame->depth < slice->depth && frame->end_ts >= slice->ts;
}

SEA_HOT void visit_slice(struct pass *pass, struct stack *stack, const struct sea_batch *batch,
                         const struct sea_event *slice, bool is_off_thread, enum sea_shape shape)
{
    struct sea_rows *rows = pass->rows;
    if (stack->count == stack->capacity)
        stack->frames = sea_realloc(stack->frames, (stack->capacity *= 2) * sizeof(*stack->frames));
    struct frame *outer = &stack->frames[stack->count - 1];
    for (; outer > stack->frames && !encloses(outer, slice, is_off_thread); outer--) {
        outer->nodes[0]->open--;
        outer->nodes[1]->open--;
    }
    const struct sea_profile_request *request = rows->request;
    if (request->keeps && !request->keeps(request->context, batch, slice)) {
        stack->count = (size_t)(outer - stack->frames) + 1;
        return;
    }
    const struct sea_context *context = outer->context;
    if (pass->reads_args && slice->first_note)
        context = sea_rows_apply_args(rows, context, batch, slice);

    const struct sea_node *root = stack->frames->shown;
    const struct sea_cached_row *row =
        sea_rows_find(rows, shape == SEA_TREE ? outer->shown : root, context, slice->label);
    struct sea_node *node = row->node, *call = NULL;
    int64_t ns = sea_time_within(request->selection.window, slice->ts, slice->dur);
    if (outer == stack->frames && row->is_counted)
        sea_accumulate(&rows->profile.covered[is_off_thread], ns);
    if (node)
        add_slice(stack, node, slice, ns, is_off_thread);
    if (node && request->observe)
        request->observe(request->context, batch, slice, node);
    if (shape == SEA_CALLS && node && outer->shown != root &&
        (call = sea_rows_find(rows, outer->shown, context, slice->label)->node))
        add_slice(stack, call, slice, ns, is_off_thread);
    sea_accumulate(&outer->nodes[0]->self, -ns);
    if (shape == SEA_CALLS)
        sea_accumulate(&outer->nodes[1]->self, -ns);

    struct frame *frame = outer + 1;
    *frame = (struct frame){ batch->first_id + (slice - batch->events),
                             slice->ts + slice->dur,
                             { node ? node : &pass->nowhere, call ? call : &pass->nowhere },
                             node ? node : outer->shown,
                             context,
                             slice->depth };
    frame->nodes[0]->open++;
    frame->nodes[1]->open++;
    stack->count = (size_t)(frame - stack->frames) + 1;
}

static int visit_batch(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    struct pass *pass = context;
    struct sea_window window = pass->rows->request->selection.window;
    enum sea_shape shape = pass->rows->request->shape;
    uint32_t stored_on = sea_track_of(batch->first_id), drawn_on = 0;
    struct stack *stack = NULL;
    for (const struct sea_event *event = batch->events, *end = event + arrlen(event); event < end; event++) {
        if (event->type != SEA_SLICE || !sea_window_holds(window, event))
            continue;
        if (!stack || event->track != drawn_on) {
            count_open(stack, -1);
            stack = stack_of(pass, stored_on, drawn_on = event->track);
            count_open(stack, 1);
        }
        if (stack->is_selected)
            visit_slice(pass, stack, batch, event, drawn_on != stored_on, shape);
    }
    count_open(stack, -1);
    return pass->rows->is_full ? sea_rows_finish(pass->rows, error) : 0;
}

static int read_slices(struct sea_rows *rows, struct sea_error *error)
{
    const struct sea_profile_request *request = rows->request;
    struct pass pass = { rows, .reads_args = arrlen(request->by_args) || arrlen(request->selection.args) };
    struct sea_selection selection = request->selection;
    if (request->splits_states && sea_states_open(rows->reader, &selection, &pass.states, error) < 0)
        return -1;
    rows->profile.has_states = pass.states;
    selection.skips_other_labels = request->skips_other_names && !pass.reads_args;
    int rc = sea_selection_scan(rows->reader, &selection, SEA_TYPE_BIT(SEA_SLICE), visit_batch, &pass, error);
    for (struct stack *stack = sea_map_first(&pass.stacks); stack; stack = sea_map_next(stack))
        free(stack->frames);
    sea_map_clear(&pass.stacks);
    return sea_states_close(pass.states, error) < 0 ? -1 : rc;
}

int sea_profile_build(struct sea_reader *reader, const struct sea_profile_request *request, struct sea_profile **out,
                      struct sea_error *error)
{
    *out = NULL;
    if (arrlen(request->by_args) > SEA_MAX_ARG_KEYS || arrlen(request->selection.args) > SEA_MAX_ARG_KEYS)
        return sea_fail(error, "at most %d arguments can group or select; use 'seactl query'", SEA_MAX_ARG_KEYS);
    struct sea_rows *rows = sea_rows_new(reader, request);
    struct sea_profile *profile = &rows->profile;
    if ((sea_is_aggregate(reader) ? sea_rows_read_aggregate : read_slices)(rows, error) < 0 ||
        sea_rows_finish(rows, error) < 0) {
        sea_profile_free(profile);
        return -1;
    }
    SEA_EACH(node, profile->nodes) {
        if (request->shape == SEA_TREE || (*node)->depth == 1) {
            profile->slices += (*node)->count;
            profile->unfinished += (*node)->unfinished;
        }
    }
    *out = profile;
    return 0;
}
