/* The call graph in Graphviz's language, with a cluster for each domain. */
#include "formats/export/graph/graph.h"

#include "base/units.h"

#include <inttypes.h>

enum { LONGEST_TEXT = 1000 }; /* dot refuses a string of 16 KiB, and a node wider than 65535 points */

/* Graphviz reads escapes and HTML's entities in any label, and in a record's also its layout. */
static void put_text(char **out, const char *text, const char *special)
{
    char *line = NULL;
    sea_append_escaped(&line, text, "");
    size_t bytes = SEA_MIN(arrlenu(line), (size_t)LONGEST_TEXT);
    while (bytes < arrlenu(line) && (line[bytes] & 0xc0) == 0x80) /* not inside a character */
        bytes--;
    for (size_t i = 0; i < bytes; i++) {
        if (strchr(special, line[i]))
            arrput(*out, '\\');
        arrput(*out, line[i]);
        if (line[i] == '&')
            sea_append_text(out, "amp;");
    }
    sea_append_text(out, bytes < arrlenu(line) ? "..." : "");
    arrfree(line);
}

#define IN_A_LABEL "\\\""
#define IN_A_RECORD IN_A_LABEL "{}|<>"

static void put_vertex(char **out, const struct sea_vertex *vertex)
{
    sea_append_format(out, "n%u [label=\"{", vertex->number);
    if (vertex->type == SEA_VERTEX_THREAD)
        sea_append_format(out, "THREAD: 0x%" PRIx64 "|", (uint64_t)vertex->tid);
    else
        sea_append_text(out, vertex->type == SEA_VERTEX_TASK ? "TASK: " : "COUNTER: ");
    put_text(out, vertex->name, IN_A_RECORD);
    if (vertex->type == SEA_VERTEX_TASK)
        sea_append_format(out, "|min=%s|max=%s|avg=%s|total=%s|count=%" PRIu64, sea_duration_text(vertex->min).text,
                          sea_duration_text(vertex->max).text,
                          sea_duration_text(vertex->total / (int64_t)vertex->count).text,
                          sea_duration_text(vertex->total).text, vertex->count);
    else if (vertex->type == SEA_VERTEX_COUNTER)
        sea_append_format(out, "|min=%.15g|max=%.15g|avg=%.15g", vertex->lowest, vertex->highest,
                          sea_vertex_mean(vertex));
    if (vertex->file) {
        arrput(*out, '|');
        put_text(out, vertex->file, IN_A_RECORD);
        sea_append_format(out, ":%u", vertex->line);
    }
    sea_append_text(out, vertex->type == SEA_VERTEX_THREAD ? "}\" color=gray fontcolor=gray];\n" : "}\"];\n");
}

static void put_edge(char **out, const struct sea_edge *edge)
{
    const char *color = edge->flow ? "red" : edge->from->type == SEA_VERTEX_THREAD ? "gray" : "black";
    sea_append_format(out, "n%u -> n%u [label=\"", edge->from->number, edge->to->number);
    put_text(out, edge->label, IN_A_LABEL);
    sea_append_format(out, "\\n%" PRIu64 "x", edge->count);
    if (!edge->flow)
        sea_append_format(out, ", %s", sea_duration_text(edge->total).text);
    sea_append_format(out, "\" color=%s fontcolor=%s];\n", color, color);
}

static void put_graph(const struct sea_export *job, char **out, const struct sea_graph *graph)
{
    sea_append_text(out, "digraph G {\nnode [shape=record];\n");
    const char *domain = NULL;
    unsigned clusters = 0;
    SEA_EACH(vertex, graph->vertices) {
        if ((*vertex)->domain && (!domain || strcmp(domain, (*vertex)->domain) != 0)) {
            sea_append_format(out, "%ssubgraph cluster_%u {\nlabel=\"", domain ? "}\n" : "", clusters++);
            put_text(out, domain = (*vertex)->domain, IN_A_LABEL);
            sea_append_text(out, "\";\n");
        }
        put_vertex(out, *vertex);
        sea_export_flush(job, out);
    }
    sea_append_text(out, domain ? "}\n" : "");
    for (const struct sea_edge *edge = sea_map_first(&graph->edges); edge; edge = sea_map_next(edge)) {
        put_edge(out, edge);
        sea_export_flush(job, out);
    }
    sea_append_text(out, "}\n");
}

static int write_gv(const struct sea_export *job, struct sea_error *error)
{
    return sea_export_graph(job, false, put_graph, error);
}

const struct sea_format sea_format_gv = { .name = "gv",
                                          .extension = ".gv",
                                          .help = "a call graph, for Graphviz",
                                          .write = write_gv,
                                          .holds =
                                              SEA_TYPE_BIT(SEA_SLICE) | SEA_TYPE_BIT(SEA_COUNTER) | SEA_CONTENT(FLOWS),
                                          .viewer_mib = 1,
                                          .takes_statistics = true };
