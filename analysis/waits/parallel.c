/* The first pass finds the ranks' spans and the causes of waits. The second gives each moment of a thread to its
 * innermost slice. */
#include "analysis/waits/parallel.h"

#include "analysis/distribution.h"
#include "analysis/states.h"
#include "analysis/values.h"
#include "analysis/waits/causes.h"
#include "base/memory.h"

struct meaning {
    bool is_known, is_mpi, is_openmp, starts_mpi, ends_mpi, is_itt_barrier;
    enum sea_activity activity;
    const char *name, *region; /* the place, for the slices that make up a parallel region */
};

struct frame {
    int64_t end_ts;
    uint32_t depth;
    const struct meaning *meaning;
    struct sea_region_times *region;
    struct sea_wait_cause cause;
    bool is_counted;
};

struct thread {
    uint32_t track;
    int64_t done_ts;
    struct sea_rank_times *rank;
    struct frame *open;
    struct sea_map work; /* int64_t by region */
    struct sea_thread_states *states;
    bool is_main, marks_waits; /* LLVM's workers tell ITT of all their waits, and of none of their work */
};

struct pass {
    struct sea_reader *reader;
    const struct sea_selection *selection;
    struct sea_parallel *out;
    struct sea_causes causes;
    struct sea_states *states;
    struct sea_map meanings, threads;
};

static bool is(const char *text, const char *expected)
{
    return text && strcmp(text, expected) == 0;
}

static const char *keep(struct pass *pass, const char *text)
{
    text = text ? text : "(unknown)";
    return sea_map_key(sea_map_find_or_add(&pass->out->texts, text, strlen(text) + 1, 0));
}

static const struct meaning *meaning_of(struct pass *pass, uint32_t id)
{
    struct meaning *meaning = sea_map_find_or_add(&pass->meanings, &id, sizeof(id), sizeof(*meaning));
    if (meaning->is_known)
        return meaning;
    const struct sea_label_info *label = sea_reader_label(pass->reader, id);
    *meaning = (struct meaning){ true, is(label->domain, "mpi"), is(label->domain, "openmp"),
                                 .name = keep(pass, label->name) };
    meaning->starts_mpi = meaning->is_mpi && (is(label->name, "MPI_Init") || is(label->name, "MPI_Init_thread"));
    meaning->ends_mpi = meaning->is_mpi && is(label->name, "MPI_Finalize");
    meaning->activity = sea_is_waiting(label) ? SEA_WAITING : is(label->kind, "runtime") ? SEA_IN_RUNTIME : SEA_WORK;
    meaning->is_itt_barrier = meaning->activity == SEA_WAITING && !meaning->is_openmp && sea_is_barrier(label);
    if (meaning->is_openmp &&
        (is(label->kind, "phase") || is(label->kind, "runtime") || is(label->name, "omp join barrier"))) {
        char *place = sea_place_of(pass->reader, id);
        meaning->region = keep(pass, place);
        free(place);
    }
    return meaning;
}

static struct sea_rank_times *rank_of(struct pass *pass, uint32_t track)
{
    uint32_t upid = sea_reader_track(pass->reader, track)->upid;
    struct sea_rank_times *rank = sea_map_find_or_add(&pass->out->ranks, &upid, sizeof(upid), sizeof(*rank));
    if (!rank->upid)
        *rank = (struct sea_rank_times){ upid, .span = { SEA_MAX_TIME, -SEA_MAX_TIME } };
    return rank;
}

static int survey(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    (void)error;
    struct pass *pass = context;
    uint32_t track = sea_track_of(batch->first_id);
    struct sea_rank_times *rank = rank_of(pass, track);
    SEA_EACH(slice, batch->events) {
        if (slice->type != SEA_SLICE || slice->track != track)
            continue;
        sea_causes_add(&pass->causes, pass->reader, batch, slice);
        const struct meaning *meaning = meaning_of(pass, slice->label);
        if (meaning->is_mpi && (meaning->starts_mpi || !rank->main_track)) {
            rank->main_track = track;
            rank->span.from = meaning->starts_mpi ? sea_event_end(slice) : slice->ts;
            rank->span.to = rank->span.from;
        }
        if (meaning->is_mpi && track == rank->main_track) {
            rank->span.to = meaning->ends_mpi ? slice->ts : sea_event_end(slice);
        } else if (!rank->main_track) {
            rank->span.from = SEA_MIN(rank->span.from, slice->ts);
            rank->span.to = SEA_MAX(rank->span.to, sea_event_end(slice));
        }
    }
    return 0;
}

static void add_time(struct thread *thread, const struct frame *frame, enum sea_activity activity, int64_t ns)
{
    sea_accumulate(&thread->rank->times[activity], ns);
    if (frame && frame->meaning->is_mpi && thread->track == thread->rank->main_track)
        sea_accumulate(&thread->rank->in_mpi, ns);
    struct sea_region_times *region = frame ? frame->region : NULL;
    if (!region)
        return;
    sea_accumulate(&region->times[activity], ns);
    int64_t *work = sea_map_find(&thread->work, &region, sizeof(void *));
    if (!work) {
        work = sea_map_add(&thread->work, &region, sizeof(void *), sizeof(*work));
        region->threads++;
    }
    sea_accumulate(work, activity == SEA_WORK ? ns : 0);
    if (*work > region->most_work) {
        region->most_work = *work;
        region->busiest_track = thread->track;
    }
}

/* `key` says why, and whether it is one more wait. */
static void add_waiting(struct pass *pass, struct thread *thread, const struct frame *frame, struct sea_waiting key,
                        int64_t ns)
{
    if (ns <= 0)
        return;
    add_time(thread, frame, SEA_WAITING, ns);
    key.track = thread->track;
    key.name = frame ? frame->meaning->name : NULL;
    struct sea_waiting *waiting =
        sea_map_find_or_add(&pass->out->waits, &key, offsetof(struct sea_waiting, count), sizeof(key));
    key.count += waiting->count;
    key.time = waiting->time;
    sea_accumulate(&key.time, ns);
    *waiting = key;
}

/* In a slice of work or in none. What the thread's states show as blocked is no work. */
static void add_work(struct pass *pass, struct thread *thread, const struct frame *frame, struct sea_window part)
{
    struct sea_state_times states = { 0 };
    sea_states_add(thread->states, part.from, part.to - part.from, 1, &states);
    if (frame || thread->is_main) {
        add_time(thread, frame, SEA_WORK, part.to - part.from - states.blocked);
        add_waiting(pass, thread, frame, (struct sea_waiting){ .reason = "blocked", .count = 1 }, states.blocked);
    } else if (thread->marks_waits) { /* others may spin between their slices */
        add_time(thread, frame, SEA_WORK, states.running + states.runnable);
    }
}

static void add_wait(struct pass *pass, struct thread *thread, struct frame *frame, struct sea_window part)
{
    const struct sea_wait_cause *cause = &frame->cause;
    int64_t caused = cause->reason ? sea_time_within(part, part.from, cause->ts - part.from) : 0;
    add_waiting(pass, thread, frame, (struct sea_waiting){ 0, cause->track, NULL, cause->reason, !frame->is_counted },
                caused);
    frame->is_counted |= caused > 0;
    if (frame->meaning->is_mpi) /* once all are there, the data moves */
        add_time(thread, frame, SEA_IN_RUNTIME, part.to - part.from - caused);
    else /* LLVM's workers stay in a region's last barrier until the next region, which is not this one's time */
        add_waiting(pass, thread, frame, (struct sea_waiting){ .count = 1 },
                    sea_time_within(part, part.from, cause->over_ts - part.from) - caused);
}

/* Accounts for the thread's time up to `ts`. */
static void advance(struct pass *pass, struct thread *thread, int64_t ts)
{
    struct sea_window span = thread->rank->span;
    struct sea_window part = { SEA_MAX(thread->done_ts, span.from), SEA_MIN(ts, span.to) };
    thread->done_ts = SEA_MAX(thread->done_ts, ts);
    if (part.to <= part.from)
        return;
    struct frame *frame = arrlen(thread->open) ? &arrlast(thread->open) : NULL;
    if (!frame || frame->meaning->activity == SEA_WORK)
        add_work(pass, thread, frame, part);
    else if (frame->meaning->activity == SEA_WAITING)
        add_wait(pass, thread, frame, part);
    else
        add_time(thread, frame, SEA_IN_RUNTIME, part.to - part.from);
}

static void close_down_to(struct pass *pass, struct thread *thread, uint32_t depth, int64_t ts)
{
    while (arrlen(thread->open) && (arrlast(thread->open).depth >= depth || arrlast(thread->open).end_ts < ts)) {
        advance(pass, thread, SEA_MIN(arrlast(thread->open).end_ts, ts));
        (void)arrpop(thread->open);
    }
    advance(pass, thread, ts);
}

static struct sea_region_times *region_of(struct pass *pass, const struct thread *thread, const struct meaning *meaning)
{
    if (!meaning->region)
        return arrlen(thread->open) ? arrlast(thread->open).region : NULL;
    uintptr_t key[] = { thread->rank->upid, (uintptr_t)meaning->region };
    struct sea_region_times *region = sea_map_find_or_add(&pass->out->regions, key, sizeof(key), sizeof(*region));
    region->upid = thread->rank->upid;
    region->place = meaning->region;
    region->count += meaning->activity == SEA_IN_RUNTIME;
    return region;
}

static void begin_thread(struct pass *pass, struct thread *thread, uint32_t track)
{
    *thread = (struct thread){ track, -SEA_MAX_TIME, rank_of(pass, track) };
    const struct sea_track_info *owner = sea_reader_track(pass->reader, track);
    thread->states = sea_states_of(pass->states, owner->utid);
    /* A signal handler's slices are on a further track of the same thread. */
    if (!thread->rank->main_track && owner->tid == owner->pid && !thread->rank->has_main_thread)
        thread->rank->has_main_thread = thread->is_main = true;
    thread->is_main |= track == thread->rank->main_track;
    thread->rank->threads++;
}

static void note_omp_thread(struct pass *pass, const struct sea_batch *batch, const struct sea_event *slice)
{
    struct sea_map *numbers = &pass->out->omp_threads;
    const struct sea_annotation *arg = sea_map_find(numbers, &slice->track, sizeof(slice->track))
                                           ? NULL
                                           : sea_find_arg(pass->reader, batch, slice, "omp_thread");
    if (arg)
        *(int64_t *)sea_map_add(numbers, &slice->track, sizeof(slice->track), sizeof(int64_t)) = arg->value.integer;
}

static int account(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    (void)error;
    struct pass *pass = context;
    uint32_t track = sea_track_of(batch->first_id);
    if (!sea_selects_track(pass->selection, track))
        return 0;
    struct thread *thread = sea_map_find_or_add(&pass->threads, &track, sizeof(track), sizeof(*thread));
    SEA_EACH(slice, batch->events) {
        if (slice->type != SEA_SLICE || slice->track != track || !sea_window_holds(pass->selection->window, slice))
            continue;
        if (!thread->rank)
            begin_thread(pass, thread, track);
        const struct meaning *meaning = meaning_of(pass, slice->label);
        thread->marks_waits |= meaning->is_itt_barrier;
        if (meaning->is_openmp)
            note_omp_thread(pass, batch, slice);
        close_down_to(pass, thread, slice->depth, slice->ts);
        struct frame frame = { sea_event_end(slice), slice->depth, meaning, region_of(pass, thread, meaning) };
        if (meaning->activity == SEA_WAITING)
            frame.cause = sea_cause_of(&pass->causes, pass->reader, batch, slice);
        arrput(thread->open, frame);
    }
    return 0;
}

int sea_find_parallel(struct sea_reader *reader, const struct sea_selection *selection, struct sea_parallel *out,
                      struct sea_error *error)
{
    struct pass pass = { reader, selection, out };
    int rc = sea_selection_scan(reader, &(struct sea_selection){ SEA_ALL_TIME, .progress = selection->progress },
                                SEA_TYPE_BIT(SEA_SLICE), survey, &pass, error);
    sea_causes_sort(&pass.causes);
    for (struct sea_rank_times *rank = sea_map_first(&out->ranks); rank; rank = sea_map_next(rank)) {
        rank->span.from = SEA_MAX(rank->span.from, selection->window.from);
        rank->span.to = SEA_MAX(rank->span.from, SEA_MIN(rank->span.to, selection->window.to));
    }
    if (rc == 0)
        rc = sea_states_open(reader, selection, &pass.states, error);
    if (rc == 0)
        rc = sea_selection_scan(reader, selection, SEA_TYPE_BIT(SEA_SLICE), account, &pass, error);
    for (struct thread *thread = sea_map_first(&pass.threads); thread; thread = sea_map_next(thread)) {
        if (thread->rank)
            close_down_to(&pass, thread, 0, SEA_MAX_TIME);
        arrfree(thread->open);
        sea_map_clear(&thread->work);
    }
    sea_map_clear(&pass.threads);
    sea_map_clear(&pass.meanings);
    sea_causes_release(&pass.causes);
    return sea_states_close(pass.states, error) < 0 ? -1 : rc;
}

void sea_parallel_release(struct sea_parallel *parallel)
{
    sea_map_clear(&parallel->ranks);
    sea_map_clear(&parallel->regions);
    sea_map_clear(&parallel->waits);
    sea_map_clear(&parallel->texts);
    sea_map_clear(&parallel->omp_threads);
}

struct sea_useful_time sea_useful_time_of(const struct sea_parallel *parallel)
{
    struct sea_useful_time useful = { 0 };
    for (const struct sea_rank_times *rank = sea_map_first(&parallel->ranks); rank; rank = sea_map_next(rank)) {
        if (!rank->main_track || !rank->threads)
            continue;
        double span = (double)(rank->span.to - rank->span.from), outside = span - (double)rank->in_mpi;
        useful.mean += (outside - useful.mean) / (double)++useful.ranks;
        useful.most = SEA_MAX(useful.most, outside);
        useful.elapsed = SEA_MAX(useful.elapsed, span);
    }
    return useful;
}

bool sea_has_waits(struct sea_reader *reader)
{
    return sea_select_int(sea_reader_db(reader), "SELECT 1 FROM label WHERE kind IN ('wait', 'runtime')");
}
