/* sites.h: the slices that OMPT's callbacks and the wrappers of libgomp both report. */
#pragma once

#include "client/adapters/common/adapter.h"
#include "client/adapters/common/hash.h"

/* A thread's work in a region has no name, and so goes by its function's. */
#define SEA_OMP_CONSTRUCTS(X) \
    X(PARALLEL, "omp parallel", RUNTIME) \
    X(WORK, NULL, PHASE) \
    X(JOIN, "omp join barrier", WAIT) \
    X(BARRIER, "omp barrier", WAIT) \
    X(TASKWAIT, "omp taskwait", WAIT) \
    X(LOCK, "omp lock", WAIT) \
    X(CRITICAL, "omp critical", WAIT) \
    X(LOOP, "omp loop", TASK) \
    X(SECTIONS, "omp sections", TASK) \
    X(SINGLE, "omp single", TASK) \
    X(TASK, "omp task", TASK)
#define SEA_AS_CONSTRUCT(id, name, kind) SEA_OMP_##id,
enum sea_omp_construct { SEA_OMP_CONSTRUCTS(SEA_AS_CONSTRUCT) };

/* `code` is within the construct, or NULL. */
sea_handle sea_omp_site(enum sea_omp_construct construct, const void *code);

/* One run of a parallel region. */
struct sea_omp_region {
    sea_handle parallel, work, join;
    uint64_t shared;
};

/* One thread's part in it. */
struct sea_omp_member {
    struct sea_omp_region region;
    uint64_t barriers;
};

struct sea_omp_region sea_omp_begin_region(const void *code);
void sea_omp_begin_work(const struct sea_omp_member *member, unsigned thread);
/* The team's slices for one barrier get the same argument `collective`. `member` is NULL outside a region. */
void sea_omp_begin_barrier(struct sea_omp_member *member, sea_handle barrier);
