/* graph.h: what called what, with statistics for each name, as SEAPI had it: a name such as "frame:12" is "frame". */
#pragma once

#include "base/map.h"
#include "formats/export/job.h"

enum sea_vertex_type { SEA_VERTEX_TASK, SEA_VERTEX_COUNTER, SEA_VERTEX_THREAD };

struct sea_vertex {
    enum sea_vertex_type type;
    uint32_t number;
    char *domain, *name; /* a thread has no domain */
    char *file;          /* or NULL */
    uint32_t line;
    int64_t tid;
    uint64_t count;
    int64_t min, max, total;           /* of a task, in nanoseconds */
    double lowest, highest, value_sum; /* of a counter */
};

struct sea_edge {
    const struct sea_vertex *from, *to;
    char *label;   /* "calls", "executes", or the kind of a flow */
    uint32_t flow; /* the label of a flow's kind, or 0 */
    uint64_t count;
    int64_t total; /* the time in the calls */
};

struct sea_graph {
    struct sea_vertex **vertices; /* an stb_ds array, by domain, type and name; threads first */
    struct sea_map edges;         /* of struct sea_edge */
    struct sea_map by_key;
};

/* Builds the graph and has `put` write it. With `only_tasks`, it has the vertices of tasks and nothing else. */
int sea_export_graph(const struct sea_export *job, bool only_tasks,
                     void (*put)(const struct sea_export *job, char **out, const struct sea_graph *graph),
                     struct sea_error *error);

static inline double sea_vertex_mean(const struct sea_vertex *vertex)
{
    return (vertex->type == SEA_VERTEX_COUNTER ? vertex->value_sum : (double)vertex->total) / (double)vertex->count;
}
