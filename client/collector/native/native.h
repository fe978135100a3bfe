/* native.h: what the parts of seatrace.h's implementation share. */
#pragma once

#include "client/collector/core/attribute_store.h"
#include "client/collector/core/thread.h"

/* False, and the call does nothing, if the collector could not be set up. */
bool sea_native_is_ready(void);
/* The label of a name in the default domain. 0 for a null name, which is counted. */
uint64_t sea_native_label(const char *name);

/* Counts the mistake, and returns its status. */
sea_status sea_native_refuse(sea_status status);

/* Checks a value from the program, and cuts its bytes at the limit. Whatever is wrong is counted. */
sea_status sea_native_check(sea_variant *value, uint32_t max_bytes);

/* Writes the record, on the thread's own track, if a session wants it. The first is for between enter and leave. */
void sea_native_write(struct sea_thread *thread, const struct sea_record *record);
sea_status sea_native_emit(const struct sea_record *record);
void sea_native_write_arg(struct sea_thread *thread, uint64_t key, enum sea_scope scope, sea_variant value);

/* Unlike any other, on any machine, but by a rare chance. Positive as an int64_t. */
uint64_t sea_native_new_id(struct sea_thread *thread);

/* region.c. `sequel` may be NULL, or is a record about the new region. */
sea_status sea_native_begin(enum sea_site_kind kind, const char *name, const struct sea_record *sequel,
                            const void *caller);
/* The definition of a task's name, or NULL if it has none. Signal-safe. */
const struct sea_entry *sea_name_of_task(uint64_t label);
