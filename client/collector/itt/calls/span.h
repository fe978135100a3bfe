/* span.h: things that begin and end under an id, in any order and on any thread. */
#pragma once

#include "client/collector/itt/emit.h"

/* `id` and `parent` may be NULL. */
void sea_span_begin(enum sea_span_kind kind, uint64_t label, const struct sea_id *id, const struct sea_id *parent,
                    struct sea_when when, const void *caller);
void sea_span_end(enum sea_span_kind kind, uint32_t domain, const struct sea_id *id, struct sea_when when);
