/* parallel.h: how the time of each rank and each parallel region splits into work, waiting and the runtime's own, and
 * whom the waiting was for. A rank counts from the end of MPI_Init to the start of MPI_Finalize. */
#pragma once

#include "analysis/selection.h"
#include "base/map.h"

enum sea_activity { SEA_WORK, SEA_WAITING, SEA_IN_RUNTIME, SEA_ACTIVITY_COUNT };

struct sea_rank_times {
    uint32_t upid, threads;
    uint32_t main_track;  /* that called MPI_Init, or 0 */
    bool has_main_thread; /* without MPI: its first thread has slices */
    struct sea_window span;
    int64_t times[SEA_ACTIVITY_COUNT]; /* over its threads */
    int64_t in_mpi;                    /* on the main one */
};

struct sea_region_times {
    uint32_t upid, threads, busiest_track;
    const char *place;
    uint64_t count;
    int64_t times[SEA_ACTIVITY_COUNT], most_work;
};

struct sea_waiting {
    uint32_t track, other_track /* or 0 */;
    const char *name /* NULL outside all slices */, *reason /* or NULL */;
    uint64_t count;
    int64_t time;
};

/* Empty when zeroed. The maps hold the three types above, and their texts. */
struct sea_parallel {
    struct sea_map ranks, regions, waits, texts;
    struct sea_map omp_threads; /* by track, its int64_t number in its first OpenMP team */
};

/* Of the selection it uses the window, the owners and the tracks. Release the result even after a failure. */
int sea_find_parallel(struct sea_reader *reader, const struct sea_selection *selection, struct sea_parallel *out,
                      struct sea_error *error);
void sea_parallel_release(struct sea_parallel *parallel);

/* The ranks' time outside MPI, which the POP model's factors are made of. */
struct sea_useful_time {
    int64_t ranks;
    double mean, most, elapsed;
};
struct sea_useful_time sea_useful_time_of(const struct sea_parallel *parallel);

/* Whether the session has slices of waiting or of a runtime. */
bool sea_has_waits(struct sea_reader *reader);
