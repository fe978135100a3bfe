/* samples.h: writes samples of call stacks. A session becomes format 2 with its first sample track or stack. */
#pragma once

#include "storage/format/reasons.h"
#include "storage/write/track.h"

/* For one thread; close it with sea_track_close(). NULL once the session has no room for more tracks. An importer may
 * instead open a track that it has added with the kind SEA_SAMPLE_TRACK. */
struct sea_track *sea_sample_track_open(struct sea_writer *writer, const struct sea_owner *owner);

/* The symbols come innermost first, with inlined functions as frames of their own. No symbols give 0. In a ring, the id
 * must be used before the next commit; elsewhere it lasts. */
uint32_t sea_writer_sample_stack(struct sea_writer *writer, const uint32_t *symbols, size_t count);

/* So that a ring can evict them. The writer also does this by itself once it knows many. */
void sea_writer_forget_sample_stacks(struct sea_writer *writer);

/* Samples may come in any order, and take least room in that of time. */
struct sea_sample {
    int64_t ts, weight; /* nanoseconds of CPU time, or of a stretch off the CPU that begins at `ts` */
    uint32_t stack;     /* from sea_writer_sample_stack(), and not from sea_writer_stack() */
    bool is_blocked;
};
void sea_track_sample(struct sea_track *track, const struct sea_sample *sample);

/* Samples count in the ledger of upid 0, on top of what sea_writer_set_ledger() gives it. Lost ones are `dropped`, and
 * get a row from sea_writer_add_loss() with SEA_SAMPLES_LOST and no owner. */
void sea_writer_set_sample_ledger(struct sea_writer *writer, const struct sea_ledger *ledger);
