/* storage_policy.h: which of a session's options for long recordings go together. seactl and the daemon both check. */
#pragma once

#include "proto/control.h"

enum { SEA_MIN_RING_BYTES = 1 << 20 };

/* What is wrong and its remedy, or NULL. */
static inline const char *sea_policy_fault(const Sea__Ctl__Start *options)
{
    if (options->ring_bytes && options->ring_bytes < SEA_MIN_RING_BYTES)
        return "--ring must be at least 1M";
    if (options->aggregate && (options->ring_bytes || options->ring_ns || options->n_triggers))
        return "--aggregate keeps no events for --ring or --trigger to save; start a second session for those";
    if (options->aggregate && options->n_kernel)
        return "--aggregate keeps statistics of tasks only; start a second session for --kernel";
    if (!options->n_triggers &&
        (options->before_ns || options->after_ns || options->trigger_interval_ns || options->trigger_keep))
        return "--before, --after, --trigger-interval and --trigger-keep need a --trigger";
    if (options->max_bytes && options->ring_bytes && options->max_bytes <= options->ring_bytes)
        return "--max-size would stop the session before its --ring is full; leave it out, or make it larger";
    return NULL;
}
