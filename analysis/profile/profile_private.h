/* profile_private.h: a profile in the making, which profile.c fills from slices, aggregate.c from call paths and
 * stacks.c from samples. */
#pragma once

#include "analysis/profile/profile.h"
#include "base/map.h"
#include "storage/format/bare_slice.h"

enum { SEA_CACHED_ROWS = 1 << 16, SEA_FEWEST_HELD = 512 };
/* Stands for the frames that a tree of samples leaves out. */
#define SEA_RARE_CALLS_SYMBOL UINT32_MAX

/* What a slice takes from its thread and the slices around it. Equal ones are the same pointer. */
struct sea_profile_context {
    struct sea_key key;
    uint64_t unmatched_args; /* a bit for each of the selection's */
};

struct sea_cached_row {
    const struct sea_node *parent;
    const struct sea_profile_context *context;
    struct sea_node *node;
    uint32_t label;
    bool is_counted; /* selected or not, its kind is one whose time is covered */
};

struct sea_rows {
    struct sea_profile profile;
    struct sea_reader *reader;
    const struct sea_profile_request *request;
    struct sea_map texts, keys, contexts, nodes; /* in the arena */
    struct sea_map_arena arena;
    struct sea_map ranks;
    struct sea_node root;
    struct sea_spill *spill; /* NULL until rows go to a sorter */
    bool is_full, has_off_thread;
    size_t look_ups;
    struct sea_cached_row *filled[4 * SEA_FEWEST_HELD]; /* by the first of those since it started afresh */
    struct sea_cached_row cache[SEA_CACHED_ROWS];
};

struct sea_rows *sea_rows_new(struct sea_reader *reader, const struct sea_profile_request *request);
/* Sorts the children, or fails if there were too many nodes. */
int sea_rows_finish(struct sea_rows *rows, struct sea_error *error);

/* Adds the nodes' slices to the profile's counts. */
void sea_rows_count_slices(struct sea_rows *rows);

/* Frees a flat profile's nodes and contexts. Before that, `carry_all` replaces each that is still in use with what
 * the other two give for it. A node starts again from zero. Both return how many places that had to visit. */
typedef size_t sea_carrier(void *context);
size_t sea_rows_start_afresh(struct sea_rows *rows, sea_carrier *carry_all, void *context);
const struct sea_profile_context *sea_rows_carry_context(struct sea_rows *rows, const struct sea_profile_context *old);
struct sea_node *sea_rows_carry_node(struct sea_rows *rows, const struct sea_node *old);

/* spill.c */
bool sea_rows_must_spill(const struct sea_rows *rows);
/* Writes the rows to the sorter, and starts afresh. */
void sea_rows_spill(struct sea_rows *rows, sea_carrier *carry_all, void *context);
void sea_spill_free(struct sea_spill *spill); /* accepts NULL */
/* Before the first row: finds the names that stay apart, if there are too many. */
int sea_rows_choose_names(struct sea_rows *rows, struct sea_error *error);

const struct sea_profile_context *sea_rows_context(struct sea_rows *rows, uint32_t upid, uint32_t utid);
const struct sea_profile_context *sea_rows_off_thread(struct sea_rows *rows, uint32_t upid);
const struct sea_profile_context *sea_rows_apply_args(struct sea_rows *rows, const struct sea_profile_context *context,
                                                      const struct sea_batch *batch, const struct sea_event *event);

/* The context of a sample whose innermost selected slice has that label. */
const struct sea_profile_context *sea_rows_enter_slice(struct sea_rows *rows, const struct sea_profile_context *context,
                                                       uint32_t label);

/* Whether the next is worth calling. */
bool sea_rows_follow_parents(const struct sea_rows *rows);
/* For a slice that nothing on its track encloses: the row of the span that it names as its parent, or else the root. It
 * takes the slice's time from that row's own. */
const struct sea_node *sea_rows_enter_parent(struct sea_rows *rows, const struct sea_event *slice, uint32_t stored_on);

/* Fails if the request needs what an aggregate lacks. */
int sea_rows_check_aggregate(const struct sea_rows *rows, struct sea_error *error);
int sea_rows_read_aggregate(struct sea_rows *rows, struct sea_error *error);
int sea_rows_read_samples(struct sea_rows *rows, struct sea_error *error);

void sea_rows_look_up(struct sea_rows *rows, struct sea_cached_row *row);

/* Where in the cache that row is, if it is there. */
SEA_HOT struct sea_cached_row *sea_rows_slot(struct sea_rows *rows, const struct sea_node *parent,
                                             const struct sea_profile_context *context, uint32_t label)
{
    uint64_t mixed = ((uintptr_t)parent + 31 * (uintptr_t)context) * 0x9e3779b97f4a7c15U;
    return &rows->cache[((mixed >> 40) + label) % SEA_CACHED_ROWS];
}

/* Its node is NULL if the slice is not selected. It lasts until the next call. */
SEA_HOT const struct sea_cached_row *sea_rows_find(struct sea_rows *rows, const struct sea_node *parent,
                                                   const struct sea_profile_context *context, uint32_t label)
{
    struct sea_cached_row *row = sea_rows_slot(rows, parent, context, label);
    if (__builtin_expect(row->parent != parent || row->context != context || row->label != label, 0)) {
        *row = (struct sea_cached_row){ parent, context, .label = label };
        sea_rows_look_up(rows, row);
    }
    return row;
}

/* A slice that is open on a track. */
struct sea_open_frame {
    int64_t id, parent_id; /* off threads */
    int64_t end_ts;
    struct sea_node *nodes[2];    /* its row and, for SEA_CALLS, its row under its caller; `nowhere` for none */
    const struct sea_node *shown; /* its row, or that of the nearest selected slice around it */
    const struct sea_profile_context *context;
    uint64_t level; /* its depth plus one */
};

struct sea_open_stack {
    struct sea_open_frame *frames; /* the first stands for the track */
    size_t count, capacity;
    /* Off threads, nests interleave, so the stack is built anew from these: all that may be open, by id. */
    struct sea_open_frame *spans;
    size_t spans_kept; /* by the last sweep */
    struct sea_thread_states *states;
    bool is_selected;
};

/* frequent.c. Empty when zeroed. */
struct sea_frequent_rows {
    struct sea_frequent_row *table;
    struct sea_map salts; /* by context */
    uint64_t last_salt;
};

/* Adds a track's slices up to the first that needs more than the usual, and returns that. It leaves the nodes' counts
 * and times short until sea_frequent_flush(), but any other slice may be added to them meanwhile. */
const struct sea_bare_slice *sea_frequent_add(struct sea_frequent_rows *frequent, struct sea_open_stack *stack,
                                              const struct sea_bare_slice *slice, const struct sea_bare_slice *end);
/* For slices that have just been added in the general way: lets the next ones of their rows take the fast path. */
void sea_frequent_learn(struct sea_frequent_rows *frequent, struct sea_rows *rows, const struct sea_open_stack *stack,
                        const struct sea_bare_slice *slice, const struct sea_bare_slice *end);
/* Completes the nodes, and forgets them. Only the table is left to free. */
void sea_frequent_flush(struct sea_frequent_rows *frequent, const struct sea_rows *rows);
