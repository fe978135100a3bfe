/* metadata.h: metadata for other families of calls to add. */
#pragma once

#include "client/collector/itt/emit.h"

/* `id` may be NULL. */
void sea_emit_numbers(uint64_t label, const struct sea_id *id, enum sea_scope scope, int type, const void *array,
                      size_t count);
/* How much of the text a record takes. A length of 0 means all of it. A cut is counted. */
uint32_t sea_fit_text(const char *text, size_t length);
