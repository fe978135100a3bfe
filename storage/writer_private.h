/* writer_private.h: what writer.c and track.c share. */
#pragma once

#include "base/map.h"
#include "storage/writer.h"

struct sea_writer {
    struct sea_spool *spool;
    struct sea_map labels, stacks;
    char *key; /* scratch for a label's */
    uint32_t last_upid, last_utid, last_track, last_symbol, last_method;
    int64_t last_chunk;

    struct sea_map tracks;   /* those that are open, by id */
    struct sea_track *dirty; /* those with an open chunk */
};

void sea_tracks_flush(struct sea_writer *writer, bool all);
