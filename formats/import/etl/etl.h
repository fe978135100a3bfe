/* etl.h: an .etl file is read twice over. etl.c puts its records in the order of time; they are then decoded, and
 * sink.c writes what they mean. */
#pragma once

#include "formats/etw/decoder.h"
#include "formats/import/buffer.h"

struct sea_etl_samples {
    struct sea_sorter *pieces; /* NULL before the first sample */
    struct sea_map modules, cached, places;
    uint64_t order, *numbers;
};

enum { SEA_ETL_HELD = 32 };

/* A switch or a wake-up that is not written yet. */
struct sea_etl_held {
    int64_t ts;
    bool is_switch;
    union {
        struct sea_etw_switch change;
        struct sea_etw_wake wake;
    };
};

/* The context of sea_etl_sink. The import buffer must be aligned. */
struct sea_etl_output {
    struct sea_import_buffer *buffer;
    struct sea_etw_clock clock;
    bool joins; /* the threads of earlier inputs */
    struct sea_etl_samples samples;
    size_t held_count;
    struct sea_etl_held held[SEA_ETL_HELD];
};

extern const struct sea_etw_sink sea_etl_sink;

void sea_etl_output_open(struct sea_etl_output *output, struct sea_import_buffer *buffer, struct sea_etw_clock clock);
/* Writes what is held. For whoever else writes states, and after the last event. */
void sea_etl_output_flush(struct sea_etl_output *output);
void sea_etl_output_close(struct sea_etl_output *output);
/* A thread's process may have been told after its slice stack was made, which this brings up to date. */
int32_t sea_etl_pid_of(struct sea_etl_output *output, struct sea_buffered_stack *stack);

/* samples.c. The second takes any kernel event, for modules and stacks. */
void sea_etl_take_sample(struct sea_etl_output *output, int64_t ts, const struct sea_etw_item *item,
                         struct sea_buffered_stack *thread);
void sea_etl_note_for_samples(struct sea_etl_output *output, int64_t ts, const struct sea_etw_item *item);
int sea_etl_finish_samples(struct sea_etl_output *output, struct sea_error *error);
