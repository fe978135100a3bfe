/* A profile of samples. One pass sums the weights of each stack, and then each stack's frames are walked once. */
#include "analysis/profile/profile_private.h"

#include "analysis/profile/rare_paths.h"
#include "storage/read/enclosing.h"
#include "storage/read/stacks.h"

enum { MOST_PATHS = 1 << 17 };

struct sum_key {
    const struct sea_profile_context *context;
    uint64_t stack;
};

struct sum {
    int64_t ns;
    uint64_t count;
};

struct pass {
    struct sea_rows *rows;
    struct sea_map sums;
    unsigned types;
    bool needs_slice, reads_args;       /* it has a filter on slices; it looks at their arguments */
    struct sea_slice_finder *finder;    /* NULL if slices do not matter */
    struct sea_enclosing_slice *slices; /* scratch space */
    int64_t last_slice_id;
    const struct sea_profile_context *last_context; /* within that slice */
};

bool sea_has_measure(struct sea_reader *reader, enum sea_measure measure)
{
    static const enum sea_event_type types[] = { SEA_SLICE, SEA_SAMPLE, SEA_BLOCKED_SAMPLE };
    static const char *const of_aggregate[] = { "SELECT 1 FROM call_path",
                                                "SELECT 1 FROM stack_weight WHERE NOT blocked",
                                                "SELECT 1 FROM stack_weight WHERE blocked" };
    return sea_is_aggregate(reader) ? sea_select_int(sea_reader_db(reader), of_aggregate[measure])
                                    : sea_reader_has(reader, SEA_TYPE_BIT(types[measure]));
}

enum sea_measure sea_default_measure(struct sea_reader *reader)
{
    return !sea_has_measure(reader, SEA_MEASURE_SLICES) && sea_has_measure(reader, SEA_MEASURE_CPU)
               ? SEA_MEASURE_CPU
               : SEA_MEASURE_SLICES;
}

static void add_weight(struct pass *pass, const struct sea_profile_context *context, uint32_t stack, struct sum added)
{
    struct sum_key key = { context, stack };
    struct sum *sum = sea_map_find_or_add(&pass->sums, &key, sizeof(key), sizeof(*sum));
    sea_accumulate(&sum->ns, added.ns);
    sum->count += added.count;
}

static int apply_args(struct pass *pass, int64_t id, const struct sea_profile_context **context,
                      struct sea_error *error)
{
    const struct sea_batch *batch;
    if (sea_reader_pin(pass->rows->reader, id, &batch, error) < 0)
        return -1;
    if (batch)
        *context = sea_rows_apply_args(pass->rows, *context, batch, &batch->events[id - batch->first_id]);
    sea_reader_unpin(batch);
    return 0;
}

/* Turns the context of the sample's thread into the sample's own, or into NULL if it is not selected. */
static int enter_slices(struct pass *pass, uint32_t utid, int64_t ts, const struct sea_profile_context **context,
                        struct sea_error *error)
{
    const struct sea_enclosing_slice *slice;
    if (sea_find_slice(pass->finder, utid, ts, &slice, error) < 0)
        return -1;
    if (slice && slice->id == pass->last_slice_id) {
        *context = pass->last_context;
        return 0;
    }
    int64_t id = slice ? slice->id : 0;
    for (sea_array_clear(pass->slices); slice; slice = sea_slice_around(pass->finder, slice))
        arrput(pass->slices, *slice);
    const struct sea_enclosing_slice *selected = NULL;
    for (ptrdiff_t i = arrlen(pass->slices) - 1; i >= 0; i--) {
        if (pass->reads_args && apply_args(pass, pass->slices[i].id, context, error) < 0)
            return -1;
        if (!(*context)->unmatched_args &&
            sea_selects_label(&pass->rows->request->selection,
                              sea_reader_label(pass->rows->reader, pass->slices[i].label)))
            selected = &pass->slices[i];
    }
    if (selected || pass->needs_slice)
        *context = selected ? sea_rows_enter_slice(pass->rows, *context, selected->label) : NULL;
    pass->last_slice_id = id;
    pass->last_context = *context;
    return 0;
}

static int visit_batch(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    struct pass *pass = context;
    struct sea_window window = pass->rows->request->selection.window;
    struct sea_track_info track = *sea_reader_track(pass->rows->reader, sea_track_of(batch->first_id));
    if (!sea_selects_track(&pass->rows->request->selection, track.id))
        return 0;
    const struct sea_profile_context *of_thread = sea_rows_context(pass->rows, track.upid, track.utid);
    SEA_EACH(event, batch->events) {
        bool is_state = event->type == SEA_OFF_CPU;
        if (!(pass->types & SEA_TYPE_BIT(event->type)) || !sea_window_holds(window, event) ||
            (is_state && sea_batch_kernel(batch, event)->state == SEA_RUNNABLE))
            continue;
        const struct sea_profile_context *own = of_thread;
        if (pass->finder && enter_slices(pass, track.utid, event->ts, &own, error) < 0)
            return -1;
        int64_t ns = event->type == SEA_SAMPLE ? event->weight : sea_time_within(window, event->ts, event->dur);
        if (own)
            add_weight(pass, own, is_state ? 0 : event->stack, (struct sum){ ns, 1 });
    }
    return 0;
}

static int read_events(struct pass *pass, struct sea_error *error)
{
    struct sea_reader *reader = pass->rows->reader;
    const struct sea_profile_request *request = pass->rows->request;
    pass->types = SEA_TYPE_BIT(request->measure == SEA_MEASURE_CPU         ? SEA_SAMPLE
                               : sea_has_measure(reader, request->measure) ? SEA_BLOCKED_SAMPLE
                                                                           : SEA_OFF_CPU);
    if (pass->needs_slice || pass->reads_args || request->by & (SEA_BY_SLICE | SEA_BY_DOMAIN | SEA_BY_KIND))
        pass->finder = sea_slice_finder_new(reader);
    struct sea_selection selection = request->selection;
    selection.skips_other_labels = selection.allows_bare = false;
    return sea_selection_scan(reader, &selection, pass->types, visit_batch, pass, error);
}

static int read_aggregate(struct pass *pass, struct sea_error *error)
{
    struct sea_rows *rows = pass->rows;
    if (sea_rows_check_aggregate(rows, error) < 0)
        return -1;
    if (pass->needs_slice || rows->request->by & (SEA_BY_SLICE | SEA_BY_DOMAIN | SEA_BY_KIND))
        return sea_fail(error,
                        "%s was recorded with --aggregate, so its samples are not tied to slices; record without "
                        "--aggregate for that",
                        sea_reader_summary(rows->reader)->path);
    if (!sea_has_measure(rows->reader, rows->request->measure))
        return 0;
    if (sea_reader_load_stacks(rows->reader, error) < 0)
        return -1;
    sqlite3_stmt *row = sea_reader_select(
        rows->reader, "SELECT upid, stack_id, weight, count FROM stack_weight WHERE blocked = ? AND weight >= 0",
        rows->request->measure == SEA_MEASURE_BLOCKED, 0);
    int rc;
    const struct sea_profile_context *context = NULL;
    for (int64_t last_upid = -1; (rc = sqlite3_step(row)) == SQLITE_ROW;) {
        uint32_t upid = (uint32_t)sqlite3_column_int64(row, 0);
        if (upid != last_upid)
            context = sea_selects_owner(&rows->request->selection, rows->reader, upid, 0)
                          ? sea_rows_context(rows, upid, 0)
                          : NULL;
        last_upid = upid;
        if (context)
            add_weight(pass, context, (uint32_t)sqlite3_column_int64(row, 1),
                       (struct sum){ sqlite3_column_int64(row, 2), (uint64_t)sqlite3_column_int64(row, 3) });
    }
    rc = sea_reader_check(rows->reader, rc, error);
    sqlite3_reset(row);
    return rc;
}

/* A node remembers the number of the last stack that had it, so that recursion counts once. */
static void add_frame(struct sea_node *node, const struct sum *sum, uint32_t number, bool is_innermost)
{
    if (is_innermost)
        sea_accumulate(&node->self, sum->ns);
    if (node->open_at == number)
        return;
    node->open_at = number;
    node->count += sum->count;
    sea_accumulate(&node->total, sum->ns);
}

static bool is_unnamed_in_python(const struct sea_symbol_info *symbol)
{
    return sqlite3_strglob("python[0-9]*+0x*", symbol->name) == 0 ||
           sqlite3_strglob("libpython[0-9]*+0x*", symbol->name) == 0;
}

/* With `has_python`, it leaves out a stripped interpreter's nameless frames, whose time is then that of their callers.
 */
static void read_frames(struct sea_reader *reader, const struct sum *sum, bool has_python, uint32_t **symbols)
{
    sea_reader_frames(reader, (uint32_t)((const struct sum_key *)sea_map_key(sum))->stack, symbols);
    bool is_in_python = false;
    for (size_t i = has_python ? arrlenu(*symbols) : 0; i--;) {
        const struct sea_symbol_info *symbol = sea_reader_symbol(reader, (*symbols)[i]);
        if (!is_in_python)
            is_in_python = symbol->module && strcmp(symbol->module, "[python]") == 0;
        else if (is_unnamed_in_python(symbol))
            arrdel(*symbols, i);
    }
}

/* NULL if there are too few frames to need it. */
static struct sea_path_weights *weigh_paths(struct sea_reader *reader, const struct sea_map *sums, bool has_python)
{
    uint32_t *symbols = NULL;
    size_t frames = 0;
    for (const struct sum *sum = sea_map_first(sums); sum && frames <= MOST_PATHS; sum = sea_map_next(sum)) {
        read_frames(reader, sum, false, &symbols);
        frames += arrlenu(symbols);
    }
    struct sea_path_weights *weights = frames > MOST_PATHS ? sea_path_weights_new(reader) : NULL;
    for (const struct sum *sum = sea_map_first(sums); sum && weights; sum = sea_map_next(sum)) {
        read_frames(reader, sum, has_python, &symbols);
        sea_path_weights_add(weights, symbols, sum->ns);
    }
    if (weights)
        sea_path_weights_limit(weights, MOST_PATHS);
    arrfree(symbols);
    return weights;
}

static void add_stacks(struct sea_rows *rows, const struct sea_map *sums)
{
    enum sea_shape shape = rows->request->shape;
    struct sea_node *root = rows->profile.nodes[0];
    uint32_t *symbols = NULL, number = 0;
    bool has_python = rows->request->by & SEA_BY_NAME &&
                      sea_select_int(sea_reader_db(rows->reader), "SELECT 1 FROM symbol WHERE module = '[python]'");
    struct sea_path_weights *weights = shape == SEA_TREE ? weigh_paths(rows->reader, sums, has_python) : NULL;
    for (const struct sum *sum = sea_map_first(sums); sum && !rows->is_full; sum = sea_map_next(sum)) {
        const struct sum_key *key = sea_map_key(sum);
        read_frames(rows->reader, sum, has_python, &symbols);
        size_t rare = weights ? arrlenu(symbols) - sea_common_frames(weights, symbols) : 0;
        if (rare) {
            arrdeln(symbols, 0, rare - 1);
            *symbols = SEA_RARE_CALLS_SYMBOL;
        }
        sea_accumulate(&rows->profile.covered[0], sum->ns);
        rows->profile.slices += sum->count;
        number++;
        for (struct sea_node *caller = root; caller && arrlen(symbols);) {
            uint32_t symbol = arrpop(symbols);
            struct sea_node *node = sea_rows_find(rows, shape == SEA_TREE ? caller : root, key->context, symbol)->node;
            struct sea_node *call =
                shape == SEA_CALLS && caller != root ? sea_rows_find(rows, caller, key->context, symbol)->node : NULL;
            if (node)
                add_frame(node, sum, number, !arrlen(symbols));
            if (call)
                add_frame(call, sum, number, !arrlen(symbols));
            caller = node;
        }
    }
    sea_path_weights_free(weights);
    arrfree(symbols);
}

/* The caller clears the sums, also after a failure. */
static int sum_stacks(struct sea_rows *rows, struct sea_map *sums, struct sea_error *error)
{
    const struct sea_selection *selection = &rows->request->selection;
    struct pass pass = { rows,
                         .needs_slice = arrlen(selection->names) || arrlen(selection->domains) ||
                                        arrlen(selection->kinds) || arrlen(selection->args),
                         .reads_args = arrlen(rows->request->by_args) || arrlen(selection->args) };
    int rc = (sea_is_aggregate(rows->reader) ? read_aggregate : read_events)(&pass, error);
    sea_slice_finder_free(pass.finder);
    *sums = pass.sums;
    arrfree(pass.slices);
    return rc;
}

int sea_rows_read_samples(struct sea_rows *rows, struct sea_error *error)
{
    struct sea_map sums;
    int rc = sum_stacks(rows, &sums, error);
    if (rc == 0)
        add_stacks(rows, &sums);
    sea_map_clear(&sums);
    return rc;
}

int sea_each_stack(struct sea_reader *reader, const struct sea_selection *selection, enum sea_measure measure,
                   sea_stack_visitor *visit, void *context, struct sea_error *error)
{
    struct sea_profile_request request = { *selection, .measure = measure };
    struct sea_rows *rows = sea_rows_new(reader, &request);
    struct sea_map sums;
    uint32_t *symbols = NULL;
    int rc = sum_stacks(rows, &sums, error);
    for (const struct sum *sum = sea_map_first(&sums); sum && rc == 0; sum = sea_map_next(sum)) {
        read_frames(reader, sum, false, &symbols);
        visit(context, symbols, sum->ns, sum->count);
    }
    arrfree(symbols);
    sea_map_clear(&sums);
    sea_profile_free(&rows->profile);
    return rc;
}
