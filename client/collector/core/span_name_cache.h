/* span_name_cache.h: the names of things that are open, kept even while idle, for a session that sees only their end.
 * Lock-free and bounded, so a name may be forgotten when tens of thousands are open. */
#pragma once

#include "proto/record.h"

/* Gives a span's begin a serial number, which tells it from the other spans with its id in case the calls in between
 * are lost. `name` is kept for the end, and is below 1 << 31. */
void sea_span_note_begin(struct sea_record *begin, uint32_t name);
/* Gives the end its begin's serial number, and returns that name, or 0. */
uint32_t sea_span_note_end(struct sea_record *end);

void sea_lock_name_remember(const struct sea_id *id, uint32_t name);
/* The name, or 0. */
uint32_t sea_lock_name_find(const struct sea_id *id, bool forget);
