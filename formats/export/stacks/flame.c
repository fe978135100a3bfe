#include "formats/export/stacks/flame.h"

#include "analysis/profile/profile.h"
#include "storage/read/stacks.h"

enum { CACHED_SLICES = 1 << 14 };

struct builder {
    const struct sea_export *job;
    struct sea_flame flame;
    struct sea_map sites;   /* from a slice's node, a stack and an allocator, to the node for their allocations */
    struct sea_map symbols; /* to their frames */
    bool has_lines;
    enum sea_weight weight; /* of the samples at hand */
    struct known_slice {
        int64_t id;
        struct sea_flame_node *node;
    } slices[CACHED_SLICES];
};

/* Frames with the same `identity` are one. */
static const struct sea_flame_frame *frame_of(struct sea_flame *flame, const char *identity, const char *name,
                                              const char *file, uint32_t line)
{
    struct sea_flame_frame *frame = sea_map_find_or_add(&flame->frames, identity, strlen(identity), sizeof(*frame));
    if (!frame->number)
        *frame = (struct sea_flame_frame){ (uint32_t)sea_map_count(&flame->frames), line, sea_strdup(name),
                                           sea_strdup(file) };
    return frame;
}

static struct sea_flame_node *child_with(struct sea_flame *flame, const struct sea_flame_node *parent,
                                         const struct sea_flame_frame *frame)
{
    const void *key[] = { parent, frame };
    struct sea_flame_node *node = sea_map_find_or_add(&flame->nodes, key, sizeof(key), sizeof(*node));
    node->parent = parent;
    node->frame = frame;
    return node;
}

static struct sea_flame_node *child_of(struct sea_flame *flame, const struct sea_flame_node *parent, const char *name,
                                       const char *file, uint32_t line)
{
    name = name && *name ? name : "(unnamed)";
    return child_with(flame, parent, frame_of(flame, name, name, file, line));
}

static struct sea_flame_node *labelled_child(struct builder *builder, const struct sea_flame_node *parent, uint32_t id)
{
    const struct sea_label_info *label = sea_reader_label(builder->job->reader, id);
    return child_of(&builder->flame, parent, label->name, label->file, label->line);
}

static bool keeps(void *context, const struct sea_batch *batch, const struct sea_event *slice)
{
    const struct sea_export *job = context;
    if (!sea_export_wants(job, slice))
        return false;
    bool is_on_thread = slice->track == sea_track_of(batch->first_id);
    job->state->omitted[SEA_SLICE] += !is_on_thread;
    return is_on_thread;
}

static int add_time(struct builder *builder, struct sea_error *error)
{
    const struct sea_export *job = builder->job;
    struct sea_profile_request request = { job->state->selection, SEA_TREE, SEA_BY_NAME, .keeps = keeps,
                                           .context = (void *)job };
    request.most_names = SEA_MAX_NODES / 2;
    struct sea_profile *profile;
    if (sea_profile_build(job->reader, &request, &profile, error) < 0)
        return -1;
    if (profile->other_names)
        sea_log("the %zu names with the least time are shown as one, " SEA_OTHER_NAMES, profile->other_names);
    struct sea_flame_node **nodes = sea_zalloc(arrlenu(profile->nodes) * sizeof(*nodes));
    for (size_t i = 1; i < arrlenu(profile->nodes); i++) {
        const struct sea_node *path = profile->nodes[i];
        if (path->is_off_thread) /* only an aggregate has these, as keeps() sees none of its slices */
            continue;
        const struct sea_flame_node *parent = nodes[path->parent->index];
        nodes[i] = strcmp(path->key->name, SEA_OTHER_NAMES) == 0
                       ? child_of(&builder->flame, parent, SEA_OTHER_NAMES, NULL, 0)
                       : labelled_child(builder, parent, path->label);
        nodes[i]->weights[SEA_WEIGHT_SLICES] += (int64_t)path->count;
        sea_accumulate(&nodes[i]->weights[SEA_WEIGHT_TIME], SEA_MAX(path->self, 0));
    }
    free(nodes);
    sea_profile_free(profile);
    return 0;
}

static const struct sea_flame_frame *frame_of_symbol(struct builder *builder, uint32_t id)
{
    const struct sea_flame_frame **frame = sea_map_find_or_add(&builder->symbols, &id, sizeof(id), sizeof(void *));
    if (*frame)
        return *frame;
    const struct sea_symbol_info *symbol = sea_reader_symbol(builder->job->reader, id);
    char *place = builder->has_lines && symbol->file
                      ? sea_asprintf("%s\n%s:%u", symbol->name, symbol->file, (unsigned)symbol->line)
                      : NULL;
    *frame = frame_of(&builder->flame, place ? place : symbol->name, symbol->name, symbol->file, symbol->line);
    free(place);
    return *frame;
}

static void add_stack(void *context, const uint32_t *symbols, int64_t ns, uint64_t count)
{
    struct builder *builder = context;
    struct sea_flame_node *node = child_with(&builder->flame, NULL, frame_of_symbol(builder, arrlast(symbols)));
    for (size_t left = arrlenu(symbols) - 1; left; left--)
        node = child_with(&builder->flame, node, frame_of_symbol(builder, symbols[left - 1]));
    sea_accumulate(&node->weights[builder->weight], ns);
    sea_accumulate(&node->weights[SEA_WEIGHT_SAMPLES], builder->weight == SEA_WEIGHT_CPU ? (int64_t)count : 0);
}

static int add_samples(struct builder *builder, enum sea_weight weight, struct sea_error *error)
{
    const struct sea_export *job = builder->job;
    bool is_cpu = weight == SEA_WEIGHT_CPU;
    enum sea_measure measure = is_cpu ? SEA_MEASURE_CPU : SEA_MEASURE_BLOCKED;
    job->state->omits &= ~SEA_TYPE_BIT(is_cpu ? SEA_SAMPLE : SEA_BLOCKED_SAMPLE);
    builder->weight = weight;
    struct sea_selection selection = { job->window, .processes = job->processes, .progress = job->progress };
    if (sea_has_measure(job->reader, measure))
        return sea_each_stack(job->reader, &selection, measure, add_stack, builder, error);
    if (sea_chosen_weight(job) == weight)
        sea_log("there are no such samples to weigh; record with %s", is_cpu ? "--sample" : "--sample and --kernel");
    return 0;
}

/* Climbs to the nearest slice whose node is known, then makes the nodes on the way back. */
static struct sea_flame_node *node_of_slice(struct builder *builder, int64_t id)
{
    struct climbed {
        int64_t id;
        uint32_t label;
        bool is_wanted;
    } *path = NULL;
    while (id && builder->slices[(uint64_t)id % CACHED_SLICES].id != id) {
        const struct sea_batch *batch;
        if (sea_reader_pin(builder->job->reader, id, &batch, &(struct sea_error){ 0 }) < 0 || !batch) {
            id = 0;
            break;
        }
        const struct sea_event *slice = &batch->events[id - batch->first_id];
        arrput(path, ((struct climbed){ id, slice->label, sea_export_wants(builder->job, slice) }));
        /* A parent that the program named may be anywhere, and so lead in a circle. */
        id = slice->parent_id < id && sea_track_of(slice->parent_id) == sea_track_of(id) ? slice->parent_id : 0;
        sea_reader_unpin(batch);
    }
    struct sea_flame_node *node = id ? builder->slices[(uint64_t)id % CACHED_SLICES].node : NULL;
    while (arrlen(path)) {
        struct climbed slice = arrpop(path);
        node = slice.is_wanted ? labelled_child(builder, node, slice.label) : node;
        builder->slices[(uint64_t)slice.id % CACHED_SLICES] = (struct known_slice){ slice.id, node };
    }
    arrfree(path);
    return node;
}

static struct sea_flame_node *node_of_site(struct builder *builder, struct sea_flame_node *node, uint32_t stack,
                                           uint32_t label)
{
    const uintptr_t key[] = { (uintptr_t)node, stack, label };
    struct sea_flame_node **site = sea_map_find_or_add(&builder->sites, key, sizeof(key), sizeof(void *));
    if (*site)
        return *site;
    sqlite3_stmt *frame = sea_reader_select(builder->job->reader,
                                            "SELECT s.name, s.file, s.line FROM stack k LEFT JOIN symbol s"
                                            " ON s.id = k.symbol_id WHERE k.id = ? ORDER BY k.depth DESC",
                                            stack, 0);
    while (sqlite3_step(frame) == SQLITE_ROW)
        node = child_of(&builder->flame, node, sea_column_text(frame, 0), sea_column_text(frame, 1),
                        (uint32_t)sqlite3_column_int(frame, 2));
    sqlite3_reset(frame);
    return *site = labelled_child(builder, node, label);
}

static int add_allocations(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    (void)error;
    struct builder *builder = context;
    SEA_EACH(event, batch->events) {
        if (event->type != SEA_HEAP || event->change <= 0 || !sea_export_wants(builder->job, event))
            continue;
        struct sea_flame_node *node = node_of_site(builder, node_of_slice(builder, event->parent_id),
                                                   batch->heap[event->detail].stack, event->label);
        node->weights[SEA_WEIGHT_ALLOCATIONS]++;
        sea_accumulate(&node->weights[SEA_WEIGHT_BYTES], event->change);
    }
    return 0;
}

const struct sea_format_option sea_allocations_option = { "allocations", NULL, "weigh allocated bytes, not time" };

const struct sea_format_option sea_cpu_option = { "cpu", NULL, "weigh sampled CPU time, not slices" };
const struct sea_format_option sea_blocked_option = { "blocked", NULL, "weigh the stacks of blocked threads" };

enum sea_weight sea_chosen_weight(const struct sea_export *job)
{
    return sea_export_option(job, &sea_allocations_option)                               ? SEA_WEIGHT_BYTES
           : sea_export_option(job, &sea_blocked_option)                                 ? SEA_WEIGHT_BLOCKED
           : sea_export_option(job, &sea_cpu_option) || sea_default_measure(job->reader) ? SEA_WEIGHT_CPU
                                                                                         : SEA_WEIGHT_TIME;
}

int sea_export_flame(const struct sea_export *job, bool has_all_weights,
                     void (*put)(const struct sea_export *job, char **out, const struct sea_flame *flame),
                     struct sea_error *error)
{
    if (!!sea_export_option(job, &sea_allocations_option) + !!sea_export_option(job, &sea_cpu_option) +
            !!sea_export_option(job, &sea_blocked_option) >
        1)
        return sea_fail(error, "give one of --allocations, --cpu and --blocked");
    enum sea_weight chosen = sea_chosen_weight(job);
    bool with_time = has_all_weights || chosen == SEA_WEIGHT_TIME,
         with_allocations = has_all_weights || chosen == SEA_WEIGHT_BYTES;
    if (!has_all_weights && chosen >= SEA_WEIGHT_CPU)
        job->state->omits |= SEA_TYPE_BIT(SEA_SLICE);
    struct builder *builder = SEA_NEW(struct builder);
    builder->job = job;
    builder->has_lines = has_all_weights;
    if (with_allocations)
        job->state->omits &= ~SEA_TYPE_BIT(SEA_HEAP);
    bool failed = with_time && add_time(builder, error) < 0;
    for (enum sea_weight weight = SEA_WEIGHT_CPU; weight <= SEA_WEIGHT_BLOCKED; weight++)
        failed = failed || ((has_all_weights || weight == chosen) && add_samples(builder, weight, error) < 0);
    failed = failed || sea_export_scan(job, with_allocations ? add_allocations : NULL, builder, error) < 0;
    if (!failed && sea_export_option(job, &sea_allocations_option) && !sea_map_count(&builder->sites))
        sea_log("there are no allocations to weigh; record with --heap");
    char *out = NULL;
    if (!failed)
        put(job, &out, &builder->flame);
    sea_export_write(job, &out);
    arrfree(out);
    for (struct sea_flame_frame *frame = sea_map_first(&builder->flame.frames); frame; frame = sea_map_next(frame)) {
        free(frame->name);
        free(frame->file);
    }
    sea_map_clear(&builder->flame.frames);
    sea_map_clear(&builder->flame.nodes);
    sea_map_clear(&builder->sites);
    sea_map_clear(&builder->symbols);
    free(builder);
    return failed ? -1 : 0;
}
