/* drain.h: when and how far the rings are read. Every millisecond while many events come, and seldom while few do. */
#pragma once

#include "daemon/producers/producer.h"

void sea_drain_open(struct sea_daemon *daemon);
void sea_drain_stop(struct sea_drain *drain);

/* The producer may have something in its rings. */
void sea_drain_wake(struct sea_producer *producer);
/* For a new session, which needs its regular commits. */
void sea_drain_start(struct sea_drain *drain);

/* Reads all that the producer had written at one moment, which it stores in `*ts`. With a reason, `skipping` counts
 * that as lost instead. Returns the reason to cut the producer off, or NULL. */
const char *sea_drain_fully(struct sea_producer *producer, const struct sea_session *skipping, const char *skip_reason,
                            int64_t *ts);
