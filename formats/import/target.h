/* target.h: the session that is being made, as its inputs see it. */
#pragma once

#include "base/binary_search.h"
#include "base/map.h"
#include "base/sorter.h"
#include "formats/import/job.h"
#include "storage/write/thread_registry.h"

/* Clocks that two inputs may have in common, the most exact first. */
enum sea_reference { SEA_MONOTONIC, SEA_SEAPI_CLOCK, SEA_QPC, SEA_WALL, SEA_REFERENCE_COUNT };
#define SEA_MONOTONIC_CLOCK_NAME "CLOCK_MONOTONIC"
#define SEA_QPC_CLOCK_NAME "QPC"
#define SEA_SEAPI_CLOCK_NAME "CLOCK_MONOTONIC_RAW"

/* What a clock gains beyond its measured offset and drift, so that no message arrives before it was sent. */
struct sea_clock_fix {
    int64_t shift_ns;
    struct sea_clock_step {
        int64_t ts, ns; /* from this time on rank 0's clock, so much more in all */
    } * steps;          /* an stb_ds array, in order */
};

/* At `at_ts`, the clock of the job's rank 0 was so far ahead, and from then on it gained `drift` of each nanosecond. */
struct sea_job_clock {
    uint64_t job; /* 0 for none */
    int64_t at_ts, ahead_ns;
    double drift;
    struct sea_clock_fix fix; /* borrowed */
};

/* As measured. */
static inline int64_t sea_job_time(const struct sea_job_clock *clock, int64_t ts)
{
    return ts + (int64_t)(clock->drift * (double)(ts - clock->at_ts)) + clock->ahead_ns;
}

static inline int64_t sea_fixed_time(const struct sea_clock_fix *fix, int64_t job_ts)
{
    size_t steps = SEA_COUNT_UNTIL(fix->steps, ts, job_ts);
    return job_ts + fix->shift_ns + (steps ? fix->steps[steps - 1].ns : 0);
}

/* All that an input says of its clock. Empty when zeroed. */
struct sea_input_clock {
    char name[64], boot_id[64], host[256];
    bool knows[SEA_REFERENCE_COUNT];
    int64_t ahead_ns[SEA_REFERENCE_COUNT]; /* that clock's reading, less the input's own */
    struct sea_job_clock of_job;
};

/* The name also says which reference the clock is, if it is one. */
void sea_clock_set_name(struct sea_input_clock *clock, const char *name);
/* The reference read `reading` at the input's time `ts`. */
void sea_clock_relate(struct sea_input_clock *clock, enum sea_reference reference, int64_t reading, int64_t ts);

/* With thousands of busy tracks the writer closes all its chunks at once. They fit this, and are packed meanwhile. */
enum { SEA_IMPORT_QUEUE_BYTES = 24 << 20 };

struct sea_target {
    const struct sea_import_job *job;
    struct sea_writer *writer;
    struct sea_input_clock clock;
    bool has_clock, has_events, is_out_of_tracks;
    int64_t start_ts, end_ts;
    struct sea_thread_registry threads; /* of the inputs so far, for a later one that knows the same threads */
    struct sea_map rows;                /* of the processes and threads of inputs that name their boot */
    struct sea_map boots;               /* by tid, the boot of those threads, or "" if they are of several */
    struct sea_map ledgers;
    struct sea_map job_shifts;  /* from the clock of each job's rank 0 to the session's */
    struct sea_map clock_fixes; /* by an input's path */
    struct sea_sorter *message_ends;
    uint64_t steps;

    /* The input at hand. */
    const struct sea_import_source *source;
    size_t inputs_done, input_count;
    int64_t shift_ns;
    struct sea_job_clock job_clock;
    char boot_id[64];
    bool shares_machine; /* with the inputs before it, as far as its clock or its times tell */
};

/* An input's time on the session's clock. */
static inline int64_t sea_target_time(const struct sea_target *target, int64_t ts)
{
    ts = sea_clamp_time(ts);
    if (target->job_clock.job)
        ts = sea_fixed_time(&target->job_clock.fix, sea_job_time(&target->job_clock, ts));
    return sea_clamp_time(ts + target->shift_ns);
}

/* Called once by each input, with the span of its own times, before it writes any. */
void sea_target_align(struct sea_target *target, const struct sea_input_clock *clock, int64_t start_ts, int64_t end_ts);
/* For times of the input that lie outside that span. */
void sea_target_cover(struct sea_target *target, int64_t start_ts, int64_t end_ts);

/* Called often, with the share of the input that is done. It keeps the writer's memory bounded, so where events
 * may be large it is due after so many bytes of them. */
enum { SEA_BYTES_PER_STEP = 512 << 10 };
int sea_target_step(struct sea_target *target, double done, struct sea_error *error);
void sea_target_warn(const struct sea_target *target, const char *format, ...) SEA_PRINTF(2);

/* As sea_writer_add_track(). Past the limit on tracks, the next step fails. */
uint32_t sea_target_add_track(struct sea_target *target, const struct sea_owner *owner, const char *kind,
                              const char *name, const char *group_name);
/* Each gives the row that an earlier input of the same boot has added, or else adds one that later inputs may join. */
uint32_t sea_target_add_process(struct sea_target *target, const struct sea_process *facts);
void sea_target_add_thread(struct sea_target *target, struct sea_owner *owner, int32_t ns_tid, const char *name);
/* Adds to a process's ledger, as several inputs may have events of one process. */
void sea_target_count(struct sea_target *target, uint32_t upid, const struct sea_ledger *more);
