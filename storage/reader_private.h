/* reader_private.h: what reader.c and scan.c share. */
#pragma once

#include "base/map.h"
#include "storage/reader.h"

enum { SEA_CACHED_LABELS = 16384, SEA_CACHED_TRACKS = 4096 };

struct sea_reader {
    sqlite3 *db;
    struct sea_summary summary;
    struct sea_map statements;
    struct sea_label_info *labels[SEA_CACHED_LABELS]; /* by the id's low bits */
    struct sea_track_info tracks[SEA_CACHED_TRACKS];
    struct sea_pinned **pinned; /* the least recently used first */
};

void sea_reader_drop_batches(struct sea_reader *reader);
