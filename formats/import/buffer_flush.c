/* Writes an import buffer's items to the session, in the order of time. */
#include "formats/import/buffer.h"

enum { INCOMPLETE = SEA_NO_BEGIN | SEA_NO_END, MAX_ENDED_FLOWS = 1 << 16 };

struct sea_waiting_link {
    struct sea_item item;
    struct sea_anchor ends[2];
};

static int64_t time_of(const struct sea_import_buffer *buffer, const struct sea_item *item)
{
    return sea_target_time(buffer->target, item->at.ts);
}

static void add_flow(struct sea_import_buffer *buffer, uint32_t kind, struct sea_anchor from, struct sea_anchor to)
{
    sea_writer_add_annotation(buffer->writer, to.id,
                              &(struct sea_annotation){ SEA_ANNOTATION_FLOW, kind, .from = from, .to = to });
}

static struct sea_anchor *flow_so_far(struct sea_import_buffer *buffer, uint64_t key, unsigned flags)
{
    struct sea_anchor *last = sea_map_find(&buffer->flows, &key, sizeof(key));
    if (!last)
        last = sea_map_find(&buffer->ended_flows, &key, sizeof(key));
    buffer->stats[SEA_STAT_UNKNOWN_ID] += !last && (flags & (SEA_FLOW_IN | SEA_FLOW_MAY_START)) == SEA_FLOW_IN;
    return flags & SEA_FLOW_IN ? last : NULL;
}

static void move_flow(struct sea_import_buffer *buffer, uint64_t key, unsigned flags, struct sea_anchor here)
{
    struct sea_anchor *open = sea_map_find(&buffer->flows, &key, sizeof(key));
    if (flags & SEA_FLOW_OUT) {
        *(open ? open : (struct sea_anchor *)sea_map_add(&buffer->flows, &key, sizeof(key), sizeof(here))) = here;
    } else if (open) {
        if (sea_map_count(&buffer->ended_flows) == MAX_ENDED_FLOWS)
            sea_map_remove(&buffer->ended_flows, sea_map_first(&buffer->ended_flows));
        if (!(flags & SEA_FLOW_CLOSES))
            *(struct sea_anchor *)sea_map_find_or_add(&buffer->ended_flows, &key, sizeof(key), sizeof(here)) = *open;
        sea_map_remove(&buffer->flows, open);
    }
}

static void add_args(struct sea_import_buffer *buffer, const struct sea_item *item, struct sea_anchor anchor)
{
    struct sea_annotation arg;
    for (size_t offset = 0; sea_item_next_arg(item, &offset, &arg);) {
        if (arg.value.type != SEA_FLOW_ARG) {
            sea_track_add_annotation(item->stack->track, anchor.id, &arg);
            continue;
        }
        const struct sea_anchor *from = flow_so_far(buffer, arg.value.bits, arg.element);
        if (from)
            add_flow(buffer, arg.label, *from, anchor);
        move_flow(buffer, arg.value.bits, arg.element, anchor);
    }
}

/* Draws the link, or has it wait for an end that is still to come. */
static void resolve(struct sea_import_buffer *buffer, struct sea_waiting_link link)
{
    const uint64_t identities[] = { link.item.key, link.item.identity };
    struct sea_bearer *missing = NULL;
    for (size_t i = 0; i < SEA_COUNT(identities); i++) {
        if (link.ends[i].id)
            continue;
        struct sea_bearer *bearer = sea_map_find(&buffer->bearers, &identities[i], sizeof(*identities));
        if (!bearer) {
            buffer->stats[SEA_STAT_UNKNOWN_ID]++;
            return;
        }
        link.ends[i] = bearer->anchor;
        missing = bearer->anchor.id ? missing : bearer;
    }
    if (missing) {
        arrput(missing->waiting, link);
        return;
    }
    if (link.item.flags & SEA_LINK_HAS_TIMES) {
        link.ends[0].ts = sea_target_time(buffer->target, link.item.end_ts);
        link.ends[1].ts = time_of(buffer, &link.item);
    }
    if (link.item.flags & SEA_LINK_IS_PARENT) {
        if (link.ends[0].id == link.ends[1].id)
            return;
        sea_writer_add_annotation(buffer->writer, link.ends[1].id,
                                  &(struct sea_annotation){ SEA_ANNOTATION_PARENT, .parent_id = link.ends[0].id });
    }
    if (link.item.label)
        add_flow(buffer, link.item.label, link.ends[0], link.ends[1]);
}

/* What follows the writing of any event. */
static void finish_event(struct sea_import_buffer *buffer, const struct sea_item *item, struct sea_anchor anchor)
{
    item->stack->process->ledger.stored += !(item->flags & SEA_NO_BEGIN);
    add_args(buffer, item, anchor);
    struct sea_bearer *bearer =
        item->identity ? sea_map_find(&buffer->bearers, &item->identity, sizeof(item->identity)) : NULL;
    if (!bearer)
        return;
    struct sea_waiting_link *waiting = bearer->waiting;
    *bearer = (struct sea_bearer){ anchor };
    SEA_EACH(link, waiting)
        resolve(buffer, *link);
    arrfree(waiting);
}

static uint32_t track_id(struct sea_import_buffer *buffer, struct sea_buffered_track *track)
{
    if (!track->id)
        track->id = sea_target_add_track(buffer->target, &track->process->owner, track->kind, track->name, NULL);
    return track->id;
}

/* Ends the slices that end before `ts`, down to that depth. */
static void settle(struct sea_buffered_stack *stack, int64_t ts, size_t depth)
{
    while (arrlenu(stack->ends) > depth && arrlast(stack->ends) >> 1 < ts) {
        int64_t end = arrpop(stack->ends);
        sea_track_end(stack->track, end >> 1, end & 1 ? SEA_NO_END : 0);
    }
}

static void write_overlapping(struct sea_import_buffer *buffer, const struct sea_item *item, int64_t end_ts)
{
    struct sea_buffered_track *track = sea_buffer_track(buffer, item->stack->process, "overlapped", NULL, 0);
    struct sea_span span = { time_of(buffer, item), 0, item->label, track_id(buffer, track),
                             .incomplete = item->flags & SEA_NO_BEGIN };
    sea_track_begin_span(item->stack->track, &span);
    sea_writer_end_span(buffer->writer, &span, end_ts, item->flags & SEA_NO_END);
    finish_event(buffer, item, (struct sea_anchor){ span.id, span.ts, true });
    buffer->stats[SEA_STAT_NOT_NESTED]++;
}

static void end_awaited_flows(struct sea_import_buffer *buffer, struct sea_buffered_stack *stack, struct sea_anchor to)
{
    SEA_EACH(flow, stack->awaiting)
        add_flow(buffer, flow->label, flow->from, to);
    sea_array_clear(stack->awaiting);
}

static void write_slice(struct sea_import_buffer *buffer, const struct sea_item *item)
{
    struct sea_buffered_stack *stack = item->stack;
    int64_t ts = time_of(buffer, item), end_ts = sea_target_time(buffer->target, SEA_MIN(item->end_ts, buffer->end_ts));
    bool has_no_end = item->flags & SEA_NO_END;
    settle(stack, ts + 1, item->least_depth);
    stack->process->ledger.stored += !has_no_end;
    int64_t outer_end = arrlenu(stack->ends) ? arrlast(stack->ends) >> 1 : end_ts;
    if (end_ts > outer_end && item->end_ts < SEA_MAX_TIME) {
        write_overlapping(buffer, item, end_ts);
        return;
    }
    struct sea_anchor anchor = { sea_track_begin(stack->track, ts, item->label, item->flags & SEA_NO_BEGIN), ts };
    arrput(stack->ends, SEA_MIN(end_ts, outer_end) * 2 + has_no_end);
    finish_event(buffer, item, anchor);
    end_awaited_flows(buffer, stack, anchor);
}

static struct sea_span begin_span(struct sea_import_buffer *buffer, const struct sea_item *item, int64_t ts,
                                  const struct sea_span *open)
{
    struct sea_span span = { ts, 0, item->label, track_id(buffer, item->track), 0, item->flags & INCOMPLETE };
    if (arrlenu(open) && arrlast(open).track == span.track) { /* another process may use the same id */
        span.parent_id = arrlast(open).id;
        span.depth = arrlast(open).depth + 1;
    }
    sea_track_begin_span(item->stack->track, &span);
    finish_event(buffer, item, (struct sea_anchor){ span.id, ts, true });
    return span;
}

/* Spans of one key nest. An end is for one of its own name not far below the innermost, at best in its own process,
 * or else for the innermost. False if it is for none. */
static bool end_span(struct sea_import_buffer *buffer, const struct sea_item *item, struct sea_span **open)
{
    enum { MAX_SEARCHED = 64 };
    size_t count = arrlenu(*open), found = count - 1;
    int best = 0;
    for (size_t i = count; !(item->flags & SEA_ENDS_INNERMOST) && i-- > 0 && count - i <= MAX_SEARCHED;) {
        int match = (*open)[i].label != item->label ? 0 : item->track && (*open)[i].track == item->track->id ? 2 : 1;
        found = match > best ? i : found;
        best = SEA_MAX(best, match);
    }
    if (!*open || (!best && item->flags & SEA_ENDS_BY_NAME))
        return false;
    struct sea_span span = (*open)[found];
    arrdel(*open, found);
    add_args(buffer, item, (struct sea_anchor){ span.id, time_of(buffer, item), true });
    sea_writer_end_span(buffer->writer, &span, time_of(buffer, item), 0);
    item->stack->process->ledger.stored += !(span.incomplete & SEA_NO_END);
    if (!arrlenu(*open)) {
        arrfree(*open);
        sea_map_remove(&buffer->spans, open);
    }
    return true;
}

static void write_span_part(struct sea_import_buffer *buffer, const struct sea_item *item)
{
    struct sea_span **open = sea_map_find(&buffer->spans, &item->key, sizeof(item->key));
    if (item->type == SEA_ITEM_SPAN_BEGIN) {
        open = open ? open : sea_map_add(&buffer->spans, &item->key, sizeof(item->key), sizeof(void *));
        struct sea_span span = begin_span(buffer, item, time_of(buffer, item), *open);
        arrput(*open, span);
    } else if (open && item->type == SEA_ITEM_SPAN_ARGS) {
        add_args(buffer, item, (struct sea_anchor){ arrlast(*open).id });
    } else if (item->type == SEA_ITEM_SPAN_ARGS) {
        buffer->stats[SEA_STAT_UNKNOWN_ID]++;
    } else if (!open || !*open || !end_span(buffer, item, open)) {
        struct sea_span span = begin_span(buffer, item, sea_target_time(buffer->target, buffer->start_ts), NULL);
        sea_writer_end_span(buffer->writer, &span, time_of(buffer, item), SEA_NO_BEGIN);
        buffer->stats[SEA_STAT_UNMATCHED_END]++;
    }
}

static struct sea_anchor slice_around(struct sea_import_buffer *buffer, const struct sea_item *item)
{
    const struct sea_frame *slice = sea_track_top(item->stack->track);
    return (struct sea_anchor){ slice ? slice->id : 0, time_of(buffer, item) };
}

static void write_flow_point(struct sea_import_buffer *buffer, const struct sea_item *item)
{
    struct sea_buffered_stack *stack = item->stack;
    const struct sea_anchor *from = flow_so_far(buffer, item->key, item->flags);
    struct sea_anchor here = slice_around(buffer, item);
    bool is_on_instant = stack->last_instant.id > here.id && stack->last_instant.ts == here.ts;
    bool begins_here = is_on_instant || (here.id && sea_track_top(stack->track)->ts == here.ts);
    if (is_on_instant)
        here = stack->last_instant;
    if (from && item->flags & SEA_FLOW_TO_NEXT && !begins_here) {
        arrput(stack->awaiting, ((struct sea_annotation){ SEA_ANNOTATION_FLOW, item->label, .from = *from }));
    } else if (from || item->flags & SEA_FLOW_OUT) {
        if (!here.id) {
            here.id = sea_track_instant(stack->track, here.ts, item->label);
            stack->process->ledger.stored++;
            buffer->stats[SEA_STAT_LONE_FLOW]++;
        }
        if (from)
            add_flow(buffer, item->label, *from, here);
    }
    move_flow(buffer, item->key, item->flags, here);
}

static void write_item(struct sea_import_buffer *buffer, const struct sea_item *item)
{
    struct sea_buffered_stack *stack = item->stack;
    int64_t ts = time_of(buffer, item);
    settle(stack, ts, 0);
    if (item->type == SEA_ITEM_SLICE) {
        write_slice(buffer, item);
    } else if (item->type == SEA_ITEM_INSTANT) {
        stack->last_instant = (struct sea_anchor){ sea_track_instant(stack->track, ts, item->label), ts };
        finish_event(buffer, item, stack->last_instant);
        end_awaited_flows(buffer, stack, stack->last_instant);
    } else if (item->type == SEA_ITEM_COUNTER) {
        sea_track_counter(stack->track, ts, item->label, track_id(buffer, item->track),
                          (struct sea_value){ item->value_type, .bits = item->bits });
        stack->process->ledger.stored++;
    } else if (item->type == SEA_ITEM_FLOW) {
        write_flow_point(buffer, item);
    } else if (item->type == SEA_ITEM_LINK) {
        resolve(buffer, (struct sea_waiting_link){
                            *item, { item->key ? (struct sea_anchor){ 0 } : slice_around(buffer, item) } });
    } else {
        write_span_part(buffer, item);
    }
}

static const struct sea_owner *known_thread(const struct sea_import_buffer *buffer,
                                            const struct sea_buffered_stack *stack)
{
    if (!buffer->target->shares_machine || strcmp(stack->kind, "thread") != 0)
        return NULL;
    const struct sea_known_thread *thread = sea_registry_find_thread(&buffer->target->threads, stack->owner.tid);
    if (!thread)
        return NULL;
    int32_t pid = stack->process->facts.pid; /* 0 if it is not known, and the tid if it is only assumed */
    if (buffer->joins_threads)
        return pid == thread->owner.pid || pid == stack->owner.tid || !pid ? &thread->owner : NULL;
    /* A program's own trace may be from any machine, and PyTorch's numbers its GPUs as if they were processes. */
    const char *labels = stack->process->labels;
    bool may_join = thread->is_registered && !*buffer->clock.boot_id && !(labels && sea_starts_with(labels, "GPU "));
    return may_join && pid == thread->owner.pid ? &thread->owner : NULL;
}

static void add_process(struct sea_import_buffer *buffer, struct sea_buffered_process *process)
{
    struct sea_process facts = process->facts;
    char *labelled = facts.name && process->labels ? sea_asprintf("%s (%s)", facts.name, process->labels) : NULL;
    facts.name = labelled ? labelled : facts.name ? facts.name : process->labels;
    process->owner = (struct sea_owner){ sea_target_add_process(buffer->target, &facts), .pid = facts.pid };
    free(labelled);
}

/* A custom track that gives the tid of a thread of its process belongs to that thread. */
static void join_custom_tracks(struct sea_import_buffer *buffer)
{
    struct sea_map utids = { 0 };
    for (const struct sea_buffered_stack *stack = sea_map_first(&buffer->stacks); stack; stack = sea_map_next(stack)) {
        const int64_t key[] = { stack->owner.upid, stack->owner.tid };
        if (stack->owner.utid)
            *(uint32_t *)sea_map_find_or_add(&utids, key, sizeof(key), sizeof(uint32_t)) = stack->owner.utid;
    }
    for (struct sea_buffered_stack *stack = sea_map_first(&buffer->stacks); stack; stack = sea_map_next(stack)) {
        const int64_t key[] = { stack->owner.upid, stack->owner.tid };
        const uint32_t *utid = sea_map_find(&utids, key, sizeof(key));
        if (utid && strcmp(stack->kind, "custom") == 0)
            stack->owner.utid = *utid;
    }
    sea_map_clear(&utids);
}

static void add_owners(struct sea_import_buffer *buffer)
{
    for (struct sea_buffered_stack *stack = sea_map_first(&buffer->stacks); stack; stack = sea_map_next(stack)) {
        const struct sea_owner *known = known_thread(buffer, stack);
        if (known)
            stack->owner = *known;
        if (known && known->upid && !stack->process->is_joined) {
            stack->process->owner = (struct sea_owner){ known->upid, .pid = known->pid };
            stack->process->is_joined = true;
        }
    }
    for (struct sea_buffered_process *each = sea_map_first(&buffer->processes); each; each = sea_map_next(each))
        if (!each->is_joined)
            add_process(buffer, each);
    for (struct sea_buffered_stack *stack = sea_map_first(&buffer->stacks); stack; stack = sea_map_next(stack)) {
        if (!stack->owner.utid) {
            stack->owner.upid = stack->process->owner.upid;
            stack->owner.pid = stack->process->owner.pid;
            if (strcmp(stack->kind, "thread") == 0)
                sea_target_add_thread(buffer->target, &stack->owner, stack->owner.tid, stack->name);
        }
    }
    join_custom_tracks(buffer);
}

bool sea_buffer_open_track(struct sea_import_buffer *buffer, struct sea_buffered_stack *stack)
{
    if (stack->track)
        return true;
    const char *name = stack->name || strcmp(stack->kind, "process") != 0 ? stack->name : stack->process->facts.name;
    uint32_t id = sea_target_add_track(buffer->target, &stack->owner, stack->kind, name, stack->group_name);
    stack->track = id ? sea_track_open(buffer->writer, id) : NULL;
    return id;
}

void sea_buffer_close_tracks(struct sea_import_buffer *buffer)
{
    int64_t end_ts = sea_target_time(buffer->target, buffer->end_ts);
    for (struct sea_span **open = sea_map_first(&buffer->spans); open; open = sea_map_next(open)) {
        SEA_EACH(span, *open)
            sea_writer_end_span(buffer->writer, span, end_ts, SEA_NO_END);
        arrfree(*open);
    }
    for (struct sea_bearer *bearer = sea_map_first(&buffer->bearers); bearer; bearer = sea_map_next(bearer)) {
        buffer->stats[SEA_STAT_UNKNOWN_ID] += arrlenu(bearer->waiting);
        arrfree(bearer->waiting);
    }
    for (struct sea_buffered_stack *stack = sea_map_first(&buffer->stacks); stack; stack = sea_map_next(stack)) {
        settle(stack, INT64_MAX, 0);
        if (stack->track)
            sea_track_close(stack->track, end_ts);
        if (stack->sample_track)
            sea_track_close(stack->sample_track, end_ts);
        buffer->stats[SEA_STAT_UNKNOWN_ID] += arrlenu(stack->awaiting);
        arrfree(stack->awaiting);
        arrfree(stack->ends);
    }
    for (struct sea_buffered_process *each = sea_map_first(&buffer->processes); each; each = sea_map_next(each))
        sea_target_count(buffer->target, each->owner.upid, &each->ledger);
    if (buffer->samples)
        sea_target_count(buffer->target, 0, &(struct sea_ledger){ buffer->samples });
    if (buffer->threads.kernel) {
        /* Every thread's last chunk closes now, and this thread has nothing else to do than to help compress. */
        sea_write_queue_allow_lag(sea_writer_queue(buffer->writer), SEA_IMPORT_QUEUE_BYTES / 32);
        sea_target_count(buffer->target, 0,
                         &(struct sea_ledger){ sea_registry_close_kernel(&buffer->threads, end_ts) });
        sea_write_queue_allow_lag(sea_writer_queue(buffer->writer), SEA_IMPORT_QUEUE_BYTES);
    }
    sea_registry_clear(&buffer->threads, end_ts);
    sea_map_clear(&buffer->spans);
    sea_map_clear(&buffer->flows);
    sea_map_clear(&buffer->ended_flows);
}

int sea_buffer_flush(struct sea_import_buffer *buffer, struct sea_error *error)
{
    add_owners(buffer);
    int rc = 0;
    uint64_t written = 0;
    size_t unstepped_bytes = 0;
    for (const struct sea_item *item; rc == 0 && (item = sea_sorter_next(buffer->sorter));) {
        if (item->type == SEA_ITEM_CALL)
            item->write(buffer, item, item + 1);
        else if (item->stack->track || sea_buffer_open_track(buffer, item->stack))
            write_item(buffer, item);
        written++;
        unstepped_bytes += sizeof(*item) + item->data_bytes;
        if (buffer->target->is_out_of_tracks || unstepped_bytes >= SEA_BYTES_PER_STEP) {
            unstepped_bytes = 0;
            rc = sea_target_step(buffer->target, 0.8 + 0.2 * (double)written / (double)buffer->items, error);
        }
    }
    sea_buffer_close_tracks(buffer);
    return rc < 0 ? -1 : sea_sorter_check(buffer->sorter, error);
}
