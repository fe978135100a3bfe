#include "analysis/profile/imbalance.h"

#include "base/map.h"
#include "base/memory.h"

struct frame {
    int64_t end_ts;
    uint32_t depth, node /* 0 for none, or if a slice around it has the same */;
    bool is_wait;
};

struct pass {
    struct sea_reader *reader;
    struct sea_profile_request request;
    struct sea_map stacks;
    struct frame **stack; /* of the slice at hand, if it is on its thread */
    int64_t *waits;       /* by node */
};

/* Sees each slice, selected or not. Work within a wait, such as a task at a barrier, counts as work again. */
static bool take_slice(void *context, const struct sea_batch *batch, const struct sea_event *slice)
{
    struct pass *pass = context;
    pass->stack = NULL;
    if (slice->track != sea_track_of(batch->first_id))
        return true;
    struct frame **stack = pass->stack =
        sea_map_find_or_add(&pass->stacks, &slice->track, sizeof(slice->track), sizeof(void *));
    while (arrlen(*stack) && (arrlast(*stack).depth >= slice->depth || arrlast(*stack).end_ts < slice->ts))
        (void)arrpop(*stack);
    bool is_wait = sea_is_waiting(sea_reader_label(pass->reader, slice->label));
    int64_t change = (is_wait - (arrlen(*stack) && arrlast(*stack).is_wait)) *
                     sea_time_within(pass->request.selection.window, slice->ts, slice->dur);
    for (size_t i = 0; change && i < arrlenu(*stack); i++)
        if ((*stack)[i].node)
            sea_accumulate(&pass->waits[(*stack)[i].node], change);
    arrput(*stack, ((struct frame){ sea_event_end(slice), slice->depth, .is_wait = is_wait }));
    return true;
}

static void take_node(void *context, const struct sea_batch *batch, const struct sea_event *slice,
                      const struct sea_node *node)
{
    (void)batch, (void)slice;
    struct pass *pass = context;
    if (!pass->stack || !*pass->stack)
        return;
    SEA_EACH(frame, *pass->stack)
        if (frame->node == node->index)
            return;
    while (arrlenu(pass->waits) <= node->index)
        arrput(pass->waits, 0);
    arrlast(*pass->stack).node = node->index;
}

static int worst_first(const void *left, const void *right)
{
    const struct sea_imbalance *a = left, *b = right;
    return (a->waited < b->waited) - (a->waited > b->waited);
}

static void add_member(struct sea_imbalance *row, const struct sea_key *key, int64_t ns)
{
    if (!row->members || (row->is_wait ? ns < row->least : ns > row->most))
        row->overloaded = key;
    row->least = row->members ? SEA_MIN(row->least, ns) : ns;
    row->most = SEA_MAX(row->most, ns);
    row->members++;
    row->mean += (double)ns;
}

static struct sea_imbalance *list_rows(const struct pass *pass, const struct sea_profile *profile)
{
    struct sea_map names = { 0 };
    SEA_EACH(each, profile->nodes[0]->children) {
        const struct sea_node *node = *each;
        if (node->is_off_thread && pass->request.by & SEA_BY_THREAD)
            continue;
        bool is_wait = !profile->is_of_samples && sea_is_waiting(sea_reader_label(pass->reader, node->label));
        uintptr_t key[] = { (uintptr_t)node->key->name, node->is_off_thread, is_wait };
        struct sea_imbalance *row = sea_map_find_or_add(&names, key, sizeof(key), sizeof(*row));
        int64_t waits = node->index < arrlenu(pass->waits) ? pass->waits[node->index] : 0;
        row->is_wait = is_wait;
        add_member(row, node->key, is_wait ? node->self : node->total - SEA_MAX(SEA_MIN(waits, node->total), 0));
    }
    struct sea_imbalance *rows = NULL;
    for (struct sea_imbalance *row = sea_map_first(&names); row; row = sea_map_next(row)) {
        row->mean /= row->members;
        row->waited = row->members * (row->is_wait ? row->mean - (double)row->least : (double)row->most - row->mean);
        if (row->members > 1)
            arrput(rows, *row);
    }
    sea_map_clear(&names);
    if (rows)
        qsort(rows, arrlenu(rows), sizeof(*rows), worst_first);
    return rows;
}

int sea_find_imbalance(struct sea_reader *reader, const struct sea_profile_request *request, struct sea_imbalances *out,
                       struct sea_error *error)
{
    struct pass pass = { reader, *request };
    if (!request->measure &&
        sea_select_int(sea_reader_db(reader), "SELECT 1 FROM label WHERE kind IN ('wait', 'idle')")) {
        pass.request.keeps = take_slice;
        pass.request.observe = take_node;
        pass.request.context = &pass;
    }
    int rc = sea_profile_build(reader, &pass.request, &out->profile, error);
    out->rows = rc == 0 ? list_rows(&pass, out->profile) : NULL;
    for (struct frame **stack = sea_map_first(&pass.stacks); stack; stack = sea_map_next(stack))
        arrfree(*stack);
    sea_map_clear(&pass.stacks);
    arrfree(pass.waits);
    return rc;
}

void sea_imbalances_release(struct sea_imbalances *imbalances)
{
    arrfree(imbalances->rows);
    sea_profile_free(imbalances->profile);
}
