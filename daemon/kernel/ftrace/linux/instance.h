/* instance.h: a private ftrace instance. Only path_probe.h writes outside it, and tracefs is never mounted. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <tracefs.h>

/* With its clock set, no event enabled and tracing off. A size of 0 is the default. */
int sea_instance_create(uint64_t bytes_per_cpu, struct tracefs_instance **out, struct sea_error *error);
/* Its files must be closed. Accepts NULL. */
void sea_instance_remove(struct tracefs_instance *instance);

/* A line of SYSTEM:EVENT for each, or NULL. The caller frees it. */
char *sea_available_events(void);

int sea_instance_set(struct tracefs_instance *instance, const char *file, const char *value, struct sea_error *error);
/* Limits it to these threads, those added before, and all that they start. `tids` is an stb_ds array, not empty. */
int sea_instance_add_threads(struct tracefs_instance *instance, const int32_t *tids, struct sea_error *error);
/* How many events the kernel has lost on that CPU so far. */
uint64_t sea_instance_overruns(struct tracefs_instance *instance, unsigned cpu);
