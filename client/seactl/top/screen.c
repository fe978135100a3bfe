/* Showing one interval, as tables that fit the terminal, as rows of CSV or as a line of JSON. */
#include "client/seactl/top/top.h"

#include "base/memory.h"
#include "base/units.h"
#include "client/seactl/output/json.h"

#include <inttypes.h>
#include <stdio.h>

enum { SHOWN_PROCESSES = 5, OTHER_LINES = 6 /* the headline, two titles, two blank ones and the cursor's */ };

enum { CSV_COLUMNS = 11 };

static enum sea_top_order order; /* qsort() passes nothing on */

static uint64_t key_of(const struct sea_top_task *task)
{
    const uint64_t keys[] = { task->self_ns, task->total_ns, task->calls, task->mean_ns, task->p99_ns };
    return keys[order];
}

static int by_key(const void *first, const void *second)
{
    const struct sea_top_task *a = first, *b = second;
    return key_of(a) != key_of(b) ? (key_of(a) < key_of(b)) - (key_of(a) > key_of(b)) : strcmp(a->name, b->name);
}

static int by_time(const void *first, const void *second)
{
    const struct sea_top_function *a = first, *b = second;
    bool by_total = order == SEA_BY_TOTAL || a->self_ns == b->self_ns;
    int64_t lead = by_total ? b->total_ns - a->total_ns : b->self_ns - a->self_ns;
    return lead ? (lead > 0) - (lead < 0) : strcmp(a->name, b->name);
}

/* Returns how many tasks to show. */
static size_t sort(struct sea_top_frame *frame, const struct sea_top_view *view)
{
    order = view->order;
    if (frame->tasks)
        qsort(frame->tasks, arrlenu(frame->tasks), sizeof(*frame->tasks), by_key);
    if (frame->functions)
        qsort(frame->functions, arrlenu(frame->functions), sizeof(*frame->functions), by_time);
    return SEA_MIN(arrlenu(frame->tasks), view->limit);
}

static struct sea_short_text rate_text(uint64_t count, int64_t ns)
{
    static const char *const units[] = { "", " k", " M", " G" };
    double rate = (double)count * SEA_NS_PER_SECOND / (double)ns;
    size_t unit = 0;
    for (; rate >= 999.5 && unit + 1 < SEA_COUNT(units); unit++)
        rate /= 1000;
    struct sea_short_text result;
    snprintf(result.text, sizeof(result.text), "%.*f%s", count && rate < 99.95, rate, units[unit]);
    return result;
}

static void print_table(struct sea_result_table *table)
{
    if (table->rows)
        sea_result_table_print(table, SEA_STYLE_TABLE, 0);
    sea_result_table_release(table);
}

static void print_processes(const struct sea_top_frame *frame, size_t count)
{
    struct sea_result_table table = { 0 };
    for (size_t i = 0; i < count; i++) {
        const struct sea_top_process *process = &frame->processes[i];
        sea_result_table_begin_row(&table);
        SEA_PUT(&table, sea_int(process->pid), NULL, "PID", SEA_NUMBER);
        SEA_PUT(&table, sea_text(process->name), NULL, "PROCESS", SEA_WORDS);
        SEA_PUT(&table, sea_text(rate_text(process->events, frame->ns).text), NULL, "EVENTS/S", SEA_NUMBER);
        SEA_PUT(&table, sea_text(rate_text(process->lost, frame->ns).text), NULL, "LOST/S", SEA_NUMBER);
    }
    print_table(&table);
}

static void print_tasks(const struct sea_top_frame *frame, size_t count)
{
    struct sea_result_table table = { 0 };
    for (size_t i = 0; i < count; i++) {
        const struct sea_top_task *task = &frame->tasks[i];
        sea_result_table_begin_row(&table);
        SEA_PUT(&table, sea_int(task->pid), NULL, "PID", SEA_NUMBER);
        SEA_PUT(&table, sea_text(task->process), NULL, "PROCESS", SEA_WORDS, 3);
        SEA_PUT(&table, sea_cell_real((double)task->self_ns / (double)frame->ns), NULL, "SELF", SEA_FRACTION);
        SEA_PUT(&table, sea_cell_real((double)task->total_ns / (double)frame->ns), NULL, "TOTAL", SEA_FRACTION, 2);
        SEA_PUT(&table, sea_text(rate_text(task->calls, frame->ns).text), NULL, "CALLS/S", SEA_NUMBER);
        SEA_PUT(&table, sea_cell_count(task->mean_ns), NULL, "MEAN", SEA_NS, 1);
        SEA_PUT(&table, sea_cell_count(task->p99_ns), NULL, "P99", SEA_NS, 1);
        SEA_PUT(&table, sea_text(*task->name ? task->name : task->domain), NULL, "TASK", SEA_WORDS);
    }
    print_table(&table);
}

static void print_functions(const struct sea_top_frame *frame, size_t count)
{
    struct sea_result_table table = { 0 };
    for (size_t i = 0; i < count; i++) {
        const struct sea_top_function *function = &frame->functions[i];
        sea_result_table_begin_row(&table);
        SEA_PUT(&table, sea_int(function->pid), NULL, "PID", SEA_NUMBER);
        SEA_PUT(&table, sea_text(function->process), NULL, "PROCESS", SEA_WORDS, 3);
        SEA_PUT(&table, sea_cell_real((double)function->self_ns / (double)frame->ns), NULL, "SELF", SEA_FRACTION);
        SEA_PUT(&table, sea_cell_real((double)function->total_ns / (double)frame->ns), NULL, "TOTAL", SEA_FRACTION, 2);
        SEA_PUT(&table, sea_text(function->module), NULL, "MODULE", SEA_WORDS, 1);
        SEA_PUT(&table, sea_text(function->name), NULL, "FUNCTION", SEA_WORDS);
    }
    print_table(&table);
}

static void print_tables(struct sea_top_frame *frame, const struct sea_top_view *view)
{
    static const char *const orders[] = { SEA_TOP_ORDERS };
    size_t count = sort(frame, view);
    printf("%u %s, %s events/s, %s lost/s (%" PRIu64 " in all), by %s\n\n", frame->connected,
           frame->connected == 1 ? "process" : "processes", rate_text(frame->events, frame->ns).text,
           rate_text(frame->lost, frame->ns).text, frame->lost_in_all, orders[view->order]);
    if (!frame->processes && !frame->functions) {
        puts(frame->connected ? "No events."
                              : "No matching process has the collector; launch one with 'seactl run --'. --sample "
                                "shows the functions of any process.");
        return;
    }
    size_t processes = SEA_MIN(arrlenu(frame->processes), SHOWN_PROCESSES);
    size_t functions = SEA_MIN(arrlenu(frame->functions), view->limit);
    if (view->rows) { /* tasks and functions get half of the screen each, or more if the others need less */
        size_t room = (size_t)view->rows - SEA_MIN((size_t)view->rows, processes + OTHER_LINES + (functions ? 2 : 0));
        count = SEA_MIN(count, room - SEA_MIN(functions, room / 2));
        functions = SEA_MIN(functions, room - count);
    }
    print_processes(frame, processes);
    if (processes)
        putchar('\n');
    print_tasks(frame, count);
    if (count && functions)
        putchar('\n');
    print_functions(frame, functions);
}

static void print_csv_row(const struct sea_value cells[CSV_COLUMNS])
{
    for (size_t column = 0; column < CSV_COLUMNS; column++) {
        sea_print_csv_value(cells[column]);
        putchar(column + 1 < CSV_COLUMNS ? ',' : '\n');
    }
}

static void print_csv(struct sea_top_frame *frame, const struct sea_top_view *view)
{
    if (frame->number == 1)
        puts("interval,interval_ns,name,domain,pid,process,calls,self_ns,total_ns,mean_ns,p99_ns");
    for (size_t i = 0, count = sort(frame, view); i < count; i++) {
        const struct sea_top_task *task = &frame->tasks[i];
        const struct sea_value cells[CSV_COLUMNS] = {
            sea_cell_count(frame->number),
            sea_int(frame->ns),
            sea_text(task->name),
            sea_text(task->domain),
            sea_int(task->pid),
            sea_text(task->process),
            sea_cell_count(task->calls),
            sea_cell_count(task->self_ns),
            sea_cell_count(task->total_ns),
            sea_cell_count(task->mean_ns),
            sea_cell_count(task->p99_ns),
        };
        print_csv_row(cells);
    }
    for (size_t i = 0; i < SEA_MIN(arrlenu(frame->functions), view->limit); i++) {
        const struct sea_top_function *function = &frame->functions[i];
        print_csv_row((const struct sea_value[CSV_COLUMNS]){
            sea_cell_count(frame->number), sea_int(frame->ns), sea_text(function->name), sea_text(function->module),
            sea_int(function->pid), sea_text(function->process), sea_text(NULL), sea_int(function->self_ns),
            sea_int(function->total_ns) });
    }
}

static void print_json(struct sea_top_frame *frame, const struct sea_top_view *view)
{
    char *json = NULL;
    sea_json_open(&json, NULL, '{');
    sea_json_add(&json, "interval_ns", frame->ns);
    sea_json_add(&json, "connected", frame->connected);
    sea_json_add(&json, "events", frame->events);
    sea_json_add(&json, "lost", frame->lost);
    sea_json_open(&json, "processes", '[');
    SEA_EACH(process, frame->processes) {
        sea_json_open(&json, NULL, '{');
        sea_json_add(&json, "pid", process->pid);
        sea_json_add(&json, "name", process->name);
        sea_json_add(&json, "events", process->events);
        sea_json_add(&json, "lost", process->lost);
        sea_json_close(&json, '}');
    }
    sea_json_close(&json, ']');
    sea_json_open(&json, "tasks", '[');
    for (size_t i = 0, count = sort(frame, view); i < count; i++) {
        const struct sea_top_task *task = &frame->tasks[i];
        sea_json_open(&json, NULL, '{');
        sea_json_add(&json, "name", task->name);
        sea_json_add(&json, "domain", task->domain);
        sea_json_add(&json, "pid", task->pid);
        sea_json_add(&json, "process", task->process);
        sea_json_add(&json, "calls", task->calls);
        sea_json_add(&json, "self_ns", task->self_ns);
        sea_json_add(&json, "total_ns", task->total_ns);
        sea_json_add(&json, "mean_ns", task->mean_ns);
        sea_json_add(&json, "p99_ns", task->p99_ns);
        sea_json_close(&json, '}');
    }
    sea_json_close(&json, ']');
    sea_json_open(&json, "functions", '[');
    for (size_t i = 0; i < SEA_MIN(arrlenu(frame->functions), view->limit); i++) {
        const struct sea_top_function *function = &frame->functions[i];
        sea_json_open(&json, NULL, '{');
        sea_json_add(&json, "name", function->name);
        sea_json_add(&json, "module", function->module);
        sea_json_add(&json, "pid", function->pid);
        sea_json_add(&json, "process", function->process);
        sea_json_add(&json, "self_ns", function->self_ns);
        sea_json_add(&json, "total_ns", function->total_ns);
        sea_json_close(&json, '}');
    }
    sea_json_close(&json, ']');
    sea_json_close(&json, '}');
    sea_json_print_line(json);
}

void sea_top_print(struct sea_top_frame *frame, const struct sea_top_view *view)
{
    (view->style == SEA_STYLE_JSON ? print_json : view->style == SEA_STYLE_CSV ? print_csv : print_tables)(frame, view);
}
