/* region.h: this process's side of proto/timer.h. It keeps no descriptor, as programs close those that are not theirs.
 */
#pragma once

#include "proto/timer.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Reads the settings. Returns the period of the timers in nanoseconds, or 0 if the process is not to be sampled. */
int64_t sea_region_configure(void);
/* At the start, and in the child of a fork. */
bool sea_region_open(void);
/* False also in a child that was made without fork(), as by vfork() or clone(). */
bool sea_region_is_open(void);

/* For the signal handler. The stack is copied up to `stack_top`, if that is near. Returns false once the
 * reader seems to have gone, as it has for a process that outlives the recording. */
bool sea_region_put_sample(const ucontext_t *context, struct sea_timer_weights weights, uint64_t stack_top);
/* The time of a thread that no sample will follow. */
void sea_region_put_rest(int32_t tid, struct sea_timer_weights weights);
/* Before code goes away: describes the mappings, if a sample may need them. */
void sea_region_put_maps(void);
void sea_region_count_unload(void);
void sea_region_count_missed_thread(void);

/* For mlockall(), whose limit is the program's to use. After shrinking, few slots or none are left. */
void sea_region_unlock(void);
void sea_region_shrink(void);
