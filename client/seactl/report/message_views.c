/* The three tables of --messages. */
#include "client/seactl/report/views.h"

#include "analysis/waits/messages.h"
#include "base/memory.h"

#include <inttypes.h>
#include <math.h>

enum table { ALL_TABLES, MATRIX, PROCESSES };
const char *const sea_message_tables[] = { "all", "matrix", "processes", NULL };

/* A value of one of the traffic's maps, with what it is sorted by. */
struct row {
    const void *item;
    int64_t order[4];
};

static int in_order(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    for (size_t i = 0; i < SEA_COUNT(a->order); i++)
        if (a->order[i] != b->order[i])
            return a->order[i] < b->order[i] ? -1 : 1;
    return strcmp(sea_map_key(a->item), sea_map_key(b->item)); /* only names can tie */
}

static void put_typical(struct sea_result_table *table, const struct sea_distribution *times, const char *what,
                        const char *title, const char *tail_title)
{
    char *mean = sea_asprintf("%s_mean_ns", what), *p99 = sea_asprintf("%s_p99_ns", what),
         *max = sea_asprintf("%s_max_ns", what);
    SEA_PUT(table, sea_cell_if(times->count, sea_int(llround(sea_distribution_mean(times)))), mean, title, SEA_NS);
    SEA_PUT(table, sea_cell_if(times->count, sea_int(sea_distribution_quantile(times, 0.99))), p99, tail_title, SEA_NS,
            2);
    SEA_PUT(table, sea_cell_if(times->count, sea_int(times->max)), max, tail_title ? "MAX" : NULL, SEA_NS, 1);
    free(mean);
    free(p99);
    free(max);
}

struct traffic_view {
    struct sea_report *report;
    struct sea_result_table *table;
};

static int64_t rank_of(const struct traffic_view *view, uint32_t upid)
{
    return sea_process_rank(view->report->reader, upid);
}

void sea_put_party(struct sea_result_table *table, struct sea_reader *reader, uint32_t upid, const char *prefix,
                   const char *title)
{
    int64_t rank = sea_process_rank(reader, upid);
    char *name = sea_process_name(reader, upid);
    char *pid = sea_select_text(reader, "SELECT pid FROM process WHERE upid = ?", upid);
    const char *const keys[] = { "process", "pid", "rank" };
    const struct sea_value values[] = { sea_text(name), sea_int_or_null(pid ? strtol(pid, NULL, 10) : 0),
                                        sea_cell_if(rank >= 0, sea_int(rank)) };
    for (size_t i = 0; i < SEA_COUNT(keys); i++) {
        char *key = sea_asprintf("%s%s", prefix, keys[i]);
        SEA_PUT(table, values[i], key);
        free(key);
    }
    SEA_GIVE(table,
             rank >= 0 ? sea_asprintf("rank %" PRId64, rank) : sea_asprintf("%s %s", pid ? pid : "", name ? name : ""),
             NULL, title);
    free(name);
    free(pid);
}

static void put_party(const struct traffic_view *view, uint32_t upid, const char *prefix, const char *title)
{
    sea_put_party(view->table, view->report->reader, upid, prefix, title);
}

static struct row kind_row(const struct traffic_view *view, const void *item)
{
    (void)view;
    return (struct row){ item, { -(int64_t)((const struct sea_message_kind *)item)->processed } };
}

static void put_kind(const struct traffic_view *view, const void *item)
{
    const struct sea_message_kind *kind = item ? item : &(struct sea_message_kind){ 0 };
    struct sea_result_table *table = view->table;
    SEA_PUT(table, sea_text(item ? sea_map_key(item) : NULL), "name", "MESSAGE");
    SEA_PUT(table, sea_cell_count(kind->sent), "sent", "SENT", SEA_NUMBER);
    SEA_PUT(table, sea_cell_count(kind->processed), "processed", "PROCESSED", SEA_NUMBER);
    SEA_PUT(table, sea_cell_count(kind->bytes), "bytes", "SIZE", SEA_BYTES, 1);
    put_typical(table, &kind->latency, "latency", "LATENCY", "P99");
    put_typical(table, &kind->queued, "queued", "QUEUED", NULL);
    put_typical(table, &kind->processing, "processing", "PROCESSING", NULL);
}

static struct row pair_row(const struct traffic_view *view, const void *item)
{
    const struct sea_message_pair *pair = item;
    return (struct row){
        item, { rank_of(view, pair->from_upid), pair->from_upid, rank_of(view, pair->to_upid), pair->to_upid }
    };
}

static void put_pair(const struct traffic_view *view, const void *item)
{
    const struct sea_message_pair *pair = item ? item : &(struct sea_message_pair){ 0 };
    put_party(view, pair->from_upid, "from_", "FROM");
    put_party(view, pair->to_upid, "to_", "TO");
    SEA_PUT(view->table, sea_cell_count(pair->count), "count", "MESSAGES", SEA_NUMBER);
    SEA_PUT(view->table, sea_cell_count(pair->bytes), "bytes", "SIZE", SEA_BYTES);
    put_typical(view->table, &pair->latency, "latency", "LATENCY", "P99");
}

static struct row load_row(const struct traffic_view *view, const void *item)
{
    const struct sea_message_load *load = item;
    return (struct row){ item, { rank_of(view, load->upid), load->upid } };
}

static void put_load(const struct traffic_view *view, const void *item)
{
    const struct sea_message_load *load = item ? item : &(struct sea_message_load){ 0 };
    struct sea_result_table *table = view->table;
    int64_t overhead = load->span;
    sea_accumulate(&overhead, -SEA_MAX(load->busy, 0));
    sea_accumulate(&overhead, -SEA_MAX(load->idle, 0));
    put_party(view, load->upid, "", "PROCESS");
    SEA_PUT(table, sea_cell_count(load->sent), "sent", "SENT", SEA_NUMBER, 2);
    SEA_PUT(table, sea_cell_count(load->processed), "processed", "PROCESSED", SEA_NUMBER, 2);
    SEA_PUT(table, sea_int(load->busy), "busy_ns", "BUSY", SEA_NS);
    SEA_PUT(table, sea_int(load->idle), "idle_ns", "IDLE", SEA_NS);
    SEA_PUT(table, sea_int(overhead), "overhead_ns", "OVERHEAD", SEA_NS);
    SEA_PUT(table, sea_int(load->packing), "packing_ns", "PACKING", SEA_NS, 1);
    SEA_PUT(table, sea_cell_if(load->span, sea_cell_real((double)load->busy / (double)SEA_MAX(load->span, 1))),
            "busy_share", "SHARE", SEA_FRACTION, 1);
}

static void warn_of_unsent(struct sea_result *result, const struct sea_traffic *traffic)
{
    uint64_t unsent = 0;
    for (const struct sea_message_kind *kind = sea_map_first(&traffic->kinds); kind; kind = sea_map_next(kind))
        unsent += kind->unsent;
    if (unsent)
        sea_result_warn(result, "%" PRIu64 " of the processed messages have no send in the session, and so no latency",
                        unsent);
    if (traffic->sends.count > sea_map_count(&traffic->sends.by_id))
        sea_result_warn(result, "%zu sends used an id again, so latencies are off; sea_message_id() makes new ones",
                        traffic->sends.count - sea_map_count(&traffic->sends.by_id));
}

int sea_view_messages(struct sea_report *report, struct sea_error *error)
{
    struct sea_result *result = report->result;
    struct sea_traffic traffic = { 0 };
    const struct {
        const struct sea_map *items;
        struct row (*row)(const struct traffic_view *, const void *);
        void (*put)(const struct traffic_view *, const void *);
        const char *caption;
    } views[] = { { &traffic.kinds, kind_row, put_kind },
                  { &traffic.pairs, pair_row, put_pair, "Who talks to whom" },
                  { &traffic.loads, load_row, put_load, "Processes" } };
    int rc = sea_find_traffic(report->reader, &result->request.selection, &traffic, error);
    struct traffic_view view = { report, result->tables };
    for (int i = ALL_TABLES; rc == 0 && i <= PROCESSES; i++) {
        if (report->order != ALL_TABLES && report->order != i)
            continue;
        if (view.table != result->tables)
            *view.table = (struct sea_result_table){ sea_message_tables[i], views[i].caption };
        struct row *rows = NULL;
        for (const void *item = sea_map_first(views[i].items); item; item = sea_map_next(item))
            arrput(rows, views[i].row(&view, item));
        if (rows)
            qsort(rows, arrlenu(rows), sizeof(*rows), in_order);
        for (size_t row = 0; sea_result_wants_row(result, view.table, arrlenu(rows)); row++)
            views[i].put(&view, rows ? rows[row].item : NULL);
        arrfree(rows);
        view.table++;
    }
    if (result->tables->is_blank &&
        sea_select_int(sea_reader_db(report->reader), "SELECT 1 FROM label WHERE domain = 'mpi'"))
        result->if_empty = "no point-to-point messages match, and MPI's collectives are not counted as messages; "
                           "--parallel=waits shows who waited for whom in those";
    warn_of_unsent(result, &traffic);
    sea_traffic_release(&traffic);
    return rc;
}
