/* profile_private.h: a profile in the making, which profile.c fills from slices, aggregate.c from call paths and
 * stacks.c from samples. */
#pragma once

#include "analysis/profile/profile.h"
#include "base/map.h"

enum { SEA_CACHED_ROWS = 1 << 16 };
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
    struct sea_map texts, keys, contexts, nodes, ranks;
    bool is_full;
    struct sea_cached_row cache[SEA_CACHED_ROWS];
};

struct sea_rows *sea_rows_new(struct sea_reader *reader, const struct sea_profile_request *request);
/* Sorts the children, or fails if there were too many nodes. */
int sea_rows_finish(struct sea_rows *rows, struct sea_error *error);

const struct sea_profile_context *sea_rows_context(struct sea_rows *rows, uint32_t upid, uint32_t utid);
const struct sea_profile_context *sea_rows_off_thread(struct sea_rows *rows, uint32_t upid);
const struct sea_profile_context *sea_rows_apply_args(struct sea_rows *rows, const struct sea_profile_context *context,
                                                      const struct sea_batch *batch, const struct sea_event *event);

/* The context of a sample whose innermost selected slice has that label. */
const struct sea_profile_context *sea_rows_enter_slice(struct sea_rows *rows, const struct sea_profile_context *context,
                                                       uint32_t label);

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
