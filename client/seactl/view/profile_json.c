/* The analysis library's profiles, as the viewer's page and the HTML report take them. */
#include "client/seactl/view/view.h"

#include "base/os.h"
#include "client/seactl/report/result.h"
#include "storage/read/stacks.h"

#include <math.h>

enum { MAX_ROWS = 2000, MAX_NODES = 20000, MAX_TREE_DEPTH = 256, BINS = 40, MAX_LINES = 30 };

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

/* What a profile's JSON is made from. */
struct source {
    struct sea_reader *reader;
    const struct sea_profile *profile;
    struct sea_map lines; /* by a function's name, an stb_ds array of its nodes in a profile by line */
};

/* Blocked time without stacks is by thread and slice, as in `seactl report`. */
static void open_node(char **out, const struct source *source, const struct sea_node *node)
{
    const struct sea_key *key = node->key;
    sea_json_open(out, NULL, '{');
    if (key->name) {
        const char *module =
            source->profile->is_of_samples ? sea_reader_symbol(source->reader, node->label)->module : NULL;
        sea_json_add(out, "name", key->name);
        sea_json_add(out, "module", module ? sea_file_name(module) : NULL);
    } else {
        char *name = sea_asprintf("%s %d%s%s", key->thread ? key->thread : "thread", key->tid, key->slice ? " in " : "",
                                  key->slice ? key->slice : "");
        sea_json_add(out, "name", name);
        free(name);
    }
    sea_json_add(out, "count", node->count);
    sea_json_add(out, "total", node->total);
    sea_json_add(out, "self", node->self);
}

static void add_function(char **out, const struct source *source, const struct sea_node *node)
{
    open_node(out, source, node);
    sea_json_add(out, "share", sea_profile_share(source->profile, node, node->total));
    sea_json_add(out, "selfShare", sea_profile_share(source->profile, node, node->self));
    const char *name = node->key->name;
    struct sea_node ***lines = name ? sea_map_find(&source->lines, name, strlen(name) + 1) : NULL;
    size_t count = lines ? arrlenu(*lines) : 0;
    sea_json_open(out, "lines", '[');
    for (size_t i = 0; i < SEA_MIN(count, MAX_LINES); i++) {
        const struct sea_node *line = (*lines)[i];
        sea_json_open(out, NULL, '{');
        sea_json_add(out, "file", line->key->file);
        sea_json_add(out, "line", line->key->line);
        sea_json_add(out, "self", line->self);
        sea_json_add(out, "total", line->total);
        sea_json_close(out, '}');
    }
    sea_json_close(out, ']');
    sea_json_add(out, "linesLeftOut", count - SEA_MIN(count, MAX_LINES));
    sea_json_close(out, '}');
}

static void add_statistic(char **out, const struct source *source, const struct sea_node *node)
{
    const struct sea_profile *profile = source->profile;
    const struct sea_distribution *durations = &node->durations;
    open_node(out, source, node);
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
static size_t add_tree(char **out, const struct source *source)
{
    const struct sea_profile *profile = source->profile;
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
        open_node(out, source, node);
        sea_json_add(out, "parent", (int64_t)places[node->parent->index] - 1);
        sea_json_add(out, "isOffThread", node->is_off_thread);
        sea_json_close(out, '}');
        places[i] = ++added;
    }
    free(places);
    free(largest);
    return added;
}

static size_t add_table(char **out, const struct source *source)
{
    struct sea_node **rows = source->profile->nodes[0]->children;
    size_t count = SEA_MIN(arrlenu(rows), MAX_ROWS);
    for (size_t i = 0; i < count; i++)
        (source->profile->is_of_samples ? add_function : add_statistic)(out, source, rows[i]);
    return count;
}

static void add_rows(char **out, const struct source *source, enum sea_shape shape)
{
    sea_json_open(out, "rows", '[');
    size_t added = shape == SEA_TREE ? add_tree(out, source) : add_table(out, source);
    sea_json_close(out, ']');
    sea_json_add(out, "leftOut", arrlenu(source->profile->nodes) - 1 - added + source->profile->other_names);
    sea_json_add(out, "slices", source->profile->slices);
}

void sea_json_add_profile_rows(char **out, struct sea_reader *reader, const struct sea_profile *profile,
                               enum sea_shape shape)
{
    add_rows(out, &(struct source){ reader, profile }, shape);
}

/* Frees them. */
static void add_warnings(char **out, struct sea_reader *reader, struct sea_result *result, uint64_t unfinished)
{
    sea_result_check_session(result, reader, "");
    sea_result_check_unfinished(result, unfinished, "");
    sea_json_give_texts(out, "warnings", result->warnings);
}

void sea_json_add_warnings(char **out, struct sea_reader *reader, const struct sea_profile_request *request,
                           uint64_t unfinished)
{
    add_warnings(out, reader, &(struct sea_result){ *request }, unfinished);
}

int sea_json_add_profile(char **out, const char *key, struct sea_reader *reader, struct sea_profile_request request,
                         struct sea_error *error)
{
    struct sea_result result = { { request.selection, request.shape, SEA_BY_NAME,
                                   .splits_states = request.shape == SEA_FLAT, .measure = request.measure,
                                   .most_names = SEA_VIEW_MOST_NAMES } };
    if (request.measure)
        sea_result_choose_measure(&result, reader);
    struct sea_profile_request by_line = result.request;
    by_line.by |= SEA_BY_LINE;
    struct sea_profile *profile = NULL, *lines = NULL;
    int rc = sea_profile_build(reader, &result.request, &profile, error);
    if (rc == 0 && request.measure && request.shape == SEA_FLAT && by_line.by & SEA_BY_NAME)
        rc = sea_profile_build(reader, &by_line, &lines, error);
    if (rc < 0) {
        sea_profile_free(profile);
        sea_free_texts(result.warnings);
        return -1;
    }
    struct source source = { reader, profile };
    struct sea_node **all_lines = lines ? lines->nodes[0]->children : NULL;
    SEA_EACH(line, all_lines) {
        const char *name = (*line)->key->name;
        struct sea_node ***own = sea_map_find_or_add(&source.lines, name, strlen(name) + 1, sizeof(*own));
        arrput(*own, *line);
    }
    sea_json_open(out, key, '{');
    add_rows(out, &source, request.shape);
    add_warnings(out, reader, &result, profile->unfinished);
    sea_json_close(out, '}');
    for (struct sea_node ***own = sea_map_first(&source.lines); own; own = sea_map_next(own))
        arrfree(*own);
    sea_map_clear(&source.lines);
    sea_profile_free(lines);
    sea_profile_free(profile);
    return 0;
}
