/* The analysis library's profiles, as the viewer's page and the HTML report take them. */
#include "client/seactl/view/view.h"

#include "client/seactl/report/result.h"

#include <math.h>

enum { MAX_ROWS = 2000, MAX_NODES = 20000, MAX_TREE_DEPTH = 256, BINS = 40 };

void sea_json_add_states(char **out, const struct sea_state_times *times)
{
    if (!times) {
        sea_json_add(out, "states", (const char *)NULL);
        return;
    }
    sea_json_open(out, "states", '{');
    sea_json_add(out, "running", times->running);
    sea_json_add(out, "runnable", times->runnable);
    sea_json_add(out, "blocked", times->blocked);
    sea_json_close(out, '}');
}

/* [shortest, longest, count] for each bin, on a logarithmic scale. No bin cuts a bucket, so the counts are exact. */
static void add_histogram(char **out, const struct sea_distribution *durations)
{
    sea_json_open(out, "histogram", '[');
    double least = (double)SEA_MAX(durations->min, 1), ratio = ((double)durations->max + 1) / least;
    int64_t shortest = durations->min;
    uint64_t counted = 0;
    for (int bin = 1; durations->count && bin <= BINS; bin++) {
        double ideal = SEA_MIN(least * pow(ratio, (double)bin / BINS), (double)SEA_MAX_TIME);
        int64_t limit = bin == BINS ? durations->max + 1 : (int64_t)sea_bucket_start(sea_bucket_of((int64_t)ideal));
        if (limit <= shortest)
            continue;
        uint64_t below = limit > durations->max ? durations->count : sea_distribution_count_below(durations, limit);
        sea_json_open(out, NULL, '[');
        sea_json_add(out, NULL, shortest);
        sea_json_add(out, NULL, limit - 1);
        sea_json_add(out, NULL, below - counted);
        sea_json_close(out, ']');
        shortest = limit;
        counted = below;
    }
    sea_json_close(out, ']');
}

static void open_node(char **out, const struct sea_node *node)
{
    sea_json_open(out, NULL, '{');
    sea_json_add(out, "name", node->key->name ? node->key->name : "");
    sea_json_add(out, "count", node->count);
    sea_json_add(out, "total", node->total);
    sea_json_add(out, "self", node->self);
}

static void add_row(char **out, const struct sea_profile *profile, const struct sea_node *node)
{
    const struct sea_distribution *durations = &node->durations;
    open_node(out, node);
    sea_json_add(out, "share", sea_profile_share(profile, node, node->total));
    sea_json_add(out, "unfinished", node->unfinished);
    sea_json_add(out, "mean", sea_distribution_mean(durations));
    sea_json_add(out, "min", sea_distribution_quantile(durations, 0));
    sea_json_add(out, "p50", sea_distribution_quantile(durations, 0.5));
    sea_json_add(out, "p99", sea_distribution_quantile(durations, 0.99));
    sea_json_add(out, "max", durations->max);
    add_histogram(out, durations);
    sea_json_add_states(out, profile->has_states && !node->is_off_thread ? &node->states : NULL);
    sea_json_close(out, '}');
}

static int by_falling_total(const void *first, const void *second)
{
    const struct sea_node *a = *(struct sea_node *const *)first, *b = *(struct sea_node *const *)second;
    return a->total != b->total ? (a->total < b->total) - (a->total > b->total)
                                : (a->index > b->index) - (a->index < b->index);
}

/* The largest nodes, each after its parent, whose place in the list it gives. Returns how many. */
static size_t add_tree(char **out, const struct sea_profile *profile)
{
    size_t count = stbds_header(profile->nodes)->length;
    struct sea_node **largest = memcpy(sea_zalloc(count * sizeof(*largest)), profile->nodes, count * sizeof(*largest));
    qsort(largest, count, sizeof(*largest), by_falling_total);
    uint32_t *places = sea_zalloc(count * sizeof(*places)); /* counted from 1; the root has none */
    for (size_t i = 0; i < SEA_MIN(count, MAX_NODES); i++)
        places[largest[i]->index] = largest[i]->depth && largest[i]->depth <= MAX_TREE_DEPTH;

    uint32_t added = 0;
    for (size_t i = 1; i < count; i++) {
        const struct sea_node *node = profile->nodes[i];
        places[i] = places[i] && (node->depth == 1 || places[node->parent->index]);
        if (!places[i])
            continue;
        open_node(out, node);
        sea_json_add(out, "parent", (int64_t)places[node->parent->index] - 1);
        sea_json_add(out, "isOffThread", node->is_off_thread);
        sea_json_close(out, '}');
        places[i] = ++added;
    }
    free(places);
    free(largest);
    return added;
}

static size_t add_table(char **out, const struct sea_profile *profile)
{
    size_t count = SEA_MIN(arrlenu(profile->nodes[0]->children), MAX_ROWS);
    for (size_t i = 0; i < count; i++)
        add_row(out, profile, profile->nodes[0]->children[i]);
    return count;
}

void sea_json_add_warnings(char **out, struct sea_reader *reader, const struct sea_selection *selection,
                           uint64_t unfinished)
{
    struct sea_result result = { .request.selection = *selection };
    sea_result_check_session(&result, reader, "");
    sea_result_check_unfinished(&result, unfinished, "");
    sea_json_open(out, "warnings", '[');
    SEA_EACH(warning, result.warnings)
        sea_json_add(out, NULL, *warning);
    sea_json_close(out, ']');
    sea_free_texts(result.warnings);
}

void sea_json_add_profile_rows(char **out, const struct sea_profile *profile, enum sea_shape shape)
{
    sea_json_open(out, "rows", '[');
    size_t added = shape == SEA_TREE ? add_tree(out, profile) : add_table(out, profile);
    sea_json_close(out, ']');
    sea_json_add(out, "leftOut", arrlenu(profile->nodes) - 1 - added);
    sea_json_add(out, "slices", profile->slices);
}

int sea_json_add_profile(char **out, const char *key, struct sea_reader *reader, const struct sea_selection *selection,
                         enum sea_shape shape, struct sea_error *error)
{
    struct sea_profile_request request = { *selection, shape, SEA_BY_NAME, .splits_states = shape == SEA_FLAT };
    struct sea_profile *profile;
    if (sea_profile_build(reader, &request, &profile, error) < 0)
        return -1;
    sea_json_open(out, key, '{');
    sea_json_add_profile_rows(out, profile, shape);
    sea_json_add_warnings(out, reader, selection, profile->unfinished);
    sea_json_close(out, '}');
    sea_profile_free(profile);
    return 0;
}
