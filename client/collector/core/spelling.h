/* spelling.h: names that have no definition, so that each record with one has its text too.
 *
 * One that the program has a lasting handle for is an entry of the dictionary. Any other is "passing": its id is a hash
 * of its text, which the thread keeps only while the name is among its latest or is that of an open task. */
#pragma once

#include "client/collector/core/thread_state.h"

/* The id that a passing name with this text has. */
uint32_t sea_passing_id(const char *text, size_t length);
static inline bool sea_is_passing(uint32_t name)
{
    return name > INT32_MAX;
}

/* Keeps the text for the next calls of this thread, which has its state. False if there is no memory for it. */
bool sea_keep_passing_name(uint32_t name, const char *text, size_t length);
/* Keeps it anew if it is about to be forgotten. `text` is what sea_text_of() has found for it. */
void sea_renew_passing_name(uint32_t name, const char *text);

/* The text of any string, or NULL. Signal-safe. */
const char *sea_text_of(uint32_t name);

/* For a record without data that does not go through sea_ring_write(). */
SEA_INLINE void sea_add_spelled_name(struct sea_record *record)
{
    if (sea_unlikely(sea_is_spelled(record->label)) && (record->name = sea_text_of(sea_label_name(record->label)))) {
        record->fields |= SEA_FIELD_NAME;
        record->name_bytes = (uint32_t)strlen(record->name) + 1;
    }
}

/* The rest are for between enter and leave. This one is for a spelled label, before its task goes on the shadow stack.
 */
void sea_keep_open_name(struct sea_thread *thread, uint64_t label);
/* Both tell the daemon the names of the open tasks: in the thread's slot, and in a sync record. */
void sea_share_open_names(struct sea_thread *thread);
void sea_add_open_names(const struct sea_thread *thread, struct sea_record *sync);
