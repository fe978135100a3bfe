/* The analysis library's profiles, as the viewer's page and the HTML report take them. */
#include "client/seactl/view/view.h"

#include <math.h>

enum { MAX_ROWS = 2000, MAX_NODES = 20000, MAX_TREE_DEPTH = 256, BINS = 40 };

json_t *sea_state_times_json(const struct sea_state_times *times)
{
    return json_pack("{sI sI sI}", "running", (json_int_t)times->running, "runnable", (json_int_t)times->runnable,
                     "blocked", (json_int_t)times->blocked);
}

/* [shortest, longest, count] for each bin, on a logarithmic scale. No bin cuts a bucket, so the counts are exact. */
static json_t *histogram_json(const struct sea_distribution *durations)
{
    json_t *bins = json_array();
    double least = (double)SEA_MAX(durations->min, 1), ratio = ((double)durations->max + 1) / least;
    int64_t shortest = durations->min;
    uint64_t counted = 0;
    for (int bin = 1; durations->count && bin <= BINS; bin++) {
        double ideal = SEA_MIN(least * pow(ratio, (double)bin / BINS), (double)SEA_MAX_TIME);
        int64_t limit = bin == BINS ? durations->max + 1 : (int64_t)sea_bucket_start(sea_bucket_of((int64_t)ideal));
        if (limit <= shortest)
            continue;
        uint64_t below = limit > durations->max ? durations->count : sea_distribution_count_below(durations, limit);
        json_array_append_new(
            bins, json_pack("[III]", (json_int_t)shortest, (json_int_t)limit - 1, (json_int_t)(below - counted)));
        shortest = limit;
        counted = below;
    }
    return bins;
}

static json_t *node_json(const struct sea_node *node)
{
    return json_pack("{so so sI sI sI}", "name", sea_json_from(node->key->name ? node->key->name : ""), "domain",
                     sea_json_from(node->key->domain), "count", (json_int_t)node->count, "total",
                     (json_int_t)node->total, "self", (json_int_t)node->self);
}

static json_t *row_json(const struct sea_profile *profile, const struct sea_node *node)
{
    const struct sea_distribution *durations = &node->durations;
    json_t *row = node_json(node);
    json_object_update_new(
        row,
        json_pack("{sf sI sf sI sI sI sI so so}", "share", sea_profile_share(profile, node, node->total), "unfinished",
                  (json_int_t)node->unfinished, "mean", sea_distribution_mean(durations), "min",
                  (json_int_t)sea_distribution_quantile(durations, 0), "p50",
                  (json_int_t)sea_distribution_quantile(durations, 0.5), "p99",
                  (json_int_t)sea_distribution_quantile(durations, 0.99), "max", (json_int_t)durations->max,
                  "histogram", histogram_json(durations), "states",
                  profile->has_states && !node->is_off_thread ? sea_state_times_json(&node->states) : json_null()));
    return row;
}

static int by_falling_total(const void *first, const void *second)
{
    const struct sea_node *a = *(struct sea_node *const *)first, *b = *(struct sea_node *const *)second;
    return a->total != b->total ? (a->total < b->total) - (a->total > b->total)
                                : (a->index > b->index) - (a->index < b->index);
}

/* The largest nodes, each after its parent, whose place in the list it gives. */
static json_t *tree_json(const struct sea_profile *profile)
{
    size_t count = stbds_header(profile->nodes)->length;
    struct sea_node **largest = memcpy(sea_zalloc(count * sizeof(*largest)), profile->nodes, count * sizeof(*largest));
    qsort(largest, count, sizeof(*largest), by_falling_total);
    uint32_t *places = sea_zalloc(count * sizeof(*places)); /* counted from 1; the root has none */
    for (size_t i = 0; i < SEA_MIN(count, MAX_NODES); i++)
        places[largest[i]->index] = largest[i]->depth && largest[i]->depth <= MAX_TREE_DEPTH;

    json_t *nodes = json_array();
    for (size_t i = 1; i < count; i++) {
        const struct sea_node *node = profile->nodes[i];
        places[i] = places[i] && (node->depth == 1 || places[node->parent->index]);
        if (!places[i])
            continue;
        json_t *each = node_json(node);
        json_object_set_new(each, "parent", json_integer((json_int_t)places[node->parent->index] - 1));
        json_object_set_new(each, "isOffThread", json_boolean(node->is_off_thread));
        json_array_append_new(nodes, each);
        places[i] = (uint32_t)json_array_size(nodes);
    }
    free(places);
    free(largest);
    return nodes;
}

static json_t *table_json(const struct sea_profile *profile)
{
    json_t *rows = json_array();
    SEA_EACH(node, profile->nodes[0]->children)
        if (json_array_size(rows) < MAX_ROWS)
            json_array_append_new(rows, row_json(profile, *node));
    return rows;
}

json_t *sea_profile_json(struct sea_reader *reader, const struct sea_selection *selection, enum sea_shape shape,
                         struct sea_error *error)
{
    struct sea_profile_request request = { *selection, shape, SEA_BY_NAME | SEA_BY_DOMAIN,
                                           .splits_states = shape == SEA_FLAT };
    struct sea_profile *profile;
    if (sea_profile_build(reader, &request, &profile, error) < 0)
        return NULL;
    json_t *rows = shape == SEA_TREE ? tree_json(profile) : table_json(profile);
    size_t left_out = arrlenu(profile->nodes) - 1 - json_array_size(rows);
    json_t *answer =
        json_pack("{so sI sI}", "rows", rows, "leftOut", (json_int_t)left_out, "slices", (json_int_t)profile->slices);
    sea_profile_free(profile);
    return answer;
}
