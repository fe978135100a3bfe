/* The call graph in Visual Studio's Directed Graph Markup Language, with a group for each domain. */
#include "formats/export/graph/graph.h"

#include <inttypes.h>

static void put_attribute(char **out, const char *name, const char *text)
{
    sea_append_format(out, " %s=\"", name);
    sea_append_xml(out, text);
    arrput(*out, '"');
}

static void put_vertex(char **out, const struct sea_vertex *vertex)
{
    static const char *const categories[] = { "Task", "Counter", "Thread" };
    sea_append_format(out, "<Node Id=\"n%u\" Category=\"%s\"", vertex->number, categories[vertex->type]);
    put_attribute(out, "Label", vertex->name);
    if (vertex->type == SEA_VERTEX_THREAD)
        sea_append_format(out, " Tid=\"%" PRId64 "\"", vertex->tid);
    else if (vertex->type == SEA_VERTEX_TASK)
        sea_append_format(out, " Min=\"%" PRId64 "\" Max=\"%" PRId64 "\" Total=\"%" PRId64 "\"", vertex->min,
                          vertex->max, vertex->total);
    else
        sea_append_format(out, " Min=\"%.17g\" Max=\"%.17g\"", vertex->lowest, vertex->highest);
    if (vertex->type != SEA_VERTEX_THREAD)
        sea_append_format(out, " Avg=\"%.15g\" Count=\"%" PRIu64 "\"", sea_vertex_mean(vertex), vertex->count);
    if (vertex->file) {
        put_attribute(out, "File", vertex->file);
        sea_append_format(out, " Line=\"%u\"", vertex->line);
    }
    sea_append_text(out, "/>\n");
}

static void put_edge(char **out, const struct sea_edge *edge)
{
    sea_append_format(out, "<Link Source=\"n%u\" Target=\"n%u\"", edge->from->number, edge->to->number);
    put_attribute(out, "Label", edge->label);
    /* Links between the same nodes are one link, unless their indexes differ. */
    if (edge->flow)
        sea_append_format(out, " Index=\"%u\" Category=\"Relation\" Stroke=\"Red\"", edge->flow);
    else
        sea_append_format(out, " Category=\"%s\" Total=\"%" PRId64 "\"",
                          edge->from->type == SEA_VERTEX_THREAD ? "Executes" : "Calls", edge->total);
    sea_append_format(out, " Count=\"%" PRIu64 "\"/>\n", edge->count);
}

/* A domain's group has the number of its first vertex. */
static uint32_t group_of(const struct sea_vertex **first, const struct sea_vertex *vertex)
{
    if (!*first || strcmp((*first)->domain, vertex->domain) != 0)
        *first = vertex;
    return (*first)->number;
}

static void put_graph(const struct sea_export *job, char **out, const struct sea_graph *graph)
{
    sea_append_text(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                         "<DirectedGraph xmlns=\"http://schemas.microsoft.com/vs/2009/dgml\">\n<Nodes>\n");
    const struct sea_vertex *first = NULL;
    SEA_EACH(vertex, graph->vertices) {
        if ((*vertex)->domain && group_of(&first, *vertex) == (*vertex)->number) {
            sea_append_format(out, "<Node Id=\"d%u\" Category=\"Domain\" Group=\"Expanded\"", (*vertex)->number);
            put_attribute(out, "Label", (*vertex)->domain);
            sea_append_text(out, "/>\n");
        }
        put_vertex(out, *vertex);
        sea_export_flush(job, out);
    }
    sea_append_text(out, "</Nodes>\n<Links>\n");
    first = NULL;
    SEA_EACH(vertex, graph->vertices)
        if ((*vertex)->domain)
            sea_append_format(out, "<Link Source=\"d%u\" Target=\"n%u\" Category=\"Contains\"/>\n",
                              group_of(&first, *vertex), (*vertex)->number);
    for (const struct sea_edge *edge = sea_map_first(&graph->edges); edge; edge = sea_map_next(edge)) {
        put_edge(out, edge);
        sea_export_flush(job, out);
    }
    sea_append_text(out, "</Links>\n</DirectedGraph>\n");
}

static int write_dgml(const struct sea_export *job, struct sea_error *error)
{
    return sea_export_graph(job, false, put_graph, error);
}

const struct sea_format sea_format_dgml = { .name = "dgml",
                                            .extension = ".dgml",
                                            .help = "a call graph, for Visual Studio",
                                            .write = write_dgml,
                                            .holds = SEA_TYPE_BIT(SEA_SLICE) | SEA_TYPE_BIT(SEA_COUNTER) |
                                                     SEA_CONTENT(FLOWS),
                                            .viewer_mib = 4,
                                            .takes_statistics = true };
