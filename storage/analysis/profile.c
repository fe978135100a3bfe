/* The pass over the slices. Each track keeps the slices that are open on it from one of its batches to the next. */
#include "storage/analysis/rows.h"

#include "storage/analysis/search.h"

enum { LEAST_SPANS_SWEPT = 64 };

struct frame {
    int64_t id, parent_id; /* off threads */
    int64_t end_ts;
    struct sea_node *nodes[2]; /* its row and, for SEA_CALLS, its row under its caller; `nowhere` for none */
    struct sea_node *shown;    /* its row, or that of the nearest selected slice around it */
    const struct sea_context *context;
    uint32_t depth;
};

struct stack {
    struct frame *frames; /* the first stands for the track */
    size_t count, capacity;
    /* Off threads, nests interleave, so the stack is built anew from these: all that may be open, by id. */
    struct frame *spans;
    size_t spans_kept; /* by the last sweep */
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
static void count_open(const struct stack *stack, enum sea_shape shape, int change)
{
    for (size_t i = 1; i < stack->count; i++)
        for (size_t side = 0; side <= (shape == SEA_CALLS); side++)
            stack->frames[i].nodes[side]->open += (uint32_t)change;
}

static void keep_span(struct stack *stack, const struct frame *frame, int64_t ts)
{
    if (arrlenu(stack->spans) >= 2 * stack->spans_kept + LEAST_SPANS_SWEPT) {
        stack->spans_kept = 0;
        SEA_EACH(span, stack->spans)
            if (span->end_ts >= ts)
                stack->spans[stack->spans_kept++] = *span;
        arrsetlen(stack->spans, stack->spans_kept);
    }
    arrput(stack->spans, *frame);
}

/* Leaves on the stack the span with that id, and those around it. */
static void restack(struct stack *stack, int64_t id)
{
    stack->count = 1;
    for (size_t place; stack->count < stack->capacity && (place = SEA_COUNT_UNTIL(stack->spans, id, id)) &&
                       stack->spans[place - 1].id == id;) {
        stack->frames[stack->count++] = stack->spans[place - 1];
        id = stack->spans[place - 1].parent_id;
    }
    for (size_t low = 1, high = stack->count - 1; low < high; low++, high--) {
        struct frame inner = stack->frames[low];
        stack->frames[low] = stack->frames[high];
        stack->frames[high] = inner;
    }
}

/* What holds for a run of slices on one track. The loop keeps it in registers, and is compiled once more for each of
 * the usual reports, in which most of it is constant. */
struct run {
    enum sea_shape shape;
    bool is_off_thread, has_hooks;
    struct sea_thread_states *states;
    struct sea_window window;
    struct frame *bottom, *top;
};

SEA_HOT void add_slice(const struct run *run, struct sea_node *node, const struct sea_event *slice, int64_t ns)
{
    node->count++;
    node->is_off_thread &= run->is_off_thread;
    sea_accumulate(&node->self, ns);
    if (!node->open)
        sea_accumulate(&node->total, ns);
    if (run->states && !node->open)
        sea_states_add(run->states, slice->ts, slice->dur, 1, &node->states);
    if (__builtin_expect(slice->incomplete, 0))
        node->unfinished++;
    else
        sea_distribution_add(&node->durations, slice->dur);
}

SEA_HOT void close_ended(struct run *run, const struct sea_event *slice)
{
    for (; run->top > run->bottom; run->top--) {
        const struct frame *frame = run->top;
        if (run->is_off_thread ? frame->id == slice->parent_id
                               : frame->depth < slice->depth && frame->end_ts >= slice->ts)
            break;
        frame->nodes[0]->open--;
        if (run->shape == SEA_CALLS)
            frame->nodes[1]->open--;
    }
}

/* There is room for one more frame. */
SEA_HOT void visit_slice(struct pass *pass, struct run *run, const struct sea_batch *batch,
                         const struct sea_event *slice)
{
    struct sea_rows *rows = pass->rows;
    const struct sea_profile_request *request = rows->request;
    close_ended(run, slice);
    if (run->has_hooks && request->keeps && !request->keeps(request->context, batch, slice))
        return;
    const struct frame *outer = run->top;
    const struct sea_context *context = outer->context;
    if (run->has_hooks && pass->reads_args && slice->first_note)
        context = sea_rows_apply_args(rows, context, batch, slice);

    const struct sea_node *root = run->bottom->shown;
    const struct sea_cached_row *row =
        sea_rows_find(rows, run->shape == SEA_TREE ? outer->shown : root, context, slice->label);
    struct sea_node *node = row->node;
    int64_t ns = sea_time_within(run->window, slice->ts, slice->dur);
    if (outer != run->bottom)
        sea_accumulate(&outer->nodes[0]->self, -ns);
    else if (row->is_counted)
        sea_accumulate(&rows->profile.covered[run->is_off_thread], ns);
    if (node)
        add_slice(run, node, slice, ns);
    if (run->has_hooks && node && request->observe)
        request->observe(request->context, batch, slice, node);

    struct frame *frame = ++run->top;
    if (run->is_off_thread) {
        frame->id = batch->first_id + (slice - batch->events);
        frame->parent_id = outer->id;
    }
    frame->end_ts = slice->ts + slice->dur;
    frame->depth = slice->depth;
    frame->context = context;
    frame->shown = node ? node : outer->shown;
    (frame->nodes[0] = node ? node : &pass->nowhere)->open++;
    if (run->shape != SEA_CALLS)
        return;
    struct sea_node *call =
        node && outer->shown != root ? sea_rows_find(rows, outer->shown, context, slice->label)->node : NULL;
    if (call)
        add_slice(run, call, slice, ns);
    sea_accumulate(&outer->nodes[1]->self, -ns);
    (frame->nodes[1] = call ? call : &pass->nowhere)->open++;
}

/* Goes on until a slice is on another track, or the stack is full or of another nest, and returns where it stopped. */
SEA_HOT const struct sea_event *visit_run(struct pass *pass, struct stack *stack, const struct sea_batch *batch,
                                          const struct sea_event *event, struct run run)
{
    run.bottom = stack->frames;
    run.top = &stack->frames[stack->count - 1];
    const struct frame *last = &stack->frames[stack->capacity - 1];
    const struct sea_event *first = event, *end = batch->events + arrlen(batch->events);
    for (uint32_t track = event->track; event < end && run.top < last; event++) {
        if (event->type != SEA_SLICE || event->ts > run.window.to || event->ts + event->dur < run.window.from)
            continue;
        if (event->track != track ||
            (run.is_off_thread && event->depth && event != first && event->parent_id != run.top->id))
            break;
        visit_slice(pass, &run, batch, event);
        if (run.is_off_thread && run.top->id == batch->first_id + (event - batch->events))
            keep_span(stack, run.top, event->ts);
    }
    stack->count = (size_t)(run.top - run.bottom) + 1;
    return event;
}

static const struct sea_event *choose_run(struct pass *pass, struct stack *stack, const struct sea_batch *batch,
                                          const struct sea_event *event)
{
    const struct sea_profile_request *request = pass->rows->request;
    struct run run = { request->shape, event->track != sea_track_of(batch->first_id),
                       request->keeps || request->observe || pass->reads_args, stack->states,
                       request->selection.window };
    if (stack->count == stack->capacity)
        stack->frames = sea_realloc(stack->frames, (stack->capacity *= 2) * sizeof(*stack->frames));
    if (run.is_off_thread || run.has_hooks || run.states || run.shape == SEA_CALLS)
        return visit_run(pass, stack, batch, event, run);
    if (run.shape == SEA_TREE)
        return visit_run(pass, stack, batch, event, (struct run){ SEA_TREE, .window = run.window });
    return visit_run(pass, stack, batch, event, (struct run){ SEA_FLAT, .window = run.window });
}

static int visit_batch(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    struct pass *pass = context;
    const struct sea_profile_request *request = pass->rows->request;
    for (const struct sea_event *event = batch->events, *end = event + arrlen(event); event < end;) {
        bool is_wanted = event->type == SEA_SLICE && sea_window_holds(request->selection.window, event);
        struct stack *stack = is_wanted ? stack_of(pass, sea_track_of(batch->first_id), event->track) : NULL;
        if (!stack || !stack->is_selected) {
            for (uint32_t track = event++->track; stack && event < end && event->track == track;)
                event++;
            continue;
        }
        if (event->depth && event->track != sea_track_of(batch->first_id))
            restack(stack, event->parent_id);
        count_open(stack, request->shape, 1);
        event = choose_run(pass, stack, batch, event);
        count_open(stack, request->shape, -1);
    }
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
    for (struct stack *stack = sea_map_first(&pass.stacks); stack; stack = sea_map_next(stack)) {
        free(stack->frames);
        arrfree(stack->spans);
    }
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
