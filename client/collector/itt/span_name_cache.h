/* span_name_cache.h: the names of things that are open, kept even while idle, for a session that sees only their end.
 * Lock-free and bounded, so a name may be forgotten when tens of thousands are open. */
#pragma once

#include "proto/record.h"

/* A name may have a serial number added to it, in units of SEA_SPAN_NAMES, unless it is a lock's. */
enum { SEA_SPAN_SERIALS = 1 << 12 };
#define SEA_SPAN_NAMES (UINT64_C(1) << 31)
#define SEA_SYNC_SPACE UINT64_MAX

/* `space` keeps equal ids of different things apart. */
void sea_span_name_remember(uint64_t space, const struct sea_id *id, uint64_t name);
/* The name, or 0. */
uint64_t sea_span_name_find(uint64_t space, const struct sea_id *id, bool forget);
