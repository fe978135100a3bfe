/* mapping.h: a stretch of a process's memory, as perf's records and /proc/PID/maps describe it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct sea_perf_mapping {
    uint64_t start, end, offset;
    uint64_t device, inode; /* both 0 if they are not known */
    const char *path;
};

/* One line of /proc/PID/maps, without its end. `*is_executable` is set if it returns true. */
bool sea_parse_mapping(const char *line, struct sea_perf_mapping *mapping, bool *is_executable);
