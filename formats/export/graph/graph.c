#include "formats/export/graph/graph.h"

#include "analysis/profile/profile.h"

#include <math.h>

#define AS_ITEM(text) text,

struct builder {
    const struct sea_export *job;
    struct sea_graph *graph;
    bool only_tasks;
    char **kinds; /* of the slices that count as tasks */
    struct sea_map by_label, by_track, outermost;
};

/* Takes over the key and the name. */
static struct sea_vertex *vertex_for(struct sea_graph *graph, char *key, struct sea_vertex fresh)
{
    struct sea_vertex *vertex = sea_map_find(&graph->by_key, key, strlen(key));
    if (vertex) {
        free(fresh.name);
    } else {
        *(vertex = sea_map_add(&graph->by_key, key, strlen(key), sizeof(*vertex))) = fresh;
        vertex->domain = sea_strdup(fresh.domain);
        vertex->file = sea_strdup(fresh.file);
        vertex->min = INT64_MAX;
        vertex->lowest = INFINITY;
        vertex->highest = -INFINITY;
    }
    free(key);
    return vertex;
}

static char *without_number(const char *name)
{
    const char *colon = strrchr(name, ':');
    bool is_numbered = colon && colon > name && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];
    return is_numbered ? sea_asprintf("%.*s", (int)(colon - name), name) : sea_strdup(name);
}

static struct sea_vertex *vertex_of_label(struct builder *builder, enum sea_vertex_type type, uint32_t id)
{
    const uint32_t key[] = { type, id };
    struct sea_vertex **vertex = sea_map_find_or_add(&builder->by_label, key, sizeof(key), sizeof(void *));
    if (*vertex)
        return *vertex;
    const struct sea_label_info *label = sea_reader_label(builder->job->reader, id);
    char *name = (type == SEA_VERTEX_TASK ? without_number : sea_strdup)(sea_or_empty(label->name));
    char *domain = label->domain ? label->domain : "";
    return *vertex = vertex_for(builder->graph, sea_asprintf("%d %zu %s%s", type, strlen(domain), domain, name),
                                (struct sea_vertex){ type, 0, domain, name, label->file, label->line });
}

static struct sea_vertex *vertex_of_thread(struct builder *builder, uint32_t track)
{
    struct sea_vertex **vertex = sea_map_find_or_add(&builder->by_track, &track, sizeof(track), sizeof(void *));
    struct sea_reader *reader = builder->job->reader;
    if (!*vertex)
        *vertex = vertex_for(builder->graph, sea_asprintf("thread %u", track),
                             (struct sea_vertex){ SEA_VERTEX_THREAD, .name = sea_track_title(reader, track), .count = 1,
                                                  .tid = sea_shown_tid(sea_reader_track(reader, track)) });
    return *vertex;
}

/* `kind` is a flow's label, or 0. */
static void add_edge(struct builder *builder, const struct sea_vertex *from, const struct sea_vertex *to, uint32_t kind,
                     uint64_t count, int64_t total)
{
    const uintptr_t key[] = { (uintptr_t)from, (uintptr_t)to, kind };
    struct sea_edge *edge = sea_map_find_or_add(&builder->graph->edges, key, sizeof(key), sizeof(*edge));
    if (!edge->from) {
        const char *label = kind ? sea_or_empty(sea_reader_label(builder->job->reader, kind)->name)
                            : from->type == SEA_VERTEX_THREAD ? "executes"
                                                              : "calls";
        *edge = (struct sea_edge){ from, to, sea_strdup(label), kind };
    }
    edge->count += count;
    sea_accumulate(&edge->total, total);
}

static void add_durations(struct sea_vertex *task, uint64_t count, int64_t total, int64_t min, int64_t max)
{
    if (!count)
        return;
    task->count += count;
    sea_accumulate(&task->total, total);
    task->min = SEA_MIN(task->min, min);
    task->max = SEA_MAX(task->max, max);
}

static bool keeps(void *context, const struct sea_batch *batch, const struct sea_event *slice)
{
    (void)batch;
    struct builder *builder = context;
    if (!sea_export_wants(builder->job, slice))
        return false;
    if (!builder->only_tasks)
        return true;
    bool is_task = sea_patterns_match(builder->kinds, sea_reader_label(builder->job->reader, slice->label)->kind);
    builder->job->state->omitted[SEA_SLICE] += !is_task;
    return is_task;
}

/* Among the slices that the filters keep, which come here in the order of their begins. */
static bool is_outermost(struct builder *builder, const struct sea_batch *batch, const struct sea_event *slice)
{
    if (!builder->job->state->is_filtered || slice->track != sea_track_of(batch->first_id))
        return !slice->depth;
    struct sea_event *last =
        sea_map_find_or_add(&builder->outermost, &slice->track, sizeof(slice->track), sizeof(*last));
    if (last->track && slice->depth > last->depth && slice->ts < sea_event_end(last) + !slice->dur)
        return false;
    *last = *slice;
    return true;
}

/* A profile keeps unfinished slices out of its durations. Here they count for as long as they were seen. */
static void observe(void *context, const struct sea_batch *batch, const struct sea_event *slice,
                    const struct sea_node *node)
{
    (void)node;
    struct builder *builder = context;
    if (slice->incomplete)
        add_durations(vertex_of_label(builder, SEA_VERTEX_TASK, slice->label), 1, slice->dur, slice->dur, slice->dur);
    if (!builder->only_tasks && is_outermost(builder, batch, slice))
        add_edge(builder, vertex_of_thread(builder, sea_track_of(batch->first_id)),
                 vertex_of_label(builder, SEA_VERTEX_TASK, slice->label), 0, 1, slice->dur);
}

static int add_tasks(struct builder *builder, struct sea_error *error)
{
    struct sea_profile_request request = { builder->job->state->selection,
                                           builder->only_tasks ? SEA_FLAT : SEA_CALLS,
                                           SEA_BY_NAME | SEA_BY_DOMAIN,
                                           .keeps = keeps,
                                           .observe = observe,
                                           .context = builder,
                                           .most_names = SIZE_MAX };
    if (builder->only_tasks)
        request.selection.kinds = builder->kinds;
    struct sea_profile *profile;
    if (sea_profile_build(builder->job->reader, &request, &profile, error) < 0)
        return -1;
    SEA_EACH(row, profile->nodes[0]->children) {
        struct sea_vertex *task = vertex_of_label(builder, SEA_VERTEX_TASK, (*row)->label);
        const struct sea_distribution *durations = &(*row)->durations;
        add_durations(task, durations->count, durations->sum, durations->min, durations->max);
    }
    SEA_EACH(row, profile->nodes[0]->children) {
        const struct sea_vertex *caller = vertex_of_label(builder, SEA_VERTEX_TASK, (*row)->label);
        SEA_EACH(call, (*row)->children) {
            const struct sea_vertex *callee = vertex_of_label(builder, SEA_VERTEX_TASK, (*call)->label);
            if (caller->count && callee->count) /* an aggregate has no durations of unfinished slices */
                add_edge(builder, caller, callee, 0, (*call)->count, (*call)->total);
        }
    }
    sea_profile_free(profile);
    return 0;
}

static void add_sample(struct builder *builder, const struct sea_event *sample)
{
    double real = sea_sample_real(sample);
    if (!isfinite(real)) {
        builder->job->state->omitted[SEA_CONTENT_NUMBERS]++;
        return;
    }
    struct sea_vertex *counter = vertex_of_label(builder, SEA_VERTEX_COUNTER, sample->label);
    counter->count++;
    counter->value_sum += real;
    counter->lowest = SEA_MIN(counter->lowest, real);
    counter->highest = SEA_MAX(counter->highest, real);
}

/* NULL unless the event is a slice that the graph has. */
static const struct sea_vertex *vertex_of_id(struct builder *builder, int64_t id)
{
    const struct sea_batch *batch;
    if (sea_reader_pin(builder->job->reader, id, &batch, &(struct sea_error){ 0 }) < 0 || !batch)
        return NULL;
    const struct sea_event *event = &batch->events[id - batch->first_id];
    const struct sea_vertex *task =
        event->type == SEA_SLICE ? vertex_of_label(builder, SEA_VERTEX_TASK, event->label) : NULL;
    sea_reader_unpin(batch);
    return task && task->count ? task : NULL;
}

static int add_counters_and_flows(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    (void)error;
    struct builder *builder = context;
    SEA_EACH(event, batch->events)
        if (event->type == SEA_COUNTER && sea_export_wants(builder->job, event))
            add_sample(builder, event);
    SEA_EACH(flow, batch->annotations) {
        if (!sea_export_wants_flow(builder->job, flow))
            continue;
        const struct sea_vertex *from = vertex_of_id(builder, flow->from.id), *to = vertex_of_id(builder, flow->to.id);
        if (from && to)
            add_edge(builder, from, to, flow->label, 1, 0);
        else
            builder->job->state->omitted[SEA_CONTENT_FLOWS]++;
    }
    return 0;
}

static int compare_vertices(const void *first, const void *second)
{
    const struct sea_vertex *a = *(struct sea_vertex *const *)first, *b = *(struct sea_vertex *const *)second;
    int order = !a->domain || !b->domain ? !b->domain - !a->domain : strcmp(a->domain, b->domain);
    order = order ? order : a->type != b->type ? (int)a->type - (int)b->type : strcmp(a->name, b->name);
    return order ? order : (a->tid > b->tid) - (a->tid < b->tid);
}

static int build(const struct sea_export *job, bool only_tasks, struct sea_graph *graph, struct sea_error *error)
{
    *graph = (struct sea_graph){ 0 };
    struct builder builder = { job, graph, only_tasks };
    static char *const kinds[] = { SEA_TASK_KINDS(AS_ITEM) "overlapped", "event" };
    memcpy(arraddnptr(builder.kinds, SEA_COUNT(kinds)), kinds, sizeof(kinds));
    int rc = add_tasks(&builder, error) < 0
                 ? -1
                 : sea_export_scan(job, only_tasks ? NULL : add_counters_and_flows, &builder, error);
    arrfree(builder.kinds);
    sea_map_clear(&builder.by_label);
    sea_map_clear(&builder.by_track);
    sea_map_clear(&builder.outermost);
    for (struct sea_vertex *vertex = sea_map_first(&graph->by_key); vertex; vertex = sea_map_next(vertex))
        if (vertex->count)
            arrput(graph->vertices, vertex);
    if (graph->vertices)
        qsort(graph->vertices, arrlenu(graph->vertices), sizeof(*graph->vertices), compare_vertices);
    for (uint32_t i = 0; i < arrlenu(graph->vertices); i++)
        graph->vertices[i]->number = i;
    return rc;
}

static void release(struct sea_graph *graph)
{
    for (struct sea_vertex *vertex = sea_map_first(&graph->by_key); vertex; vertex = sea_map_next(vertex)) {
        free(vertex->domain);
        free(vertex->name);
        free(vertex->file);
    }
    for (struct sea_edge *edge = sea_map_first(&graph->edges); edge; edge = sea_map_next(edge))
        free(edge->label);
    sea_map_clear(&graph->by_key);
    sea_map_clear(&graph->edges);
    arrfree(graph->vertices);
}

int sea_export_graph(const struct sea_export *job, bool only_tasks,
                     void (*put)(const struct sea_export *job, char **out, const struct sea_graph *graph),
                     struct sea_error *error)
{
    struct sea_graph graph;
    char *out = NULL;
    int rc = build(job, only_tasks, &graph, error);
    if (rc == 0)
        put(job, &out, &graph);
    sea_export_write(job, &out);
    arrfree(out);
    release(&graph);
    return rc;
}
