/* span_name_cache.h: the names of things that are open, kept even while idle, for a session that sees only their end.
 * Lock-free and bounded, so a name may be forgotten when tens of thousands are open. */
#pragma once

#include "proto/record.h"

/* `space` keeps equal ids of different things apart. */
void sea_span_name_remember(uint64_t space, const struct sea_id *id, uint32_t name);
/* The name, or 0. */
uint32_t sea_span_name_find(uint64_t space, const struct sea_id *id, bool forget);
