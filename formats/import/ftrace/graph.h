/* graph.h: the lines of the tracer function_graph, as slices. */
#pragma once

#include "formats/import/ftrace/ftrace.h"

/* Empty when zeroed. */
struct sea_function_graph {
    struct sea_map cpus;
    bool lacks_times;
};

/* A line as the kernel prints it. False if it is none. */
bool sea_graph_take_line(struct sea_function_graph *graph, struct sea_ftrace_import *import, char *text);
/* What follows the columns of time, CPU and task: `[DURATION us] | CALL`. */
bool sea_graph_take_call(struct sea_function_graph *graph, struct sea_ftrace_import *import,
                         const struct sea_ftrace_line *line);
/* The line's thread, or for an idle CPU a track of its own. */
struct sea_buffered_stack *sea_graph_thread(struct sea_ftrace_import *import, const struct sea_ftrace_line *line);
bool sea_is_graph_line(const char *text);
