/* paths.h: gives a system call's entry the paths that a probe finds later in the call. */
#pragma once

#include "base/map.h"
#include "storage/write/track.h"

enum { SEA_MAX_PATHS_PER_CALL = 2 };

/* The entry that a thread stored last. Its arguments are told apart by the program's pointers. */
struct sea_call_paths {
    int64_t event_id;
    struct {
        uint64_t pointer;
        uint32_t key; /* for its text; 0 once it has one */
    } arguments[SEA_MAX_PATHS_PER_CALL];
};

/* `calls` is by tid. A NULL `call` forgets the thread's. */
void sea_expect_paths(struct sea_map *calls, int32_t tid, const struct sea_call_paths *call);
void sea_store_path(struct sea_map *calls, struct sea_writer *writer, int32_t tid, uint64_t pointer,
                    struct sea_value text);
