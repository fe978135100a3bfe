/* etl.h: an .etl file is read twice over. etl.c puts its records in the order of time; they are then decoded, and
 * sink.c writes what they mean. */
#pragma once

#include "formats/etw/decoder.h"
#include "formats/import/buffer.h"

/* The context of sea_etl_sink. The import buffer must be aligned. */
struct sea_etl_output {
    struct sea_import_buffer *buffer;
    bool joins; /* the threads of earlier inputs */
};

extern const struct sea_etw_sink sea_etl_sink;

void sea_etl_output_open(struct sea_etl_output *output, struct sea_import_buffer *buffer);
void sea_etl_output_close(struct sea_etl_output *output);
