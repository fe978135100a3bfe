/* One pass finds the slices that have workers, and another builds each thread's call paths. Workers' paths hang on a
 * joint, which is tied to the path of their parent whenever that is read. */
#include "analysis/profile/rollup.h"

#include "analysis/profile/profile.h"
#include "analysis/values.h"
#include "base/memory.h"

enum { INHERITED = -1 };

struct path {
    struct path *parent;
    struct sea_rollup_row *row; /* NULL for a joint, and where the name is not selected */
    int implementation;
    bool is_joint;
    int64_t self, cpu;
    struct path *child, *sibling;
    uint64_t total, workers; /* with all within it */
};

struct frame {
    int64_t end_ts;
    uint32_t depth;
    struct path *path;
};

struct pass {
    struct sea_reader *reader;
    const struct sea_selection *selection;
    struct sea_rollup *rollup;
    struct sea_map joints, paths, stacks;
};

static bool is_on_thread(const struct sea_batch *batch, const struct sea_event *event)
{
    return event->type == SEA_SLICE && event->track == sea_track_of(batch->first_id);
}

static bool is_worker(const struct sea_batch *batch, const struct sea_event *event)
{
    return is_on_thread(batch, event) && event->parent_id && sea_track_of(event->parent_id) != event->track;
}

static int find_joints(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    (void)error;
    struct pass *pass = context;
    SEA_EACH(event, batch->events)
        if (is_worker(batch, event))
            ((struct path *)sea_map_find_or_add(&pass->joints, &event->parent_id, sizeof(event->parent_id),
                                                sizeof(struct path)))
                ->is_joint = true;
    return 0;
}

static int implementation_of(struct pass *pass, const struct sea_batch *batch, const struct sea_event *slice)
{
    const struct sea_annotation *tag = sea_find_arg(pass->reader, batch, slice, "implementation");
    char *text = tag ? sea_value_text(&tag->value) : NULL, ***known = &pass->rollup->implementations;
    if (!text)
        return tag ? 0 : INHERITED;
    int index = 0;
    while (index < arrlen(*known) && strcmp((*known)[index], text) != 0)
        index++;
    if (index == arrlen(*known) && index < SEA_MAX_IMPLEMENTATIONS)
        arrput(*known, sea_strdup(index < SEA_MAX_IMPLEMENTATIONS - 1 ? text : "(others)"));
    free(text);
    return SEA_MIN(index, SEA_MAX_IMPLEMENTATIONS - 1);
}

static struct path *path_of(struct pass *pass, struct path *parent, uint32_t label_id, int implementation)
{
    const uint64_t key[] = { (uintptr_t)parent, (uint64_t)label_id << 32 | (uint32_t)implementation };
    struct path *path = sea_map_find(&pass->paths, key, sizeof(key));
    if (path)
        return path;
    path = sea_map_add(&pass->paths, key, sizeof(key), sizeof(*path));
    *path = (struct path){ parent, NULL, implementation };
    const struct sea_label_info *label = sea_reader_label(pass->reader, label_id);
    if (!label->name || !sea_selects_label(pass->selection, label))
        return path;
    path->row = sea_map_find_or_add(&pass->rollup->names, label->name, strlen(label->name) + 1, sizeof(*path->row));
    if (!path->row->name) {
        path->row->name = sea_map_key(path->row);
        arrput(pass->rollup->rows, path->row);
    }
    return path;
}

static int64_t number_in(struct pass *pass, const struct sea_batch *batch, const struct sea_event *slice,
                         const char *key)
{
    const struct sea_annotation *arg = sea_find_arg(pass->reader, batch, slice, key);
    return arg && (arg->value.type == SEA_INT || arg->value.type == SEA_UINT) ? SEA_MAX(arg->value.integer, 0) : 0;
}

static void add_slice(struct pass *pass, struct frame **stack, const struct sea_batch *batch,
                      const struct sea_event *slice)
{
    /* A slice's place in the stack is its depth, as its parent may be on another thread. */
    while (arrlen(*stack) && (arrlast(*stack).depth >= slice->depth || arrlast(*stack).end_ts < slice->ts))
        (void)arrpop(*stack);
    struct path *around = arrlen(*stack) ? arrlast(*stack).path : NULL;
    struct path *joint =
        is_worker(batch, slice) ? sea_map_find(&pass->joints, &slice->parent_id, sizeof(slice->parent_id)) : NULL;
    struct path *path = path_of(pass, joint ? joint : around, slice->label, implementation_of(pass, batch, slice));
    int64_t ns = sea_time_within(pass->selection->window, slice->ts, slice->dur);
    sea_accumulate(&path->self, ns);
    if (around)
        sea_accumulate(&around->self, -ns);
    sea_accumulate(&path->cpu, number_in(pass, batch, slice, "cpu_ns"));
    if (path->row) {
        path->row->count++;
        path->row->skipped += (uint64_t)number_in(pass, batch, slice, "skipped");
    }
    int64_t id = batch->first_id + (slice - batch->events);
    struct path *own_joint = sea_map_find(&pass->joints, &id, sizeof(id));
    if (own_joint)
        own_joint->parent = path;
    arrput(*stack, ((struct frame){ slice->ts + slice->dur, slice->depth, path }));
}

static int build_paths(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    struct pass *pass = context;
    uint32_t track = sea_track_of(batch->first_id);
    struct frame **stack = sea_map_find_or_add(&pass->stacks, &track, sizeof(track), sizeof(*stack));
    SEA_EACH(event, batch->events)
        if (is_on_thread(batch, event) && sea_window_holds(pass->selection->window, event))
            add_slice(pass, stack, batch, event);
    return sea_map_count(&pass->paths) <= 4 * SEA_MAX_NODES
               ? 0
               : sea_fail(error, "there are too many call paths and shared regions; select less with --from and --to");
}

/* Ties each path to its parent. Those of a damaged session that form a loop never reach the root, and are left out. */
static void link_paths(struct sea_map *paths, struct path *root)
{
    for (struct path *path = sea_map_first(paths); path; path = sea_map_next(path)) {
        if (!path->parent)
            path->parent = root;
        path->sibling = path->parent->child;
        path->parent->child = path;
    }
}

/* A row gains all that the walk adds to `sums` while it is in the row's outermost path. The sums may wrap. */
static void enter(struct path *path, uint64_t *sums)
{
    if (path->is_joint || path->implementation == INHERITED)
        path->implementation = path->parent->implementation;
    if (path->row && !path->row->open++)
        for (size_t i = 0; i < SEA_MAX_IMPLEMENTATIONS; i++)
            path->row->by_implementation[i] -= sums[i];
    path->total = (uint64_t)SEA_MAX(path->self, 0);
    sums[path->implementation] += path->total;
}

static void leave(struct path *path, const uint64_t *sums)
{
    struct sea_rollup_row *row = path->row;
    path->parent->total += path->is_joint ? 0 : path->total;
    path->parent->workers += path->workers + (path->is_joint ? path->total : 0);
    if (!row || --row->open)
        return;
    for (size_t i = 0; i < SEA_MAX_IMPLEMENTATIONS; i++)
        row->by_implementation[i] += sums[i];
    row->total += path->total;
    row->workers += path->workers;
    sea_accumulate(&row->cpu, path->cpu);
}

static void hand_up(struct pass *pass)
{
    struct path root = { 0 };
    uint64_t sums[SEA_MAX_IMPLEMENTATIONS] = { 0 };
    link_paths(&pass->paths, &root);
    link_paths(&pass->joints, &root);
    for (struct path *path = &root; path->child || path != &root;) {
        struct path *child = path->child;
        if (child) {
            path->child = child->sibling;
            enter(child, sums);
        } else {
            leave(path, sums);
        }
        path = child ? child : path->parent;
    }
}

static int most_first(const void *left, const void *right)
{
    const struct sea_rollup_row *a = *(struct sea_rollup_row *const *)left, *b = *(struct sea_rollup_row *const *)right;
    double more = (double)b->total + (double)b->workers - (double)a->total - (double)a->workers;
    return more > 0 ? 1 : more < 0 ? -1 : strcmp(a->name, b->name);
}

int sea_roll_up(struct sea_reader *reader, const struct sea_selection *selection, struct sea_rollup *rollup,
                struct sea_error *error)
{
    struct pass pass = { reader, selection, rollup };
    arrput(rollup->implementations, sea_strdup(SEA_UNTAGGED));
    int rc = sea_selection_scan(reader, selection, SEA_TYPE_BIT(SEA_SLICE), find_joints, &pass, error);
    if (rc == 0)
        rc = sea_selection_scan(reader, selection, SEA_TYPE_BIT(SEA_SLICE), build_paths, &pass, error);
    hand_up(&pass);
    if (rollup->rows)
        qsort(rollup->rows, arrlenu(rollup->rows), sizeof(*rollup->rows), most_first);
    for (struct frame **stack = sea_map_first(&pass.stacks); stack; stack = sea_map_next(stack))
        arrfree(*stack);
    sea_map_clear(&pass.stacks);
    sea_map_clear(&pass.paths);
    sea_map_clear(&pass.joints);
    return rc;
}

void sea_rollup_release(struct sea_rollup *rollup)
{
    sea_free_texts(rollup->implementations);
    arrfree(rollup->rows);
    sea_map_clear(&rollup->names);
}
