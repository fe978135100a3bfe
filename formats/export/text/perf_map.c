/* perf's map of generated code: a line "START SIZE NAME" for each method, in hexadecimal. */
#include "formats/export/job.h"

struct map {
    const struct sea_export *job;
    char *out;
    int64_t upid;
    unsigned processes;
};

static void put_method(void *context, sqlite3_stmt *row)
{
    struct map *map = context;
    int64_t upid = sqlite3_column_int64(row, 3);
    if (sqlite3_column_int64(row, 4) > map->job->window.to || sqlite3_column_int64(row, 5) < map->job->window.from ||
        !sea_export_wants_process(map->job, (uint32_t)upid))
        return;
    map->processes += upid != map->upid;
    map->upid = upid;
    sea_append_format(&map->out, "%llx %llx ", sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1));
    sea_append_escaped(&map->out, sea_column_text(row, 2), "");
    arrput(map->out, '\n');
    sea_export_flush(map->job, &map->out);
}

static int write_perf_map(const struct sea_export *job, struct sea_error *error)
{
    struct map map = { job };
    /* perf wants ranges that do not overlap, so inlined methods are left to their callers. */
    int rc = sea_export_each_row(job,
                                 "SELECT address, size, name, upid, ts, coalesce(end_ts, 1 << 62) FROM jit_method"
                                 " WHERE parent_method_id IS NULL ORDER BY upid, id",
                                 put_method, &map, error);
    if (map.processes > 1)
        sea_log("several processes generated code, and a perf map is for one: choose it with --pid");
    sea_export_write(job, &map.out);
    arrfree(map.out);
    return rc;
}

const struct sea_format sea_format_perfmap = { .name = "perfmap",
                                               .extension = ".map",
                                               .help = "JIT-compiled methods, for perf",
                                               .write = write_perf_map,
                                               .holds = SEA_ALL_CONTENTS /* no one expects events in a map */,
                                               .takes_statistics = true };
