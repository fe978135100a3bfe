/* native.h: what the parts of seatrace.h's implementation share. */
#pragma once

#include "client/collector/itt/emit.h"
#include "client/include/seatrace.h"

/* False, and the call does nothing, if the collector could not be set up. */
bool sea_native_is_ready(void);
/* The label of a name in the default domain. 0 for a null name, which is counted. */
uint64_t sea_native_label(const char *name);

/* Counts the mistake, and returns its status. */
sea_status sea_native_refuse(sea_status status);

SEA_INLINE bool sea_type_has_bytes(uint32_t type)
{
    return type >= SEA_TYPE_STRING;
}

/* The variant of an argument's or an attribute's record, but for its reach or flags. */
SEA_INLINE uint32_t sea_wire_variant(uint32_t type)
{
    static const uint8_t variants[] = { [SEA_TYPE_UINT] = SEA_WIRE_UINT,
                                        [SEA_TYPE_DOUBLE] = SEA_WIRE_REAL,
                                        [SEA_TYPE_STRING] = SEA_WIRE_TEXT,
                                        [SEA_TYPE_BLOB] = SEA_WIRE_TEXT | SEA_ARG_IS_BLOB };
    return variants[type];
}

/* Checks a value from the program, and cuts its bytes at the limit. Whatever is wrong is counted. */
sea_status sea_native_check(sea_variant *value, uint32_t max_bytes);
/* For a value that is checked, or of no type. */
void sea_native_put_value(struct sea_record *record, sea_variant value);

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

/* Each system's usage.c */
uint64_t sea_os_thread_cpu_ns(void);
uint64_t sea_os_resident_bytes(void);
