/* census.h: ETW's pids and tids as the session's processes and threads. Collectors tell of these at once and ETW
 * seconds later, by when Windows may have given an id to another. So a collector's claim on an id names a time, and
 * waits for ETW to tell who had the id then. */
#pragma once

#include "daemon/kernel/common.h"
#include "formats/etw/decoder.h"
#include "storage/write/kernel_writer.h"

#define SEA_NEVER INT64_MAX

struct sea_life {
    int64_t began_at; /* no later than the session's start if the beginning was not seen */
    int64_t seen_at;  /* first */
    int64_t ended_at; /* or SEA_NEVER */
    bool is_claimed;
};

struct sea_known_process {
    struct sea_life life;
    struct sea_process facts;
    uint32_t upid;       /* 0 until it needs a row */
    int64_t followed_at; /* or SEA_NEVER */
    bool has_ingest;     /* which ends its row */
    unsigned holders;
    struct sea_track *line; /* for events of no thread */
    struct sea_map tracks;  /* the ids of those on which spans and counters are drawn */
};

struct sea_known_thread {
    struct sea_life life;
    struct sea_known_process *process;
    struct sea_owner owner; /* only the tid until it needs a row */
    char *name;
    struct sea_kernel_thread *states;
    bool has_states_followed;
    struct sea_track *line;
};

/* The caller sets the first four members and zeroes the rest. */
struct sea_census {
    struct sea_sink *sink;
    struct sea_kernel *kernel;
    enum sea_kernel_scope scope;
    uint32_t caller_pid;
    int64_t now; /* how far ETW's events have come */
    struct sea_map processes, threads, process_claims, thread_claims;
    struct sea_ending *endings;
};

/* Closes every track but the kernel writer's. */
void sea_census_close(struct sea_census *census, int64_t ts);
/* Frees those that ended long ago, and the claims that ETW's events have passed. */
void sea_census_prune(struct sea_census *census);

void sea_census_take_process(struct sea_census *census, int64_t ts, const struct sea_etw_process *told);
void sea_census_take_thread(struct sea_census *census, int64_t ts, const struct sea_etw_thread *told);

/* Both add one that is not known. The pid may be SEA_ETW_NO_ID. The tid 0 gives NULL. */
struct sea_known_process *sea_census_process(struct sea_census *census, uint32_t pid);
struct sea_known_thread *sea_census_thread(struct sea_census *census, uint32_t tid, uint32_t pid);

static inline bool sea_process_is_followed(const struct sea_known_process *process)
{
    return process->followed_at != SEA_NEVER;
}

/* These three add the rows that are missing. The last takes and gives NULL for an idle CPU. */
struct sea_owner sea_census_process_owner(struct sea_census *census, struct sea_known_process *process);
const struct sea_owner *sea_census_thread_owner(struct sea_census *census, struct sea_known_thread *thread);
struct sea_kernel_thread *sea_census_states(struct sea_census *census, struct sea_known_thread *thread);

/* As in source.h. The process has its pid at `now`, and did not begin before `earliest`. */
uint32_t sea_census_claim_process(struct sea_census *census, const struct sea_process *claimed, int64_t earliest,
                                  int64_t now);
uint32_t sea_census_claim_thread(struct sea_census *census, const struct sea_owner *owner, const char *name,
                                 int64_t alive_at);
void sea_census_end_process(struct sea_census *census, uint32_t upid, int64_t now);
