/* The tables of --parallel. */
#include "client/seactl/report/views.h"

#include "analysis/waits/parallel.h"
#include "base/memory.h"

#include <inttypes.h>

const char *const sea_parallel_tables[] = { "all", "efficiency", "regions", "waits", NULL };

struct row {
    const void *item;
    int64_t order;
    size_t place;
};

static int in_order(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    return a->order != b->order ? (a->order > b->order ? 1 : -1) : (a->place > b->place) - (a->place < b->place);
}

static struct sea_value ratio(double part, double whole)
{
    return sea_cell_if(whole > 0, sea_cell_real(whole > 0 ? part / whole : 0));
}

/* In a table it is one column; `prefix` begins its keys. */
static void put_thread(struct sea_result_table *table, struct sea_reader *reader, uint32_t id, const char *prefix,
                       const char *title)
{
    const struct sea_track_info track = *sea_reader_track(reader, id);
    int64_t rank = sea_process_rank(reader, track.upid);
    char *name = sea_thread_name(reader, track.utid);
    const char *const keys[] = { "rank", "pid", "tid", "thread" };
    const struct sea_value values[] = { sea_cell_if(rank >= 0, sea_int(rank)), sea_int_or_null(track.pid),
                                        sea_int_or_null(track.tid), sea_text(name) };
    for (size_t i = 0; i < SEA_COUNT(keys); i++) {
        char *key = sea_asprintf("%s%s", prefix, keys[i]);
        SEA_PUT(table, values[i], key);
        free(key);
    }
    SEA_GIVE(table,
             !id                                   ? NULL
             : rank >= 0 && track.tid == track.pid ? sea_asprintf("rank %" PRId64, rank)
                                                   : sea_owner_text(rank, track.tid, name, true),
             NULL, title);
    free(name);
}

static void put_times(struct sea_result_table *table, const int64_t *times)
{
    SEA_PUT(table, sea_int(times[SEA_WORK]), "work_ns", "WORK", SEA_NS);
    SEA_PUT(table, sea_int(times[SEA_WAITING]), "waiting_ns", "WAITING", SEA_NS);
    SEA_PUT(table, sea_int(times[SEA_IN_RUNTIME]), "runtime_ns", "RUNTIME", SEA_NS, 1);
}

static bool order_rank(struct sea_reader *reader, const void *item, int64_t *order)
{
    const struct sea_rank_times *rank = item;
    *order = sea_process_rank(reader, rank->upid);
    return rank->threads;
}

static void put_rank(struct sea_result_table *table, struct sea_reader *reader, const void *item)
{
    const struct sea_rank_times *rank = item ? item : &(struct sea_rank_times){ 0 };
    sea_put_party(table, reader, rank->upid, "", "PROCESS");
    SEA_PUT(table, sea_int(rank->threads), "threads", "THREADS", SEA_NUMBER, 3);
    SEA_PUT(table, sea_int(rank->span.to - rank->span.from), "elapsed_ns", "ELAPSED", SEA_NS, 2);
    SEA_PUT(table, sea_cell_if(rank->main_track, sea_int(rank->in_mpi)), "mpi_ns", "IN MPI", SEA_NS);
    put_times(table, rank->times);
}

static bool order_region(struct sea_reader *reader, const void *item, int64_t *order)
{
    (void)reader;
    const struct sea_region_times *region = item;
    *order = -region->most_work;
    return region->threads;
}

static void put_region(struct sea_result_table *table, struct sea_reader *reader, const void *item)
{
    const struct sea_region_times *region = item ? item : &(struct sea_region_times){ 0 };
    SEA_PUT(table, sea_text(region->place), "region", "REGION");
    sea_put_party(table, reader, region->upid, "", "PROCESS");
    SEA_PUT(table, sea_cell_count(region->count), "count", "COUNT", SEA_NUMBER, 3);
    SEA_PUT(table, sea_int(region->threads), "threads", "THREADS", SEA_NUMBER, 2);
    put_times(table, region->times);
    SEA_PUT(table, ratio((double)region->times[SEA_WORK], (double)region->most_work * region->threads), "load_balance",
            "BALANCE", SEA_FRACTION);
    put_thread(table, reader, region->busiest_track, "busiest_", "BUSIEST");
}

static bool order_wait(struct sea_reader *reader, const void *item, int64_t *order)
{
    (void)reader;
    *order = -((const struct sea_waiting *)item)->time;
    return true;
}

static void put_wait(struct sea_result_table *table, struct sea_reader *reader, const void *item)
{
    const struct sea_waiting *waiting = item ? item : &(struct sea_waiting){ 0 };
    put_thread(table, reader, waiting->track, "", "WHO");
    SEA_PUT(table, sea_text(waiting->name), "name", "IN");
    SEA_PUT(table, sea_cell_count(waiting->count), "count", "COUNT", SEA_NUMBER, 1);
    SEA_PUT(table, sea_int(waiting->time), "waiting_ns", "WAITED", SEA_NS);
    put_thread(table, reader, waiting->other_track, "for_", "FOR");
    SEA_PUT(table, sea_text(waiting->reason), "reason", "AS");
}

static void put_efficiency(struct sea_result_table *table, const struct sea_parallel *parallel)
{
    struct sea_useful_time useful = sea_useful_time_of(parallel);
    table->is_blank = !useful.ranks;
    sea_result_table_begin_row(table);
    SEA_PUT(table, sea_int(useful.ranks), "ranks", "RANKS", SEA_NUMBER);
    SEA_PUT(table, ratio(useful.mean, useful.most), "load_balance", "LOAD BALANCE", SEA_FRACTION);
    SEA_PUT(table, ratio(useful.most, useful.elapsed), "communication_efficiency", "COMMUNICATION", SEA_FRACTION);
    SEA_PUT(table, ratio(useful.mean, useful.elapsed), "parallel_efficiency", "PARALLEL", SEA_FRACTION);
}

struct listing {
    const char *caption;
    const struct sea_map *items;
    bool (*order)(struct sea_reader *reader, const void *item, int64_t *order); /* false leaves it out */
    void (*put)(struct sea_result_table *table, struct sea_reader *reader, const void *item);
};

static void put_listing(struct sea_report *report, struct sea_result_table *table, const struct listing *listing)
{
    struct row *rows = NULL, row = { 0 };
    for (row.item = sea_map_first(listing->items); row.item; row.item = sea_map_next(row.item), row.place++)
        if (listing->order(report->reader, row.item, &row.order))
            arrput(rows, row);
    if (rows)
        qsort(rows, arrlenu(rows), sizeof(*rows), in_order);
    for (size_t i = 0; sea_result_wants_row(report->result, table, arrlenu(rows)); i++)
        listing->put(table, report->reader, rows ? rows[i].item : NULL);
    arrfree(rows);
}

int sea_view_parallel(struct sea_report *report, struct sea_error *error)
{
    struct sea_parallel parallel = { 0 };
    const struct listing listings[] = { { NULL, &parallel.ranks, order_rank, put_rank },
                                        { "Efficiency" },
                                        { "Parallel regions", &parallel.regions, order_region, put_region },
                                        { "Who waited for whom", &parallel.waits, order_wait, put_wait } };
    int rc = sea_find_parallel(report->reader, &report->result->request.selection, &parallel, error);
    struct sea_result_table *table = report->result->tables;
    for (int i = 0; rc == 0 && i < (int)SEA_COUNT(listings); i++) {
        if (report->order && report->order != i)
            continue;
        if (table != report->result->tables)
            *table = (struct sea_result_table){ sea_parallel_tables[i], listings[i].caption };
        if (listings[i].items)
            put_listing(report, table++, &listings[i]);
        else
            put_efficiency(table++, &parallel);
    }
    sea_parallel_release(&parallel);
    return rc;
}
