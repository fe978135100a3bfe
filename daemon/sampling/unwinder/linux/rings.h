/* rings.h: the records of all CPUs' perf rings, in the order of time. */
#pragma once

#include "daemon/sampling/unwinder/linux/protocol.h"
#include "formats/perf/linux/record.h"

extern struct sea_perf_layout sea_ring_layout;

bool sea_rings_open(const struct sea_unwinder_setup *setup);
/* Gives `take` each record until now, with the time of its ring's record before. Returns the time that it read up to.
 */
int64_t sea_rings_read(void (*take)(uint32_t ring, const struct sea_perf_record *record, int64_t previous_ts));
