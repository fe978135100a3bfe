/* call_paths.h: statistics for each call path of each process, which is all that an aggregating session keeps. */
#pragma once

#include "storage/format/durations.h"
#include "storage/write/writer.h"

struct sea_call_path {
    struct sea_call_path *parent, *first_child, *sibling;
    struct sea_call_path *next_changed;
    uint32_t label, upid, depth;
    bool is_changed;
    int64_t id;
    uint64_t count, incomplete, total_ns, self_ns, min_ns, max_ns;
    uint64_t refused; /* of a root: slices that found no room for their path */
    struct sea_durations durations;
};

struct sea_paths;

/* To be freed with free(), once every root is forgotten. */
struct sea_paths *sea_paths_new(struct sea_writer *writer);
/* What a process's outermost slices hang from. It has no row. */
struct sea_call_path *sea_paths_add_root(uint32_t upid);
/* Frees a root and all below it, right after a commit. Accepts a null root. */
void sea_paths_forget(struct sea_paths *paths, struct sea_call_path *root);

/* NULL once the session has no room for more paths. */
struct sea_call_path *sea_paths_enter(struct sea_paths *paths, struct sea_call_path *parent, uint32_t label);
void sea_paths_add(struct sea_paths *paths, struct sea_call_path *path, uint64_t ns, uint64_t self_ns,
                   bool is_incomplete);
/* Counts a slice that has no path. Its time stays its parent's own. */
void sea_paths_refuse(struct sea_paths *paths, struct sea_call_path *root);

/* Writes the rows that have changed. */
void sea_paths_commit(struct sea_paths *paths);
