/* The table of --rollup: regions with their workers and implementations. */
#include "client/seactl/report/views.h"

#include "analysis/profile/rollup.h"
#include "base/memory.h"

int sea_view_rollup(struct sea_report *report, struct sea_error *error)
{
    struct sea_result *result = report->result;
    struct sea_result_table *table = result->tables;
    struct sea_rollup rollup = { 0 };
    int rc = sea_roll_up(report->reader, &result->request.selection, &rollup, error);
    for (size_t i = 0; rc == 0 && sea_result_wants_row(result, table, arrlenu(rollup.rows)); i++) {
        const struct sea_rollup_row *row = rollup.rows ? rollup.rows[i] : &(struct sea_rollup_row){ 0 };
        SEA_PUT(table, sea_text(row->name), "name", "NAME");
        SEA_PUT(table, sea_cell_count(row->count), "count", "COUNT", SEA_NUMBER);
        SEA_PUT(table, sea_cell_count(row->skipped), "skipped", "SKIPPED", SEA_NUMBER, 2);
        SEA_PUT(table, sea_cell_count(row->total), "total_ns", "TOTAL", SEA_NS);
        SEA_PUT(table, sea_int_or_null(row->cpu), "cpu_ns", "CPU", SEA_NS, 1);
        SEA_PUT(table, sea_cell_count(row->workers), "workers_ns", "WORKERS", SEA_NS);
        for (size_t tag = 0; tag < arrlenu(rollup.implementations); tag++) {
            char *key = sea_asprintf("implementation:%s", rollup.implementations[tag]);
            SEA_PUT(table, sea_cell_count(row->by_implementation[tag]), key, rollup.implementations[tag], SEA_NS);
            free(key);
        }
    }
    sea_rollup_release(&rollup);
    return rc;
}
