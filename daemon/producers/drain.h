/* drain.h: moving records from one producer's rings into its sessions. Both functions return the reason to cut the
 * producer off, or NULL. */
#pragma once

#include "daemon/producers/producer.h"

/* What a pass over the producers has found, which decides when the next one comes. */
struct sea_drain_findings {
    bool has_events, is_urgent, has_unreachable;
    double fill; /* of the fullest ring, where 1 is as much as a pass should find */
};

/* Reads the producer's share of one pass, and adds to the findings. */
const char *sea_drain_share(struct sea_producer *producer, struct sea_drain_findings *findings);
/* Reads all that the producer had written at one moment, which it stores in `*ts`. With a `skip_reason`, the session
 * `skipping` counts that as lost instead. */
const char *sea_drain_fully(struct sea_producer *producer, const struct sea_session *skipping, const char *skip_reason,
                            int64_t *ts);
