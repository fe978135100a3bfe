/* ingest.h: one session's view of one process. It turns the records of that process's rings into the session's events,
 * and is the one place where begins meet their ends, ticks become times and numbers become names. */
#pragma once

#include "daemon/producers/ingest/context/producer_state.h"
#include "daemon/producers/ring/reader.h"
#include "daemon/session/sink.h"

struct sea_ingest;

/* Takes each thread from its first sync record of `generation` or later; 0 takes all that the process has written. */
struct sea_ingest *sea_ingest_open(struct sea_sink *sink, struct sea_producer_state *producer, uint32_t generation);

/* Events of unknown number are missing from before the ingest was opened. */
void sea_ingest_miss_start(struct sea_ingest *ingest, const char *reason);
/* Events of unknown number will be missing from now on. */
void sea_ingest_miss_end(struct sea_ingest *ingest, const char *reason);

/* The producer's definitions must be as new as the batch. False if the records make no sense. */
bool sea_ingest_feed(struct sea_ingest *ingest, uint32_t slot, const struct sea_ring_batch *batch);
/* Counts the batch as lost, and all of that thread after it up to its next sync record. `reason` is a literal. */
void sea_ingest_skip(struct sea_ingest *ingest, uint32_t slot, const struct sea_ring_batch *batch, const char *reason);

/* After a round of feeding: the ingest has all that was written before `ts`, except by threads that were held back. */
void sea_ingest_hold_back(struct sea_ingest *ingest, uint32_t slot);
void sea_ingest_settle(struct sea_ingest *ingest, int64_t ts);

/* Writes the ledger and the counts, before the session commits. */
void sea_ingest_account(struct sea_ingest *ingest, int64_t ts);
/* Whether a thread is inside a task whose begin was seen, unlike those that a forked child is born in. */
bool sea_ingest_is_in_task(const struct sea_ingest *ingest);
/* Roughly what it holds. */
size_t sea_ingest_bytes(const struct sea_ingest *ingest);

bool sea_ingest_is_silent(struct sea_ingest *ingest, uint32_t slot, const struct sea_context *context_untrusted);
/* What a slot said just before the last feeding: drops that no record told of, or the tasks of a silent thread. */
void sea_ingest_read_final_state(struct sea_ingest *ingest, uint32_t slot, const struct sea_context *context_untrusted,
                                 int64_t ts);
/* With a reason, events of unknown number are missing from here on. */
void sea_ingest_close(struct sea_ingest *ingest, int64_t ts, const char *loss_reason);
