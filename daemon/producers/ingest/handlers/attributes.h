/* attributes.h: a thread's attributes, as its records tell them. They become arguments of its tasks: of the outermost
 * one that begins under a value, since what is inside a task inherits its arguments. */
#pragma once

#include "daemon/producers/ingest/context/annotations.h"

sea_handler sea_on_ATTRIBUTE, sea_on_SNAPSHOT;
void sea_attributes_take(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread, const struct sea_record *record);
/* Gives the task that has just begun the attributes that it does not inherit from the tasks around it. */
void sea_attributes_stamp(struct sea_traced_thread *thread, int64_t task_id);
/* The first record from `at` to `end` that may need sea_attributes_stamp(). */
const uint64_t *sea_attributes_next_stamp(const struct sea_traced_thread *thread, const uint64_t *at,
                                          const uint64_t *end);
void sea_attributes_unset(struct sea_traced_thread *thread);
void sea_attributes_release(struct sea_traced_thread *thread);
