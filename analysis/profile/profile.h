/* profile.h: where the time went: statistics of a session's slices, or of its samples' functions, by name, by caller or
 * by call path. One pass, in memory that depends on the number of rows and not of events. */
#pragma once

#include "analysis/distribution.h"
#include "analysis/states.h"

enum { SEA_MAX_NODES = 1 << 20, SEA_MOST_NAMES = 200000 };
#define SEA_OTHER_NAMES "[other names]"

enum sea_shape {
    SEA_FLAT,  /* the root's children are the rows */
    SEA_CALLS, /* as SEA_FLAT, and each row's children are what it called directly */
    SEA_TREE,  /* a node for each call path */
};

/* Of samples, a node stands for a function. Its count is of the samples that have it, and it has no durations. The
 * selection's names, domains, kinds and arguments then choose the slices that a sample must lie within. */
enum sea_measure {
    SEA_MEASURE_SLICES,
    SEA_MEASURE_CPU,
    SEA_MEASURE_BLOCKED, /* in a session without blocked samples, from the threads' states, which have no stacks */
};

enum sea_grouping {
    SEA_BY_NAME = 1,
    SEA_BY_DOMAIN = 2,
    SEA_BY_KIND = 4,
    SEA_BY_PROCESS = 8,
    SEA_BY_THREAD = 16,
    /* For samples, whose domain and kind are those of their innermost selected slice. */
    SEA_BY_LINE = 32,
    SEA_BY_MODULE = 64,
    SEA_BY_SLICE = 128,
    SEA_BY_RANK = 256, /* for slices too */
};

struct sea_node;

struct sea_profile_request {
    struct sea_selection selection;
    enum sea_shape shape;
    unsigned by;            /* what tells rows apart; SEA_BY_THREAD implies the process */
    char **by_args;         /* and these arguments, of a slice or the nearest around it; an stb_ds array */
    bool splits_states;     /* fills in `states`, if the session has kernel data */
    bool skips_other_names; /* quicker, but only the nodes' counts and durations hold */

    /* Both may be NULL. A slice that `keeps` refuses is as if it had not been recorded. `observe` sees each selected
     * slice with its node, whose numbers are not final yet. */
    bool (*keeps)(void *context, const struct sea_batch *batch, const struct sea_event *slice);
    void (*observe)(void *context, const struct sea_batch *batch, const struct sea_event *slice,
                    const struct sea_node *node);
    void *context;
    enum sea_measure measure;

    /* For SEA_FLAT without `observe`: any number of rows, which must be read with sea_profile_next_row(). */
    bool spills;
    /* Otherwise only this many names of slices stay apart, or SEA_MOST_NAMES for 0: those with the most time, and any
     * that match a kept pattern. The others become SEA_OTHER_NAMES, whose node has the label of just one of them. With
     * SIZE_MAX all stay apart. */
    size_t most_names;
    const char *kept_names[2];
};

/* What the request does not group by is null or 0. Equal keys are the same pointer. */
struct sea_key {
    const char *name, *domain, *kind, *process, *thread;
    const char *file, *module /* without its folder */, *slice;
    const char *args[SEA_MAX_ARG_KEYS];
    uint32_t upid, utid;
    int32_t pid, tid;
    uint32_t line;
    uint32_t is_off_thread; /* such slices overlap a thread's own, so they never share a row with those */
    int64_t rank_from_1;    /* also by process or thread */
};

enum { SEA_KEY_TEXTS = offsetof(struct sea_key, upid) / sizeof(char *) };

static inline const char **sea_key_text(struct sea_key *key, size_t index)
{
    return (const char **)((char *)key + index * sizeof(char *));
}

struct sea_node {
    /* Nanoseconds within the window. `total` leaves out slices inside another of the same node, so recursion counts
     * once. `self` leaves out the time in any slice directly inside, selected or not. */
    int64_t total, self;
    int64_t held_ns; /* these three are private */
    uint64_t held_count;
    uint32_t open_at;
    bool is_off_thread;                /* frames, overlapped tasks and the like, which overlap a thread's tasks */
    struct sea_distribution durations; /* whole, even where the window cuts them */
    uint64_t count, unfinished;        /* unfinished slices are in `count`, but not in `durations` */
    struct sea_state_times states;     /* of `total` */
    const struct sea_key *key;
    struct sea_node *parent, **children; /* an stb_ds array, the largest total first */
    uint32_t index, depth;               /* the root has 0 for both */
    uint32_t label;                      /* of its first slice, for sea_reader_label(); or a symbol */
};

struct sea_profile {
    struct sea_node **nodes; /* an stb_ds array by index: the root, which has only children, and parents first */
    /* The time in outermost slices, whatever their names and arguments: on threads, and off them. Of samples, the
     * first has the weight of the selected ones. A span that a tool has put around its whole trace is left out. */
    int64_t covered[2];
    uint64_t slices /* or samples */, unfinished;
    size_t other_names;
    bool has_states, is_of_samples;
    bool has_spilled; /* so the nodes are only a part of the rows */
    bool shows_where; /* some rows make sense only with `is_off_thread` */
    double runs;      /* what a comparison divides totals by; 1 unless the caller sets it */
};

/* Such a session has profiles without times, threads or arguments, and no events. */
bool sea_is_aggregate(struct sea_reader *reader);

/* Whether the session has anything of that measure. For blocked time, only samples count. */
bool sea_has_measure(struct sea_reader *reader, enum sea_measure measure);
/* Slices, unless it has none but has samples of CPU time. */
enum sea_measure sea_default_measure(struct sea_reader *reader);

int sea_profile_build(struct sea_reader *reader, const struct sea_profile_request *request, struct sea_profile **out,
                      struct sea_error *error);
void sea_profile_free(struct sea_profile *profile); /* accepts NULL */

/* A flat profile's rows, once, in the order of sea_row_sorter_add_by_key(). Each lasts until the next call, and
 * `shows_where` holds after the last. With `merges_owners`, rows that differ only by an owner are one. NULL at the end
 * or after a failure, which the second reports. */
struct sea_sorted_row;
const struct sea_sorted_row *sea_profile_next_row(struct sea_profile *profile, bool merges_owners);
int sea_profile_check_rows(const struct sea_profile *profile, struct sea_error *error);

/* The selected samples by their stacks, which are whole, where a large SEA_TREE leaves out its rarest paths. `symbols`
 * is an stb_ds array with the innermost first, and never empty. */
typedef void sea_stack_visitor(void *context, const uint32_t *symbols, int64_t ns, uint64_t count);
int sea_each_stack(struct sea_reader *reader, const struct sea_selection *selection, enum sea_measure measure,
                   sea_stack_visitor *visit, void *context, struct sea_error *error);

/* `ns` as a part of the covered time that the node is among, from 0 to 1. */
static inline double sea_profile_share(const struct sea_profile *profile, const struct sea_node *node, int64_t ns)
{
    int64_t covered = profile->covered[node->is_off_thread];
    return covered > 0 ? (double)SEA_MIN(ns, covered) / (double)covered : 0;
}
