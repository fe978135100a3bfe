/* The views of locks and of memory. */
#include "client/seactl/report/views.h"

#include "analysis/allocations.h"
#include "analysis/instances.h"
#include "analysis/waits/locks.h"
#include "base/memory.h"

#include <inttypes.h>

void sea_put_process(struct sea_result_table *table, struct sea_reader *reader, uint32_t upid)
{
    char *pid = sea_select_text(reader, "SELECT pid FROM process WHERE upid = ?", upid);
    int64_t rank = sea_process_rank(reader, upid);
    SEA_GIVE(table, sea_process_name(reader, upid), "process");
    SEA_GIVE(table, rank >= 0 ? sea_owner_text(rank, 0, NULL, false) : sea_process_name(reader, upid), NULL, "PROCESS",
             SEA_WORDS, rank >= 0 ? 0 : 5);
    SEA_PUT(table, sea_int_or_null(pid ? strtol(pid, NULL, 10) : 0), "pid", "PID", SEA_NUMBER, 6);
    free(pid);
}

static int put_lock(struct sea_report *report, const struct sea_lock *lock, struct sea_error *error)
{
    struct sea_instance release, holder;
    if (sea_find_instance(report->reader, lock->release_id, &release, error) < 0 ||
        sea_find_instance(report->reader, release.event.parent_id, &holder, error) < 0)
        return -1;
    struct sea_result_table *table = report->result->tables;
    SEA_PUT(table, sea_text(sea_reader_label(report->reader, lock->label)->name), "name", "LOCK");
    SEA_GIVE(table, sea_asprintf("0x%" PRIx64, lock->address), "address", "ADDRESS", SEA_WORDS, 7);
    sea_put_process(table, report->reader, lock->upid);
    SEA_PUT(table, sea_cell_count(lock->acquisitions), "acquisitions", "ACQUIRED", SEA_NUMBER, 5);
    SEA_PUT(table, sea_cell_count(lock->waits), "waits", "WAITS", SEA_NUMBER, 1);
    SEA_PUT(table, sea_cell_count(lock->contended), "contended", "CONTENDED", SEA_NUMBER);
    SEA_PUT(table, sea_int(lock->threads), "threads", "THREADS", SEA_NUMBER, 5);
    SEA_PUT(table, sea_int(lock->total), "total_ns", "WAITED", SEA_NS);
    sea_put_durations(table, &lock->durations);
    const char *task = sea_reader_label(report->reader, holder.event.label)->name;
    SEA_GIVE(table, task ? sea_strdup(task) : sea_place_of(report->reader, release.event.label), "holder", "HOLDER",
             SEA_WORDS, 1);
    uint32_t utid = sea_reader_track(report->reader, sea_track_of(lock->release_id))->utid;
    SEA_GIVE(table, utid ? sea_thread_name(report->reader, utid) : NULL, "holder_thread", "HOLDER'S THREAD", SEA_WORDS,
             1);
    SEA_GIVE(table, sea_place_of(report->reader, lock->label), "site", "WAITED AT", SEA_WORDS, 2);
    return 0;
}

int sea_view_locks(struct sea_report *report, struct sea_error *error)
{
    struct sea_result *result = report->result;
    struct sea_lock *locks;
    int rc = sea_find_locks(report->reader, &result->request.selection, &locks, error);
    uint64_t unfinished = 0;
    SEA_EACH(lock, locks)
        unfinished += lock->unfinished;
    sea_result_check_unfinished(result, unfinished, "");
    for (size_t i = 0; rc == 0 && sea_result_wants_row(result, result->tables, arrlenu(locks)); i++)
        rc = put_lock(report, locks ? &locks[i] : &(struct sea_lock){ 0 }, error);
    sea_locks_free(locks);
    return rc;
}

static int show_allocations(struct sea_report *report, bool leaks_only, struct sea_error *error)
{
    struct sea_result *result = report->result;
    struct sea_result_table *table = result->tables;
    struct sea_allocation_site *sites;
    int rc = sea_find_allocations(report->reader, &result->request.selection, leaks_only, &sites, error);
    for (size_t i = 0; rc == 0 && sea_result_wants_row(result, table, arrlenu(sites)); i++) {
        struct sea_allocation_site site = sites ? sites[i] : (struct sea_allocation_site){ 0 };
        SEA_PUT(table, sea_text(sea_reader_label(report->reader, site.task_label)->name), "task", "TASK");
        SEA_PUT(table, sea_text(sea_reader_label(report->reader, site.allocator_label)->name), "allocator", "ALLOCATOR",
                SEA_WORDS, 2);
        sea_put_process(table, report->reader, site.upid);
        SEA_PUT(table, sea_int(site.count), "count", "COUNT", SEA_NUMBER, 3 * leaks_only);
        SEA_PUT(table, sea_int(site.bytes), "bytes", "ALLOCATED", SEA_BYTES, 3 * leaks_only);
        SEA_PUT(table, sea_int(site.largest), "largest_bytes", "LARGEST", SEA_BYTES, 4);
        SEA_PUT(table, sea_int(site.unfreed_count), "unfreed_count", "UNFREED", SEA_NUMBER, 1);
        SEA_PUT(table, sea_int(site.unfreed_bytes), "unfreed_bytes", "NEVER FREED", SEA_BYTES);
        if (leaks_only)
            SEA_GIVE(table, sea_stack_text(report->reader, site.stack), "stack", "STACK");
    }
    arrfree(sites);
    return rc;
}

int sea_view_heap(struct sea_report *report, struct sea_error *error)
{
    return show_allocations(report, false, error);
}

int sea_view_leaks(struct sea_report *report, struct sea_error *error)
{
    return show_allocations(report, true, error);
}
