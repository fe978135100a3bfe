/* entries.h: the memory of the dictionary's entries, and the table that finds one by its bytes. Whatever changes them
 * needs the process lock. */
#pragma once

#include "proto/definition.h"
#include "proto/record.h"

/* Lives as long as the process. Its object, which is the handle that callers get, lies before it. */
struct sea_entry {
    uint32_t id; /* a definition's; otherwise SEA_MAX_NAMES plus its place */
    /* Of a definition, the place of the next. Of a string that is none, the id of a later definition with its text. */
    _Atomic uint32_t link;
    struct sea_definition definition;
    char bytes[]; /* followed by a zero byte */
};

/* A string's is as small as ITT's handle allows, as a program may make millions. */
enum { SEA_OBJECT_BYTES = 64, SEA_STRING_OBJECT_BYTES = 4 * sizeof(void *) };

SEA_INLINE size_t sea_object_bytes(uint16_t kind)
{
    return kind == SEA_DEFINE_STRING ? SEA_STRING_OBJECT_BYTES : SEA_OBJECT_BYTES;
}

SEA_INLINE void *sea_object_of(struct sea_entry *entry)
{
    return (char *)entry - sea_object_bytes(entry->definition.kind);
}

/* Zeroed but for its id, kind and size, and with room in the table. NULL if there is no memory for it. */
struct sea_entry *sea_new_entry(uint16_t kind, size_t size);
/* A place is not 0, and its id has 31 bits. NULL for one that no entry can have. */
struct sea_entry *sea_entry_in(uint32_t place);
/* Lets every thread find the entry. */
void sea_list_entry(uint32_t place);

/* NULL unless it is listed. Takes no lock. */
struct sea_entry *sea_find_entry(uint16_t kind, const void *bytes, size_t size);
