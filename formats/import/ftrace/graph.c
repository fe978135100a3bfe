/*     [SECONDS |] CPU) [COMM-TID |] [FLAGS |] [DURATION us] |  name() {    or    name();    or    }
 *
 * Times have whole microseconds at best, and durations nanoseconds. So a call begins no sooner than the one before it
 * has ended, and ends no sooner than those within it. */
#include "formats/import/ftrace/graph.h"

#include "base/text.h"
#include "formats/import/lines.h"

#include <ctype.h>
#include <math.h>

struct cpu {
    int64_t now;
    struct sea_buffered_stack *thread; /* by the last switch */
};

static struct cpu *cpu_of(struct sea_function_graph *graph, uint16_t number)
{
    return sea_map_find_or_add(&graph->cpus, &number, sizeof(number), sizeof(struct cpu));
}

/* For idle CPUs, and for as long as no line has said which thread runs. */
static struct sea_buffered_stack *cpu_stack(struct sea_ftrace_import *import, uint16_t number)
{
    sea_ftrace_owner(import, 0, 0, NULL);
    struct sea_buffered_stack *stack = sea_buffer_stack(import->buffer, 0, -1 - number);
    stack->kind = "custom";
    if (!stack->name)
        stack->name = sea_asprintf("CPU %u", number);
    return stack;
}

struct sea_buffered_stack *sea_graph_thread(struct sea_ftrace_import *import, const struct sea_ftrace_line *line)
{
    return line->tid ? sea_ftrace_thread(import, line->tid, line->tgid, line->comm) : cpu_stack(import, line->cpu);
}

static bool take_call(struct sea_function_graph *graph, struct sea_ftrace_import *import,
                      const struct sea_ftrace_line *line, struct sea_buffered_stack *thread)
{
    struct sea_import_buffer *buffer = import->buffer;
    char *bar = strchr(line->body, '|');
    if (!bar)
        return false;
    *bar = '\0';
    char *call = sea_skip_spaces(bar + 1), *comment = strstr(call, "/* "), *parenthesis = strchr(call, '(');
    double us = strtod(line->body + strcspn(line->body, "0123456789"), NULL);
    int64_t duration = us < 1e15 ? llround(us * 1000) : 0;
    struct cpu *cpu = cpu_of(graph, line->cpu);
    struct sea_item item = { { SEA_MAX(line->ts, cpu->now) }, .stack = thread ? thread : cpu_stack(import, line->cpu) };
    if (!*call) /* the arrow of an interrupt */
        return true;
    if (*call == '}' || call == comment) {
        char *name = comment ? comment + strlen("/* ") : NULL, *end = name ? strstr(name, " */") : NULL;
        if (end)
            *end = '\0';
        if (call == comment) {
            item.type = SEA_ITEM_INSTANT;
            item.label = sea_writer_label(buffer->writer, name, SEA_FTRACE_DOMAIN, "thread", 0);
            sea_buffer_put(buffer, &item);
            return true;
        }
        item.label = sea_writer_label(buffer->writer, name ? name : "(unnamed)", SEA_FTRACE_DOMAIN, "task", 0);
        if (arrlen(item.stack->opened) && duration)
            item.at.ts = SEA_MAX(arrlast(item.stack->opened).item.at.ts + duration, cpu->now);
    } else if (parenthesis) {
        bool is_leaf = !strchr(parenthesis, '{');
        *parenthesis = '\0';
        item.label = sea_writer_label(buffer->writer, sea_trim(call), SEA_FTRACE_DOMAIN, "task", 0);
        sea_buffer_begin(buffer, &item);
        cpu->now = item.at.ts;
        if (!is_leaf)
            return true;
        item.at.ts += duration;
    } else {
        return false;
    }
    cpu->now = sea_clamp_time(item.at.ts);
    sea_buffer_end(buffer, &item);
    return true;
}

bool sea_graph_take_call(struct sea_function_graph *graph, struct sea_ftrace_import *import,
                         const struct sea_ftrace_line *line)
{
    return take_call(graph, import, line, sea_graph_thread(import, line));
}

/* "COMM-TID", in which the name is cut short. False for any other text. */
static bool parse_task(struct sea_ftrace_import *import, char *text, struct sea_buffered_stack **thread)
{
    char *comm = sea_trim(text), *dash = strrchr(comm, '-');
    if (!dash || !isdigit((unsigned char)dash[1]))
        return false;
    *dash = '\0';
    *thread = sea_ftrace_thread(import, (int32_t)strtol(dash + 1, NULL, 10), 0, comm);
    return true;
}

/* Returns what follows the CPU, or NULL. */
static char *parse_start(char *text, struct sea_ftrace_line *line, bool *has_time)
{
    char *rest = sea_ftrace_parse_time(sea_skip_spaces(text), &line->ts);
    if ((*has_time = rest) && !(text = sea_after(rest, " |")))
        return NULL;
    unsigned long cpu = strtoul(text, &rest, 10);
    line->cpu = (uint16_t)cpu;
    return rest > text && cpu < SEA_MAX_CPUS ? sea_after(rest, ") ") : NULL;
}

bool sea_is_graph_line(const char *text)
{
    char *rest = parse_start((char *)text, &(struct sea_ftrace_line){ 0 }, &(bool){ false });
    return rest && strchr(rest, '|');
}

bool sea_graph_take_line(struct sea_function_graph *graph, struct sea_ftrace_import *import, char *text)
{
    struct sea_ftrace_line line = { 0 };
    bool has_time;
    if (!(line.body = parse_start(text, &line, &has_time)))
        return false;
    struct cpu *cpu = cpu_of(graph, line.cpu);
    char *arrow = strchr(line.body, '|') ? NULL : strstr(line.body, " => ");
    if (arrow) {
        /* What was open on the CPU's own track belongs to a thread that has now left it. */
        while (!cpu->thread && arrlen(cpu_stack(import, line.cpu)->opened))
            sea_buffer_give_up(import->buffer, cpu_stack(import, line.cpu), cpu->now);
        return parse_task(import, arrow + strlen(" => "), &cpu->thread);
    }
    graph->lacks_times |= !has_time;
    for (char *bar; (bar = strchr(line.body, '|')) && bar[1 + strcspn(bar + 1, "|(}")] == '|' &&
                    !sea_after(sea_skip_spaces(bar + 1), "/*");
         line.body = bar + 1) {
        *bar = '\0';
        parse_task(import, line.body, &cpu->thread);
    }
    return take_call(graph, import, &line, cpu->thread);
}
