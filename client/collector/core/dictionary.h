/* dictionary.h: the process's definitions, and the handles that ITT programs hold for them. */
#pragma once

#include "proto/definition.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* Kinds that are looked up like definitions but never leave the process. */
enum {
    SEA_PRIVATE_KINDS = 0x100,
    SEA_PRIVATE_ADDRESS = SEA_PRIVATE_KINDS,
    SEA_PRIVATE_HANDLE,
    SEA_PRIVATE_ATTRIBUTE,
    SEA_PRIVATE_COUNTER
};

/* Lives as long as the process. */
struct sea_entry {
    _Alignas(8) char object[64];    /* the handle that callers get, if the kind has one */
    struct sea_entry *_Atomic next; /* in order of definition */
    uint32_t id;
    struct sea_definition definition;
    char bytes[]; /* followed by a zero byte */
};

static inline bool sea_is_domain(const struct sea_entry *entry)
{
    return entry->definition.kind == SEA_DEFINE_DOMAIN;
}

/* Fills in a new entry's object, under the process lock and before any other thread can find the entry. */
typedef void sea_entry_builder(struct sea_entry *entry);

/* Builds the handle of every domain and string. The ITT front end registers it. */
extern sea_entry_builder *sea_text_handle_hook;

/* `on_definition` is called after each new definition, under the process lock. */
bool sea_dictionary_set_up(void (*on_definition)(void));
/* For whoever takes over the process lock from a thread that was killed. */
void sea_dictionary_recount(void);

/* Finds or adds the entry with these bytes. Finding takes no lock. NULL past the limits. `build` may be NULL. */
struct sea_entry *sea_intern(uint16_t kind, const void *bytes, size_t size, sea_entry_builder *build);
/* NULL unless it is there. */
struct sea_entry *sea_find_entry(uint16_t kind, const void *bytes, size_t size);
/* sea_intern() for a caller that holds the process lock. */
struct sea_entry *sea_intern_locked(uint16_t kind, const void *bytes, size_t size, sea_entry_builder *build);
/* sea_intern() for text, which is cut at the limit. Past the limits, the overflow entry of that kind. */
struct sea_entry *sea_intern_text(uint16_t kind, const char *text, size_t max_length);
/* The id of a domain or a string. Null text gives 0. */
uint32_t sea_text_id(uint16_t kind, const char *text);

/* Adds a definition that is never looked up, from two parts. Needs the process lock. Returns its id, or 0. */
uint32_t sea_define(uint16_t kind, const void *head, size_t head_size, const void *rest, size_t rest_size);

/* The definition with that id, unless it is a domain; NULL for an unknown one. Takes no lock. */
const struct sea_entry *sea_entry_at(uint32_t id);
const struct sea_entry *sea_first_definition(void);
