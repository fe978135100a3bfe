/* A flat profile of more rows than memory should hold. Its rows go to a sorter from time to time, and the parts of each
 * meet again when they come out. */
#include "analysis/profile/profile_private.h"

#include "analysis/profile/row_sorter.h"

/* Names that are used once are quickest with so few rows that they fit the processor's cache. Where a sample of the
 * keys shows that they come again, more stay, or each event would become a row on the disk. */
enum { FIRST_HELD = 1 << 15, SAMPLED_ONE_IN = 1024, SAMPLE_BITS = 1 << 20, FEWEST_SAMPLES = 16 };

struct sea_spill {
    struct sea_row_sorter *sorter;
    size_t most_held, carried;
    size_t samples, recurring, judged_at; /* since that many rows were written */
    uint8_t sampled[SAMPLE_BITS / 8];
    struct sea_sorted_row rows[2], *next; /* the one that is given out, and the one after it */
    struct sea_sort_key last;
    bool is_reading;
};

static void write_rows(struct sea_rows *rows)
{
    if (!rows->spill) {
        rows->spill = SEA_NEW(struct sea_spill);
        rows->spill->sorter = sea_row_sorter_new(SIZE_MAX);
        rows->spill->most_held = FIRST_HELD;
    }
    struct sea_spill *spill = rows->spill;
    size_t first_index = sea_row_sorter_count(spill->sorter);
    for (size_t i = 1; i < arrlenu(rows->profile.nodes); i++) {
        struct sea_node node = *rows->profile.nodes[i];
        node.index += (uint32_t)first_index;
        uint64_t hash = sea_row_sorter_add_by_key(spill->sorter, &node), bit = hash / SAMPLED_ONE_IN % SAMPLE_BITS;
        if (hash % SAMPLED_ONE_IN)
            continue;
        spill->samples++;
        spill->recurring += spill->sampled[bit / 8] >> bit % 8 & 1;
        spill->sampled[bit / 8] |= (uint8_t)(1 << bit % 8);
    }
    /* Many rows with few samples are a few keys that come again and again. */
    size_t written = sea_row_sorter_count(spill->sorter);
    if (spill->samples < FEWEST_SAMPLES && written - spill->judged_at < (size_t)2 * FEWEST_SAMPLES * SAMPLED_ONE_IN)
        return;
    spill->judged_at = written;
    spill->most_held = spill->samples < FEWEST_SAMPLES || spill->recurring > spill->samples / 4
                           ? SEA_MIN(4 * SEA_MAX(spill->most_held, FIRST_HELD), SEA_MAX_NODES)
                           : SEA_FEWEST_HELD;
    spill->samples = spill->recurring = 0;
}

static size_t count_held(const struct sea_rows *rows)
{
    return arrlenu(rows->profile.nodes) + sea_map_count(&rows->contexts);
}

bool sea_rows_must_spill(const struct sea_rows *rows)
{
    const struct sea_spill *spill = rows->spill;
    return rows->request->spills && count_held(rows) >= (spill ? spill->most_held + 2 * spill->carried : FIRST_HELD);
}

void sea_rows_spill(struct sea_rows *rows, sea_carrier *carry_all, void *context)
{
    sea_rows_count_slices(rows);
    write_rows(rows);
    rows->spill->carried = sea_rows_start_afresh(rows, carry_all, context);
    rows->profile.has_spilled = true;
}

static void add_part(struct sea_node *node, const struct sea_node *part)
{
    sea_accumulate(&node->total, part->total);
    sea_accumulate(&node->self, part->self);
    sea_accumulate(&node->states.running, part->states.running);
    sea_accumulate(&node->states.runnable, part->states.runnable);
    sea_accumulate(&node->states.blocked, part->states.blocked);
    node->count += part->count;
    node->unfinished += part->unfinished;
    node->is_off_thread &= part->is_off_thread;
    sea_distribution_merge(&node->durations, &part->durations);
    node->label = part->index < node->index ? part->label : node->label;
    node->index = SEA_MIN(node->index, part->index);
}

static bool differ_only_by_owner(struct sea_sort_key a, struct sea_sort_key b)
{
    return a.ts == b.ts && a.tie == b.tie;
}

const struct sea_sorted_row *sea_profile_next_row(struct sea_profile *profile, bool merges_owners)
{
    struct sea_rows *rows = (struct sea_rows *)profile;
    if (!rows->spill || !rows->spill->is_reading) {
        write_rows(rows);
        rows->spill->is_reading = true;
        rows->spill->next = sea_row_sorter_next(rows->spill->sorter, rows->spill->rows) ? rows->spill->rows : NULL;
    }
    struct sea_spill *spill = rows->spill;
    struct sea_sorted_row *row = spill->next, *other = &spill->rows[row == spill->rows];
    if (!row)
        return NULL;
    while ((spill->next = sea_row_sorter_next(spill->sorter, other) ? other : NULL) &&
           differ_only_by_owner(row->order, other->order) && (merges_owners || row->order.order == other->order.order))
        add_part(row->nodes, other->nodes);
    row->nodes->self = SEA_MAX(row->nodes->self, 0);
    profile->shows_where |=
        differ_only_by_owner(row->order, spill->last) && (row->order.order ^ spill->last.order) == 1;
    spill->last = row->order;
    return row;
}

int sea_profile_check_rows(const struct sea_profile *profile, struct sea_error *error)
{
    const struct sea_spill *spill = ((const struct sea_rows *)profile)->spill;
    return spill ? sea_row_sorter_check(spill->sorter, error) : 0;
}

void sea_spill_free(struct sea_spill *spill)
{
    if (!spill)
        return;
    sea_row_sorter_free(spill->sorter);
    for (size_t i = 0; i < SEA_COUNT(spill->rows); i++)
        sea_sorted_row_release(&spill->rows[i]);
    free(spill);
}

static bool has_more_labels(struct sea_reader *reader, size_t count)
{
    sqlite3_stmt *row = sea_reader_select(reader, "SELECT 1 FROM label LIMIT 1 OFFSET ?", (int64_t)count, 0);
    bool has_more = sqlite3_step(row) == SQLITE_ROW;
    sqlite3_reset(row);
    return has_more;
}

int sea_rows_choose_names(struct sea_rows *rows, struct sea_error *error)
{
    const struct sea_profile_request *request = rows->request;
    size_t most = request->most_names ? request->most_names : SEA_MOST_NAMES;
    if (request->measure || request->spills || most == SIZE_MAX || !(request->by & SEA_BY_NAME) ||
        !has_more_labels(rows->reader, most))
        return 0;
    const struct sea_profile_request by_name = { request->selection, SEA_FLAT, SEA_BY_NAME, .spills = true };
    struct sea_profile *flat;
    if (sea_profile_build(rows->reader, &by_name, &flat, error) < 0)
        return -1;
    struct sea_row_sorter *heaviest = sea_row_sorter_new(most);
    for (const struct sea_sorted_row *row; (row = sea_profile_next_row(flat, true));)
        sea_row_sorter_add_ranked(heaviest, (struct sea_rank){ (double)row->nodes->total }, row->nodes, 1, 0);
    rows->profile.other_names = sea_row_sorter_count(heaviest) - SEA_MIN(sea_row_sorter_count(heaviest), most);
    struct sea_sorted_row row = { 0 };
    for (size_t i = 0; rows->profile.other_names && i < most && sea_row_sorter_next(heaviest, &row); i++)
        sea_map_find_or_add_in(&rows->arena, &rows->texts, row.key.name, strlen(row.key.name) + 1, 0);
    int rc = sea_profile_check_rows(flat, error) < 0 ? -1 : sea_row_sorter_check(heaviest, error);
    sea_sorted_row_release(&row);
    sea_row_sorter_free(heaviest);
    sea_profile_free(flat);
    return rc;
}
