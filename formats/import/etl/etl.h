/* etl.h: an .etl file is read twice over. etl.c puts its records in the order of time; they are then decoded, and
 * sink.c writes what they mean. */
#pragma once

#include "formats/etw/decoder.h"
#include "formats/import/buffer.h"

enum { SEA_ETL_RECENT_BITS = 14 };

/* All that a switch needs of a thread, which otherwise takes three misses of the cache to find. */
struct sea_etl_recent {
    uint32_t tid;
    struct sea_kernel_thread *followed;
};

/* The context of sea_etl_sink. The import buffer must be aligned. */
struct sea_etl_output {
    struct sea_import_buffer *buffer;
    struct sea_map processes, threads; /* the latest with each id */
    struct sea_map joinable;           /* the earlier inputs' processes, by pid */
    bool joins;
    struct sea_etl_recent *recent; /* by a hash of the tid */
};

extern const struct sea_etw_sink sea_etl_sink;

void sea_etl_output_open(struct sea_etl_output *output, struct sea_import_buffer *buffer);
void sea_etl_output_close(struct sea_etl_output *output);
