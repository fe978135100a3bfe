/* clock.h: the program's own clocks, and their times as monotonic ones. */
#pragma once

#include "client/collector/core/thread.h"
#include "client/collector/itt/abi.h"

struct itt_clock_domain *sea_clock_domain_create(itt_clock_callback *callback, void *data);
void sea_clock_domain_reset(void);

/* The time argument of an _ex call. */
struct sea_when {
    const struct itt_clock_domain *clock;
    uint64_t timestamp;
};
#define SEA_NOW ((struct sea_when){ 0 })

/* False if the time is simply that of the call. */
bool sea_resolve_time(struct sea_thread *thread, struct sea_when when, uint64_t *monotonic_ns);
