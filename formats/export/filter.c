/* Which events an export wants, and which of those its format has no place for. */
#include "formats/export/job.h"

bool sea_export_wants_process(const struct sea_export *job, uint32_t upid)
{
    return sea_selects_owner(&job->state->selection, job->reader, upid, 0);
}

bool sea_export_wants_track(const struct sea_export *job, uint32_t id)
{
    if (!arrlen(job->processes))
        return true;
    struct sea_export_choice *choice = &job->state->tracks[id % SEA_CACHED_CHOICES];
    if (!choice->is_set || choice->id != id)
        *choice = (struct sea_export_choice){ id, true,
                                              sea_export_wants_process(job, sea_reader_track(job->reader, id)->upid) };
    return choice->is_wanted;
}

static bool wants_label(const struct sea_export *job, uint32_t id)
{
    struct sea_export_choice *choice = &job->state->labels[id % SEA_CACHED_CHOICES];
    if (!choice->is_set || choice->id != id)
        *choice =
            (struct sea_export_choice){ id, true,
                                        sea_patterns_match(job->domains, sea_reader_label(job->reader, id)->domain) };
    return choice->is_wanted;
}

bool sea_export_passes_filters(const struct sea_export *job, const struct sea_event *event)
{
    if (event->type == SEA_SLICE && (event->dur < job->min_duration_ns || (job->only_complete && event->incomplete)))
        return false;
    return (SEA_TYPE_BIT(event->type) & (SEA_KERNEL_TYPES | SEA_SAMPLE_TYPES)) || wants_label(job, event->label);
}

bool sea_export_wants_id(const struct sea_export *job, int64_t id)
{
    const struct sea_batch *batch;
    if (!sea_export_wants_track(job, sea_track_of(id)) ||
        sea_reader_pin(job->reader, id, &batch, &(struct sea_error){ 0 }) < 0)
        return false;
    bool is_wanted = batch && sea_export_wants(job, &batch->events[id - batch->first_id]);
    sea_reader_unpin(batch);
    return is_wanted;
}

bool sea_export_wants_flow(const struct sea_export *job, const struct sea_annotation *annotation)
{
    if (annotation->type != SEA_ANNOTATION_FLOW || SEA_MIN(annotation->from.ts, annotation->to.ts) < job->window.from ||
        SEA_MAX(annotation->from.ts, annotation->to.ts) > job->window.to)
        return false;
    return !job->state->is_filtered ||
           (sea_export_wants_id(job, annotation->to.id) && sea_export_wants_id(job, annotation->from.id));
}

static void count_omissions(const struct sea_export *job, const struct sea_batch *batch)
{
    struct sea_export_state *state = job->state;
    unsigned omits = state->omits & ((SEA_TYPE_BIT(SEA_EVENT_TYPE_COUNT) - 1) | SEA_CONTENT(ARGS) | SEA_CONTENT(FLOWS));
    if (!arrlen(batch->heap)) /* most formats omit only this and samples, and then need no pass over the events */
        omits &= ~SEA_TYPE_BIT(SEA_HEAP);
    if (!arrlen(batch->events) || !(SEA_TYPE_BIT(batch->events->type) & SEA_SAMPLE_TYPES))
        omits &= ~SEA_SAMPLE_TYPES;
    if (!omits)
        return;
    SEA_EACH(event, batch->events) {
        bool is_omitted = omits & SEA_TYPE_BIT(event->type);
        if ((!is_omitted && !event->first_annotation) || !sea_export_wants(job, event))
            continue;
        state->omitted[event->type] += is_omitted;
        if ((omits & SEA_CONTENT(ARGS)) && event->type != SEA_KERNEL) /* a tracepoint's fields go with it */
            SEA_EACH_ARG(arg, job, batch, event) {
                state->omitted[SEA_CONTENT_ARGS]++;
            }
    }
    if (omits & SEA_CONTENT(FLOWS))
        SEA_EACH(annotation, batch->annotations)
            state->omitted[SEA_CONTENT_FLOWS] += sea_export_wants_flow(job, annotation);
}

void sea_export_tally(const struct sea_export *job, const struct sea_batch *batch)
{
    job->state->has_tallied = true;
    count_omissions(job, batch);
    if (!job->state->is_part)
        return;
    SEA_EACH(event, batch->events)
        if (sea_export_wants(job, event))
            job->state->events += event->type == SEA_SLICE ? 2 - (unsigned)__builtin_popcount(event->incomplete) : 1;
}

static bool wants_stored_on(void *context, uint32_t track)
{
    return sea_export_wants_track(context, track);
}

int sea_export_scan(const struct sea_export *job, sea_batch_visitor *visit, void *context, struct sea_error *error)
{
    struct sea_scan *scan = sea_scan_start(job->reader, job->window, ~0U);
    if (arrlen(job->processes))
        sea_scan_only_tracks(scan, wants_stored_on, (void *)job);
    sea_scan_read_ahead(scan);
    const struct sea_batch *batch;
    int rc;
    while ((rc = sea_scan_next(scan, &batch, error)) > 0) {
        sea_export_tally(job, batch);
        if ((visit && (rc = visit(context, batch, error)) < 0) ||
            (rc = sea_export_go_on(job, sea_scan_progress(scan), error)) < 0)
            break;
    }
    sea_scan_end(scan);
    return rc;
}

int sea_export_each_sample(const struct sea_export *job, void (*visit)(void *context, const struct sea_event *sample),
                           void *context, struct sea_error *error)
{
    struct sea_scan *scan = sea_scan_start(job->reader, job->window, SEA_TYPE_BIT(SEA_SAMPLE));
    sea_scan_only_tracks(scan, wants_stored_on, (void *)job);
    const struct sea_batch *batch;
    int rc;
    while ((rc = sea_scan_next(scan, &batch, error)) > 0 &&
           (rc = sea_export_go_on(job, sea_scan_progress(scan), error)) == 0)
        SEA_EACH(event, batch->events)
            if (event->type == SEA_SAMPLE && sea_export_wants(job, event))
                visit(context, event);
    sea_scan_end(scan);
    return rc;
}
