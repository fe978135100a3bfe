/* Showing one interval, as tables that fit the terminal or as a line of JSON. */
#include "client/seactl/top/top.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "client/seactl/json.h"
#include "client/seactl/table.h"

#include <inttypes.h>
#include <stdio.h>

enum { SHOWN_PROCESSES = 5, PROCESS_WIDTH = 15, WIDTH_BESIDE_NAME = 69, LEAST_NAME_WIDTH = 10 };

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

/* Returns how many tasks to show. */
static size_t sort(struct sea_top_frame *frame, const struct sea_top_view *view)
{
    order = view->order;
    if (frame->tasks)
        qsort(frame->tasks, arrlenu(frame->tasks), sizeof(*frame->tasks), by_key);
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

static void name_cell(struct sea_table *table, const char *name, size_t width)
{
    char *shown = sea_text_printable(name);
    bool is_cut = sea_text_width(shown) > width;
    for (size_t length = SEA_MIN(strlen(shown), 4 * width + 1); is_cut && sea_text_width(shown) > width - 2;) {
        do
            length--;
        while ((shown[length] & 0xc0) == 0x80);
        shown[length] = '\0';
    }
    sea_table_cell(table, "%s%s", shown, is_cut ? ".." : "");
    free(shown);
}

/* Returns the lines that it took. */
static size_t print_processes(const struct sea_top_frame *frame)
{
    size_t count = SEA_MIN(arrlenu(frame->processes), SHOWN_PROCESSES);
    struct sea_table table = { 0 };
    sea_table_columns(&table, ">PID", "PROCESS", ">EVENTS/S", ">LOST/S", NULL);
    for (size_t i = 0; i < count; i++) {
        const struct sea_top_process *process = &frame->processes[i];
        sea_table_cell(&table, "%d", process->pid);
        name_cell(&table, process->name, PROCESS_WIDTH);
        sea_table_cell(&table, "%s", rate_text(process->events, frame->ns).text);
        sea_table_cell(&table, "%s", rate_text(process->lost, frame->ns).text);
    }
    sea_table_finish(&table);
    putchar('\n');
    return count + 2;
}

static void print_tasks(const struct sea_top_frame *frame, size_t count, size_t name_width)
{
    struct sea_table table = { 0 };
    sea_table_columns(&table, ">PID", "PROCESS", ">SELF", ">TOTAL", ">CALLS/S", ">MEAN", ">P99", "TASK", NULL);
    for (size_t i = 0; i < count; i++) {
        const struct sea_top_task *task = &frame->tasks[i];
        sea_table_cell(&table, "%d", task->pid);
        name_cell(&table, task->process, PROCESS_WIDTH);
        sea_table_cell(&table, "%.1f%%", 100 * (double)task->self_ns / (double)frame->ns);
        sea_table_cell(&table, "%.1f%%", 100 * (double)task->total_ns / (double)frame->ns);
        sea_table_cell(&table, "%s", rate_text(task->calls, frame->ns).text);
        sea_table_cell(&table, "%s", sea_duration_text((int64_t)task->mean_ns).text);
        sea_table_cell(&table, "%s", sea_duration_text((int64_t)task->p99_ns).text);
        name_cell(&table, *task->name ? task->name : task->domain, name_width);
    }
    sea_table_finish(&table);
}

void sea_top_print(struct sea_top_frame *frame, const struct sea_top_view *view)
{
    static const char *const orders[] = { SEA_TOP_ORDERS };
    size_t count = sort(frame, view);
    printf("%u %s, %s events/s, %s lost/s (%" PRIu64 " in all), by %s\n\n", frame->connected,
           frame->connected == 1 ? "process" : "processes", rate_text(frame->events, frame->ns).text,
           rate_text(frame->lost, frame->ns).text, frame->lost_in_all, orders[view->order]);
    if (!frame->processes) {
        puts(frame->connected ? "No events." : "No matching process has the collector; launch one with 'seactl run --'.");
        return;
    }
    size_t used_rows = print_processes(frame) + 4;
    if (view->rows)
        count = SEA_MIN(count, (size_t)view->rows - SEA_MIN((size_t)view->rows, used_rows));
    print_tasks(frame, count,
                view->width ? (size_t)SEA_MAX(view->width - WIDTH_BESIDE_NAME, LEAST_NAME_WIDTH) : INT32_MAX);
}

void sea_top_print_json(struct sea_top_frame *frame, const struct sea_top_view *view)
{
    json_t *processes = json_array(), *tasks = json_array();
    SEA_EACH(process, frame->processes)
        json_array_append_new(processes,
                              json_pack("{si so sI sI}", "pid", process->pid, "name", sea_json_text(process->name),
                                        "events", (json_int_t)process->events, "lost", (json_int_t)process->lost));
    for (size_t i = 0, count = sort(frame, view); i < count; i++) {
        const struct sea_top_task *task = &frame->tasks[i];
        json_array_append_new(
            tasks, json_pack("{so so si so sI sI sI sI sI}", "name", sea_json_text(task->name), "domain",
                             sea_json_text(task->domain), "pid", task->pid, "process", sea_json_text(task->process),
                             "calls", (json_int_t)task->calls, "self_ns", (json_int_t)task->self_ns, "total_ns",
                             (json_int_t)task->total_ns, "mean_ns", (json_int_t)task->mean_ns, "p99_ns",
                             (json_int_t)task->p99_ns));
    }
    json_t *line = json_pack("{sI sI sI sI so so}", "interval_ns", (json_int_t)frame->ns, "connected",
                             (json_int_t)frame->connected, "events", (json_int_t)frame->events, "lost",
                             (json_int_t)frame->lost, "processes", processes, "tasks", tasks);
    json_dumpf(line, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(line);
}
