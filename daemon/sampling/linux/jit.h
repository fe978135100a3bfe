/* jit.h: names for the code that one process has generated, from its perf map and its ITT JIT calls. */
#pragma once

#include "daemon/session/sink.h"
#include "formats/perf/jit_map.h"

struct sea_jit_names {
    /* The caller sets these and zeroes the rest. */
    struct sea_sink *sink;
    int32_t pid, own_pid; /* the second is in the process's own namespace */
    uint32_t uid, asker;  /* the process's, and that for a sea_open_request */
    int64_t born_wall_ns; /* a perf map from before then is another process's */

    struct sea_jit_map map;
    int fd; /* of the perf map, or 0 */
    off_t offset;
    uint64_t given_up;
    int64_t read_at;
    struct sea_map unnamed; /* by address */
};

/* Reads what has been added to the perf map, unless that was done a moment ago. */
void sea_jit_names_update(struct sea_jit_names *names, int64_t now);
uint32_t sea_jit_names_symbol(struct sea_jit_names *names, uint64_t address, int64_t ts);
/* Java writes its map as it exits, so addresses that had no name get another chance here. */
void sea_jit_names_close(struct sea_jit_names *names);
