/* handles.h: from the handles that a program passes to the numbers that records hold. */
#pragma once

#include "client/collector/core/dictionary.h"
#include "client/collector/itt/abi.h"

/* A lasting UTF-8 copy. */
const char *sea_own_wide_text(const void *wide);

/* A handle that ITT's static part made through a W function on Windows has only its wide text. May be NULL. */
SEA_INLINE const char *sea_either_text(const char *text, const void *wide)
{
    return text || !wide ? text : sea_own_wide_text(wide);
}

SEA_INLINE const char *sea_domain_text(const struct itt_domain *domain)
{
    return domain ? sea_either_text(domain->name, domain->wide_name) : NULL;
}

SEA_INLINE const char *sea_string_text(const struct itt_string *string)
{
    return string ? sea_either_text(string->text, string->wide_text) : NULL;
}

/* Handles that the static part made before we were loaded get their id on first use, and spelled strings theirs once
 * they are frequent. Null handles give 0. */
uint32_t sea_adopt_domain(struct itt_domain *domain);
uint32_t sea_adopt_string(struct itt_string *string);

SEA_INLINE uint32_t sea_domain_id(struct itt_domain *domain)
{
    int id = domain ? atomic_load_explicit(&domain->id, memory_order_acquire) : 0;
    return id ? (uint32_t)id : sea_adopt_domain(domain);
}

SEA_INLINE uint32_t sea_string_id(struct itt_string *string)
{
    int id = string ? atomic_load_explicit(&string->id, memory_order_acquire) : 0;
    return id ? (uint32_t)id : sea_adopt_string(string);
}

/* For another definition to refer to. */
static inline uint32_t sea_defined_string_id(const struct itt_string *string)
{
    return sea_text_id(SEA_DEFINE_STRING, sea_string_text(string));
}

/* The one lasting object for a kind of handle and up to three numbers. Zeroed at first; NULL past the limits. */
enum sea_handle_kind { SEA_HANDLE_HEAP, SEA_HANDLE_HISTOGRAM, SEA_HANDLE_TRACK_GROUP };
struct sea_handle_key {
    uint32_t kind, numbers[3];
};
void *sea_handle_for(struct sea_handle_key key);

/* The lasting handles for text, which any null text maps to "". */
struct itt_domain *sea_own_domain(const char *name);
struct itt_string *sea_own_string(const char *text);
