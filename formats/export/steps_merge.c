/* Merging the steps of all tracks by time. */
#include "base/queue.h"
#include "formats/export/steps.h"
#include "storage/read/kernel_replay.h"

enum {
    MAX_STRETCH_STEPS = 2048, /* so that a visitor need flush its output only between stretches */
    NORMAL_PRIORITY = 120,
};

struct cursor {
    const struct sea_batch *batch;
    int64_t first_id;
    struct sea_export_step *steps;
    size_t next, count, begins; /* the batch is needed for `begins` steps */
};

struct merge {
    const struct sea_export *job;
    const struct sea_timeline *timeline;
    struct chunk {
        int64_t ts, first_id;
    } * chunks;
    struct sea_queued *queue;
    struct sea_export_step *spare; /* the array of the last batch that ended, for the next */
    struct sea_switch *leaving;    /* threads that left a CPU at the latest time, which another may yet take */
    struct sea_switch *wakes;      /* wake-ups that a reader would ignore before their switch */
};

static void note_chunk(void *context, sqlite3_stmt *row)
{
    struct merge *merge = context;
    struct chunk chunk = { sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1) };
    if (sea_export_wants_track(merge->job, sea_track_of(chunk.first_id)))
        arrput(merge->chunks, chunk);
}

/* A damaged time counts as the first of all, as it does no harm to load a chunk early. */
char *sea_chunks_sql(const struct sea_export *job, unsigned types, const char *columns, const char *order)
{
    long long from = job->window.from, to = job->window.to;
    return sea_asprintf(
        "SELECT %s FROM (SELECT id, first_id, events, types, iif(ts > %lld, -ts, ts) AS ts, end_ts, data FROM chunk) c"
        " WHERE events > 0 AND types & %u AND ts <= %lld"
        " AND (end_ts >= %lld OR EXISTS (SELECT 1 FROM crossing WHERE id >= c.first_id"
        "  AND id < c.first_id + c.events AND coalesce(end_ts, 1 << 62) >= %lld)) ORDER BY %s",
        columns, (long long)SEA_MAX_TIME, types, to, from, from, order);
}

static int plan(struct merge *merge, struct sea_error *error)
{
    char *sql = sea_chunks_sql(merge->job, merge->timeline->tallies ? ~0U : merge->timeline->types, "ts, first_id",
                               "ts, first_id");
    int rc = sea_export_each_row(merge->job, sql, note_chunk, merge, error);
    free(sql);
    return rc;
}

/* At one time, ends come first, those of later batches before the slices around them. Begins keep their order. */
static struct sea_queued entry_for(struct cursor *cursor)
{
    const struct sea_export_step *step = &cursor->steps[cursor->next];
    uint64_t id = (uint64_t)cursor->first_id;
    return (struct sea_queued){ step->ts, step->is_end ? INT64_MAX - id : INT64_MAX + id, cursor };
}

static void release_batch(struct merge *merge, struct cursor *cursor)
{
    struct sea_export_step *ends = NULL;
    size_t count = cursor->count - cursor->next;
    memcpy(arraddnptr(ends, count), cursor->steps + cursor->next, count * sizeof(*ends));
    sea_reader_discard(cursor->batch);
    arrfree(merge->spare);
    merge->spare = cursor->steps;
    *cursor = (struct cursor){ .first_id = cursor->first_id, .steps = ends, .count = count };
}

static void free_cursor(struct merge *merge, struct cursor *cursor)
{
    sea_reader_discard(cursor->batch);
    if (cursor->batch && !merge->spare)
        merge->spare = cursor->steps;
    else
        arrfree(cursor->steps);
    free(cursor);
}

static int load(struct merge *merge, int64_t first_id, struct sea_error *error)
{
    const struct sea_batch *batch;
    if (sea_reader_pin(merge->job->reader, first_id, &batch, error) < 0)
        return -1;
    if (!batch)
        return 0;
    if (merge->timeline->tallies)
        sea_export_tally(merge->job, batch);
    struct cursor *cursor = SEA_NEW(struct cursor);
    *cursor = (struct cursor){ batch, batch->first_id, merge->spare };
    merge->spare = NULL;
    sea_batch_steps(merge->job, batch, merge->timeline->types, &cursor->steps);
    cursor->begins = cursor->count = arrlenu(cursor->steps);
    while (cursor->begins && cursor->steps[cursor->begins - 1].is_end && !arrlen(batch->kernel))
        cursor->begins--;
    if (cursor->begins)
        sea_queue_add(&merge->queue, entry_for(cursor));
    else
        free_cursor(merge, cursor);
    return 0;
}

struct sea_task_state sea_task_state(enum sea_state state)
{
    switch (state) {
    case SEA_SLEEPING:
        return (struct sea_task_state){ 0x1, 'S' };
    case SEA_UNINTERRUPTIBLE:
        return (struct sea_task_state){ 0x2, 'D' };
    case SEA_STOPPED:
        return (struct sea_task_state){ 0x4, 'T' };
    case SEA_DEAD:
        return (struct sea_task_state){ 0x10, 'X' };
    default:
        return (struct sea_task_state){ 0, 'R' };
    }
}

void sea_render_comm(char **out, struct sea_reader *reader, uint32_t track)
{
    uint32_t utid = track ? sea_reader_track(reader, track)->utid : 0;
    char *name = sea_thread_name(reader, utid);
    sea_append_escaped(out, name && *name ? name : utid ? "<...>" : "swapper", "=");
    arrput(*out, '\0');
    free(name);
}

static void flush_before(const struct sea_timeline *timeline, struct sea_switch *held, int64_t now)
{
    if (!arrlen(held) || held->ts >= now)
        return;
    SEA_EACH(change, held)
        timeline->on_switch(timeline->context, change);
    sea_array_clear(held);
}

static void leave_cpus_idle(struct merge *merge, int64_t now)
{
    flush_before(merge->timeline, merge->leaving, now);
    flush_before(merge->timeline, merge->wakes, now);
}

static bool hold_early_wake(struct merge *merge, struct sea_switch wake)
{
    SEA_EACH(change, merge->leaving) {
        if (change->from == wake.to) {
            arrput(merge->wakes, wake);
            return true;
        }
    }
    return false;
}

/* A switch joins the end of one run to the begin of the next, so that it has the priorities of both. */
static void visit_state(struct merge *merge, const struct sea_batch *batch, const struct sea_export_step *step)
{
    const struct sea_event *event = &batch->events[step->index];
    const struct sea_kernel_detail *detail = sea_batch_kernel(batch, event);
    struct sea_switch change = { step->ts, 0, 0, SEA_RUNNABLE, NORMAL_PRIORITY, NORMAL_PRIORITY, detail->cpu };
    if (step->is_end) {
        change.from = event->track;
        change.from_state = detail->end_state;
        change.from_priority = detail->priority;
        arrput(merge->leaving, change);
        return;
    }
    struct sea_sched_step wake[SEA_MAX_SCHED_STEPS];
    if (event->type == SEA_SCHED) {
        for (size_t i = 0; i < arrlenu(merge->leaving); i++) {
            if (merge->leaving[i].cpu == change.cpu) {
                change = merge->leaving[i];
                arrdelswap(merge->leaving, i);
                break;
            }
        }
        change.to_priority = detail->priority;
    } else if (sea_sched_steps(batch, event, merge->job->window, wake)) {
        change.is_wake = true;
        change.from = wake->from;
    } else {
        return;
    }
    change.to = event->track;
    if (!change.is_wake || !event->dur || !hold_early_wake(merge, change))
        merge->timeline->on_switch(merge->timeline->context, &change);
}

static void visit(struct merge *merge, struct sea_stretch stretch)
{
    const struct sea_timeline *timeline = merge->timeline;
    if (!stretch.batch || !arrlen(stretch.batch->kernel)) {
        leave_cpus_idle(merge, stretch.end[-1].ts);
        timeline->on_stretch(timeline->context, &stretch);
        return;
    }
    SEA_EACH_STEP(step, &stretch) {
        leave_cpus_idle(merge, step->ts);
        if (SEA_TYPE_BIT(stretch.batch->events[step->index].type) & SEA_THREAD_STATE_TYPES)
            visit_state(merge, stretch.batch, step);
        else
            timeline->on_stretch(timeline->context,
                                 &(struct sea_stretch){ stretch.batch, stretch.first_id, step, step + 1 });
    }
}

/* Visits the earliest step, and those that follow it in its batch before `limit` and any other batch's. */
static void advance(struct merge *merge, int64_t limit)
{
    struct sea_queued *queue = merge->queue;
    for (size_t i = 1; i <= 2 && i < arrlenu(queue); i++)
        limit = SEA_MIN(limit, queue[i].ts);
    struct cursor *cursor = queue->item;
    size_t count = cursor->count, first = cursor->next, next = first + 1;
    for (size_t last = SEA_MIN(count, first + MAX_STRETCH_STEPS); next < last && cursor->steps[next].ts < limit;)
        next++;
    visit(merge, (struct sea_stretch){ cursor->batch, cursor->first_id, cursor->steps + first, cursor->steps + next });
    cursor->next = next;
    if (next < count) {
        if (cursor->batch && next >= cursor->begins)
            release_batch(merge, cursor);
        sea_queue_replace_first(queue, entry_for(cursor));
    } else {
        sea_queue_remove_first(queue);
        free_cursor(merge, cursor);
    }
}

/* At equal times, a track's batch is finished before its next is loaded, which can then reuse its memory. */
static bool comes_before(const struct sea_queued *entry, const struct chunk *chunk)
{
    const struct cursor *cursor = entry->item;
    return entry->ts < chunk->ts || (entry->ts == chunk->ts && cursor->batch && cursor->first_id < chunk->first_id &&
                                     sea_track_of(cursor->first_id) == sea_track_of(chunk->first_id));
}

int sea_export_in_order(const struct sea_export *job, const struct sea_timeline *timeline, struct sea_error *error)
{
    struct merge merge = { job, timeline };
    int rc = plan(&merge, error);
    size_t loaded = 0, chunks = arrlenu(merge.chunks);
    while (rc == 0 && (loaded < chunks || arrlen(merge.queue))) {
        if (arrlen(merge.queue) && (loaded == chunks || comes_before(merge.queue, &merge.chunks[loaded])))
            advance(&merge, loaded < chunks ? merge.chunks[loaded].ts : INT64_MAX);
        else if ((rc = load(&merge, merge.chunks[loaded++].first_id, error)) == 0)
            rc = sea_export_go_on(job, (double)loaded / (double)chunks, error);
    }
    leave_cpus_idle(&merge, INT64_MAX);
    arrfree(merge.leaving);
    arrfree(merge.wakes);
    SEA_EACH(entry, merge.queue)
        free_cursor(&merge, entry->item);
    arrfree(merge.queue);
    arrfree(merge.chunks);
    arrfree(merge.spare);
    return rc;
}
