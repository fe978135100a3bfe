/* native.h: what the parts of seatrace.h's implementation share. */
#pragma once

#include "client/collector/core/attribute_store.h"
#include "client/collector/core/thread.h"

/* False, and the call does nothing, if the collector could not be set up. */
bool sea_native_is_ready(void);
/* sea_enter() for a call that may be the process's first. */
SEA_INLINE struct sea_thread *sea_native_enter(void)
{
    return sea_tls.owned || sea_native_is_ready() ? sea_enter() : NULL;
}

/* The third word of an id, which tells ours from those that the program gives to ITT. */
#define SEA_NATIVE_ID UINT64_C(0x7365617472616365)

SEA_INLINE bool sea_native_is_kind(sea_region_kind kind)
{
    _Static_assert((int)SEA_REGION_IDLE == (int)SEA_SITE_IDLE && (int)SEA_REGION_RUNTIME == (int)SEA_SITE_RUNTIME,
                   "the kinds have the same numbers");
    return (unsigned)kind <= SEA_REGION_IDLE || kind == SEA_REGION_WAIT || kind == SEA_REGION_RUNTIME;
}

/* The id of a name for this thread's next calls, or 0 for a null one. It may be a passing one, so nothing grows. */
uint32_t sea_native_name(const char *name);
/* The label of a name in the default domain, with such an id or that of a definition. 0 for a null name, which is
 * counted. */
uint64_t sea_native_label(const char *name);
uint64_t sea_native_defined_label(const char *name);
/* The same with the id of the name's entry, which never changes. */
uint64_t sea_native_entry_label(const char *name);
/* The label of a site, whose name must have a definition if it has a file. Past the limits, that of its plain name. */
uint64_t sea_native_site(uint32_t domain, struct sea_site_definition site);

/* Counts the mistake, and returns its status. */
sea_status sea_native_refuse(sea_status status);

/* Checks a value from the program, and cuts its bytes at the limit. Whatever is wrong is counted. */
sea_status sea_native_check(sea_variant *value, uint32_t max_bytes);

/* Writes the record, on the thread's own track, if a session wants it. The first is for between enter and leave. */
void sea_native_write(struct sea_thread *thread, const struct sea_record *record);
sea_status sea_native_emit(const struct sea_record *record);
void sea_native_write_arg(struct sea_thread *thread, uint64_t key, enum sea_scope scope, sea_variant value);

SEA_INLINE struct sea_record sea_send_record(sea_handle name, uint64_t id, uint64_t bytes, const int32_t *to,
                                             uint32_t count)
{
    return (struct sea_record){ SEA_RECORD_MESSAGE,
                                SEA_MESSAGE_SEND,
                                SEA_FIELD_VALUE | SEA_FIELD_ID | (count ? SEA_FIELD_DATA : 0U),
                                .data_bytes = count * (uint32_t)sizeof(*to),
                                .label = name,
                                .value = id,
                                .id = { bytes },
                                .data = count ? to : NULL };
}

/* Unlike any other, on any machine, but by a rare chance. Positive as an int64_t. */
uint64_t sea_native_new_id(struct sea_thread *thread);

/* region.c. `sequel` may be NULL, or is a record about the new region. */
sea_status sea_native_begin(enum sea_site_kind kind, const char *name, const struct sea_record *sequel,
                            const void *caller);
sea_status sea_native_begin_handle(sea_handle region, uint64_t parent, const void *caller);
/* The id of a task's name, for sea_text_of(). Signal-safe. */
uint32_t sea_name_of_task(uint64_t label);
