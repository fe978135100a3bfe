/* The pass over the slices. Each track keeps the slices that are open on it from one of its batches to the next. */
#include "analysis/profile/profile_private.h"

#include "analysis/profile/wrapper.h"
#include "base/binary_search.h"

enum { LEAST_SPANS_SWEPT = 64, LEAST_NODES_PREFETCHED = 256, LOOK_AHEAD = 8, LONGEST_DETOUR = 512 };

struct pass {
    struct sea_rows *rows;
    struct sea_map stacks;
    struct sea_states *states;
    struct sea_node nowhere;
    struct sea_node outside[2]; /* what the outermost slices take their time from: on threads, and off them */
    struct sea_frequent_rows frequent;
    bool reads_args, follows_parents, has_hooks;
};

static struct sea_open_stack *stack_of(struct pass *pass, uint32_t stored_on, uint32_t drawn_on)
{
    uint32_t key[] = { stored_on, drawn_on };
    struct sea_open_stack *stack = sea_map_find_or_add(&pass->stacks, key, sizeof(key), sizeof(*stack));
    if (stack->frames)
        return stack;
    struct sea_rows *rows = pass->rows;
    const struct sea_track_info *track = sea_reader_track(rows->reader, stored_on);
    stack->states = stored_on == drawn_on ? sea_states_of(pass->states, track->utid) : NULL;
    stack->frames = SEA_NEW(struct sea_open_frame);
    stack->count = stack->capacity = 1;
    *stack->frames =
        (struct sea_open_frame){ .end_ts = INT64_MAX,
                                 .nodes = { &pass->outside[stored_on != drawn_on], &pass->nowhere },
                                 .shown = rows->profile.nodes[0],
                                 .context = stored_on == drawn_on ? sea_rows_context(rows, track->upid, track->utid)
                                                                  : sea_rows_off_thread(rows, track->upid) };
    stack->is_selected = sea_selects_track(&rows->request->selection, drawn_on);
    return stack;
}

/* A node knows where on the stack at hand its outermost slice is, or was, which shows recursion. */
static void mark_open(const struct sea_open_stack *stack, enum sea_shape shape)
{
    for (size_t i = stack->count - 1; i > 0; i--)
        for (size_t side = 0; side <= (shape == SEA_CALLS); side++)
            stack->frames[i].nodes[side]->open_at = (uint32_t)i;
}

static void keep_span(struct sea_open_stack *stack, const struct sea_open_frame *frame, int64_t ts)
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
static void restack(struct sea_open_stack *stack, int64_t id)
{
    stack->count = 1;
    for (size_t place; stack->count < stack->capacity && (place = SEA_COUNT_UNTIL(stack->spans, id, id)) &&
                       stack->spans[place - 1].id == id;) {
        stack->frames[stack->count++] = stack->spans[place - 1];
        id = stack->spans[place - 1].parent_id;
    }
    for (size_t low = 1, high = stack->count - 1; low < high; low++, high--) {
        struct sea_open_frame inner = stack->frames[low];
        stack->frames[low] = stack->frames[high];
        stack->frames[high] = inner;
    }
}

/* What holds for a run of slices on one track. The loop keeps it in registers, and is compiled once more for each of
 * the usual reports, in which most of it is constant. */
struct run {
    enum sea_shape shape;
    bool is_off_thread, has_hooks, has_window, prefetches;
    struct sea_thread_states *states;
    struct sea_window window;
    struct sea_open_frame *bottom, *top, *last;
    const struct sea_node *root;
    const struct sea_profile_context *context; /* of the track */
};

/* For the slice that is about to go on the stack. */
SEA_HOT void add_slice(const struct run *run, struct sea_node *node, size_t side, const struct sea_event *slice,
                       int64_t ns)
{
    node->count++;
    node->is_off_thread &= run->is_off_thread;
    sea_accumulate(&node->self, ns);
    uint32_t height = (uint32_t)(run->top - run->bottom);
    uint32_t open_at = SEA_MIN(node->open_at, height); /* with no branch, which could not be predicted */
    if (__builtin_expect(run->bottom[open_at].nodes[side] != node, 1)) {
        node->open_at = height + 1;
        sea_accumulate(&node->total, ns);
        if (run->states)
            sea_states_add(run->states, slice->ts, slice->dur, 1, &node->states);
    }
    if (__builtin_expect(slice->incomplete, 0))
        node->unfinished++;
    else
        sea_distribution_add(&node->durations, slice->dur);
}

SEA_HOT void close_ended(struct run *run, const struct sea_event *slice)
{
    if (run->is_off_thread) {
        while (run->top > run->bottom && run->top->id != slice->parent_id)
            run->top--;
        return;
    }
    /* Depths grow by at least one with each frame, and mostly by just that. So the first step takes no loop, whose
     * length could not be predicted. */
    if (__builtin_expect(slice->depth < (size_t)(run->top - run->bottom) + 1, 1))
        run->top = run->bottom + slice->depth;
    while (__builtin_expect(run->top->level > slice->depth || run->top->end_ts < slice->ts, 0))
        run->top--;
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
    const struct sea_open_frame *outer = run->top;
    const struct sea_profile_context *context = run->has_hooks ? outer->context : run->context;
    if (run->has_hooks && pass->reads_args && slice->first_annotation)
        context = sea_rows_apply_args(rows, context, batch, slice);

    const struct sea_node *above = run->shape == SEA_TREE ? outer->shown : run->root;
    if (run->has_hooks && pass->follows_parents && outer == run->bottom && slice->parent_id)
        above = sea_rows_enter_parent(rows, slice, sea_track_of(batch->first_id));
    const struct sea_cached_row *row = sea_rows_find(rows, above, context, slice->label);
    struct sea_node *node = row->node;
    int64_t ns = run->has_window ? sea_time_within(run->window, slice->ts, slice->dur) : slice->dur;
    if (__builtin_expect(row->is_counted || outer != run->bottom, 1))
        sea_accumulate(&outer->nodes[0]->self, -ns);
    if (node)
        add_slice(run, node, 0, slice, ns);
    if (run->has_hooks && node && request->observe)
        request->observe(request->context, batch, slice, node);

    struct sea_open_frame *frame = run->top + 1;
    if (run->shape == SEA_CALLS) {
        struct sea_node *call =
            node && outer->shown != run->root ? sea_rows_find(rows, outer->shown, context, slice->label)->node : NULL;
        if (call)
            add_slice(run, call, 1, slice, ns);
        sea_accumulate(&outer->nodes[1]->self, -ns);
        frame->nodes[1] = call ? call : &pass->nowhere;
    }
    if (run->is_off_thread) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only bare slices, on threads, have no batch */
        frame->id = batch->first_id + (slice - batch->events);
        frame->parent_id = outer->id;
    }
    if (run->has_hooks)
        frame->context = context;
    if (run->shape != SEA_FLAT)
        frame->shown = node ? node : run->shape == SEA_TREE ? above : outer->shown;
    frame->end_ts = slice->ts + slice->dur;
    frame->level = (uint64_t)slice->depth + 1;
    frame->nodes[0] = node ? node : &pass->nowhere;
    run->top = frame;
}

/* Makes room for one more frame. */
SEA_HOT struct run start_run(const struct pass *pass, struct sea_open_stack *stack)
{
    const struct sea_profile_request *request = pass->rows->request;
    if (stack->count == stack->capacity)
        stack->frames = sea_realloc(stack->frames, (stack->capacity *= 2) * sizeof(*stack->frames));
    return (struct run){ .shape = request->shape,
                         .has_window = !sea_is_all_time(request->selection.window),
                         .states = stack->states,
                         .window = request->selection.window,
                         .bottom = stack->frames,
                         .top = &stack->frames[stack->count - 1],
                         .last = &stack->frames[stack->capacity - 1],
                         .root = stack->frames->shown,
                         .context = stack->frames->context };
}

static void carry_frame(struct pass *pass, struct sea_open_frame *frame)
{
    if (frame->nodes[0]->key)
        frame->nodes[0] = sea_rows_carry_node(pass->rows, frame->nodes[0]);
    if (pass->has_hooks || !frame->level)
        frame->context = sea_rows_carry_context(pass->rows, frame->context);
}

static size_t carry_stacks(void *context)
{
    struct pass *pass = context;
    size_t frames = 0;
    for (struct sea_open_stack *stack = sea_map_first(&pass->stacks); stack; stack = sea_map_next(stack)) {
        for (size_t i = 0; i < stack->count; i++)
            carry_frame(pass, &stack->frames[i]);
        SEA_EACH(span, stack->spans)
            carry_frame(pass, span);
        frames += stack->count + arrlenu(stack->spans);
    }
    return frames;
}

/* Returns whether the stacks have new nodes. */
static bool spill_if_due(struct pass *pass)
{
    bool is_due = sea_rows_must_spill(pass->rows);
    if (is_due) {
        sea_frequent_flush(&pass->frequent, pass->rows);
        sea_rows_spill(pass->rows, carry_stacks, pass);
    }
    return is_due;
}

/* How many of that many events a run takes, so that rows can be spilled between runs. */
static ptrdiff_t run_length(const struct pass *pass, const struct sea_open_stack *stack, ptrdiff_t left)
{
    return pass->rows->profile.has_spilled ? SEA_MIN(left, SEA_FEWEST_HELD + (ptrdiff_t)stack->count) : left;
}

/* Goes on until a slice is on another track, or the stack is full or of another nest, and returns where it stopped. */
static const struct sea_event *visit_events(struct pass *pass, struct sea_open_stack *stack,
                                            const struct sea_batch *batch, const struct sea_event *event)
{
    struct run run = start_run(pass, stack);
    run.is_off_thread = event->track != sea_track_of(batch->first_id);
    run.has_hooks = pass->has_hooks;
    const struct sea_event *first = event,
                           *end = event + run_length(pass, stack, batch->events + arrlen(batch->events) - event);
    for (uint32_t track = event->track; event < end && run.top < run.last; event++) {
        if (event->type != SEA_SLICE || !sea_window_holds(run.window, event))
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

/* The rows of a flat profile do not depend on the stack, so their nodes, and then their buckets, can be sent for early.
 */
SEA_HOT void prefetch(struct pass *pass, const struct run *run, const struct sea_bare_slice *slice)
{
    struct sea_event near = sea_bare_event(slice + LOOK_AHEAD, 0), far = sea_bare_event(slice + 2 * LOOK_AHEAD, 0);
    const struct sea_node *node = sea_rows_slot(pass->rows, run->root, run->context, far.label)->node;
    if (node) {
        __builtin_prefetch(node);
        __builtin_prefetch(&node->durations.min);
        __builtin_prefetch(&node->count);
    }
    if ((node = sea_rows_slot(pass->rows, run->root, run->context, near.label)->node))
        sea_distribution_prefetch(&node->durations, near.dur);
}

/* Goes on until the stack is full. */
SEA_HOT const struct sea_bare_slice *visit_bare_run(struct pass *pass, struct sea_open_stack *stack, struct run run,
                                                    const struct sea_bare_slice *slice,
                                                    const struct sea_bare_slice *end)
{
    for (; slice < end && run.top < run.last; slice++) {
        __builtin_prefetch(slice + SEA_BARE_AHEAD);
        if (run.prefetches && end - slice > 2 * LOOK_AHEAD)
            prefetch(pass, &run, slice);
        struct sea_event event = sea_bare_event(slice, 0);
        if (!run.has_window || sea_window_holds(run.window, &event))
            visit_slice(pass, &run, NULL, &event);
    }
    stack->count = (size_t)(run.top - run.bottom) + 1;
    return slice;
}

SEA_HOT struct run plain(struct run run, enum sea_shape shape, bool prefetches)
{
    run.shape = shape;
    run.prefetches = prefetches;
    run.has_window = false;
    run.states = NULL;
    return run;
}

/* Goes on until the stack is full. */
__attribute__((noinline)) static const struct sea_bare_slice *visit_any_bare(struct pass *pass,
                                                                             struct sea_open_stack *stack,
                                                                             const struct sea_bare_slice *slice,
                                                                             const struct sea_bare_slice *end)
{
    struct run run = start_run(pass, stack);
    run.prefetches = run.shape == SEA_FLAT && arrlen(pass->rows->profile.nodes) >= LEAST_NODES_PREFETCHED;
    if (run.has_window || run.states || run.shape == SEA_CALLS)
        return visit_bare_run(pass, stack, run, slice, end);
    if (run.shape == SEA_TREE)
        return visit_bare_run(pass, stack, plain(run, SEA_TREE, false), slice, end);
    return run.prefetches ? visit_bare_run(pass, stack, plain(run, SEA_FLAT, true), slice, end)
                          : visit_bare_run(pass, stack, plain(run, SEA_FLAT, false), slice, end);
}

static void visit_bare(struct pass *pass, uint32_t track, const struct sea_bare_slice *slice)
{
    const struct sea_profile_request *request = pass->rows->request;
    struct sea_open_stack *stack = stack_of(pass, track, track);
    bool has_fast_path = request->shape == SEA_FLAT && !stack->states && sea_is_all_time(request->selection.window);
    ptrdiff_t detour = 1; /* how many slices take the general way. It grows while the fast path takes fewer. */
    mark_open(stack, request->shape);
    for (const struct sea_bare_slice *last = slice + arrlen(slice); stack->is_selected && slice < last;) {
        if (spill_if_due(pass))
            mark_open(stack, SEA_FLAT);
        const struct sea_bare_slice *first =
            has_fast_path ? sea_frequent_add(&pass->frequent, stack, slice, last) : slice;
        detour = first - slice < SEA_MIN(detour, LOOK_AHEAD) ? SEA_MIN(4 * detour, LONGEST_DETOUR) : 1;
        slice = visit_any_bare(
            pass, stack, first,
            first + run_length(pass, stack, has_fast_path ? SEA_MIN(last - first, detour) : last - first));
        if (has_fast_path) /* a sample will do */
            sea_frequent_learn(&pass->frequent, pass->rows, stack, slice - SEA_MIN(slice - first, LONGEST_DETOUR / 4),
                               slice);
    }
}

static int visit_batch(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    struct pass *pass = context;
    const struct sea_profile_request *request = pass->rows->request;
    if (arrlen(sea_batch_bare(batch)))
        visit_bare(pass, sea_track_of(batch->first_id), sea_batch_bare(batch));
    for (const struct sea_event *event = batch->events, *end = event + arrlen(event); event < end;) {
        bool is_wanted = event->type == SEA_SLICE && sea_window_holds(request->selection.window, event);
        struct sea_open_stack *stack = is_wanted ? stack_of(pass, sea_track_of(batch->first_id), event->track) : NULL;
        if (!stack || !stack->is_selected) {
            for (uint32_t track = event++->track; stack && event < end && event->track == track;)
                event++;
            continue;
        }
        spill_if_due(pass);
        if (event->depth && event->track != sea_track_of(batch->first_id))
            restack(stack, event->parent_id);
        mark_open(stack, request->shape);
        event = visit_events(pass, stack, batch, event);
    }
    return pass->rows->is_full ? sea_rows_finish(pass->rows, error)
                               : sea_profile_check_rows(&pass->rows->profile, error);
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
    pass.follows_parents = sea_rows_follow_parents(rows);
    pass.has_hooks = pass.reads_args || pass.follows_parents || request->keeps || request->observe;
    selection.allows_bare = !pass.has_hooks;
    int rc = sea_selection_scan(rows->reader, &selection, SEA_TYPE_BIT(SEA_SLICE), visit_batch, &pass, error);
    sea_frequent_flush(&pass.frequent, rows);
    free(pass.frequent.table);
    for (struct sea_open_stack *stack = sea_map_first(&pass.stacks); stack; stack = sea_map_next(stack)) {
        free(stack->frames);
        arrfree(stack->spans);
    }
    sea_map_clear(&pass.stacks);
    for (size_t i = 0; i < SEA_COUNT(pass.outside); i++)
        rows->profile.covered[i] = -SEA_MAX(pass.outside[i].self, -INT64_MAX);
    int64_t wrapped = sea_wrapper_time(rows->reader, &request->selection);
    rows->profile.covered[0] -= wrapped < rows->profile.covered[0] ? wrapped : 0;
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
    if (sea_rows_choose_names(rows, error) < 0 ||
        (request->measure           ? sea_rows_read_samples
         : sea_is_aggregate(reader) ? sea_rows_read_aggregate
                                    : read_slices)(rows, error) < 0 ||
        sea_rows_finish(rows, error) < 0) {
        sea_profile_free(profile);
        return -1;
    }
    *out = profile;
    return 0;
}
