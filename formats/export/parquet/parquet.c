/* The export format: it adds one session to a data set. */
#include "formats/export/job.h"
#include "formats/export/parquet/data_set.h"

static int write_parquet(const struct sea_export *job, struct sea_error *error)
{
    uint64_t rows;
    if (sea_data_set_add(&(struct sea_data_set){ .folder = job->path, .progress = job->progress }, job->reader, &rows,
                         error) < 0)
        return -1;
    if (!rows)
        sea_log("%s has all of this session already, as its folder _state records", job->path);
    return 0;
}

const struct sea_format sea_format_parquet = { .name = "parquet",
                                               .extension = ".parquet",
                                               .help = "adds all tables to a folder, for DuckDB, Spark and the like",
                                               .write = write_parquet,
                                               .holds = SEA_ALL_CONTENTS,
                                               .destination = SEA_TO_SHARED_FOLDER,
                                               .is_whole_only = true,
                                               .takes_statistics = true };
