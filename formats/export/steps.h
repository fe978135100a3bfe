/* steps.h: events in order of time, for the formats that write a slice as a begin and an end. */
#pragma once

#include "formats/export/job.h"

/* An event, or the end of a slice or of a run on a CPU. An end may come after its batch has gone, so it carries what it
 * needs. */
struct sea_export_step {
    int64_t ts;
    uint32_t index; /* in its batch */
    uint32_t label, track;
    bool is_end;
};

/* Replaces the stb_ds array with the steps of a batch's wanted events of these types. */
void sea_batch_steps(const struct sea_export *job, const struct sea_batch *batch, unsigned types,
                     struct sea_export_step **steps);

/* A query of the chunks `c` that may hold events of these types in the window. The caller frees it. */
char *sea_chunks_sql(const struct sea_export *job, unsigned types, const char *columns, const char *order);

/* Steps of one batch, with none of any other between them. */
struct sea_stretch {
    const struct sea_batch *batch; /* NULL once only ends are left */
    int64_t first_id;
    const struct sea_export_step *steps, *end;
};

/* What the kernel said. Threads are kernel tracks; 0 is an idle CPU, or one that runs a thread which is not exported.
 */
struct sea_switch {
    int64_t ts;
    uint32_t from, to; /* the previous thread and the next, or the waker and the woken */
    enum sea_state from_state;
    int16_t from_priority, to_priority;
    uint16_t cpu;
    bool is_wake;
};

/* The state as the kernel's sched_switch has it. */
struct sea_task_state {
    int number;
    char letter;
};
struct sea_task_state sea_task_state(enum sea_state state);
/* For sea_texts_new(): a kernel track's thread name, with a zero after it. */
void sea_render_comm(char **out, struct sea_reader *reader, uint32_t track);

struct sea_timeline {
    unsigned types;
    bool tallies;
    void (*on_stretch)(void *context, const struct sea_stretch *stretch);
    void (*on_switch)(void *context, const struct sea_switch *change); /* if the types include threads' states */
    void *context;
};

/* Visits the steps of all tracks, merged. It holds the batches that overlap in time: about one for each thread. */
int sea_export_in_order(const struct sea_export *job, const struct sea_timeline *timeline, struct sea_error *error);

#define SEA_EACH_STEP(step, stretch) \
    for (const struct sea_export_step *step = (stretch)->steps; step < (stretch)->end; step++)

static inline bool sea_is_off_thread(const struct sea_stretch *stretch, const struct sea_export_step *step)
{
    return step->track != sea_track_of(stretch->first_id);
}
