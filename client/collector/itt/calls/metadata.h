/* metadata.h: metadata for other families of calls to add. */
#pragma once

#include "client/collector/itt/emit.h"

/* `id` may be NULL. */
void sea_emit_numbers(uint64_t label, const struct sea_id *id, enum sea_scope scope, int type, const void *array,
                      size_t count);
/* How much of the text a record takes. A length of 0 means all of it. A cut is counted. */
uint32_t sea_fit_text(const char *text, size_t length);
/* The static part's stand-in for a function until we are loaded. It passes on none of the variable arguments. */
void sea_note_variadic_stub(const void *stub);
