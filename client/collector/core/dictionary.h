/* dictionary.h: the process's names and other definitions, and the handles that ITT programs hold for them.
 *
 * The daemon keeps every definition while the process lives. So only the first names get one, and later those that
 * prove frequent. The others are spelled: see spelling.h. */
#pragma once

#include "client/collector/core/entries.h"

/* Kinds that are looked up like definitions but never leave the process. */
enum {
    SEA_PRIVATE_KINDS = 0x100,
    SEA_PRIVATE_ADDRESS = SEA_PRIVATE_KINDS,
    SEA_PRIVATE_HANDLE,
    SEA_PRIVATE_ATTRIBUTE,
    SEA_PRIVATE_COUNTER,
    SEA_PRIVATE_ITT_COUNTER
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
/* sea_intern() for a caller that holds the process lock. */
struct sea_entry *sea_intern_locked(uint16_t kind, const void *bytes, size_t size, sea_entry_builder *build);
/* sea_intern() for text, which is cut at the limit. Past the limits, the overflow entry of that kind. */
struct sea_entry *sea_intern_text(uint16_t kind, const char *text, size_t max_length);

/* Why a name would get a definition. Each reason has a larger budget than the one before. */
enum sea_name_need {
    SEA_NAME_IS_NEW,
    SEA_NAME_IS_FREQUENT, /* or its id will be kept, so that it cannot get one later */
    SEA_NAME_IS_REQUIRED, /* by another definition */
};
bool sea_can_define_name(enum sea_name_need need);
/* Counts a use of a spelled name, and says whether it has had several lately. */
enum sea_name_need sea_count_use(uint32_t name);
/* The id of a string's definition, which it gets now if the budget allows. Otherwise its spelled id, or for a required
 * one SEA_OVERFLOW_ID. */
uint32_t sea_name_id(struct sea_entry *string, enum sea_name_need need);

/* The id of the definition of a domain or a string. Null text gives 0. */
uint32_t sea_text_id(uint16_t kind, const char *text);
/* For a name that only records refer to, so that it may be spelled. Null text gives 0. */
uint32_t sea_lasting_name(const char *text, size_t max_length);

/* Adds a definition that is never looked up, from two parts. Needs the process lock. Returns its id, or 0. */
uint32_t sea_define(uint16_t kind, const void *head, size_t head_size, const void *rest, size_t rest_size);

/* For the builder of an entry whose bytes are a counter's definition, but with the id of its name's entry. Gives the
 * counter a definition if its name has one or few others needed one. Otherwise its label is spelled. 0 past the limits.
 */
uint64_t sea_counter_label(const struct sea_entry *counter);

/* The definition or the string with that id, unless it is a domain; NULL for an unknown one. Takes no lock. */
const struct sea_entry *sea_entry_at(uint32_t id);
/* In order of definition, from NULL to NULL. */
const struct sea_entry *sea_definition_after(const struct sea_entry *entry);
